"""The methods by which a graph, or anything that has one, is drawn and exported."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack, cast

import pandas as pd

from pyhybridadmg.data.messages import require_names
from pyhybridadmg.data.reading import MAX_BYTES, decode, read_bytes
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats import sources
from pyhybridadmg.formats.tables import edges_to_csv, for_spreadsheet, parse_positions
from pyhybridadmg.formats.view import View
from pyhybridadmg.formats.writing import to_text
from pyhybridadmg.marks import ARROWS, Link
from pyhybridadmg.runtime.endings import DRAWINGS, format_of
from pyhybridadmg.runtime.files import FilePath, protect, write_file
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    import networkx as nx
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyhybridadmg.formats.codings import Coding
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.graphs.knowledge import Knowledge
    from pyhybridadmg.plots.geometry import Direction
    from pyhybridadmg.plots.graphs import Diagram
    from pyhybridadmg.plots.placement import Positions, Tiers

type Weights = Literal["standardized", "raw"] | bool | None
type Columns = dict[str, Any]
"""Columns of the edge table, each in the order of the graph's edges."""
type Layout = Tiers | Knowledge | Positions | Outputs | FilePath | None


class Look(TypedDict, total=False):
    """The options of `Outputs.plot`."""

    min_probability: float | None
    around: str | Iterable[str] | None
    steps: int
    paths: Sequence[str] | None
    layout: Layout
    direction: Direction
    weights: Weights
    title: str | None
    key: bool


class Outputs:
    """A base for graphs, and for results with a ``graph``.

    Every output is made from `to_view` or `_edge_columns`. A class that knows more of the edges
    than the graph does overrides those two.
    """

    def to_view(self, weights: Weights = "standardized") -> View:
        """Return what plots and exports show, as plain values. `weights` is as in `plot`."""
        graph = self._graph()
        return View(graph.nodes, graph.edges, type(graph).__name__, hidden=graph.hidden)

    def plot(
        self, path: FilePath | None = None, *, ax: Axes | None = None, **options: Unpack[Look]
    ) -> Figure:
        """Draw the graph, with causes before their effects.

        Parameters
        ----------
        path
            A file to write: SVG, PDF or PNG; TikZ (.tex); or the nodes' positions (.layout.csv).
        ax
            Axes of your own to draw on. Their figure is then what is returned.

        Other Parameters
        ----------------
        min_probability : float
            Keep only the edges whose probability is above this. It needs a result of `learn`.
        around : str or list of str
            Keep only these nodes and those within `steps` edges of them.
        steps : int, default 1
            How far `around` reaches.
        paths : (str, str)
            Keep only the paths from a cause to an effect that may be directed, with the hidden
            causes among their nodes.
        layout : Layout
            Tiers, as lists of names or a `Knowledge`; positions, as ``{name: (x, y)}`` or a
            .layout.csv file; or a graph or result, whose `positions` are taken. By default a
            result is drawn by its own tiers and lags, which ``"causal"`` ignores.
        direction : {"down", "right"}
            Which way causes point.
        weights : {"standardized", "raw", None}
            The numbers on the edges of a fit.
        title : str
            A line above the graph.
        key : bool, default True
            Whether to say, below the graph, what the styles mean and what is left out.
        """
        format = None if path is None else format_of(path, DRAWINGS)
        diagram = self._diagram(**options)
        figure = diagram.figure(ax)
        if path is not None and format:
            write_file(path, diagram.content(format, figure))
        return figure

    def positions(self, **options: Unpack[Look]) -> dict[str, tuple[float, float]]:
        """Return where `plot` puts each node, in points, to edit or to give as a `layout`."""
        return self._diagram(**options).scene.positions

    def to_tikz(self, **options: Unpack[Look]) -> str:
        """Return the graph as a ``tikzpicture`` for LaTeX. The options are those of `plot`."""
        return self._diagram(**options).tikz()

    def export(self, path: FilePath, format: str | None = None) -> None:
        """Write a file for another program: whole or not at all, and never over an input.

        Parameters
        ----------
        format
            By default the name's ending says which: ``"arrows"`` (.txt), ``"dagitty"``,
            ``"lavaan"`` (.lav), ``"dot"``, ``"tetrad"``, ``"edges"`` (.csv), the matrices
            ``"ggm"``, ``"pag"`` and ``"cpdag"`` (.ggm.csv and so on), ``"json"``, ``"html"``,
            ``"svg"``, ``"pdf"``, ``"png"``, ``"tikz"`` (.tex) or ``"layout"`` (.layout.csv). A
            result's JSON is the whole result, and its HTML is the report.
        """
        write_file(path, self._content(format or format_of(path), path))

    def edge_table(self, *, inference: bool = True) -> pd.DataFrame:
        """Return a row for each edge: left, arrow and right, then whatever is known of it.

        A fit adds its estimates and, with `inference`, their standard errors, p-values and
        intervals. ``determined`` says that every equivalent graph has this edge and, for a result,
        every graph within the margin too. ``could_be`` lists the pair's other types, with "none"
        for no edge.
        """
        table = pd.DataFrame(list(self._graph().edges), columns=Link._fields, dtype=object)
        table = table.assign(**self._edge_columns(inference))
        table.attrs = self._table_attrs() if inference else {}
        return table

    def to_networkx(self) -> nx.MultiDiGraph:
        """Return a multigraph whose edges have an ``arrow``, and a ``weight`` if there is a fit.

        A symmetric edge, such as ``<->``, is there in both directions. A hidden node has
        ``hidden=True``.
        """
        import networkx as nx

        view = self.to_view()
        result = nx.MultiDiGraph(type=view.kind)
        result.add_nodes_from(view.nodes)
        result.add_nodes_from(view.hidden, hidden=True)
        for link in view.edges:
            a, arrow, b = link
            weight = {"weight": view.weights[link]} if link in view.weights else {}
            for ends in [(a, b), (b, a)][: 1 + (ARROWS[arrow][0] == ARROWS[arrow][1])]:
                result.add_edge(*ends, key=arrow, arrow=arrow, **weight)
        return result

    def to_dagitty(self) -> str:
        """Return text for dagitty."""
        return to_text(self.to_view(), "dagitty")

    def to_lavaan(self) -> str:
        """Return a model for lavaan. A fit's estimates become its starting values."""
        return to_text(self.to_view(), "lavaan")

    def to_dot(self) -> str:
        """Return text for Graphviz."""
        return to_text(self.to_view(), "dot")

    def to_tetrad(self) -> str:
        """Return text for Tetrad and causal-learn."""
        return to_text(self.to_view(), "tetrad")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. The file of the data is an input in this process too."""
        vars(self).update(state)
        protect(getattr(state.get("data", self), "source", None))

    def _graph(self) -> Graph:
        return cast("Graph", getattr(self, "graph", self))

    def _edge_columns(self, inference: bool) -> Columns:
        return {}

    def _table_attrs(self) -> dict[Any, str]:
        return {}

    def _picture_view(self, weights: Weights, *, with_probabilities: bool) -> View:
        """Return `to_view`, with anything more that a picture needs."""
        return self.to_view(weights)

    def _diagram(self, **options: Unpack[Look]) -> Diagram:
        from pyhybridadmg.plots.graphs import Diagram

        view = self._selected(**options)
        layout = read_layout(options.get("layout"), view, self._graph().nodes)
        if not options.get("key", True):
            view = view._replace(key={}, notes=())
        return Diagram(view, options.get("direction", "down"), options.get("title"), layout)

    def _selected(self, **options: Unpack[Look]) -> View:
        from pyhybridadmg.plots.selection import select

        for name in options:
            require_choice("An option of plot", name, Look.__annotations__)
        weights, least = options.get("weights", "standardized"), options.get("min_probability")
        if weights not in ("standardized", "raw", True, False, None):
            raise SettingError(f"weights must be 'standardized', 'raw' or None, not {weights!r}.")
        view = self._picture_view(weights, with_probabilities=least is not None)
        return select(
            view, least, options.get("around"), options.get("steps", 1), options.get("paths")
        )

    def _content(self, format: str, path: FilePath) -> str | bytes:
        """Return what `export` is to write at `path`."""
        if format in DRAWINGS:
            return self._diagram().content(format)
        if format == "edges":
            graph = self._graph()
            return for_spreadsheet(edges_to_csv(self.edge_table(), graph.nodes, graph.hidden))
        return to_text(self.to_view(), format)


class GraphOutputs(Outputs):
    """What only a graph has: it can be read back, and a notebook shows it as a picture."""

    @classmethod
    def read(cls, source: object, *, coding: Coding | None = None) -> Self:
        """Read a file, text in any format that we export, or a networkx graph. See `read_graph`."""
        view = sources.read(source, coding)
        for name in view.selected:
            raise GraphError(f"{name!r} is selected on. read_graph gives the MAG that this leaves.")
        return cast(Self, cast("type[Graph]", cls).from_view(view))

    def _repr_svg_(self) -> str | None:
        from pyhybridadmg.plots.canvas import to_svg

        graph = self._graph()
        is_small = 0 < len(graph.nodes) <= 50 and len(graph.edges) <= 100
        return to_svg(self.plot()) if is_small else None


def read_layout(layout: Layout, view: View, nodes: Sequence[str]) -> Tiers | Positions:
    """Return the tiers or positions that the option `layout` stands for, in a graph of `nodes`."""
    if layout is None:
        return view.tiers
    if isinstance(layout, str) and layout == "causal":
        return ()
    if isinstance(layout, Mapping):
        return layout
    if isinstance(layout, Outputs):
        return layout.positions()
    if isinstance(layout, str | os.PathLike):
        protect(layout)
        return parse_positions(decode(read_bytes(layout, MAX_BYTES)))
    try:
        groups: Any = getattr(layout, "tiers", layout)
        tiers = [[tier] if isinstance(tier, str) else [*map(str, tier)] for tier in groups]
    except TypeError:
        raise SettingError(
            f"layout must be tiers, positions, a file, a graph or 'causal', not {layout!r}."
        ) from None
    # The name of a nominal column stands for its levels, as it does in knowledge.
    tiers = [
        [
            node
            for name in tier
            for node in [n for n in nodes if name not in nodes and n.startswith(f"{name}=")]
            or [name]
        ]
        for tier in tiers
    ]
    require_names((name for tier in tiers for name in tier), nodes)
    return tiers


def with_alternatives(view: View, alternatives: Mapping[Link, Sequence[str]]) -> View:
    """Dash each edge that could be another type, and dot it if one of them is ``"none"``."""
    key = {
        "dashed": "type not determined by the data",
        "dotted": "presence not determined by the data",
    }
    return view._replace(
        dashed={link for link, others in alternatives.items() if others},
        dotted={link for link, others in alternatives.items() if "none" in others},
        key={**view.key, **key},
    )
