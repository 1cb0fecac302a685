import itertools
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path

import pyhybridadmg as ha
from pyhybridadmg import ADMG, PAG, GraphError, SettingError, plot, plot_difference
from pyhybridadmg.plots.drawing import BLUE, GREY, ORANGE
from pyhybridadmg.plots.graphs import Diagram

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def fitted(graph):
    return ha.fit(graph, ha.random_model(graph).sample(500))


def long_named(p, seed):
    graph = ha.random_admg(p, max_in_degree=min(p // 2, 4 if p < 40 else 2), seed=seed)
    stems = ["systolic blood pressure at visit ", "serum_ldl_cholesterol_", "W" * 25, "x"]
    name = {node: f"{stems[i % 4]}{i}" for i, node in enumerate(graph.nodes)}
    return ADMG(name.values(), [(name[a], arrow, name[b]) for a, arrow, b in graph.edges])


def edges_of(ax):
    return next(item for item in ax.collections if item.get_gid() == "edges")


def assert_clear(figure, graph):
    """Check what matplotlib really draws, in pixels."""
    FigureCanvasAgg(figure).draw()
    (ax,) = figure.axes
    texts = [text.get_window_extent() for text in ax.texts]
    boxes = [box.get_window_extent() for box in ax.patches if isinstance(box, FancyBboxPatch)]
    assert len(boxes) == len(graph.nodes)
    for group in (texts, boxes):
        assert not any(a.overlaps(b) for a, b in itertools.combinations(group, 2))
    for box in boxes:
        (name,) = [text for text in texts if box.overlaps(text)]
        assert box.contains(*name.p0) and box.contains(*name.p1)  # noqa: PT018
    lines = [Path(ax.transData.transform(line)) for line in edges_of(ax).get_segments()]
    assert len(lines) >= len(graph.edges)
    assert not any(line.intersects_bbox(box, filled=False) for line in lines for box in boxes)
    corners = np.vstack(
        [item.get_points() for item in texts + boxes] + [line.vertices for line in lines]
    )
    assert ((corners >= 0) & (corners <= figure.bbox.p1)).all()


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize("p", [5, 11, 20, 46])
def test_no_label_overlaps_and_no_edge_is_hidden(p, direction):
    graph = long_named(p, seed=p)
    figure = plot(fitted(graph), direction=direction)
    assert len(figure.axes[0].texts) > p + len(graph.edges)
    assert_clear(figure, graph)


@pytest.mark.parametrize(
    "graph",
    [long_named(11, 1).to_pag(), ADMG.parse("a -> b; a <-> b; c"), PAG.parse("a -> b -> c -> a")],
)
def test_other_graphs_are_clear_too_even_on_small_axes(graph):
    assert_clear(graph.plot(), graph)
    ax = Figure(figsize=(4, 4), dpi=300).add_subplot()
    assert_clear(graph.plot(ax=ax), graph)


def test_causes_are_above_effects_and_confounding_is_curved():
    graph = ADMG.parse("a -> b -> c; d -> e -> c; b <-> e; a <-> c")
    ax = graph.plot().axes[0]
    at = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    assert all(at[a][1] > at[b][1] for a, b in graph.directed_edges)
    for (a, arrow, b), line in zip(graph.edges, edges_of(ax).get_segments(), strict=True):
        nearest = [
            min(at, key=lambda name: np.linalg.norm(at[name] - end)) for end in line[[0, -1]]
        ]
        assert nearest == [a, b]
        length = np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
        assert arrow == "->" or length > 1.02 * np.linalg.norm(line[-1] - line[0])


def test_each_mark_is_at_its_own_end():
    ax = PAG.parse("b o-> a").plot().axes[0]
    height = {text.get_text(): text.get_position()[1] for text in ax.texts}
    head, circle = sorted((path.vertices for path in ax.collections[1].get_paths()), key=len)
    assert (len(head), len(circle) > 10) == (4, True)
    assert height["a"] < head[:, 1].mean() < circle[:, 1].mean() < height["b"]


def test_undetermined_edges_are_dashed_and_weights_are_shown(odd_graph):
    ax = plot(ha.equivalence_class(odd_graph), key=False).axes[0]
    dashed = [
        e.left
        for e, (_, dash) in zip(odd_graph.edges, edges_of(ax).get_linestyles(), strict=True)
        if dash
    ]
    assert dashed == ["Âge (ans)", "NA"]
    fit = fitted(odd_graph)
    ax = plot(fit, weights="raw").axes[0]
    shown = [float(text.get_text().replace("−", "-")) for text in ax.texts[:6]]
    true = fit.coefficients + fit.error_covariance
    assert shown == pytest.approx([true.loc[a, b] for a, _, b in odd_graph.edges], rel=0.01)


def test_a_result_dashes_the_edges_that_have_alternatives(result):
    styles = edges_of(result.plot(key=False).axes[0]).get_linestyles()
    assert [bool(dash) for _, dash in styles] == list(map(bool, result.table()["alternatives"]))


def test_a_weaker_edge_is_thinner_and_paler_and_any_label_is_shown():
    view = ADMG.parse("a -> b -> c -> d").to_view()
    first, second, _ = view.edges
    view = view._replace(
        strengths={first: 0.0, second: 0.5},
        labels={first: "so-so, -1"},
        key={"strengths": "unlikely", "dashed": "not used"},
    )
    ax = Diagram(view).figure().axes[0]
    widths, colours = edges_of(ax).get_linewidths(), edges_of(ax).get_colors()
    assert 0 < widths[0] < widths[1] < widths[2]
    assert 1 > colours[0, 0] > colours[1, 0] > colours[2, 0]
    assert {text.get_text() for text in ax.texts} == {*"abcd", "so-so, −1", "unlikely"}


def test_differences_are_coloured_on_one_layout():
    from matplotlib.colors import to_hex

    first, second = (
        ADMG.parse("a -> b -> c; c <-> d; a <-> e"),
        ADMG.parse("e <-> a -> b; c -> b; a -> d"),
    )
    left, right = plot_difference(first, second).axes
    for ax, graph, expected in [
        (left, first, {"ab": GREY, "ae": GREY, "bc": ORANGE, "cd": BLUE}),
        (right, second, {"ab": GREY, "ea": GREY, "cb": ORANGE, "ad": BLUE}),
    ]:
        colours = map(to_hex, edges_of(ax).get_colors())
        assert {a + b: c for (a, _, b), c in zip(graph.edges, colours, strict=False)} == expected
    places = [{t.get_text(): t.get_position() for t in ax.texts[:5]} for ax in (left, right)]
    assert places[0] == places[1]


def test_files_keep_names_as_text_and_repeat_exactly(odd_graph, tmp_path):
    graph = odd_graph.reordered([*odd_graph.nodes, r"$\frac{$", "a\0b"])
    for name, start in [("g.svg", b"<?xml"), ("g.PDF", b"%PDF"), ("g.png", b"\x89PNG")]:
        graph.plot(tmp_path / name)
        first = (tmp_path / name).read_bytes()
        graph.export(tmp_path / name)
        assert first.startswith(start)
        assert first == (tmp_path / name).read_bytes()
    for root in (ElementTree.parse(tmp_path / "g.svg"), ElementTree.fromstring(graph._repr_svg_())):
        assert {text.text for text in root.iterfind(".//{*}text")} == {*graph.nodes[:-1], "a b"}
    assert pickle.loads(pickle.dumps(graph.plot()))._repr_png_().startswith(b"\x89PNG")


def test_refusals(tmp_path):
    with pytest.raises(SettingError, match=r"\.svg, \.pdf, \.png"):
        ADMG.parse("a").plot(tmp_path / "g.jpg")
    with pytest.raises(GraphError, match="A picture can hold"):
        ADMG(map(str, range(2000))).plot()


def test_no_system_program_and_no_pyplot_is_needed(tmp_path):
    script = """import sys, pyhybridadmg as ha
graph = ha.ADMG.parse("a -> b <-> c")
assert "matplotlib" not in sys.modules
graph.plot("g.png")
assert "matplotlib.pyplot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={"PATH": ""}, check=True)
    assert (tmp_path / "g.png").stat().st_size > 1000


def places(figure, names):
    return {t.get_text(): t.get_position() for t in figure.axes[0].texts if t.get_text() in names}


@pytest.mark.parametrize("direction", ["down", "right"])
def test_tiers_keep_their_order_even_against_the_arrows(direction):
    graph = ADMG.parse("a -> b -> c; d -> c; e <-> a; c -> f; f -> g; h")
    tiers = [["d", "h"], ["a", "b", "g"], ["e", "c"]]
    figure = graph.plot(layout=tiers, direction=direction)
    assert_clear(figure, graph)
    at = {n: x if direction == "right" else -y for n, (x, y) in places(figure, graph.nodes).items()}
    for earlier, later in itertools.pairwise(tiers):
        assert max(map(at.get, earlier)) < min(map(at.get, later))
    assert at["a"] < at["b"] < at["c"] < at["f"]


def test_a_result_is_drawn_by_its_lags_without_their_free_correlations():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    for t in range(1, 300):
        rows[t, :2] += 0.6 * rows[t - 1, :2]
    result = ha.learn(rows, lags=2)
    figure = result.plot(key=False)
    heights = {name: y for name, (_, y) in places(figure, result.graph.nodes).items()}
    by_lag = [[heights[f"X{i}{lag}"] for i in "123"] for lag in ("[t-2]", "[t-1]", "")]
    assert all(min(a) > max(b) for a, b in itertools.pairwise(by_lag))
    assert len(edges_of(figure.axes[0]).get_segments()) == len(result.graph.edges) - 15


@pytest.mark.parametrize("unit", [1e-3, 1, 1e5])
def test_given_positions_keep_their_shape_and_edges_avoid_the_nodes(unit):
    graph = ADMG.parse("a -> b -> c; a -> c; a <-> d; c -> d; b <-> e; a <-> b; d -> e")
    given = {"a": (0, 0), "b": (1, 0), "c": (2, 0), "d": (2, 1), "unused": (9, 9)}
    figure = graph.plot(layout={name: np.array(point) * unit for name, point in given.items()})
    assert_clear(figure, graph)
    at = places(figure, graph.nodes)
    drawn = np.array([at[name] for name in "abcd"]) - at["a"]
    assert drawn / drawn[1, 0] == pytest.approx(np.array([given[name] for name in "abcd"]))
    assert 40 < drawn[1, 0] < 120
    assert at["e"][1] > at["d"][1]


def test_a_layout_is_reused_exactly_also_from_a_file(result, tmp_path):
    whole = places(result.plot(), result.graph.nodes)
    result.export(tmp_path / "g.layout.csv")
    for layout in result, result.positions(), tmp_path / "g.layout.csv":
        again = result.positions(layout=layout, min_probability=0.9)
        assert np.array([again[name] for name in whole]) == pytest.approx(
            np.array([*whole.values()]), abs=0.1
        )
    (tmp_path / "edited.csv").write_text("node;x;y\na;0;0\n'=b;0,5;0\n")
    at = ADMG(["a", "=b"], [("a", "->", "=b")]).positions(layout=tmp_path / "edited.csv")
    assert at["a"][1] == at["=b"][1]


def test_a_large_graph_is_clear_at_given_positions():
    graph = long_named(20, seed=2)
    assert_clear(fitted(graph).plot(layout=graph), graph)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": {"a": (0, 0), "b": (0, 0)}}, "same place"),
        ({"layout": {"a": (0, float("nan"))}}, "two numbers"),
        ({"layout": {"a": 1}}, "two numbers"),
        ({"layout": {"z": (0, 0)}}, "none of"),
        ({"layout": [["a"], ["z"]]}, "'z'"),
        ({"layout": 3}, "layout must be"),
        ({"around": "z"}, "'z'"),
        ({"paths": "ab"}, "a cause and an effect"),
        ({"paths": ("a", "a")}, "a cause and an effect"),
        ({"min_probability": 0.5}, "only a result"),
        ({"min_probability": 90}, "between 0 and 1"),
        ({"arround": "a"}, "'around'"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ha.Error, match=message):
        ADMG.parse("a -> b").plot(**options)
