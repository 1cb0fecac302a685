import csv
import json
import os
import shutil
import subprocess

import networkx as nx
import numpy as np
import pygraphviz
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg import ADMG, CPDAG, MAG, PAG, GraphError, SettingError
from pyhybridadmg.api.outputs import export
from pyhybridadmg.cli import main
from pyhybridadmg.graphs.reading import read_graph

ENDINGS = [".txt", ".dagitty", ".dot", ".tetrad", ".json", ".csv", ".pag.csv"]
AWKWARD = [
    *(
        "graph",
        "node",
        "edge",
        "from",
        "to",
        "if",
        "1",
        "2.5",
        "-x",
        "+1",
        "@a",
        "'q",
        "it's",
        "a b",
        "a.b",
    ),
    *(
        "a,b",
        "50%",
        "%41",
        "% fat",
        "c:\\",
        'a\\"b',
        "\\N",
        "x ~ y",
        "# no",
        "a\nb",
        "&amp;",
        "{",
        "$x$",
        "(l)",
        "o",
        "//",
    ),
]


def run_r(package, script, folder):
    """Run a script with the R that has a package: the one in RSCRIPT_<PACKAGE>, or on the path."""
    rscript = os.environ.get(f"RSCRIPT_{package.upper()}") or shutil.which("Rscript")
    (folder / "run.R").write_text(f"if (!require({package})) quit(status = 9)\n{script}", "utf-8")
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = rscript and subprocess.run(
        [rscript, "run.R"], cwd=folder, env=environment, capture_output=True
    )
    if not done or done.returncode == 9:
        pytest.skip(f"R with {package} is not installed")
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().splitlines()


def renamed(graph, names):
    new = dict(zip(graph.nodes, names, strict=True))
    return type(graph)(names, [(new[a], arrow, new[b]) for a, arrow, b in graph.edges])


@pytest.mark.parametrize("ending", [*ENDINGS, ".lav", ".ggm.csv"])
def test_names_survive_every_format(odd_graph, tmp_path, ending):
    graphs = [odd_graph, renamed(ha.random_admg(len(AWKWARD), max_in_degree=2), AWKWARD)]
    graphs += [ADMG([name, "z", "lone"], [(name, "->", "z")]) for name in AWKWARD]
    graphs += [ADMG.parse("a; b")] + [ADMG.parse("a -> b; a <-> b; c")] * (ending != ".pag.csv")
    for graph in graphs:
        graph.export(path := tmp_path / f"graph{ending}")
        assert read_graph(path) == graph
        assert ADMG.read(str(path)) == graph


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_mark_survives(tmp_path, ending):
    pag = PAG.parse("a o-> b; c o-o a; b -> d; d <-> e; f -- g; g --o h; i --o f")
    pag.export(path := tmp_path / f"graph{ending}")
    assert read_graph(path) == pag


def test_networkx(odd_graph):
    for graph in (odd_graph, odd_graph.to_pag(), CPDAG.parse("a -- b; c")):
        assert read_graph(graph.to_networkx()) == graph
    assert read_graph(nx.DiGraph([(1, 2), (2, 3)])) == ADMG.parse("1 -> 2 -> 3")
    assert read_graph(nx.path_graph("abc")) == CPDAG.parse("a -- b -- c")


def test_graphviz_reads_the_dot(odd_graph):
    theirs = pygraphviz.AGraph(string=odd_graph.to_dot())
    assert tuple(theirs.nodes()) == odd_graph.nodes
    both = [tuple(edge) for edge in theirs.edges() if edge.attr["dir"] == "both"]
    assert (len(theirs.edges()), both) == (6, list(odd_graph.bidirected_edges))
    assert read_graph(theirs.to_string()) == odd_graph


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('dag { bb="0,0,1,1"\n a [exposure,pos="1,2"] a->b<-c  c<->a }', "a -> b; c -> b; a <-> c"),
        (
            "dag { u [latent] v [latent] a -> u -> v -> {b c} d <-> u }",
            "a -> b; a -> c; b <-> c; b <-> d; c <-> d",
        ),
        ('digraph G { 0 [label="a"]; 1 [label=b]; 0 -> 1 [dir=back] // note\n }', "b -> a"),
        (
            "digraph { subgraph s { edge [dir=both]; a -> b } b -> c; a -> c [style=invis] }",
            "a <-> b; b -> c",
        ),
        (
            "# A model\ny + z ~ 1 + a +\n  0*w; y ~~ b1*z\nd := b1*2",
            "a -> y; a -> z; y <-> z; a <-> w",
        ),
        (
            "Graph Nodes:\na,b,c\n\nGraph Edges:\n1. a --> b dd nl\n2. c <-- b\n\n"
            "Graph Attributes:\nBIC: 1",
            "a -> b -> c",
        ),
        ('"","from","to"\n"1","a","b"\n', "a -> b"),
        ("from to\n1 a b\n2 b c\n", "a -> b -> c"),
        ("left;arrow;right\r\na;<-;b\r\na;<->;a\r\n", "b -> a"),
        ('"a" "b" "c"\n"a" 0 1 0\n"b" 0 0 100\n"c" 0 100 0\n', "a -> b <-> c"),
        (
            '{"nodes": ["a", "b"], "directed_edges": [], "bidirected_edges": [["a", "b"]]}',
            "a <-> b",
        ),
        ("# my graph\nfrom -> to\n", "from -> to"),
    ],
)
def test_text_from_other_programs(text, expected):
    assert read_graph(text) == ADMG.parse(expected)


def test_a_stated_type_is_kept():
    assert read_graph("mag { a -> b }") == MAG.parse("a -> b")
    assert read_graph(ADMG.parse("a -> b"), MAG) == MAG.parse("a -> b")


def test_a_matrix_of_ones_needs_its_coding(tmp_path):
    text = ",a,b,c\na,0,1,0\nb,0,0,0\nc,0,1,0\n"
    with pytest.raises(GraphError, match="which way its edges point"):
        read_graph(text)
    assert read_graph(text, coding="ggm") == ADMG.parse("a -> b; c -> b")
    (tmp_path / "g.cpdag.csv").write_text(text)
    assert read_graph(tmp_path / "g.cpdag.csv") == ADMG.parse("b -> a; b -> c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("no/such/graph.txt", "No such file"),
        ("dag { a -> ", "ends early"),
        ("dag { a -> ; }", "Expected the name"),
        ("f <~ a + b", "only lavaan's"),
        ("y ~ 0.5*x", "cannot hold the term"),
        ('{"nodes": 3}', "Cannot read the graph"),
        ("from,type,to\na,causes,b\n", "no type of edge"),
        ("x,y\n1.5,2\n3,4\n5,6\n", "Found no graph"),
        ("a -> b -> c -> a", "cycle"),
        ("from,to\n", "empty"),
        ("ggm,a,b\nb,0,1\nc,0,0\n", "the same names"),
        (7, "Expected a graph"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(GraphError, match=message):
        read_graph(text)


@pytest.mark.parametrize("ending", [".csv", ".ggm.csv"])
def test_no_cell_is_a_formula(tmp_path, ending):
    graph = renamed(ha.random_admg(5), ["=1+1", "-2", "+x", "@SUM(A1)", "\t=2"])
    graph.export(path := tmp_path / f"graph{ending}")
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "-", "+", "@", "\t")) for cell in cells)


def test_a_fit_exports_its_estimates_but_not_over_its_data(odd_graph, tmp_path):
    ha.random_model(odd_graph).sample(200).to_csv(data := tmp_path / "data.csv", index=False)
    fit = ha.fit(odd_graph, data)
    before = data.read_bytes()
    with pytest.raises(SettingError, match="is an input"):
        export(fit, data)
    assert data.read_bytes() == before
    export(fit, tmp_path / "edges.csv")
    rows = list(csv.DictReader((tmp_path / "edges.csv").read_text("utf-8-sig").splitlines()))
    assert float(rows[0]["estimate"]) == fit.coefficients.loc[rows[0]["from"], rows[0]["to"]]
    assert read_graph(tmp_path / "edges.csv") == odd_graph


def test_the_command_converts(tmp_path):
    result = CliRunner().invoke(main, ["export", "a -> b <-> c", str(tmp_path / "g.json")])
    assert result.exit_code == 0
    assert json.loads((tmp_path / "g.json").read_text())["edges"][1] == ["b", "<->", "c"]
    result = CliRunner().invoke(main, ["export", "a -> b", str(tmp_path / "g.jpeg")])
    assert (result.exit_code, "must end in" in result.stderr) == (1, True)


def test_dagitty_reads_the_export_and_we_read_its_own(odd_graph, tmp_path):
    graphs = [
        odd_graph,
        odd_graph.to_pag(),
        renamed(ha.random_admg(len(AWKWARD), max_in_degree=2), AWKWARD),
    ]
    for i, graph in enumerate(graphs):
        graph.export(tmp_path / f"{i}.dagitty")
    script = """for (i in 2:0) {
        g <- dagitty(paste(readLines(paste0(i, ".dagitty")), collapse = "\\n"))
        cat(g, file = paste0(i, ".back")) }
        writeLines(c(names(g), dseparated(g, "Âge (ans)", "NA", c()),
            dseparated(g, "Âge (ans)", "<b>chol</b>", "a->b; c")))"""
    *names, apart, given_collider = run_r("dagitty", script, tmp_path)
    assert (sorted(names), apart, given_collider) == (sorted(odd_graph.nodes), "TRUE", "FALSE")
    assert [read_graph(tmp_path / f"{i}.back") for i in range(3)] == graphs


def test_lavaan_finds_our_likelihood(odd_graph, tmp_path):
    graphs = [odd_graph, ADMG.parse("a -> c; b -> c; a -> d; b <-> e; lone")]
    graphs += [
        renamed(ha.random_admg(7, seed=1), ["a b", "a.b", "a-b", "1", "if", "it's", "x ~ y"])
    ]
    fits = []
    for i, graph in enumerate(graphs):
        ha.random_model(graph, seed=i).sample(500).to_csv(tmp_path / f"{i}.csv", index=False)
        fits.append(ha.fit(graph, tmp_path / f"{i}.csv"))
        graph.export(tmp_path / f"{i}.lav")
        export(fits[-1], tmp_path / f"{i}.started.lav")
    script = """for (i in 0:2) for (end in c(".lav", ".started.lav"))
      for (f in c("sem", "lavaan")) {
        model <- paste(readLines(paste0(i, end)), collapse = "\\n")
        fit <- do.call(f, list(model, data = read.csv(paste0(i, ".csv"))))
        cat(sprintf("%.8f", logLik(fit)), fitMeasures(fit, "df"), "\\n") }"""
    theirs = np.loadtxt(run_r("lavaan", script, tmp_path))
    np.testing.assert_allclose(theirs, np.repeat([[f.loglik, f.df] for f in fits], 4, 0), atol=1e-4)
