"""Plots and exports as functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.outputs import Layout, Outputs, read_layout

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.figure import Figure

    from pyhybridadmg.plots.geometry import Direction
    from pyhybridadmg.runtime.files import FilePath


def plot(thing: object, path: FilePath | None = None, **options: Any) -> Figure:
    """Draw a graph, a `Fit`, an `EquivalenceClass` or a result. `Graph.plot` has the options."""
    return _outputs(thing).plot(path, **options)


def plot_difference(
    first: object,
    second: object,
    path: FilePath | None = None,
    *,
    titles: Sequence[str] = ("First", "Second"),
    direction: Direction = "down",
    layout: Layout = None,
) -> Figure:
    """Draw two graphs side by side, with their nodes in the same places and differences in colour.

    Each is a graph or a result. Edges are compared as they stand; `compare` allows for classes.
    `direction` and `layout` are as in `Graph.plot`.
    """
    from pyhybridadmg.plots.graphs import draw_difference

    views = [_outputs(thing)._selected(weights=None) for thing in (first, second)]
    placed = read_layout(layout, views[0], [*views[0].nodes, *views[1].nodes])
    return draw_difference(views, path, titles, direction, placed)


def export(thing: object, path: FilePath, format: str | None = None) -> None:
    """Write a graph, a fit or a result for another program. `Graph.export` has the formats."""
    _outputs(thing).export(path, format)


def _outputs(thing: object) -> Outputs:
    for part in (thing, getattr(thing, "fit", None), getattr(thing, "graph", None)):
        if isinstance(part, Outputs):
            return part
    raise GraphError(f"Expected a graph, a fit or a result, not a {type(thing).__name__}.")
