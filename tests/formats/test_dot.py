import re
from itertools import combinations

import numpy as np
import pygraphviz
import pytest

from pyhybridadmg import ADMG, PAG, GraphError, read_graph
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL


def random_dot(rng):
    """Return a graph in a random mix of DOT's spellings, with one edge at most for each pair."""
    keyword, operator = [("digraph", "->"), ("DiGraph", "->"), ("strict graph", "--")][
        rng.integers(3)
    ]

    def attributes():
        values = {
            "dir": ["both", "back", "none", "forward"],
            "label": ['"a <-> b [u]"', "<<i>w</i>>"],
        }
        values |= dict.fromkeys(["arrowhead", "arrowtail"], ("none", "odot", "vee", "onormal"))
        chosen = [key for key in values if rng.random() < 0.4]
        pairs = [rng.choice([key, f'"{key}"']) + "=" + rng.choice(values[key]) for key in chosen]
        return "[" + rng.choice([", ", " ", "; ", "]["]).join(pairs) + "]"

    def end(name):
        return rng.choice([name, f'"{name}"', f"{name}:n", f'"{name}" + ""', f"{{{name}}}"])

    lines = ["Node [shape=box]", "rankdir=LR", "lone"]
    for a, b in combinations(rng.permutation(["a", "b1", "é", "dag", "7"]), 2):
        edge = f"{end(a)} {operator} {end(b)} {attributes()}" + rng.choice(["", ";"])
        forms = [edge, f"subgraph {{ EDGE {attributes()} {edge} }}", f"Edge {attributes()}"]
        lines.append(
            rng.choice([*forms, f"/* {edge} */", f"// {edge}"], p=[0.4, 0.2, 0.2, 0.1, 0.1])
        )
    head = rng.choice(["", "/* a {\n} */ ", "// graph\n", "# 1\n"]) + keyword
    return head + rng.choice([" ", " G ", ' "my {g}"\n']) + "{\n" + "\n".join(lines) + "\n} // end"


def test_each_edge_has_the_marks_that_graphviz_draws():
    def mark(drawing):
        return TAIL if not drawing else CIRCLE if re.search(r" [eE] \d", drawing) else HEAD

    rng = np.random.default_rng(0)
    for _ in range(100):
        text = random_dot(rng)
        drawn = pygraphviz.AGraph(string=text).draw(format="xdot", prog="dot").decode()
        theirs = pygraphviz.AGraph(string=drawn)
        nodes = theirs.nodes()
        marks = np.zeros((len(nodes),) * 2, np.int8)
        for edge in theirs.edges():
            a, b = map(nodes.index, edge)
            marks[a, b], marks[b, a] = mark(edge.attr["_hdraw_"]), mark(edge.attr["_tdraw_"])
        assert read_graph(text, PAG) == PAG.from_marks(nodes, marks), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('/* c */ digraph { Node [shape=box] a:p:n -> b:s ["dir"="both"] }', "a <-> b"),
        ('digraph { "% fat" -> "a%20b" [label="%"] }', '"% fat" -> "a%20b"'),
        ('digraph { charset=latin1; "é" -> 风 }', "é -> 风"),
        ('digraph { x [style=invis]; x -> a [style="invis,bold"]; a, b -> c }', "a -> c <- b"),
        ("digraph { a -> b; a -> b [dir=both] }", "a -> b; a <-> b"),
        ("strict digraph { a -> b; a -> b [dir=both] }", "a <-> b"),
        ("digraph { a <-> b; u [latent]; u -> {b c} }", "a <-> b <-> c"),
    ],
)
def test_dot(text, expected):
    assert read_graph(text) == ADMG.parse(expected)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("digraph {\na -> b\nb -- c\n}", "'b -- c'"),
        ("digraph { 1a -> b }", "'1a'"),
        ("digraph { a -> b", "syntax error"),
        ("digraph { a -> b }\ndigraph { c -> d }", "after the graph's closing brace"),
        ("digraph { a -> b } b -> c", "after the graph's closing brace"),
        ("digraph { a -> b [dir=Both] }", "dir=Both"),
        ("digraph { a -> b [arrowhead=tee] }", "arrowhead=tee"),
        ("digraph { edge [dir=both]; a -> b; b <-> c }", "[dir=...]"),
    ],
)
def test_refusals_quote_the_construct_and_print_nothing(text, quoted, capfd):
    with pytest.raises(GraphError, match=re.escape(quoted)):
        read_graph(text)
    assert capfd.readouterr().err == ""
    assert read_graph("digraph { x -> y }") == ADMG.parse("x -> y")
