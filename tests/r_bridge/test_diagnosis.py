import json
import shutil
import sys

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
import r_bridge
from pyhybridadmg.cli import main


@pytest.fixture(autouse=True)
def fresh_r():
    r_bridge.close()
    yield
    r_bridge.close()


def failure(function="base::sum"):
    with pytest.raises(ha.BackendError) as caught:
        r_bridge.call(function)
    return str(caught.value)


def test_no_r(monkeypatch, tmp_path):
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "R was not found.\n  Fix: install R" in failure()


def test_on_windows_r_is_also_found_by_the_registry(r, monkeypatch):
    home = r.evaluate("R.home()")
    monkeypatch.delenv("R_HOME", raising=False)
    which = shutil.which
    monkeypatch.setattr("shutil.which", lambda name, path=None: path and which(name, path=path))
    monkeypatch.setattr("platform.system", lambda: "Windows")
    monkeypatch.setattr("rpy2.situation.r_home_from_registry", lambda: home)
    report = r_bridge.diagnose([])
    assert (report.found_by, report.r_home, report.problems) == ("the registry", home, ())


def test_no_rpy2(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    assert 'is not installed.\n  Fix: pip install "rpy2' in failure()


@pytest.mark.skipif(sys.platform == "win32", reason="the broken R is a shell script")
def test_an_r_that_does_not_start_is_quoted(monkeypatch, tmp_path):
    program = tmp_path / "bin" / "R"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'libR is missing' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert f"{program} does not start.\n  | libR is missing" in failure()


def test_a_missing_package_comes_with_rs_message_and_libraries(r):
    message = failure("absentpackage::f")
    assert "The R package absentpackage cannot be loaded.\n  | " in message
    assert 'install.packages("absentpackage")' in message
    assert r.call("base::normalizePath", r.evaluate(".Library")) in message


def test_an_rpy2_that_does_not_fit_r_is_named(r, monkeypatch, tmp_path):
    (tmp_path / "rpy2").mkdir()
    (tmp_path / "rpy2" / "__init__.py").write_text("raise ImportError('undefined symbol: R_new')")
    (tmp_path / "rpy2-9.0.dist-info").mkdir()
    (tmp_path / "rpy2-9.0.dist-info" / "METADATA").write_text("Name: rpy2\nVersion: 9.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    message = failure()
    assert "rpy2 9.0 does not work with R " in message
    assert '  | ImportError: undefined symbol: R_new\n  Fix: pip install "rpy2' in message


def test_doctor_reports_a_wrong_r_home(monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    text, strict = (
        CliRunner().invoke(main, ["doctor", *more]) for more in ([], ["--strict", "--json"])
    )
    assert (text.exit_code, strict.exit_code) == (0, 1)
    assert "holds no bin/R" in text.stdout
    assert json.loads(strict.stdout)["ready"] is False


def test_doctor_finds_ggm(ggm):
    report = json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)
    assert report["packages"]["ggm"] == ggm.versions["ggm"]
    assert report["r_version"] == ggm.versions["R"]
    pcalg_fixes = [problem["fix"] for problem in report["problems"]]
    assert bool(pcalg_fixes) == (report["packages"]["pcalg"] is None)
    assert all('"graph", "RBGL", "pcalg"' in fix for fix in pcalg_fixes)
