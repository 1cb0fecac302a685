"""The methods by which a graph, or anything that has one, is drawn and exported."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self, cast

import pandas as pd

from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats import sources
from pyhybridadmg.formats.tables import edges_to_csv
from pyhybridadmg.formats.view import View
from pyhybridadmg.formats.writing import to_text
from pyhybridadmg.marks import ARROWS, Link
from pyhybridadmg.runtime.endings import PICTURES, format_of
from pyhybridadmg.runtime.files import FilePath, protect, write_file

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import networkx as nx
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyhybridadmg.formats.codings import Coding
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.plots.geometry import Direction

type Weights = Literal["standardized", "raw"] | bool | None
type Columns = dict[str, Any]
"""Columns of the edge table, each in the order of the graph's edges."""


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
        self,
        path: FilePath | None = None,
        *,
        weights: Weights = "standardized",
        direction: Direction = "down",
        title: str | None = None,
        key: bool = True,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the graph in layers, with causes before their effects.

        Parameters
        ----------
        path
            An SVG, PDF or PNG file to write.
        weights
            The numbers on the edges of a fit: ``"standardized"``, ``"raw"`` or None.
        direction
            Which way causes point: ``"down"`` or ``"right"``.
        key
            Whether to say, below the graph, what the dashes and numbers mean.
        ax
            Axes of your own to draw on. Their figure is then what is returned.
        """
        from pyhybridadmg.plots.graphs import draw

        if weights not in ("standardized", "raw", True, False, None):
            raise SettingError(f"weights must be 'standardized', 'raw' or None, not {weights!r}.")
        view = self.to_view(weights)
        return draw(view if key else view._replace(key={}), path, direction, title, ax)

    def export(self, path: FilePath, format: str | None = None) -> None:
        """Write a file for another program: whole or not at all, and never over an input.

        Parameters
        ----------
        format
            By default the name's ending says which: ``"arrows"`` (.txt), ``"dagitty"``,
            ``"lavaan"`` (.lav), ``"dot"``, ``"tetrad"``, ``"edges"`` (.csv), the matrices
            ``"ggm"``, ``"pag"`` and ``"cpdag"`` (.ggm.csv and so on), ``"json"``, ``"html"``,
            ``"svg"``, ``"pdf"`` or ``"png"``. A result's JSON is the whole result, and its HTML is
            the report.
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

    def _content(self, format: str, path: FilePath) -> str | bytes:
        """Return what `export` is to write at `path`."""
        if format in PICTURES:
            from pyhybridadmg.plots.canvas import render

            return render(self.plot(), format)
        if format == "edges":
            text = edges_to_csv(self.edge_table(), self._graph().nodes, self._graph().hidden)
            # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
            return text if text.isascii() else text.encode("utf-8-sig")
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
