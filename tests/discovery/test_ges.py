import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.ges import climb, moves
from pyhybridadmg.discovery.ges.score import Gains, Moments
from pyhybridadmg.graphs.reach import members, topological_order
from pyhybridadmg.runtime.control import Control
from tests.discovery.random_dags import random_problem

PCALG_GES = """function(x, ...) {
  score <- methods::new("GaussL0penObsScore", as.matrix(x))
  methods::as(pcalg::ges(score, ...)$essgraph, "matrix") * 1
}"""


def local_bic(correlation, n, node, parents):
    parents = list(parents)
    weights = np.linalg.solve(correlation[np.ix_(parents, parents)], correlation[parents, node])
    return n * np.log(1 - weights @ correlation[parents, node]) + np.log(n) * len(parents)


def bic(correlation, n, directed):
    return sum(local_bic(correlation, n, v, np.flatnonzero(c)) for v, c in enumerate(directed.T))


def dags_of(cpdag):
    pairs = np.argwhere(np.triu(cpdag.undirected))
    for flips in itertools.product([1, -1], repeat=len(pairs)):
        directed = cpdag.directed.copy()
        for pair, flip in zip(pairs, flips, strict=True):
            directed[*pair[::flip]] = True
        if class_of(cpdag.nodes, directed) == cpdag:
            yield directed


def class_of(nodes, directed):
    if len(topological_order(directed)) == len(nodes):
        return ha.DAG.from_matrices(nodes, directed).to_cpdag()
    return None


def naive_ges(rows):
    """Try every change of one edge in every member of the class."""
    correlation, n, nodes = rows.corr().to_numpy(), len(rows), list(rows)

    def neighbours(cpdag, phase):
        for dag in dags_of(cpdag):
            open_pairs = ~(dag | dag.T | np.eye(len(dag), dtype=bool))
            for a, b in np.argwhere(open_pairs if phase == "forward" else dag):
                other = dag.copy()
                other[a, b], other[b, a] = phase == "forward", phase == "turning"
                if len(topological_order(other)) == len(other):
                    yield bic(correlation, n, other), other

    graph, score, before = ha.CPDAG(nodes), 0.0, None
    while graph != before:
        before = graph
        for phase in "forward", "backward", "turning":
            while True:
                best, dag = min(neighbours(graph, phase), key=lambda x: x[0], default=(np.inf, 0))
                if best > score - 1e-6:
                    break
                graph, score = class_of(nodes, dag), best
    return graph


@pytest.mark.kernel
def test_gains_are_differences_of_bic():
    correlation = random_problem(0, p=6)[2].corr().to_numpy()
    gains = Gains(Moments.of(correlation, 200), np.log(200))
    for parents, other in itertools.product([0, 0b10, 0b101100], range(1, 6)):
        before, after = (
            local_bic(correlation, 200, 0, members(s)) for s in (parents, parents ^ 1 << other)
        )
        assert gains.toggling(0, parents)[other] == pytest.approx(before - after)


@pytest.mark.kernel
def test_the_search_is_that_of_brute_force_over_the_members_of_each_class():
    used = set()
    for seed in range(25):
        rows = random_problem(seed, p=5, n=200, degree=3)[2]
        result = ha.ges(rows)
        assert result.graph == naive_ges(rows), seed
        used |= {phase for phase, count in result.steps if count}
    assert used == {"forward", "backward", "turning"}


@pytest.mark.parametrize("seed", range(20))
def test_the_true_covariance_gives_the_true_class(seed):
    dag, weights, _ = random_problem(seed, p=10, degree=2.5)
    total = np.linalg.inv(np.eye(10) - weights)
    covariance = pd.DataFrame(total.T @ total, dag.nodes, dag.nodes)
    assert ha.ges(ha.Covariance(covariance, n=10**9)).graph == dag.to_cpdag()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"phase": "forward"}, {"phase": "forward"}),
        ({"iterate": False}, {"iterate": False}),
        ({"max_degree": 2}, {"maxDegree": 2}),
    ],
)
def test_the_cpdag_is_pcalgs(pcalg, r, ours, theirs):
    for seed in range(15):
        rows = random_problem(seed)[2]
        expected = r.call("base::do.call", r.evaluate(PCALG_GES), {"x": rows, **theirs})
        graph = ha.ges(rows, **ours).graph
        assert np.array_equal(graph.directed | graph.undirected, expected), seed


def test_gmg_gives_its_true_class(shared):
    result = ha.ges(shared / "data/gmG/data.csv")
    edges = pd.read_csv(shared / "data/gmG/edges.csv").itertuples()
    truth = ha.DAG(result.graph.nodes, [(edge[1], "->", edge[2]) for edge in edges])
    assert result.graph == truth.to_cpdag()


def test_a_covariance_matrix_and_another_order_of_columns_give_the_same_class():
    rows = random_problem(3, p=12, n=500)[2]
    graph = ha.ges(rows).graph
    assert ha.ges(ha.Covariance(rows.cov(), n=500)).graph == graph
    assert ha.ges(1000 * rows.iloc[:, ::-1]).graph == graph


def test_gaps_and_degrees_are_kept():
    rows = random_problem(1, p=10, n=1000, degree=4)[2]
    free = ha.ges(rows).graph
    assert free.adjacent.sum(axis=0).max() > 2
    assert not (ha.ges(rows, fixed_gaps=free).graph.adjacent & free.adjacent).any()
    assert ha.ges(rows, max_degree=2).graph.adjacent.sum(axis=0).max() == 2
    assert not ha.ges(rows, penalty=1e6).graph.edges


def test_a_graph_with_too_many_moves_is_refused(monkeypatch):
    monkeypatch.setattr(moves, "_MAX_CLIQUES", 8)
    with pytest.raises(ha.DataError, match="max_degree"):
        ha.ges(ha.Covariance(np.eye(7) + 1, n=100_000))


def test_pausing_the_kernel_at_every_step_changes_nothing(monkeypatch):
    rows = random_problem(2, p=15, n=500, degree=5)[2]
    whole = ha.ges(rows)
    monkeypatch.setattr(climb, "_WORK_PER_CALL", 1)
    paused = ha.ges(rows)
    assert (paused.graph, paused.steps) == (whole.graph, whole.steps)


def test_a_search_on_another_thread_ends_with_the_job_that_started_it():
    outer = Control()
    outer.cut_short = "interrupted"
    with ThreadPoolExecutor(1, initializer=outer.adopt) as pool:
        assert isinstance(pool.submit(ha.ges, random_problem(0)[2]).exception(), KeyboardInterrupt)


@pytest.mark.parametrize(
    "options", [{"phase": "up"}, {"phase": []}, {"penalty": 0}, {"max_degree": 1.5}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ha.SettingError, match=next(iter(options))):
        ha.ges(random_problem(0)[2], **options)


@pytest.mark.parametrize("learner", ["ges", "lrps", "lrps_ges", "lingam"])
@pytest.mark.parametrize("p", [1, 4])
def test_results_pickle_print_and_cannot_change(learner, p):
    result = getattr(ha, learner)(random_problem(0, p=4, n=200, noise="uniform")[2].iloc[:, :p])
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.graph, str(copy)) == (result.graph, str(result))
    assert f"{p} variables, n = 200" in str(result)
    with pytest.raises(AttributeError):
        result.n = 0
