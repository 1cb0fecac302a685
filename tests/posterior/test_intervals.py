import itertools

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.posterior.draws import Draws
from pyhybridadmg.posterior.intervals import effect_draws, intervals
from pyhybridadmg.posterior.weights import scattered
from pyhybridadmg.sem.ricf import ricf

pytestmark = pytest.mark.kernel


def draws_of(data, graphs):
    edges = [(graph.directed, graph.bidirected) for graph in graphs]
    fitted = [Candidate.of(*each, ricf(data.correlation, *each)[:2], 0.0) for each in edges]
    uses, values = (np.array(stacked) for stacked in [*zip(*fitted, strict=True)][1:])
    return Draws.of(data, np.zeros(len(graphs)), uses, values, 0)


def test_paths_and_quantiles_are_those_of_dense_algebra():
    p, count, level = 70, 10, 0.8  # More variables than one word of bits or one block holds.
    data = ha.load(ha.simulate(p, 500, max_in_degree=1, seed=0).data, plain=True)
    draws = draws_of(data, [ha.random_admg(p, max_in_degree=2, seed=k) for k in range(5)])
    drawn = scattered(draws, count, 0)
    direct = np.array([drawn.candidate(k).parameters[0] for k in range(count)])
    total = np.linalg.inv(np.eye(p) - direct) - np.eye(p)
    reach = np.linalg.matrix_power((direct != 0) | np.eye(p, dtype=bool), p) & ~np.eye(
        p, dtype=bool
    )
    found = intervals(draws, level, count / 400, 0)
    assert np.allclose(found.probability, reach.mean(axis=0))
    for bounds, values in zip(found[1:], (total, direct, total - direct), strict=True):
        assert np.allclose(bounds, np.quantile(values, [0.1, 0.9], 0, method="weibull"), atol=1e-6)
    a, b = np.argwhere(reach.mean(axis=0) > 0.3)[-1]
    one = effect_draws(draws, (data.names[a], data.names[b]), level, count / 400, 0)
    units = data.scale[b] / data.scale[a]
    assert np.allclose(one / units, [total[:, a, b], direct[:, a, b]], atol=1e-6)


def test_effects_through_several_districts_scatter_as_over_fresh_samples():
    graph = ha.ADMG.parse("a -> b -> c -> d -> e; b <-> d; a -> e; a -> c")
    model, n = ha.random_model(graph, seed=3), 2_000
    draws = draws_of(ha.load(model.sample(n, 0), plain=True), [graph])
    fresh = [ha.fit(graph, model.sample(n, seed)).total_effects for seed in range(1, 201)]
    for pair in itertools.combinations("abcde", 2):
        spread = np.std([total.loc[pair] for total in fresh])
        assert effect_draws(draws, pair, 0.95, 1, 0)[0].std() == pytest.approx(spread, rel=0.2)
