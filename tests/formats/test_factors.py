import pytest
from matplotlib.patches import Ellipse

import pyhybridadmg as ha
from pyhybridadmg import ADMG, read_graph

GRAPH = ADMG.parse(
    '"Mood é" -> a; "Mood é" -> b; "Mood é" -> c; g -> d; g -> e; "Mood é" <-> g; a -> b; z -> g',
    hidden=["Mood é", "g"],
)


@pytest.mark.parametrize(
    "format", ["arrows", "dagitty", "dot", "tetrad", "lavaan", "json", "edges"]
)
def test_factors_survive_a_round_trip(format, tmp_path):
    GRAPH.export(path := tmp_path / "graph", format)
    assert read_graph(path) == GRAPH


def test_factors_survive_networkx():
    assert read_graph(GRAPH.to_networkx()) == GRAPH


def test_a_matrix_and_a_type_without_hidden_nodes_get_the_projection(tmp_path):
    GRAPH.export(path := tmp_path / "graph.ggm.csv")
    assert read_graph(path) == GRAPH.projection()
    text = "dag { u [latent] u -> {a b c} }"
    assert ha.MAG.read(text) == ha.MAG.parse("a <-> b <-> c <-> a")


@pytest.mark.parametrize(
    ("text", "arrows"),
    [
        ("dag { u [latent] u -> {a b} b -> c }", "a <-> b -> c"),
        ("dag { u [latent] v [latent] u -> {a v} v -> {b c} }", "u -> a; u -> v; b <- v -> c"),
        ("dag { u [latent] v [latent] u -> {a b v} v -> c }", "u -> a; b <- u -> c"),
        ("Graph Nodes:\na;b;(u)\nGraph Edges:\n1. u --> a\n2. u --> b", "a <-> b"),
    ],
)
def test_only_factors_stay_hidden(text, arrows):
    assert read_graph(text) == ADMG.parse(arrows, hidden={"u", "v"} & set(arrows))


def test_hidden_nodes_are_ovals():
    assert len(GRAPH.plot().findobj(Ellipse)) == 2
