"""The adjacency matrix codings of ggm and pcalg."""

from typing import Final, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Ints
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.marks import ARROWS, Link

Coding = Literal["ggm", "pag", "cpdag"]

_ENTRIES: Final[dict[str, dict[str, tuple[int, int]]]] = {
    "ggm": {"->": (1, 0), "<->": (100, 100), "--": (10, 10)},
    "pag": {arrow: (right, left) for arrow, (left, right) in ARROWS.items()},
    "cpdag": {"->": (0, 1), "--": (1, 1), "<->": (2, 2)},
}
"""``([a, b], [b, a])`` for ``a arrow b``. In "cpdag", 2 is PC's mark for a conflict."""

_GGM_BOW: Final = (101, 100)


def encode(nodes: tuple[str, ...], links: tuple[Link, ...], coding: Coding) -> pd.DataFrame:
    """Return the labelled matrix of a graph."""
    return pd.DataFrame(cells(nodes, links, coding), index=list(nodes), columns=list(nodes))


def cells(nodes: tuple[str, ...], links: tuple[Link, ...], coding: Coding) -> Ints:
    """Return the bare matrix of a graph."""
    entries = _entries(coding)
    index = {name: i for i, name in enumerate(nodes)}
    matrix = np.zeros((len(nodes), len(nodes)), dtype=np.int64)
    for link in links:
        a, b = index[link.left], index[link.right]
        if link.arrow not in entries:
            raise GraphError(f"The {coding!r} coding cannot hold {write_link(link)}.")
        if coding != "ggm" and (matrix[a, b] or matrix[b, a]):
            raise GraphError(f"Only the 'ggm' coding can hold the bow at {write_link(link)}.")
        matrix[a, b] += entries[link.arrow][0]
        matrix[b, a] += entries[link.arrow][1]
    return matrix


def decode(matrix: pd.DataFrame | ArrayLike, coding: Coding) -> tuple[list[str], list[Link]]:
    """Return the names and edges in a matrix. An array's nodes are ``X1``, ``X2`` and so on."""
    arrows = {pair: [arrow] for arrow, pair in _entries(coding).items()}
    if coding == "ggm":
        arrows[_GGM_BOW] = ["->", "<->"]
    nodes, values = labelled(matrix)
    links = []
    for a, b in np.argwhere(np.triu((values != 0) | (values.T != 0))).tolist():
        pair = (values[a, b], values[b, a])
        if pair in arrows:
            links += [Link(nodes[a], arrow, nodes[b]) for arrow in arrows[pair]]
        elif pair[::-1] in arrows:
            links += [Link(nodes[b], arrow, nodes[a]) for arrow in arrows[pair[::-1]]]
        else:
            raise GraphError(
                f"The entries {pair[0]:g} and {pair[1]:g} between {nodes[a]!r} and {nodes[b]!r} "
                f"are not an edge in the {coding!r} coding."
            )
    return nodes, links


def labelled(matrix: pd.DataFrame | ArrayLike) -> tuple[list[str], np.ndarray]:
    """Return a square matrix's names, and its values with the rows in the order of the columns."""
    try:
        values = np.asarray(matrix, dtype=float)
    except TypeError, ValueError:
        raise GraphError("An adjacency matrix must hold only numbers.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise GraphError(f"An adjacency matrix must be square, not of shape {values.shape}.")
    if not isinstance(matrix, pd.DataFrame):
        return [f"X{i + 1}" for i in range(len(values))], values
    nodes = [str(name) for name in matrix.columns]
    if isinstance(matrix.index, pd.RangeIndex):
        return nodes, values
    rows = [str(name) for name in matrix.index]
    if sorted(rows) != sorted(nodes):
        raise GraphError("The rows and columns of an adjacency matrix must have the same names.")
    return nodes, values[[rows.index(name) for name in nodes]]


def _entries(coding: str) -> dict[str, tuple[int, int]]:
    if coding not in _ENTRIES:
        raise SettingError(f"The coding must be 'ggm', 'pag' or 'cpdag', not {coding!r}.")
    return _ENTRIES[coding]
