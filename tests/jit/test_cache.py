import errno
import importlib.util
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Nothing is compiled.")

SOURCE = """
from pyhybridadmg.jit.decorators import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Return a function that imports a kernel afresh, runs it, and says whether it compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def run():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return not module.double.stats.cache_hits

    return run


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_is_written_again(compiles, tmp_path, files, kept):
    assert [compiles(), compiles()] == [True, False]
    for file in tmp_path.rglob(files):
        file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_full_disk_costs_only_the_compilation(compiles, tmp_path, monkeypatch, damaged):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if damaged:
        compiles()
        for file in tmp_path.rglob("*.nbi"):
            file.write_bytes(b"")
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert [compiles(), compiles()] == [True, True]
