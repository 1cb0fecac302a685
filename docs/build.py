"""Draw the manual's figures, and build it as a site.

Usage: ``python docs/build.py [FOLDER]``, after ``pip install ".[docs]"``. The site goes in FOLDER,
or in ``site``. A broken link or docstring fails the build.
"""

import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import main as sphinx

import pyhybridadmg as ha

DOCS = Path(__file__).resolve().parent


def draw_figures(folder: Path) -> None:
    """Draw the figures of the README and of pictures.md."""
    result = ha.learn(DOCS.parent / "examples" / "simulated.csv")
    result.plot(folder / "graph.svg")
    result.plot(folder / "heat-map.svg", kind="heatmap")
    result.plot(folder / "paths.svg", paths=("age", "risk"), direction="right", weights=None)
    result.plot_effect("age", "risk", folder / "effect.svg")


def build_site(folder: Path) -> int:
    """Build the site, and return Sphinx's exit status."""
    status = sphinx(["-q", "-E", "-W", "-c", str(DOCS), str(DOCS.parent), str(folder)])
    if not status:
        shutil.copy(folder / "README.html", folder / "index.html")
    return status


if __name__ == "__main__":
    draw_figures(DOCS / "figures")
    sys.exit(build_site(Path(*sys.argv[1:2] or ["site"])))
