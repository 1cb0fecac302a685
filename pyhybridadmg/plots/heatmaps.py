"""Probabilities as a grid of shaded cells, which stays readable where a graph would not."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from pyhybridadmg.arrays import Floats
from pyhybridadmg.plots.canvas import Label, axes_in_points, measure, saved, shortened
from pyhybridadmg.plots.drawing import INK, MARGIN, NAME_SIZE, SMALL_SIZE
from pyhybridadmg.runtime.files import FilePath

BOUNDS: Final = (0.05, 0.25, 0.5, 0.75, 0.9)
"""A cell is darker for each of these that its probability is above."""
_SHADES: Final = np.array([0, 0.13, 0.3, 0.52, 0.74, 1])
_MOST_NUMBERED: Final = 16
_MOST_NAMED: Final = 200
_MOST_SHAPES: Final = 20_000
_GAP: Final = 16.0
_STEP: Final = 26.0
"""The width of a shade in the key."""
_SQUARE: Final = np.array([[0, 0], [1, 0], [1, -1], [0, -1]])


class Panel(NamedTuple):
    """A table of probabilities, what they are of, and their colour."""

    table: pd.DataFrame
    meaning: str
    colour: str


def draw_heat_map(
    panels: Sequence[Panel],
    path: FilePath | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw some tables side by side, and write the picture if given a path."""
    count = max(max(panel.table.shape) for panel in panels)
    cell = 22.0 if count <= _MOST_NUMBERED else min(max(360 / count, 7), 7 * _MOST_NAMED / count)
    size = min(NAME_SIZE - 1, 0.82 * cell) * (count <= _MOST_NAMED)
    names = {name for panel in panels for axis in panel.table.axes for name in axis}
    room = max(measure(shortened(name), size)[0] for name in names) + 5 if size else 0
    heading = max(NAME_SIZE, cell * count / 45)
    widths = [
        room + max(cell * p.table.shape[1], measure(p.meaning, heading)[0], 6 * _STEP + 10)
        for p in panels
    ]
    width = max(sum(widths) + _GAP * (len(panels) - 1), measure(title or "", heading + 1)[0])
    top = room + heading * (2 + 2 * bool(title))
    bottom = -cell * max(len(panel.table) for panel in panels)
    ax = axes_in_points(ax, (-MARGIN, bottom - 44), (width + MARGIN, top + MARGIN))
    if title:
        ax.add_artist(Label(width / 2, top - heading, title, heading + 1))
    for k, (table, meaning, colour) in enumerate(panels):
        left = sum(widths[:k]) + k * _GAP + room
        ax.add_artist(Label(left, room + heading, meaning, heading, ha="left", color=INK))
        _cells(ax, table.to_numpy(), left, cell, colour, numbered=count <= _MOST_NUMBERED)
        _grid(ax, table, left, cell)
        _key(ax, left, bottom - 10, colour)
        for i, name in enumerate(table.index if size else ()):
            y = -cell * (i + 0.5)
            ax.add_artist(Label(left - 3, y, shortened(name), size, ha="right", color=INK))
        for j, name in enumerate(table.columns if size else ()):
            upright = {"ha": "left", "rotation": 90, "rotation_mode": "anchor", "color": INK}
            ax.add_artist(Label(left + cell * (j + 0.5), 3, shortened(name), size, **upright))
    return saved(ax.figure.figure, path)


def _shade(colour: str, steps: np.ndarray) -> Floats:
    return np.asarray(1 - np.outer(_SHADES[steps], 1 - np.array(to_rgb(colour))))


def _cells(
    ax: Axes, values: Floats, left: float, cell: float, colour: str, *, numbered: bool
) -> None:
    steps = np.searchsorted(BOUNDS, np.nan_to_num(values))
    rows, columns = np.nonzero(steps)
    corners = np.column_stack([left + cell * columns, -cell * rows])
    squares = PolyCollection(
        list(corners[:, None] + cell * _SQUARE),
        facecolors=_shade(colour, steps[rows, columns]),
        linewidths=0,
        gid="cells",
        rasterized=len(rows) > _MOST_SHAPES,
    )
    ax.add_collection(squares, autolim=False)
    for (x, y), value in zip(corners, values[rows, columns], strict=True) if numbered else ():
        text, ink = f"{min(value, 0.99):.2f}"[1:], "white" if value > 0.75 else INK
        ax.add_artist(Label(x + cell / 2, y - cell / 2, text, SMALL_SIZE, color=ink))


def _grid(ax: Axes, table: pd.DataFrame, left: float, cell: float) -> None:
    """Rule the cells, and strike out those of a node with itself."""
    rows, columns = table.shape
    every = 1 if cell > 7 else 5 if cell == 7 else 50
    right, bottom = left + cell * columns, -cell * rows
    lines = [[(left, -cell * i), (right, -cell * i)] for i in {*range(0, rows, every), rows}]
    for j in sorted({*range(0, columns, every), columns}):
        lines.append([(left + cell * j, 0), (left + cell * j, bottom)])
    for i, j in enumerate(table.columns.get_indexer(table.index)):
        x, y = left + cell * j, -cell * i
        lines += [[(x, y), (x + cell, y - cell)]] * int(j >= 0)
    ax.add_collection(LineCollection(lines, colors="#c9ced4", linewidths=0.4), autolim=False)


def _key(ax: Axes, left: float, top: float, colour: str) -> None:
    steps = np.arange(len(_SHADES))
    shapes = [(left + _STEP * step, top) + _SQUARE * (_STEP, 8) for step in steps]
    shades = PolyCollection(
        shapes, facecolors=_shade(colour, steps), edgecolors="#c9ced4", linewidths=0.4
    )
    ax.add_collection(shades, autolim=False)
    for step, bound in enumerate((0, *BOUNDS, 1)):
        ax.add_artist(Label(left + _STEP * step, top - 15, f"{bound:g}", SMALL_SIZE, color=INK))
    ax.add_artist(Label(left + 3 * _STEP, top - 26, "probability", SMALL_SIZE, color=INK))
