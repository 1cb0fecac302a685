import itertools
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from tests.discovery.random_dags import random_problem

LEARNERS = [ha.ges, ha.lrps_ges, ha.lingam]


@pytest.fixture(scope="module")
def chain():
    rng = np.random.default_rng(0)
    errors = rng.uniform(-1, 1, (1_000, 4))
    frame = pd.DataFrame(errors[:, :3].cumsum(axis=1), columns=["x", "m", "y"])
    return frame.assign(w=errors[:, 3])


def random_knowledge(names, rng, required=2):
    order = rng.permutation(names).tolist()
    pairs = rng.permutation(list(itertools.combinations(order, 2))).tolist()
    forbidden = [pair[:: rng.choice([-1, 1])] for pair in pairs[2 : 2 + rng.integers(1, 4)]]
    tiers = [order[:1], order[2:4]] if rng.random() < 0.6 else None
    return ha.Knowledge(tiers, forbidden, pairs[:required])


def dags_of(graph):
    """Return every DAG that is Markov equivalent to those of the graph, by trying each order."""
    whole, found = graph.to_cpdag(), set()
    for rank in map(np.array, itertools.permutations(range(len(graph.nodes)))):
        found.add((graph.adjacent & (rank[:, None] < rank)).tobytes())
    matrices = (np.frombuffer(each, bool).reshape(graph.adjacent.shape) for each in found)
    dags = (ha.DAG.from_matrices(graph.nodes, matrix) for matrix in matrices)
    return [dag for dag in dags if dag.to_cpdag() == whole]


@pytest.mark.parametrize("seed", range(40))
def test_ges_directs_just_what_the_obedient_dags_share_and_none_has_a_better_neighbour(seed):
    rows = random_problem(seed, p=5, n=300, degree=2)[2]
    knowledge = random_knowledge(list(rows), np.random.default_rng(seed), required=0)
    result, free = ha.ges(rows, knowledge=knowledge), ha.ges(rows).graph
    obedient = [dag for dag in dags_of(result.graph) if knowledge.allows(dag)]
    assert obedient
    shared = np.all([dag.directed for dag in obedient], axis=0)
    np.testing.assert_array_equal(result.graph.directed, shared)

    data = ha.load(rows)
    bic = ha.fit(obedient[0], data).bic
    cost = bic - ha.fit(free.to_dag(), data).bic
    assert result.knowledge_effect.cost == pytest.approx(cost, abs=1e-4)
    assert set(result.knowledge_effect.decided) == set(result.graph.edges) - set(free.edges)
    for a, b in itertools.permutations(range(5), 2):
        directed = obedient[0].directed.copy()
        directed[a, b], directed[b, a] = not directed[a, b], False
        if not np.linalg.matrix_power(directed, 5).any():
            other = ha.DAG.from_matrices(free.nodes, directed)
            assert not knowledge.allows(other) or ha.fit(other, data).bic > bic - 1e-4


@pytest.mark.parametrize("seed", range(20))
def test_lingam_obeys_any_knowledge_in_its_graph_and_its_order(seed):
    rows = random_problem(seed, p=5, n=300, degree=2, noise="uniform")[2]
    knowledge = random_knowledge(list(rows), np.random.default_rng(seed))
    result = ha.lingam(rows, knowledge=knowledge)
    assert knowledge.allows(result.graph)
    earlier = [*result.graph.directed_edges, *itertools.product(*knowledge.tiers or [[]])]
    assert all(result.order.index(a) < result.order.index(b) for a, b in earlier)


@pytest.mark.parametrize("learner", LEARNERS)
def test_true_knowledge_is_free_and_false_knowledge_is_not(learner, chain):
    options = {"lambda_": 0.01, "gamma": 0.01} if learner is ha.lrps_ges else {}
    true = learner(chain, knowledge=ha.Knowledge(tiers=[["x"], ["m", "y"]]), **options)
    assert set(true.graph.edges) == {("x", "->", "m"), ("m", "->", "y")}
    assert true.knowledge_effect.cost == 0
    assert ("decided x -> m; m -> y" in str(true)) == (learner is not ha.lingam)
    false = learner(chain, knowledge=ha.Knowledge(forbidden="x -- m"), **options)
    assert false.knowledge_effect.cost > 100
    assert "speak against it" in str(false)
    assert [link[::2] for link in false.knowledge_effect.removed] == [("x", "m")]


@pytest.mark.parametrize("required", ["x -> w", "w -> y"])
def test_a_required_edge_invents_no_collider(chain, required):
    graph = ha.ges(chain, knowledge=ha.Knowledge(required=required)).graph
    assert set(graph.edges) == set(ha.PDAG.parse(f"x -- m -- y; {required}").edges)


def test_a_required_edge_that_the_data_support_directs_others(chain):
    graph = ha.ges(chain, knowledge=ha.Knowledge(required="y -> m")).graph
    assert set(graph.edges) == {("y", "->", "m"), ("m", "->", "x")}


@pytest.mark.parametrize("seed", range(20))
def test_ges_obeys_required_edges_with_the_rest(seed):
    rows = random_problem(seed, p=6, n=300, degree=3)[2]
    knowledge = random_knowledge(list(rows), np.random.default_rng(seed))
    graph = ha.ges(rows, knowledge=knowledge).graph
    assert knowledge.allows(ha.DAG.from_matrices(graph.nodes, graph.directed))


@pytest.mark.parametrize("learner", LEARNERS)
def test_what_cannot_be_obeyed_or_is_no_option_is_refused(learner, chain):
    with pytest.raises(ha.KnowledgeError, match="no bidirected edges"):
        learner(chain, knowledge=ha.Knowledge(required="x <-> y"))
    with pytest.raises(ha.SettingError, match=f"^{learner.__name__} has no option 'alpha'"):
        learner(chain, alpha=0.05)


@pytest.mark.parametrize("limit", [{"max_degree": 1}, {"fixed_gaps": [("m", "x")]}])
def test_required_edges_must_be_within_the_other_limits(chain, limit):
    with pytest.raises(ha.KnowledgeError, match=next(iter(limit))):
        ha.ges(chain, knowledge=ha.Knowledge(required="x -> m -> y"), **limit)


@pytest.mark.parametrize("command", ["ges", "lrps-ges", "lingam"])
def test_the_commands_take_a_knowledge_file(command, chain, tmp_path):
    chain.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "known.txt").write_text("/knowledge\nrequiredirect\nw x\n")
    arguments = [command, str(tmp_path / "data.csv"), "--knowledge", str(tmp_path / "known.txt")]
    printed = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert ["w", "x"] in printed["directed_edges"]
    assert ["w", "->", "x"] in printed["knowledge_effect"]["decided"]


@pytest.mark.parametrize("learner", [ha.ges, ha.lrps_ges, ha.lingam])
def test_a_nearly_empty_column_is_left_out_and_costs_no_edge(learner):
    frame = ha.random_model(ha.ADMG.parse("rare -> a -> b -> c"), seed=0).sample(400)
    frame.loc[20:, "rare"] = np.nan
    found = learner(frame, knowledge=ha.Knowledge([["rare"], ["a"], ["b", "c"]]))
    expected = learner(frame, exclude="rare", knowledge=ha.Knowledge([["a"], ["b", "c"]]))
    assert (found.graph, found.n) == (expected.graph, 400)
    assert found.graph.edges
    assert "Left out as nearly empty: 'rare'" in str(found)
    with pytest.raises(ha.KnowledgeError, match="nearly empty, here 'rare'"):
        learner(frame, knowledge=ha.Knowledge(required="rare -> a"))
