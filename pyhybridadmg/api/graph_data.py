"""A graph that the user gives, and the data for its nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyhybridadmg.api.fit import load_for
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.reading import read_graph

if TYPE_CHECKING:
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.measure.loading import Reading


def as_graph(source: object) -> Graph:
    """Return a graph, the graph of a result, or the one that `read_graph` finds."""
    graph = getattr(source, "graph", source)
    return graph if isinstance(graph, Graph) else read_graph(source)


def load_nodes(data: Data, graph: Graph, reading: Reading) -> Dataset:
    """Return the data for a graph's observed nodes, in their order."""
    if reading or not isinstance(data, Dataset):
        data = load_for(graph, data, **reading)
    return data.select(graph.observed)
