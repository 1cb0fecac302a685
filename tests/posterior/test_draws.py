import itertools
import math
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp

import pyhybridadmg as ha
from pyhybridadmg import backends
from pyhybridadmg.discovery.best import tempered
from pyhybridadmg.discovery.task import Task
from pyhybridadmg.posterior.sampling import sample
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.ricf import ricf


@cache
def every_graph(p):
    """The directed and the bidirected matrices of each bow-free graph."""
    a, b = np.triu_indices(p, 1)
    graphs = []
    for states in map(np.array, itertools.product(range(4), repeat=len(a))):
        directed, bidirected = np.zeros((2, p, p), bool)
        directed[a, b], directed[b, a] = states == 1, states == 2
        bidirected[a, b] = bidirected[b, a] = states == 3
        if not np.linalg.matrix_power(directed, p).any():
            graphs.append((directed, bidirected))
    return np.array(graphs)


def log_prior(directed, bidirected, pairs):
    counts = np.array([pairs - directed - bidirected, directed, bidirected, 0 * directed]).T
    parts = [
        math.log(share)
        + (gammaln(counts + weights) - gammaln(weights)).sum(axis=1)
        + gammaln(weights.sum())
        - gammaln(weights.sum() + pairs)
        for share, weights in [(7 / 8, np.array([1, 2, 1, 1])), (1 / 8, np.array([1, 2, 0.3, 0.3]))]
    ]
    return logsumexp(parts, axis=0) - directed * math.log(2)


@pytest.mark.parametrize("penalty", ["auto", "bic"])
@pytest.mark.parametrize(("n", "seed"), [(60, 0), (300, 1), (300, 2), (5000, 3)])
def test_probabilities_on_four_nodes_are_those_of_all_graphs(n, seed, penalty):
    data = ha.load(ha.simulate(4, n, max_in_degree=2, seed=seed).data)
    graphs = every_graph(4)
    misfits = [ricf(data.correlation, *edges, max_iter=200, tol=1e-7).misfit for edges in graphs]
    arrows, arcs = graphs[:, 0].sum(axis=(1, 2)), graphs[:, 1].sum(axis=(1, 2)) / 2
    logs = -(n * np.array(misfits) + math.log(n) * (arrows + arcs)) / 2
    logs += log_prior(arrows, arcs, 6) if penalty == "auto" else 0
    expected = np.tensordot(np.exp(logs - logsumexp(logs)), graphs, 1)

    draws = ha.learn(data, penalty=penalty, effort=4, factors=0).draws
    bow_free = draws.subset(np.setdiff1d(np.arange(len(draws)), draws.entries[0][draws.bows]))
    assert np.abs(bow_free.shares[:2] - expected).max() < 0.08


@pytest.mark.kernel
def test_each_draw_is_acyclic_and_has_the_misfit_of_its_parameters():
    truth = ha.ADMG.parse("u -> a; v -> a; a -> b; a <-> b; b -> c")
    data = ha.load(ha.random_model(truth, seed=2).sample(2000))
    task = Task.of(data, None, "auto", 0, 0.02, backends.resolve("native"), Control(n_jobs=1))
    draws = sample(tempered(task))
    assert draws.bows.any()
    paths = np.zeros((5, 5))
    for number in range(len(draws)):
        drawn = draws.candidate(number)
        graph, (weights, errors) = nx.DiGraph(drawn.edges[0]), drawn.parameters
        assert nx.is_directed_acyclic_graph(graph)
        paths += nx.to_numpy_array(nx.transitive_closure(graph), range(5))
        total = np.linalg.inv(np.eye(5) - weights)
        implied = total.T @ errors @ total
        misfit = np.linalg.slogdet(implied)[1]
        misfit += np.trace(np.linalg.solve(implied, draws.data.correlation))
        assert misfit == pytest.approx(draws.misfits[number], abs=1e-3)
    assert draws.causes == pytest.approx(paths / len(draws))


def test_every_draw_obeys_the_knowledge():
    frame = ha.simulate(7, 150, seed=4).data
    knowledge = ha.Knowledge(
        tiers=[["X1", "X2"], ["X3"]],
        forbidden="X4 -- X5; X6 <-> X7",
        required="X6 -> X7; X1 <-> X5",
    )
    result = ha.learn(frame, knowledge=knowledge)
    assert result.probability("X3", "X1", "causes") == result.probability("X3", "X2", "causes") == 0
    assert result.probability("X4", "X5") == result.probability("X6", "X7", "<->") == 0
    assert result.probability("X6", "X7", "->") == result.probability("X5", "X1", "<->") == 1
    assert result.probability("X1", "X5", "->") == result.probability("X1", "X5", "<-") == 0
    assert 0 < result.probability("X3", "X4") < 1


def instrumented(seed, n=5000):
    z1, z2, hidden, u, v = np.random.default_rng(seed).standard_normal((5, n))
    x = z1 + z2 + hidden + u
    return pd.DataFrame({"z1": z1, "z2": z2, "x": x, "y": 0.5 * x + hidden + v})


@pytest.mark.parametrize(
    "known", [{"tiers": [["z1", "z2"], ["x"], ["y"]]}, {"required": "z1 -> x; z2 -> x; x -> y"}]
)
def test_two_instruments_show_a_bow_and_its_true_effect(known):
    result = ha.learn(instrumented(0), knowledge=ha.Knowledge(**known))
    assert (result.bow.cause, result.bow.effect) == ("x", "y")
    assert result.bow.estimate == pytest.approx(0.5, abs=0.05)
    assert result.bow.probability == result.probability("x", "y", "bow")
    assert result.effect("x", "y").low < 0.5 < result.effect("x", "y").high


def test_items_of_one_factor_announce_no_bow():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.standard_normal((500, 1)) * rng.uniform(0.5, 0.9, 6)
        assert ha.learn(rows + 0.7 * rng.standard_normal((500, 6))).bow is None


def test_with_the_graph_known_an_interval_is_the_delta_methods():
    truth = ha.ADMG.parse("a -> b -> c -> d; a -> c; b <-> d")
    known = ha.Knowledge(required=truth, forbidden="a -- d; a <-> b; b <-> c; c <-> d; a <-> c")
    frame = ha.random_model(truth, seed=1).sample(20_000) * [1, 10, 0.1, 3]
    table = ha.learn(frame, knowledge=known).effects(effort=10).table()
    assert len(table) == 6
    assert (table["probability"] == 1).all()
    assert ((table["low"] - table["lower"]).abs() < 0.2 * table["se"]).all()
    assert ((table["high"] - table["upper"]).abs() < 0.2 * table["se"]).all()
    ac = table.set_index(["cause", "effect"]).loc["a", "c"]
    assert ac["direct_low"] < ac["direct"] < ac["direct_high"]
    assert ac["indirect_low"] < ac["estimate"] - ac["direct"] < ac["indirect_high"]


def test_sure_arrows_are_true_and_intervals_cover():
    sure, covered = [], []
    for seed in range(12):
        truth = ha.simulate(9, 3000, max_in_degree=3, seed=100 + seed)
        result = ha.learn(truth.data)
        sure += truth.graph.directed[result.probabilities("->") > 0.9].tolist()
        total = np.linalg.inv(np.eye(9) - truth.model.coefficients) - np.eye(9)
        for a, b in np.argwhere(np.abs(total) > 0.1):
            effect = result.effect(truth.graph.nodes[a], truth.graph.nodes[b])
            covered.append(effect.low <= total[a, b] <= effect.high)
    assert len(sure) > 30
    assert np.mean(sure) > 0.93
    assert np.mean(covered) > 0.88


def test_margins_are_twice_the_log_odds_and_decide_what_is_determined():
    result = ha.learn(ha.simulate(8, 1500, seed=5).data)
    table = result.table()
    assert 0 < len(result.determined) < len(table)
    assert (table["type_determined"] == (table["probability"] > 0.9)).all()
    assert (table["type_determined"] == table["alternatives"].map(len).eq(0)).all()
    for row in table[table["probability"].between(0.01, 0.99)].itertuples():
        assert row.probability == result.probability(row.left, row.right, row.arrow)
        assert row.type_margin == pytest.approx(
            2 * math.log(row.probability / (1 - row.probability))
        )


def test_a_result_without_draws_makes_them_when_asked():
    frame = ha.simulate(6, 800, seed=6).data
    quick, full = ha.learn(frame, margins=False), ha.learn(frame)
    assert quick.draws is None
    assert not quick.determined
    assert "not assessed" in str(quick)
    pd.testing.assert_frame_equal(quick.probabilities("causes"), full.probabilities("causes"))


@pytest.mark.parametrize("arguments", [("X1", "X1"), ("X1", "X9"), ("X1", "X2", "-->")])
def test_a_bad_claim_is_refused(arguments):
    with pytest.raises(ha.Error):
        ha.learn(ha.simulate(3, 50).data).probability(*arguments)


def test_probabilities_from_barely_more_rows_than_columns_are_not_vouched_for():
    rows = np.random.default_rng(0).standard_normal((30, 5))
    assert "not calibrated" in str(ha.learn(rows[:7]))
    assert "not calibrated" not in str(ha.learn(rows))


def test_noise_with_barely_more_rows_than_columns_is_not_taken_for_a_dense_graph():
    for seed in range(5, 10):
        result = ha.learn(np.random.default_rng(seed).standard_normal((11, 10)))
        assert (result.probabilities().to_numpy() > 0.9).sum() < 20  # Of 90 ordered pairs.


def test_lone_edges_among_many_columns_have_their_own_odds():
    n, p, price = 2000, 21, 1.5 * np.log(2000)
    rows = np.random.default_rng(0).standard_normal((n, p))
    for a, weight in zip(range(0, 20, 2), np.linspace(0.03, 0.08, 10), strict=True):
        rows[:, a + 1] += weight * rows[:, a]
    result = ha.learn(rows, plain=True, penalty=1.5, effort=4)
    gains = -n * np.log(1 - np.triu(np.corrcoef(rows.T), 1) ** 2)[np.triu_indices(p, 1)]
    odds = 3 * np.exp((gains - price) / 2)
    expected = odds / (1 + odds)
    found = result.probabilities("adjacent").to_numpy()[np.triu_indices(p, 1)]
    for low, high in (0, 4), (4, 8), (8, np.inf):
        band = (low <= gains) & (gains < high)
        assert found[band].mean() == pytest.approx(expected[band].mean(), rel=0.12)
