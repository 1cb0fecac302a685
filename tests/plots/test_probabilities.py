import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.colors import to_hex

import pyhybridadmg as ha
from pyhybridadmg.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def read_off(figure, names):
    """Return the probabilities' bands as a reader would: by the labels, and by the key."""
    (ax,) = figure.axes
    cells, _, key = ax.collections
    labels = [text for text in ax.texts if text.get_text() in names]
    rows = {t.get_position()[1]: t.get_text() for t in labels if not t.get_rotation()}
    columns = {round(t.get_position()[0]): t.get_text() for t in labels if t.get_rotation()}
    bounds = [float(t.get_text()) for t in ax.texts if t.get_position()[1] == min(rows) - 36]
    bands = {to_hex(c): bounds[k : k + 2] for k, c in enumerate(key.get_facecolors())}
    centres = [path.vertices[:4].mean(axis=0) for path in cells.get_paths()]
    colours = map(to_hex, cells.get_facecolors())
    pairs = [(rows[y], columns[round(x)]) for x, y in centres]
    return dict(zip(pairs, map(bands.get, colours), strict=True))


@pytest.mark.parametrize("claim", ["->", "<->", "causes"])
def test_each_cell_shows_its_own_pair(tangle, claim):
    shown = read_off(tangle.plot(claim=claim), tangle.graph.nodes)
    assert len(shown) > 5
    for pair, probability in tangle.probabilities(claim).stack().items():
        low, high = shown.get(pair, (0, 0.05))
        assert low <= probability <= high


def is_heat_map(figure):
    return figure.axes[0].collections[0].get_gid() == "cells"


def test_a_tangle_gets_a_heat_map_unless_a_graph_is_asked_for(tangle, result, tmp_path):
    assert is_heat_map(tangle.plot(title="Mine"))
    assert is_heat_map(result.plot(kind="heatmap", around="NA"))
    assert not is_heat_map(result.plot())
    for options in {"kind": "graph"}, {"min_probability": 0.9}, {"path": tmp_path / "g.tex"}:
        assert not is_heat_map(tangle.plot(**options))
    with pytest.raises(ha.SettingError, match="heat map"):
        tangle.plot(kind="heatmap", direction="right")


def test_a_result_without_draws_makes_its_own_when_a_picture_needs_them(result):
    bare = ha.learn(result.fit.model.sample(300), margins=False)
    assert is_heat_map(bare.plot(kind="heatmap"))
    assert 0 < len(bare.positions(min_probability=0.9)) == len(bare.graph.nodes)


def test_an_effects_draws_are_those_of_its_interval_and_of_its_picture():
    rows = ha.random_model(ha.ADMG.parse("a -> b -> c; d -> b"), seed=1).sample(500)
    result = ha.learn(rows * [1, 10, 100, 1])
    effect, draws = result.effect("a", "c"), result.effect_draws("a", "c")
    ends = np.quantile(draws["total"], [0.025, 0.975], method="weibull")
    assert ends == pytest.approx([effect.low, effect.high], rel=1e-5)
    assert (draws["total"] != 0).mean() == pytest.approx(effect.probability, abs=0.05)
    slope = 100 * np.polyfit(rows["a"], rows["c"], 1)[0]
    assert draws["total"][draws["total"] != 0].median() == pytest.approx(slope, rel=0.2)

    bars = result.plot_effect("a", "c").axes[0].patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(1)
    mean = sum(bar.get_height() * bar.get_center()[0] for bar in bars)
    assert mean == pytest.approx(draws["total"].mean(), rel=0.03)


def test_the_command_draws_what_python_does(result, tmp_path):
    result.save(saved := tmp_path / "r.json")
    a, b = result.graph.directed_edges[0]
    ours, theirs = tmp_path / "ours.svg", tmp_path / "theirs.svg"
    cases = [
        (["--min-probability", "0.9", "--no-key"], {"min_probability": 0.9, "key": False}),
        (["--paths", a, b, "--weights", "none"], {"paths": (a, b), "weights": None}),
        (["--tier", f'"{b}"', "--tier", f'"{a}"'], {"layout": [[b], [a]]}),
        (["--claim", "causes", "--around", "NA"], {"claim": "causes", "around": "NA"}),
    ]
    for flags, options in cases:
        run = CliRunner().invoke(main, ["plot", str(saved), str(theirs), *flags])
        assert run.exit_code == 0, run.output
        result.plot(ours, **options)
        assert ours.read_bytes() == theirs.read_bytes()
    run = CliRunner().invoke(main, ["plot", "a -> b", str(theirs), "--effect", "a", "b"])
    assert (run.exit_code, "Only a result" in run.output) == (2, True)
