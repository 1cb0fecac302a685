"""With perfect tests, each search returns the truth."""

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg import CPDAG, DAG, PAG, Oracle
from tests.graphs import naive

VARIANTS = [
    {},
    {"skel_method": "original"},
    {"skel_method": "stable.fast"},
    {"conservative": True},
    {"maj_rule": True},
]


@pytest.mark.parametrize("options", [*VARIANTS, {"solve_confl": True}], ids=str)
def test_pc_returns_the_true_cpdag(options):
    rng = np.random.default_rng(0)
    for _ in range(40):
        dag = naive.random_dag(rng, int(rng.integers(3, 9)), rng.uniform(1.5, 4))
        result = ha.pc(Oracle(dag), **options)
        assert result.graph == dag.to_cpdag()
        assert result.valid


@pytest.mark.parametrize("seed", range(len(VARIANTS)))
def test_fci_returns_the_true_pag(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        dag, hidden, selected = naive.random_setting(rng, int(rng.integers(4, 9)))
        result = ha.fci(Oracle(dag, hidden, selected), **VARIANTS[seed])
        assert result.graph == dag.to_pag(hidden, selected)
        assert result.valid
        for (a, b), given in result.separating_sets.items():
            assert dag.m_separated(a, b, [*given, *selected])


@pytest.mark.parametrize("seed", range(40))
def test_fci_returns_the_pag_of_a_bow_free_graph(seed):
    graph = ha.random_admg(7, seed=seed)
    assert ha.fci(Oracle(graph)).graph == graph.to_mag().to_pag()


def test_rfci_is_fci_where_nothing_is_hidden():
    rng = np.random.default_rng(1)
    for _ in range(40):
        dag = naive.random_dag(rng, 7)
        assert ha.rfci(Oracle(dag)).graph == dag.to_pag()


def test_only_possible_d_sep_separates_some_pairs():
    """The one set that separates a from e holds c, which is adjacent to neither."""
    graph = ha.ADMG.parse("a <-> b <- c; c -> d <-> e; b -> e; d -> a")
    assert ha.skeleton(Oracle(graph)).separating_set("a", "e") is None
    result = ha.fci(Oracle(graph))
    assert result.separating_set("a", "e") == ("b", "c", "d")
    assert result.graph == graph.to_pag()
    assert ha.fci(Oracle(graph), do_pdsep=False).graph != graph.to_pag()


def test_selection_shows_as_undirected_edges_unless_it_is_assumed_away():
    oracle = Oracle(ha.MAG.parse("a -- b -- c -- d -- a"))
    assert ha.fci(oracle).graph == PAG.parse("a -- b -- c -- d -- a")
    assert ha.fci(oracle, selection_bias=False).graph == PAG.parse("a o-o b o-o c o-o d o-o a")


@pytest.mark.parametrize(
    ("c", "expected"), [(-0.48, "X -> Y <- Z"), (0.48, "X -- Y -- Z -- X")], ids=["cancels", "adds"]
)
def test_the_unfaithful_triangle_loses_the_edge_that_cancels(c, expected):
    """Y = aX + N and Z = cX + bY + N: where c + ab = 0, X and Z are independent."""
    a, b = 0.8, 0.6
    total = np.linalg.inv(np.eye(3) - [[0, a, c], [0, 0, b], [0, 0, 0]])
    names = list("XYZ")
    data = ha.Covariance(pd.DataFrame(total.T @ total, names, names), n=10**9)
    assert ha.pc(data).graph == CPDAG.parse(expected)
    assert ha.pc(Oracle(DAG.parse("X -> Y -> Z; X -> Z"))).graph == CPDAG.parse("X -- Y -- Z -- X")
