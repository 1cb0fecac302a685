import json

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg import fit
from pyhybridadmg.cli import main

ARROWS = "X1 -> X2 <-> X3"


@pytest.fixture
def rows():
    return ha.simulate(4, 100).data.assign(site="north")


@pytest.fixture
def run(rows, tmp_path):
    rows.to_csv(tmp_path / "data.csv", index=False)
    return lambda *words: CliRunner().invoke(main, ["fit", str(tmp_path / "data.csv"), *words])


def test_the_command_prints_the_fit_and_ignores_other_columns(run, rows):
    assert run("--graph", ARROWS).stdout == f"{fit(ARROWS, rows)}\n"


def test_json_holds_the_estimates_and_effects_of_a_graph_in_a_file(run, rows, tmp_path):
    (tmp_path / "graph.txt").write_text(ARROWS)
    done = run("--graph", str(tmp_path / "graph.txt"), "--json", "--effects", "--level", "0.5")
    record, expected = json.loads(done.stdout), fit(ARROWS, rows)
    assert (record["bic"], record["df"]) == (pytest.approx(expected.bic), 1)
    assert record["bidirected_edges"] == [["X2", "X3"]]
    assert record["estimates"][0]["upper"] == pytest.approx(expected.estimates(level=0.5).upper[0])
    assert record["effects"]["complete"]


@pytest.mark.parametrize("arrows", ["X1 -- X2 -- X3", "X1 -- X2 -> X3", "X1 -- X2; X3 <-> X4"])
def test_an_undirected_edge_is_read_as_in_an_ancestral_graph(run, rows, arrows):
    record = json.loads(run("--graph", arrows, "--json").stdout)
    assert record["bic"] == pytest.approx(fit(arrows, rows).bic)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--graph", "X1 -> X2; X1 <-> X2"], "not identified"),
        (["--graph", "X1 -> X9"], "X9"),
        (["--graph", "X1 -> site"], "site"),
        (["--graph", "absent.txt"], "absent.txt"),
        (["--graph", ARROWS, "--level", "95"], "level"),
        (["--graph", ARROWS, "--max-iter", "0"], "max_iter"),
    ],
)
def test_bad_input_gets_one_message(run, words, message):
    done = run(*words)
    assert (done.exit_code, done.stdout, type(done.exception)) == (1, "", SystemExit)
    assert message in done.stderr
