"""What every graph type shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats import codings
from pyhybridadmg.formats.arrows import parse, write, write_link
from pyhybridadmg.formats.latent import projected
from pyhybridadmg.graphs.outputs import GraphOutputs
from pyhybridadmg.graphs.questions import Questions
from pyhybridadmg.marks import ARROWS, Edge, Link

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from pyhybridadmg.arrays import Bools, Marks
    from pyhybridadmg.formats.view import View


_SYMMETRIC = frozenset(arrow for arrow, (left, right) in ARROWS.items() if left == right)


class Graph(GraphOutputs, Questions):
    """An immutable graph on named nodes. Use a subclass, such as `ADMG` or `PAG`.

    Two graphs are equal when they have the same type, names, edges and hidden nodes, in any order.

    Parameters
    ----------
    nodes
        The names.
    edges
        Triples such as ``("a", "->", "b")``.
    hidden
        The nodes of an `ADMG` or a `DAG` that are not observed, such as factors.
    """

    arrows: ClassVar[tuple[str, ...]] = tuple(ARROWS)
    """The edge types that this kind of graph can hold."""
    allows_bows: ClassVar[bool] = False
    allows_hidden: ClassVar[bool] = False

    nodes: tuple[str, ...]
    """The `observed` nodes, then the `hidden` ones."""
    observed: tuple[str, ...]
    hidden: tuple[str, ...]
    edges: tuple[Link, ...]
    """Every edge as ``(left, arrow, right)``, in the order of the nodes."""

    def __init__(
        self,
        nodes: Iterable[str],
        edges: Iterable[tuple[str, str, str]] = (),
        hidden: str | Iterable[str] = (),
    ) -> None:
        vars(self)["nodes"] = tuple(map(str, nodes))
        self._hide({hidden} if isinstance(hidden, str) else set(map(str, hidden)))
        if repeated := [name for name, count in Counter(self.nodes).items() if count > 1]:
            raise GraphError(f"Two nodes are named {repeated[0]!r}.")
        ranked = sorted({self._normal(*edge) for edge in edges})
        names = self.nodes
        vars(self)["edges"] = tuple([Link(names[a], arrow, names[b]) for a, b, arrow in ranked])
        if len({(a, b) if a < b else (b, a) for a, b, _ in ranked}) < len(ranked):
            self._check_pairs()
        self._check()

    @classmethod
    def parse(
        cls, arrows: str, nodes: Iterable[str] | None = None, hidden: str | Iterable[str] = ()
    ) -> Self:
        """Read arrow text, such as ``"a -> b -> c; b <-> d"``.

        `nodes` fixes the order of the names, and may add some that have no edge. A node is hidden
        if `hidden` names it, or the text has a statement such as ``h [hidden]``.
        """
        view = parse(arrows)
        hidden = [*view.hidden, *([hidden] if isinstance(hidden, str) else hidden)]
        graph = cls(view.nodes if nodes is None else nodes, view.edges, hidden)
        for name in view.nodes:
            graph.index(name)
        return graph

    @classmethod
    def from_view(cls, view: View) -> Self:
        """Read plain values. A type that cannot have hidden nodes gets their projection."""
        view = view if cls.allows_hidden else projected(view)
        return cls(view.nodes, view.edges, view.hidden)

    @classmethod
    def from_amat(cls, matrix: pd.DataFrame | ArrayLike, coding: codings.Coding) -> Self:
        """Read an adjacency matrix in the ``"ggm"``, ``"pag"`` or ``"cpdag"`` coding."""
        return cls(*codings.decode(matrix, coding))

    @classmethod
    def from_marks(cls, nodes: Sequence[str], marks: Marks) -> Self:
        """Read a matrix in which ``marks[a, b]`` is the mark at ``b``."""
        matrices = {
            arrow: (left == marks.T) & (marks == right) for arrow, (left, right) in ARROWS.items()
        }
        return cls._from_arrow_matrices(nodes, matrices)

    @classmethod
    def from_matrices(
        cls,
        nodes: Sequence[str],
        directed: Bools,
        bidirected: Bools | None = None,
        undirected: Bools | None = None,
        *,
        hidden: str | Iterable[str] = (),
    ) -> Self:
        """Read Boolean matrices, where ``directed[a, b]`` is ``a -> b``."""
        given = {"->": directed, "<->": bidirected, "--": undirected}
        matrices = {arrow: matrix for arrow, matrix in given.items() if matrix is not None}
        return cls._from_arrow_matrices(nodes, matrices, hidden)

    def to_amat(self, coding: codings.Coding) -> pd.DataFrame:
        """Return the adjacency matrix in the ``"ggm"``, ``"pag"`` or ``"cpdag"`` coding.

        It is over the observed nodes: hidden ones are projected out.
        """
        view = projected(self.to_view())
        return codings.encode(tuple(view.nodes), tuple(view.edges), coding)

    def reordered(self, nodes: Iterable[str]) -> Self:
        """Return the same edges on `nodes`, which gives the order and may add lone nodes.

        The hidden nodes need not be listed, and stay last.
        """
        nodes = tuple(nodes)
        nodes += tuple(name for name in self.hidden if name not in nodes)
        return self if nodes == self.nodes else type(self)(nodes, self.edges, self.hidden)

    def index(self, name: str) -> int:
        """Return a node's position."""
        try:
            return self._positions[name]
        except KeyError:
            raise GraphError(f"The graph has no node named {name!r}.") from None

    @property
    def directed_edges(self) -> tuple[Edge, ...]:
        """The pairs ``(a, b)`` with ``a -> b``."""
        return self._pairs("->")

    @property
    def bidirected_edges(self) -> tuple[Edge, ...]:
        """The pairs ``(a, b)`` with ``a <-> b``, each once."""
        return self._pairs("<->")

    @property
    def undirected_edges(self) -> tuple[Edge, ...]:
        """The pairs ``(a, b)`` with ``a -- b``, each once."""
        return self._pairs("--")

    @cached_property
    def directed(self) -> Bools:
        """The matrix in which ``[a, b]`` is true for ``a -> b``."""
        return self._matrix("->")

    @cached_property
    def bidirected(self) -> Bools:
        """The symmetric matrix of the ``<->`` edges."""
        return self._matrix("<->")

    @cached_property
    def undirected(self) -> Bools:
        """The symmetric matrix of the ``--`` edges."""
        return self._matrix("--")

    @cached_property
    def adjacent(self) -> Bools:
        """The symmetric matrix of the pairs that any edge joins."""
        joined = self._matrix(*ARROWS)
        return _frozen(joined | joined.T)

    @cached_property
    def marks(self) -> Marks:
        """The matrix in which ``[a, b]`` is the mark at ``b``. A graph with a bow has none."""
        return _frozen(codings.cells(self.nodes, self.edges, "pag").astype(np.int8))

    def _hide(self, names: set[str]) -> None:
        """Part the nodes into the observed and the hidden, and put them in that order."""
        for name in sorted(names - set(self.nodes)):
            raise GraphError(f"The graph has no node named {name!r}.")
        if names and not self.allows_hidden:
            raise GraphError(f"No {type(self).__name__} can have a hidden node, as {min(names)!r}.")
        observed = tuple(name for name in self.nodes if name not in names)
        hidden = tuple(name for name in self.nodes if name in names)
        vars(self).update(nodes=observed + hidden, observed=observed, hidden=hidden)

    def _check(self) -> None:
        """Raise `GraphError` unless the invariants of this type hold."""

    def _check_pairs(self) -> None:
        seen: dict[frozenset[str], list[Link]] = {}
        for link in self.edges:
            here = seen.setdefault(frozenset((link.left, link.right)), [])
            here.append(link)
            is_bow = self.allows_bows and sorted(e.arrow for e in here) == ["->", "<->"]
            if len(here) > 1 and not is_bow:
                both = " and ".join(map(write_link, here))
                raise GraphError(f"No {type(self).__name__} can hold both {both}.")

    def _normal(self, left: str, arrow: str, right: str) -> tuple[int, int, str]:
        """Return an edge as the positions of its ends and its arrow."""
        a, b = self.index(str(left)), self.index(str(right))
        if arrow not in self.arrows or a == b:
            link = Link(str(left), arrow, str(right))
            raise GraphError(f"No {type(self).__name__} can hold {write_link(link)}.")
        return (b, a, arrow) if a > b and arrow in _SYMMETRIC else (a, b, arrow)

    @classmethod
    def _from_arrow_matrices(
        cls, nodes: Sequence[str], matrices: dict[str, Bools], hidden: str | Iterable[str] = ()
    ) -> Self:
        links = [
            (nodes[a], arrow, nodes[b])
            for arrow, matrix in matrices.items()
            for cell in np.flatnonzero(matrix).tolist()
            for a, b in [divmod(cell, len(matrix))]
        ]
        return cls(nodes, links, hidden)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.nodes)}

    def _pairs(self, arrow: str) -> tuple[Edge, ...]:
        return tuple((link.left, link.right) for link in self.edges if link.arrow == arrow)

    def _matrix(self, *arrows: str) -> Bools:
        matrix, index = np.zeros((len(self.nodes),) * 2, dtype=bool), self._positions
        for left, arrow, right in self.edges:
            if arrow in arrows:
                matrix[index[left], index[right]] = True
                if arrow in _SYMMETRIC:
                    matrix[index[right], index[left]] = True
        return _frozen(matrix)

    @cached_property
    def _key(self) -> tuple[frozenset[str], frozenset[Link], frozenset[str]]:
        links = (
            Link(right, arrow, left) if arrow in _SYMMETRIC and left > right else link
            for link in self.edges
            for left, arrow, right in [link]
        )
        return frozenset(self.nodes), frozenset(links), frozenset(self.hidden)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Graphs are immutable.")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.nodes, self.edges, self.hidden)

    def __str__(self) -> str:
        return write(self.nodes, self.edges, self.hidden)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.parse({str(self)!r})"


def _frozen[A: np.ndarray[Any, Any]](array: A) -> A:
    array.flags.writeable = False
    return array
