"""Which format a file's name asks for. Importing this loads no numerical library."""

from collections.abc import Collection
from pathlib import Path
from typing import Final

from pyhybridadmg.errors import SettingError
from pyhybridadmg.runtime.files import FilePath

ENDINGS: Final = {
    ".ggm.csv": "ggm",
    ".pag.csv": "pag",
    ".cpdag.csv": "cpdag",
    ".layout.csv": "layout",
    ".csv": "edges",
    ".tetrad.txt": "tetrad",
    ".tetrad": "tetrad",
    ".txt": "arrows",
    ".dagitty": "dagitty",
    ".lav": "lavaan",
    ".lavaan": "lavaan",
    ".dot": "dot",
    ".gv": "dot",
    ".json": "json",
    ".html": "html",
    ".svg": "svg",
    ".pdf": "pdf",
    ".png": "png",
    ".tex": "tikz",
    ".tikz": "tikz",
}
FORMATS: Final = tuple(dict.fromkeys(ENDINGS.values()))
PICTURES: Final = ("svg", "pdf", "png")
DRAWINGS: Final = (*PICTURES, "tikz", "layout")
"""The formats that need a graph to be laid out."""


def format_of(path: FilePath, among: Collection[str] = FORMATS) -> str:
    """Return the format that a name's ending stands for.

    Examples
    --------
    >>> format_of("graph.csv"), format_of("graph.ggm.csv")
    ('edges', 'ggm')
    """
    allowed = {ending: format for ending, format in ENDINGS.items() if format in among}
    for ending, format in allowed.items():
        if Path(path).name.lower().endswith(ending):
            return format
    raise SettingError(f"Cannot write {path}: its name must end in one of {', '.join(allowed)}.")
