from itertools import permutations

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.orders import Order, anneal_order, ordered_dag
from pyhybridadmg.graphs.constraints import Constraints


def correlation_of(p, seed):
    return ha.load(ha.simulate(p, 2000, max_in_degree=3, seed=seed).data, plain=True).correlation


def by_inversion(correlation, nodes):
    """The squared partial correlations, from the inverse of each leading block."""
    squares = np.zeros(correlation.shape)
    for k in range(1, len(nodes)):
        precision = np.linalg.inv(correlation[np.ix_(nodes[: k + 1], nodes[: k + 1])])
        row = precision[k] ** 2 / np.diag(precision) / precision[k, k]
        squares[nodes[:k], nodes[k]] = row[:k]
    return squares


def annealed(correlation, temperatures, seed):
    order = Order.of(correlation, np.arange(len(correlation)))
    anneal_order(order, temperatures, 0.004, np.array([0x9E3779B97F4A7C1 + 2 * seed]))
    return order


@pytest.mark.kernel
def test_rotations_keep_the_regressions_exact():
    correlation = correlation_of(9, 0)
    order = annealed(correlation, np.full(4, 50.0), 0)
    assert sorted(order.nodes) == [*range(9)] != order.nodes.tolist()
    assert order.squared_correlations == pytest.approx(
        by_inversion(correlation, order.nodes), abs=1e-8
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_annealing_finds_the_sparsest_of_all_orders(seed):
    correlation = correlation_of(6, seed)

    def edges(nodes):
        squares = by_inversion(correlation, np.array(nodes))
        return (squares / (squares + 0.004)).sum()

    order = annealed(correlation, np.geomspace(1.0, 0.005, 300), seed)
    assert edges(order.nodes) < min(map(edges, permutations(range(6)))) + 0.05


def test_the_start_is_the_true_dag_but_for_forbidden_edges():
    truth = ha.ADMG.parse("a -> c; b -> c; c -> d; e -> d; d -> f")
    weights = 0.8 * truth.directed
    rows = np.random.default_rng(0).normal(size=(20_000, 6)) @ np.linalg.inv(np.eye(6) - weights)
    constraints, expected = Constraints.none(6), truth.directed.copy()
    pair = truth.index("d"), truth.index("f")
    constraints.directed[pair] = expected[pair] = False
    problem = Problem(np.corrcoef(rows.T), Score.uniform(20_000, 100.0), constraints)
    found = [ordered_dag(problem, 100, np.random.default_rng(seed)).edges[0] for seed in range(9)]
    assert not any(directed[pair] for directed in found)
    assert sum((directed == expected).all() for directed in found) >= 5
