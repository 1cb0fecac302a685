import json
import math
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg import ADMG, DataError, Result, SettingError
from pyhybridadmg.cli import main
from pyhybridadmg.runtime.files import to_json


def assert_comes_back(result, path):
    result.save(path)
    loaded = Result.load(path)
    assert str(loaded) == str(result)
    assert to_json(loaded.to_dict()) == to_json(result.to_dict())
    assert (loaded.margins, loaded.trace, loaded.near) == (
        result.margins,
        result.trace,
        result.near,
    )
    assert loaded.fit.estimates().equals(result.fit.estimates())
    assert loaded.effects().table().equals(result.effects().table())
    assert ADMG.read(path) == result.graph
    return loaded


def test_a_result_comes_back_whole(result, tmp_path):
    full = replace(result, bootstrap=ha.bootstrap(result.fit.model.sample(200), replicates=2))
    assert assert_comes_back(full, tmp_path / "result.json").bootstrap == full.bootstrap


def test_knowledge_and_infinite_margins_come_back(tmp_path):
    rows = ha.random_model(ADMG.parse("a -> b -> c"), seed=1).sample(300)
    knowledge = ha.Knowledge(tiers=["a", ["b", "c"]], required="a -> b")
    result = ha.learn(ha.Covariance(rows.cov(), 300), knowledge=knowledge)
    assert result.margins["a", "b"].adjacency == math.inf
    assert assert_comes_back(result, tmp_path / "a.json").knowledge == knowledge
    assert_comes_back(replace(result, knowledge=knowledge.constraints("abc")), tmp_path / "b.json")


def test_a_bow_comes_back(tmp_path):
    truth = ADMG.parse("u -> a; v -> a; w -> a; a -> b; a <-> b")
    model = ha.random_model(truth, seed=2)
    result = ha.learn(model.sample(5000))
    assert result.bow is not None
    assert assert_comes_back(result, tmp_path / "bow.json").bow.graph == result.bow.graph
    result.report(tmp_path / "bow.html")
    assert "a -&gt; b with a &lt;-&gt; b" in (tmp_path / "bow.html").read_text("utf-8")


def test_a_loaded_result_still_spares_its_data(result, tmp_path):
    result.save(tmp_path / "result.json")
    assert str(result.fit.data.source) not in (tmp_path / "result.json").read_text()
    with pytest.raises(SettingError, match="is an input"):
        Result.load(tmp_path / "result.json").export(result.fit.data.source)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record.update(format_version=3), "version 3"),
        (lambda record: record["state"]["draws"].update(arrays="UEsDBA=="), "Cannot read"),
        (lambda record: record.pop("state"), "lacks 'state'"),
        (lambda record: record["state"]["data"]["scale"].pop(), "Cannot read"),
        (lambda record: record["state"]["margins"].pop(), "Cannot read"),
    ],
)
def test_a_damaged_file_is_refused(result, tmp_path, edit, message):
    result.save(path := tmp_path / "result.json")
    edit(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))
    with pytest.raises(DataError, match=message):
        Result.load(path)


def test_the_commands_write_every_output(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(result.fit.data.source, "data.csv")
    outputs = "--save r.json --report r.html --plot r.svg --export r.dot --export r.csv --json"
    run = CliRunner().invoke(main, f"learn data.csv --exclude '\"site, town\"' {outputs}")
    graph = ADMG.read(run.stdout)
    assert all(ADMG.read(name) == graph for name in ("r.json", "r.dot", "r.csv"))
    assert CliRunner().invoke(main, "export r.json again.html again.svg").exit_code == 0
    for ending in ("html", "svg"):
        assert (tmp_path / f"again.{ending}").read_bytes() == (
            tmp_path / f"r.{ending}"
        ).read_bytes()
