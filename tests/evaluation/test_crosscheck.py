import json
import pickle
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE
from pyhybridadmg.cli import main
from pyhybridadmg.evaluation.crosscheck import CHECKS, crosscheck

GRAPH = ha.ADMG.parse("a -> b <-> c <- d")


@pytest.fixture(scope="module")
def frame():
    return ha.random_model(GRAPH, seed=1).sample(5_000)


class Sloppy:
    """Turns one circle into a tail, and inflates every misfit."""

    def fci(self, *arguments):
        edges = NATIVE.fci(*arguments).graph.edges
        changed = [(a, "->" if a == "a" else arrow, b) for a, arrow, b in edges]
        return SimpleNamespace(graph=ha.PAG(GRAPH.nodes, changed))

    def ricf(self, *problem, **settings):
        estimate = NATIVE.ricf(*problem, **settings)
        return estimate._replace(misfit=estimate.misfit + 1e-4)


def test_each_differing_mark_and_the_largest_difference_are_shown(frame):
    result = crosscheck(frame, ["fci", "fit"], graph=GRAPH, backend=Sloppy(), alpha=0.01)
    assert not result.agrees
    assert result["fci"].marks == (("a", "b", "circle", "tail"),)
    assert result["fit"].agrees is False
    assert result.largest_difference == pytest.approx(0.5)
    text = str(pickle.loads(pickle.dumps(result)))
    for part in ("at a, from b: native circle, Sloppy tail", "5.0e-01", "alpha=0.01", "numba"):
        assert part in text


def test_a_check_that_cannot_run_is_no_agreement(frame):
    result = crosscheck(frame, graph=GRAPH, backend=SimpleNamespace(ricf=NATIVE.ricf))
    assert [check.agrees for check in result.checks] == [None, None, None, True]
    assert not result.agrees
    assert "NOT CHECKED" in str(result)


@pytest.mark.parametrize("setting", [{"checks": ["ges"]}, {"checks": []}, {"backend": "auto"}])
def test_a_check_that_would_show_nothing_is_refused(frame, setting):
    with pytest.raises(ha.SettingError):
        crosscheck(frame, **setting)


def test_r_agrees_on_everything(pcalg, ggm, frame):
    result = crosscheck(frame, [name for name in CHECKS if name != "gies"])
    assert result.agrees, result
    assert {"R", "pcalg", "ggm"} < set(result.versions)


def test_the_command_checks_a_fit_against_ggm(ggm, frame, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    arguments = [str(tmp_path / "data.csv"), "--check", "fit", "--graph", str(GRAPH), "--json"]
    done = CliRunner().invoke(main, ["crosscheck", *arguments])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["agrees"], report["backend"]) == (0, True, "r")
    assert report["checks"][0]["numbers"][0]["other"] == pytest.approx(
        ha.fit(GRAPH, frame).deviance
    )
