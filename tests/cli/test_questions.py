import json

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from tests.discovery.test_gies import TARGETS, experiment

GRAPH = "x <- u -> v -> y <- x"


def run(*words, code=0):
    done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in words else done.output


@pytest.fixture
def path(tmp_path):
    experiment().to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_adjust_lists_sets_or_checks_one():
    ask = "adjust", "--graph", GRAPH, "-x", "x", "-y", "y"
    assert run(*ask) == "{u}\n{v}\n"
    assert "raise --limit" in run(*ask, "--limit", 1)
    listed = run(*ask, "--kind", "all", "--json")
    assert (sorted(listed["sets"]), listed["complete"]) == ([["u"], ["u", "v"], ["v"]], True)
    assert run(*ask, "--given", "u,v", "--json")["valid"]
    assert "not causal" in run(*ask, "--given", "", code=1)
    assert "No set is valid" in run("adjust", "--graph", "x -- y", "-x", "x", "-y", "y")
    assert "no node named 'q'" in run(*ask, "--given", "q", code=1)


def test_from_an_experiments_file_to_an_effect(path, tmp_path):
    found = run("gies", path, "--environment", "arm", "--target", "drug", "b", "--json")
    assert found["settings"]["targets"] == {"control": [], "drug": ["b"]}
    (saved := tmp_path / "graph.json").write_text(json.dumps(found))
    graph = ha.gies(path, "arm", TARGETS).graph
    assert ha.read_graph(saved) == graph
    (effect,) = run("ida", path, "--graph", saved, "-x", "c", "-y", "d", "--json")["effects"]
    assert effect["effect"] == pytest.approx(ha.ida(path, "c", "d", graph)[0])
    assert "(RRC)" in run("ida", path, "--graph", saved, "-x", "a,c", "-y", "d")
    assert "(MCD)" in run("ida", path, "--graph", saved, "-x", "c", "-y", "d", "--method", "mcd")


def test_local_tests_names_what_the_data_contradict(path):
    (test,) = run("local-tests", path, "--graph", "b -> c <- d", "--json")["tests"]
    assert ({test["a"], test["b"]}, test["rejected"]) == ({"b", "d"}, True)


def test_fci_takes_context_variables(path):
    words = "--exclude", "arm", "--jci", 12, "--context-vars", "a", "--no-selection-bias"
    assert ["a", "b"] in run("fci", path, *words, "--json")["directed_edges"]


@pytest.mark.parametrize("method", ["pc", "fci", "rfci", "ges"])
def test_each_mirror_can_be_resampled(method, path):
    words = method, path, "--exclude", "arm", "--bootstrap", 5, "--seed", 3
    expected = ha.bootstrap(path, 5, method=method, seed=3, exclude="arm")
    assert ha.Bootstrap.from_dict(run(*words, "--json")["bootstrap"]) == expected
    assert run(*words).endswith(f"{expected}\n")


def test_crosscheck_puts_the_questions_to_pcalg(pcalg, path):
    checks = [
        word for name in ("gies", "adjustment", "ida", "joint_ida") for word in ("--check", name)
    ]
    words = "crosscheck", path, "--environment", "arm", "--target", "drug", "b", *checks, "--json"
    assert run(*words)["agrees"]
    assert run(*words, "--graph", "a -> b -> c -> d; a -> c")["agrees"]
    assert run(*words, "--graph", "a -- b -- c -- d")["agrees"]
