import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg import ADMG, PAG, PDAG

AWKWARD = ["blood pressure", "o", "a->b", "x;y", 'say "hi"', "é", "two\nlines", "p-value", " pad "]


def test_chains_and_backward_arrows():
    graph = PAG.parse("a -> b <- c <-> d\nd o-o e <-o f; g --o a; lone")
    assert graph.nodes == (*"abcdefg", "lone")
    assert str(graph) == "a -> b; c -> b; c <-> d; d o-o e; f o-> e; g --o a; lone"


def test_a_name_that_ends_in_o_is_not_a_circle():
    assert ADMG.parse("ratio->y").directed_edges == (("ratio", "y"),)


@pytest.mark.parametrize("arrow", PAG.arrows)
def test_any_name_survives_the_text(arrow):
    graph = PAG(AWKWARD, zip(AWKWARD[:-1], [arrow] * 8, AWKWARD[1:], strict=True))
    assert PAG.parse(str(graph)) == graph


@pytest.mark.parametrize("text", ["a ->", "-> b", "a -> -> b", "a => b", "a → b", '"a -> b'])
def test_text_that_is_not_a_graph_is_refused(text):
    with pytest.raises(ha.GraphError):
        ADMG.parse(text)


@pytest.mark.parametrize(
    ("kind", "arrows", "coding", "forward", "backward"),
    [
        (ADMG, "a -> b", "ggm", 1, 0),
        (ADMG, "a <-> b", "ggm", 100, 100),
        (ADMG, "a -> b; a <-> b", "ggm", 101, 100),
        (PDAG, "a -- b", "ggm", 10, 10),
        (PAG, "a -> b", "pag", 2, 3),
        (PAG, "a <-> b", "pag", 2, 2),
        (PAG, "a o-> b", "pag", 2, 1),
        (PAG, "a --o b", "pag", 1, 3),
        (PDAG, "a -> b", "cpdag", 0, 1),
        (PDAG, "a -- b", "cpdag", 1, 1),
        (PDAG, "a <-> b", "cpdag", 2, 2),
    ],
)
def test_each_edge_in_each_coding(kind, arrows, coding, forward, backward):
    graph = kind.parse(arrows)
    matrix = graph.to_amat(coding)
    assert (matrix.loc["a", "b"], matrix.loc["b", "a"]) == (forward, backward)
    assert kind.from_amat(matrix, coding) == graph
    assert kind.from_amat(matrix.iloc[::-1], coding) == graph


def test_an_array_s_nodes_are_numbered():
    assert ADMG.from_amat([[0, 1], [0, 0]], "ggm") == ADMG.parse("X1 -> X2")


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        ([[0, 2], [3, 0]], "not an edge in the 'ggm' coding"),
        ([[0, np.nan], [0, 0]], "not an edge"),
        ([[0, 1, 0], [0, 0, 0]], "square"),
        ([["a", "b"], ["c", "d"]], "only numbers"),
        (pd.DataFrame(0, ["a", "b"], ["a", "c"]), "same names"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, fault):
    with pytest.raises(ha.GraphError, match=fault):
        ADMG.from_amat(matrix, "ggm")


def test_a_coding_refuses_what_it_cannot_hold():
    with pytest.raises(ha.GraphError, match="cannot hold a o-> b"):
        PAG.parse("a o-> b").to_amat("ggm")
    with pytest.raises(ha.GraphError, match="bow"):
        ADMG.parse("a -> b; a <-> b").to_amat("pag")
    with pytest.raises(ha.SettingError, match="coding"):
        ADMG("a").to_amat("pcalg")
