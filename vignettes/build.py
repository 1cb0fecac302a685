"""Run the vignettes, and write their output and pictures in place.

Usage: ``python vignettes/build.py [NAME.md ...]``. In a page, each ``python`` or ``r`` block is run
and what it prints goes in the ``text`` block after it. Python blocks share their variables; an R
block stands alone, and keeps its old output where a package that it loads is absent.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PAGES = sorted(path for path in FOLDER.glob("*.md") if path.name != "README.md")

_BLOCK = re.compile(
    r"^(?P<source>```(?P<language>python|r)\n(?P<code>.*?)^```\n)(?:\n```text\n.*?^```\n)?",
    re.DOTALL | re.MULTILINE,
)


def r_packages(code: str) -> list[str]:
    """Return the R packages that some text loads."""
    return re.findall(r"^library\((\w+)\)", code, re.MULTILINE)


@cache
def has_r_package(name: str) -> bool:
    """Say whether R is installed and can load a package."""
    command = ["Rscript", "-e", f"library({name})"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def rendered(page: Path, folder: Path) -> str:
    """Return a page with fresh output. Its code runs in `folder`, where the pictures go."""
    variables: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        code = block["code"]
        if block["language"] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(code, page.name, "exec"), variables)
            output = printed.getvalue()
        elif all(map(has_r_package, r_packages(code))):
            path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
            environment = os.environ | {"PATH": path}
            with tempfile.TemporaryDirectory() as scratch:
                output = subprocess.check_output(
                    ["Rscript", "-"], input=code, env=environment, text=True, cwd=scratch
                )
        else:
            return block[0]
        lines = "\n".join(line.rstrip() for line in output.strip("\n").splitlines())
        return block["source"] + (f"\n```text\n{lines}\n```\n" if lines else "")

    (folder / "pictures").mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        return _BLOCK.sub(run, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in [FOLDER / Path(name).name for name in sys.argv[1:]] or PAGES:
        page.write_text(rendered(page, FOLDER), encoding="utf-8")
