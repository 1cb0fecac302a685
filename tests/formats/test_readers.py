"""dagitty, Tetrad, edge tables and arrow text, as other programs and people write them."""

import re

import pytest

import pyhybridadmg as ha
from pyhybridadmg import ADMG, MAG, PAG, GraphError, read_graph

TETRAD = "Graph Nodes:\nX1;X2;X3;(L1)\n\nGraph Edges:\n1. L1 --> X1\n2. L1 --> X2\n"


@pytest.mark.parametrize("word", ["latent", "l", "unobserved", "u", '"u"', 'pos="1,2",l'])
def test_dagitty_s_unobserved_nodes_are_projected_out(word):
    assert read_graph(f"dag {{ h [{word}] h -> a h -> b b -> c }}") == ADMG.parse("a <-> b -> c")


@pytest.mark.parametrize("word", ["selected", "s", "s,latent"])
def test_dagitty_s_selected_nodes_are_conditioned_on(word):
    assert read_graph(f"dag {{ h [{word}] a -> h b -> h b -> c }}") == MAG.parse("a -- b -> c")


def test_a_projection_keeps_the_separations_among_the_observed():
    for seed in range(20):
        graph = ha.random_admg(8, seed=seed)
        hidden = graph.nodes[::3]
        text = graph.to_dagitty().replace("}", " ".join(f"{h} [u]" for h in hidden) + "}")
        assert read_graph(text).to_mag() == graph.to_mag(hidden=hidden)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TETRAD + "3. X2 --> X3", "X1 <-> X2 -> X3"),
        (
            TETRAD + "\nX3 <-- X2 [X2 --> X3]:0.9;\n\nAmbiguous triples (i.e.):\n<a>",
            "X1 <-> X2 -> X3",
        ),
        ("mag { u [latent] a <- u -> b -> c }", "a <-> b -> c"),
        ('dag { "a%20b" [e, adjusted] "a%20b" -> edge [beta=-.5] }', '"a%20b" -> edge'),
        ("pag { a @-> b <-@ c @-@ d --@ e @-- f }", "a o-> b <-o c o-o d --o e o-- f"),
        ("from,to,edge\nage,weight,->\nweight,chol,<->", "age -> weight <-> chol"),
        ("source,what,target,note\na,bidirected,b,old\nb,<-,c,", "a <-> b <- c"),
        ("from,to,edge_id,weight\na,b,1,0.5", "a -> b"),
        ("a -> b # why\n# not; b -> a\nb -> c", "a -> b -> c"),
        ("# Edges from a to b\na -> b", "a -> b"),
        ("y ~ from + to", "from -> y <- to; from <-> to"),
        ("a o->b<-o c", "a o-> b <-o c"),
        ("CD4+ cells -> weight [kg] -> gdp[t-1]", '"CD4+ cells" -> "weight [kg]" -> "gdp[t-1]"'),
        ("age -> log age -> R&D (%)", 'age -> "log age" -> "R&D (%)"'),
    ],
)
def test_what_is_read(text, expected):
    assert read_graph(text, PAG) == PAG.parse(expected)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        (TETRAD + "3. X2 --> X3 --> X1", "X2 --> X3 --> X1"),
        (TETRAD + "X2 causes X3", "X2 causes X3"),
        (TETRAD + TETRAD, "once"),
        ("pag { h [s] a @-> h }", "'h'"),
        ("dag { u [l] v [l] w [l] u -> v -> w -> u -> a }", "cycle"),
        ("dag { node [shape=box] a -> b }", "'node'"),
        ("dag { a -> b [dir=both] }", "dir"),
        ("dag { a [latent b -> c }", "'->'"),
        ("from,to,relation\na,b,confounded", "'confounded'"),
        ("from,to,directed\na,b,0", "'directed'"),
        ("from,to,true,found\na,b,->,<->", "['true', 'found']"),
        ("from,to\na,b\nb,c,<->", "more cells"),
        ("ggm,a,b\na,0,NA\nb,0,0", "['a', '0', 'NA']"),
        ("a -> b, b -> c", "'b, b'"),
        ("a -> b b -> c", "'b b'"),
        ("a -> b and b -> c", "'b and b'"),
        ("1. a -> b\n2. b -> c", "'1. a'"),
        ("- a -> b\n- b -> c", "'- a'"),
        ("a + b -> c", "'a + b'"),
        ("a -> {b c}", "'{b c}'"),
        ("u [latent]; u -> a", "'u [latent]'"),
        ("a -> b [dir=both]", "'b [dir=both]'"),
        ("a -> b (0.5)", "'b (0.5)'"),
        ("a -> b: 0.5", "'b: 0.5'"),
        ("a -> b // why", "'b // why'"),
        ("a -> item #1", "'#1'"),
        ("a *-> b", "'a *'"),
        ("'a' -> 'b'", "'a'"),
        ("'a -> b; b -> c'", "'a"),
        ("[a -> b]", "'[a'"),
        ("a -> b (why -> c)", "'b (why'"),
        ("a -> b.\nb -> c.", "'b.'"),
        (r"a -> b\nb -> c", "nb'"),
        ("a -> b\u200b; b -> c", r"'b\u200b'"),
        ("My graph\na -> b", "'My graph'"),
        ("a ⇒ b", "'a ⇒ b'"),
        ("runs/graph--2.txt", "No such file"),
    ],
)
def test_what_is_refused_is_quoted(text, quoted):
    with pytest.raises(GraphError, match=re.escape(quoted)):
        read_graph(text)


@pytest.mark.parametrize("format", ["arrows", "dagitty", "dot", "lavaan", "tetrad", "edges", "ggm"])
def test_fit_takes_every_format_as_text_or_file(format, tmp_path):
    graph = ADMG.parse("a -> b <-> c; d")
    data = ha.random_model(graph).sample(50)
    graph.export(path := tmp_path / "graph", format)
    assert ha.fit(path, data).graph == ha.fit(path.read_text(), data).graph == graph
