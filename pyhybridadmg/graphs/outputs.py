"""The methods by which a graph, or anything that has one, is drawn and exported."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, cast

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.figure import Figure

    from pyhybridadmg.formats.codings import Coding
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.runtime.files import FilePath


class Outputs:
    """A base for graphs, and for results with a ``graph``. The work is done in `display`."""

    def plot(self, path: FilePath | None = None, **options: Any) -> Figure:
        """Draw the graph, and write it if given a path. See `pyhybridadmg.plot`."""
        from pyhybridadmg.plots.graphs import plot

        return plot(self, path, **options)

    def export(self, path: FilePath, format: str | None = None) -> None:
        """Write a file in the format that its name's ending asks for. See `pyhybridadmg.export`."""
        from pyhybridadmg.results.exports import export

        export(self, path, format)

    def edge_table(self) -> pd.DataFrame:
        """Return a row for each edge, with what is known of it."""
        from pyhybridadmg.results.exports import edge_table

        return edge_table(self)

    def to_networkx(self) -> nx.MultiDiGraph:
        """Return a multigraph whose edges have an ``arrow``. Symmetric edges go both ways."""
        from pyhybridadmg.results.exports import to_networkx

        return to_networkx(self)

    def to_dagitty(self) -> str:
        """Return text for dagitty."""
        return self._text("dagitty")

    def to_lavaan(self) -> str:
        """Return a model for lavaan. A fit's estimates become its starting values."""
        return self._text("lavaan")

    def to_dot(self) -> str:
        """Return text for Graphviz."""
        return self._text("dot")

    def to_tetrad(self) -> str:
        """Return text for Tetrad and causal-learn."""
        return self._text("tetrad")

    def _text(self, format: str) -> str:
        from pyhybridadmg.results.exports import to_text

        return to_text(self, format)


class GraphOutputs(Outputs):
    """What only a graph has: it can be read back, and a notebook shows it as a picture."""

    @classmethod
    def read(cls, source: object, *, coding: Coding | None = None) -> Self:
        """Read a file, text in any format that we export, or a networkx graph. See `read_graph`."""
        from pyhybridadmg.graphs.reading import read_graph

        return cast(Self, read_graph(source, cast("type[Graph]", cls), coding=coding))

    def _repr_svg_(self) -> str | None:
        from pyhybridadmg.plots.canvas import to_svg

        graph = cast("Graph", self)
        is_small = 0 < len(graph.nodes) <= 50 and len(graph.edges) <= 100
        return to_svg(self.plot()) if is_small else None
