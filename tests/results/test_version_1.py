"""The files in version_1/ were written by release 0.1.0. Each states its own result at the top."""

import json
from pathlib import Path

import pytest

import pyhybridadmg as ha
from pyhybridadmg.runtime.files import to_json

FILES = sorted((Path(__file__).parent / "version_1").glob("*.json"))


def assert_holds(now, before):
    """Assert that everything in an old record is in a new one."""
    if isinstance(before, dict):
        for key in before.keys() - {"state", "format_version"}:
            assert_holds(now[key], before[key])
    elif isinstance(before, list):
        for pair in zip(now, before, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(before) if isinstance(before, float) else before)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_opens_whole_and_can_be_saved_again(path, tmp_path):
    before, result = json.loads(path.read_text()), ha.load_result(path)
    assert before["format_version"] == 1
    if before["knowledge"]:  # A lone tier never constrained anything.
        before["knowledge"]["tiers"] = []
    result.save(tmp_path / "again.json")
    for opened in result, ha.load_result(tmp_path / "again.json"):
        assert_holds(json.loads(to_json(opened.to_dict())), before)
        assert len(opened.determined) == sum(edge["type_determined"] for edge in before["edges"])
        assert len(opened.trace) == len(before["state"]["trace"])
        assert str(opened) == str(result)
    result.report(tmp_path / "report.html")
    left, right = before["directed_edges"][0]
    assert result.probability(left, right) > 0.5
