import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from pyhybridadmg.results.calls import DEFAULTS, python_call, shell_call

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.fixture(scope="module")
def page():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(offline=True)
        browser.close()


def test_the_page_in_a_browser(page, result, tmp_path):
    rows = result.fit.model.sample(200)
    replace(result, bootstrap=ha.bootstrap(rows, replicates=2)).report(path := tmp_path / "r.html")
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())
    assert (requests, messages) == ([path.as_uri()], [])
    assert page.title() == "Causal graph of my <i>data.csv"
    assert page.locator("h2").all_inner_texts() == [
        "Findings",
        "What would settle the most doubt",
        "Data and checks",
        "Methods",
        "Edges",
        "Total effects",
        "Fit",
        "Bootstrap",
        "Search",
        "Variables",
        "To repeat this",
    ]
    assert page.locator("b, i, script").count() == 0
    assert set(result.graph.nodes) <= set(page.locator("#graph text").all_text_contents())
    table = result.table().sort_values("probability", ascending=False, kind="stable")
    ends = table[["left", "right"]].to_numpy().ravel().tolist()
    assert page.locator("#edges bdi").all_inner_texts() == ends
    shown = page.locator("#edges td:nth-child(2)").all_inner_texts()
    weights = [float(text.replace("−", "-")) for text in shown]
    assert weights == pytest.approx(list(table["weight"]), rel=0.01)
    assert f"{result.bic:,.2f}" in page.inner_text("#fit")
    assert "1 of 2,400 cells was missing" in page.inner_text("body")
    for width in (1200, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#graph svg").bounding_box()["height"] > 100


def test_in_print_no_table_is_cut_off(page, result, tmp_path):
    result.report(path := tmp_path / "r.html")
    page.goto(path.as_uri())
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 657, "height": 900})  # A4, within the margins.
    edges = "tables => tables.map(table => table.getBoundingClientRect().right)"
    rights = page.eval_on_selector_all("table, svg", edges)
    page.emulate_media(media="screen")
    assert 300 < max(rights) <= 657


def test_a_tangle_is_shown_as_heat_maps(page, tangle, tmp_path):
    tangle.report(path := tmp_path / "r.html")
    page.goto(path.as_uri())
    assert page.locator("#graph").count() == 0
    for name in "#arrows", "#arcs":
        assert set(tangle.graph.nodes) <= set(page.locator(f"{name} text").all_text_contents())


def test_only_a_result_that_was_cut_short_has_a_report_without_probabilities(result, tmp_path):
    bare = ha.learn(result.fit.model.sample(200), margins=False)
    bare.report(tmp_path / "late.html")
    replace(bare, cut_short="time limit").report(tmp_path / "none.html")
    late, none = ((tmp_path / f"{n}.html").read_text("utf-8") for n in ("late", "none"))
    assert "computed for this report" in late
    assert "not assessed" not in late
    assert "nothing can be called sure" in none
    assert "we drew" not in none
    assert bare.draws is None


def test_markup_in_a_name_stays_text(page, tmp_path):
    names = ["</svg><h3>", '"><img src=x>', "{{ 7 * 7 }}", "</pre><h3>"]
    graph = ha.ADMG(names, [(names[0], "->", names[1]), (names[1], "->", names[2])])
    knowledge = ha.Knowledge(tiers=[names[:1], names[1:]])
    result = ha.learn(ha.random_model(graph, seed=1).sample(200), knowledge=knowledge)
    result.report(tmp_path / "page.html")
    (tmp_path / "cell.html").write_text(result._repr_html_(), "utf-8-sig")
    for name in ("page.html", "cell.html"):
        page.goto((tmp_path / name).as_uri())
        assert page.locator("h3, img").count() == 0
        assert set(names) <= set(page.locator("#graph text").all_text_contents())


def test_a_call_leaves_out_exactly_the_settings_at_their_defaults(result):
    defaults = ha.learn.__kwdefaults__
    assert {name: defaults[name] for name in set(result.settings) - {"seed"}} == DEFAULTS


def test_the_calls_repeat_the_result(result, monkeypatch):
    monkeypatch.chdir(result.fit.data.source.parent)
    exec(python_call(result), scope := {})
    assert str(scope["result"]) == str(result)
    run = CliRunner().invoke(main, [*shlex.split(shell_call(result))[1:], "--json"])
    again = json.loads(run.stdout)
    assert (again["bic"], again["settings"]) == (result.bic, result.settings)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "hybrid", "alpha": 0.01, "penalty": 2},
        {"method": "greedy", "restarts": 2, "margins": False},
        {"knowledge": ha.Knowledge(tiers=["X1", "X2"], forbidden="X3 -> X4")},
    ],
)
def test_every_method_has_a_report_and_a_call(options, tmp_path):
    data = ha.simulate(4, 200).data
    result = ha.learn(data, **options)
    result.report(tmp_path / "r.html")
    result.save(tmp_path / "r.json")
    exec(python_call(ha.Result.load(tmp_path / "r.json")), scope := {"data": data})
    assert (scope["result"].settings, str(scope["result"])) == (result.settings, str(result))
    assert shell_call(result) is None


def test_a_graph_with_no_edges(tmp_path):
    result = ha.learn(ha.Covariance(np.eye(3), 50))
    result.report(tmp_path / "r.html")
    result.export(tmp_path / "r.csv")
    assert result.edge_table()["determined"].dtype == bool
    assert "The best graph has no edges" in (tmp_path / "r.html").read_text("utf-8")
    assert ha.ADMG.read(tmp_path / "r.csv") == result.graph


def test_the_trace_shows_each_run_and_the_best_so_far(result):
    trace = tuple((10 * i, result.score + gap) for i, gap in enumerate([30, 50, 4, 9, 0], 1))
    best, runs = replace(result, trace=trace).plot_trace().axes[0].lines
    assert list(runs.get_ydata()) == pytest.approx([30, 50, 4, 9, 0])
    assert list(best.get_ydata()) == pytest.approx([30, 30, 4, 4, 0])
    with pytest.raises(ha.SettingError, match="no trace"):
        replace(result, trace=()).plot_trace()
