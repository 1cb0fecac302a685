import gzip
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pyhybridadmg as ha


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.random_model(ha.ADMG.parse("a -> b -> c"), seed=1).sample(200).to_csv("d.csv", index=False)
    return Path("d.csv")


def assert_spared(path, thing):
    before = path.read_bytes()
    (link := Path("link.svg")).symlink_to(path)
    for write, target in [(thing.export, path), (thing.plot, link)]:
        with pytest.raises(ha.SettingError, match="is an input"):
            write(target)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "make",
    [
        ha.learn,
        lambda data: ha.learn(data).graph,
        lambda data: ha.learn(data).graph.to_pag(),
        lambda data: ha.learn(data).equivalence_class,
        lambda data: ha.fit("a -> b", data),
        lambda data: ha.fit("a -> b", ha.load(data)).model.graph,
        lambda data: ha.pc(data).graph,
        lambda data: ha.fci(ha.FisherZ(ha.load(data))),
        lambda data: ha.ges(data).graph,
        ha.lingam,
    ],
)
def test_nothing_made_from_a_file_overwrites_it(data, make):
    assert_spared(data, make(data))


@pytest.mark.parametrize(
    "opened", [open, lambda path: path.open("rb"), lambda path: os.fdopen(os.open(path, 0))]
)
def test_an_open_file_is_spared(data, opened):
    with opened(data) as file:
        result = ha.learn(file)
    assert_spared(data, result)


def test_an_open_archive_is_spared(data):
    Path("packed.csv").write_bytes(gzip.compress(data.read_bytes()))
    with gzip.open("packed.csv") as file:
        assert_spared(Path("packed.csv"), ha.pc(file))


@pytest.mark.parametrize("given", [str, ha.Knowledge.read])
def test_the_knowledge_file_is_spared(data, given):
    (known := Path("known.txt")).write_text("/knowledge\naddtemporal\n1 a\n2 b c\n")
    assert_spared(known, ha.learn(data, knowledge=given(known)).graph)


def test_the_model_of_a_fit_is_spared(data):
    (model := Path("model.lav")).write_text("b ~ a  # from the protocol\n")
    assert_spared(model, ha.fit(model, data))


def test_an_output_can_be_read_and_written_again(data):
    result = ha.learn(data)
    for _ in range(2):
        result.save("r.json")
        ha.load_result("r.json").export("g.txt")
        assert ha.fit(ha.read_graph("g.txt"), data).graph == result.graph


def test_a_stored_result_spares_its_data_in_another_process(data):
    ha.learn(shutil.copy(data, "saved.csv")).save("r.json")
    results = [ha.fit("a -> b", data), ha.pc(shutil.copy(data, "pc.csv"))]
    Path("r.pickle").write_bytes(pickle.dumps(results))
    script = """import pickle, pytest, pyhybridadmg as ha
results = [ha.load_result("r.json"), *pickle.load(open("r.pickle", "rb"))]
for result, name in zip(results, ["saved.csv", "d.csv", "pc.csv"]):
    with pytest.raises(ha.SettingError, match="is an input"):
        result.graph.export(name)"""
    subprocess.run([sys.executable, "-c", script], check=True)
