import json
from pathlib import Path

import numpy as np
import pytest

from pyhybridadmg import SettingError
from pyhybridadmg.runtime.files import check_target, protect, to_json, write_file


def test_an_input_is_not_overwritten_under_any_name(tmp_path):
    (data := tmp_path / "data.csv").write_text("precious")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for path in tmp_path.iterdir():
        with pytest.raises(SettingError, match="is an input"):
            check_target(path, ["a -> b; " * 99, data])
    for source in (None, "a -> b; " * 99, data):
        protect(source)
    for path in tmp_path.iterdir():
        with pytest.raises(SettingError, match="is an input"):
            write_file(path, "new")
    assert data.read_text() == "precious"


def test_an_input_stays_one_until_it_is_deleted(tmp_path):
    (data := tmp_path / "data.csv").write_text("precious")
    protect(data)
    renamed = data.rename(tmp_path / "renamed.csv")
    data.write_text("revised")
    for path in (data, renamed):
        with pytest.raises(SettingError, match="is an input"):
            write_file(path, "new")
    data.unlink()
    write_file(data, "first")
    write_file(data, "second")
    assert data.read_text() == "second"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    (path := tmp_path / "out.txt").write_text("old")

    def fill_the_disk(self, data):
        self.write_text("ne")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(SettingError, match="No space left"):
        write_file(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_rewritten_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "out.txt").touch(0o600)
    write_file(path, "é")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("é".encode(), 0o600)


def test_json_is_strict():
    value = {"a": np.array([1.5, np.nan]), "b": frozenset("yx"), "c": (np.int64(1), np.inf)}
    assert json.loads(to_json(value)) == {"a": [1.5, None], "b": ["x", "y"], "c": [1, None]}
