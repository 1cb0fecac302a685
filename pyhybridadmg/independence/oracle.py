"""The test that is never wrong, because it reads the true graph."""

from collections.abc import Iterable, Sequence

from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.reach import bits
from pyhybridadmg.graphs.types import AcyclicGraph


class Oracle:
    """Gives a p-value of 1 where a graph has a separation, and 0 elsewhere (pcalg's ``dsepTest``).

    Parameters
    ----------
    graph
        A DAG, an ADMG or an ancestral graph.
    hidden
        Nodes that the search cannot see.
    selected
        Nodes that it cannot see, and on which every test conditions.

    Examples
    --------
    >>> from pyhybridadmg import DAG
    >>> oracle = Oracle(DAG.parse("a -> b -> c"))
    >>> oracle(0, 2, []), oracle(0, 2, [1])
    (0.0, 1.0)
    """

    def __init__(
        self,
        graph: AcyclicGraph,
        hidden: str | Iterable[str] = (),
        selected: str | Iterable[str] = (),
    ) -> None:
        if not isinstance(graph, AcyclicGraph):
            raise GraphError(
                f"An oracle needs a DAG, an ADMG or a MAG, not a {type(graph).__name__}."
            )
        mag = graph.to_mag(hidden, selected)
        self.names = mag.nodes
        self._families = mag.families

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return 1 if `given` separates `x` and `y`, and 0 if not."""
        return float(not self._families.m_connected(bits([x]), bits(given)) & bits([y]))
