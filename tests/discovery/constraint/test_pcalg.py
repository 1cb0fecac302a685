"""The same answers as pcalg: recorded ones always, and fresh ones where it is installed."""

import json

import numpy as np
import pytest

import pyhybridadmg as ha
from tests.pcalg import problems, reference

RECORDS = [record for record in reference.recorded() if "error" not in record["answer"]]
SAMPLE_SIZES = {
    "anger": 684,
    "cites": 164,
    "derived": 44,
    "dropouts": 159,
    "goldberg": 645,
    "lead": 221,
    "spartina": 45,
}


@pytest.fixture(scope="module")
def ask():
    if not reference.installed():
        pytest.skip("live pcalg tests: R's pcalg or jsonlite is not installed")
    return reference.ask


def mismatches(records):
    return {
        i: parts for i, record in enumerate(records) if (parts := reference.differences(record))
    }


@pytest.mark.parametrize(
    "call", ["skeleton", "pc", "fci", "rfci", "conversions", "gaussCItest", "udag2pag"]
)
def test_recorded_answers(call):
    records = [record for record in RECORDS if record["call"] == call]
    assert len(records) >= 30
    assert mismatches(records) == {}


def test_the_records_hold_the_hard_cases():
    records = [record for record in RECORDS if record["call"] in ("fci", "rfci")]
    results = list(map(reference.run, records))
    assert any(record["n"] <= len(record["correlation"]) for record in records)
    assert {result.valid for result in results} == {True, False}
    assert any(result.graph.undirected_edges for result in results)
    assert any(result.ambiguous_triples for result in results)


def test_a_wrong_mark_is_noticed():
    record = next(record for record in RECORDS if record["call"] == "fci")
    amat = np.array(record["answer"]["amat"])
    amat[0, 1] = (amat[0, 1] + 1) % 4
    changed = {**record, "answer": {**record["answer"], "amat": amat}}
    assert reference.differences(changed) == ["marks"]


def test_the_reference_folder_s_answers(shared):
    for record in json.loads((shared / "r-answers.json").read_text()):
        data = ha.Covariance(np.array(record["correlation"]), record["n"])
        options = {
            "alpha": record["alpha"],
            "m_max": record["m_max"],
            "conservative": record["rule"] == "conservative",
            "maj_rule": record["rule"] == "majority",
        }
        pag = ha.fci(data, selection_bias=record["selection_bias"], **options).graph
        assert pag == ha.PAG.from_amat(record["fci"], "pag")
        assert ha.rfci(data, **options).graph == ha.PAG.from_amat(record["rfci"], "pag")
        assert np.array_equal(ha.pc(data, **options).graph.to_amat("cpdag"), record["pc"])


@pytest.mark.r
def test_fresh_problems_against_live_pcalg(ask):
    assert mismatches(ask(problems.draw(14, seed=1))) == {}


@pytest.mark.r
@pytest.mark.parametrize("pattern", ["matrix.csv", "data.csv", "*.continuous.txt", "*.data.*.txt"])
def test_real_data_against_live_pcalg(ask, shared, pattern):
    paths = sorted(shared.glob(f"data/*/{pattern}"))
    datasets = [
        ha.load(path, n=SAMPLE_SIZES[path.parent.name] if pattern == "matrix.csv" else None)
        for path in paths
    ]
    assert datasets
    queries = [
        {
            "call": call,
            "correlation": dataset.correlation.tolist(),
            "n": dataset.n,
            # Without a limit, Possible-D-SEP on 39 genes has up to 9e10 subsets: weeks in R.
            "options": {"alpha": 0.05} | ({"m.max": 2} if call == "fci" and dataset.p > 20 else {}),
        }
        for dataset in datasets
        for call in ("pc", "fci", "rfci")
    ]
    assert mismatches(ask(queries)) == {}
