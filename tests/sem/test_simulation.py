import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import chisquare

import pyhybridadmg as ha
from pyhybridadmg.cli import main


def test_the_62_graphs_on_three_nodes_are_equally_likely():
    rng = np.random.default_rng(0)
    counts = Counter(ha.random_admg(3, max_in_degree=2, seed=rng) for _ in range(6200))
    assert len(counts) == 62
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.kernel
@pytest.mark.parametrize(("p", "cap"), [(1, None), (7, None), (8, 1), (6, 5)])
def test_graphs_are_bow_free_and_reach_their_cap_on_arrowheads(p, cap):
    graph = ha.random_admg(p, max_in_degree=cap, seed=p)
    limit = min(p - 1, cap or -(-3 * p // 10))
    assert not graph.bows
    assert limit - 1 <= (graph.directed | graph.bidirected).sum(axis=0).max() <= limit


@pytest.mark.kernel
@pytest.mark.parametrize(("p", "cap"), [(5, 4), (7, 2), (7, 6)])
def test_the_chain_takes_the_steps_of_one_that_checks_each_graph_afresh(p, cap):
    rng, edges = np.random.default_rng(p), np.zeros((2, p, p), bool)
    for _ in range(p * p * (p * p + 10) + rng.integers(2)):
        kind, b, a = np.unravel_index(int(rng.random() * 2 * p * p), edges.shape)
        directed, bidirected = trial = edges.copy()
        trial[kind, a, b] ^= True
        bidirected[b, a] = bidirected[a, b]
        is_simple = not (bidirected & (directed | directed.T)).any() and a != b
        is_acyclic = not np.linalg.matrix_power(directed, p).any()
        if is_simple and is_acyclic and trial.sum(axis=(0, 1)).max() <= cap:
            edges = trial
    graph = ha.random_admg(p, max_in_degree=cap, seed=p)
    assert np.array_equal([graph.directed, graph.bidirected], edges)


def test_a_sample_has_the_models_covariance():
    simulation = ha.simulate(6, 200_000, seed=1)
    truth = simulation.model.covariance.to_numpy()
    scale = np.sqrt(np.outer(np.diag(truth), np.diag(truth)))
    assert np.abs((simulation.data.cov().to_numpy() - truth) / scale).max() < 0.015


def test_the_command_prints_the_librarys_sample_and_graph():
    run = CliRunner().invoke(main, ["simulate", "--p", "5", "--n", "20", "--seed", "3"])
    simulation = ha.simulate(5, 20, seed=3)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(run.stdout)), simulation.data)
    assert ha.ADMG.parse(run.stderr) == simulation.graph


@pytest.mark.parametrize(("p", "n"), [(0, 10), (10**6, 10), (5, 0), (2000, 10**9)])
def test_impossible_sizes_are_refused(p, n):
    with pytest.raises(ha.SettingError):
        ha.simulate(p, n)
