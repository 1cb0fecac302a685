import subprocess
import sys
from pathlib import Path

import numba
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/simulated.csv"
SCRIPT = """
import sys
from pyhybridadmg.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
UNUSED = {"matplotlib", "scipy.optimize", "scipy.stats", "sklearn"}
COMPILER = "numba.np.linalg"


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Nothing is compiled.")
@pytest.mark.parametrize("command", ["learn", "pc", "ges"])
def test_a_second_run_imports_neither_the_compiler_nor_libraries_that_it_does_not_use(command):
    arguments = [sys.executable, "-c", SCRIPT, command, EXAMPLE]
    first, second = (
        subprocess.run(arguments, capture_output=True, text=True, check=True) for _ in range(2)
    )
    assert second.stdout == first.stdout
    assert not {*UNUSED, COMPILER} & set(second.stderr.split())
