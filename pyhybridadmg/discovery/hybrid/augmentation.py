"""From FCI to the graphs that the score search starts from (Turnbull 2024, Algorithm 2)."""

from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Ints, Marks
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.errors import BackendError, KnowledgeError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import ADMG, PAG
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL
from pyhybridadmg.protocols import FciBackend
from pyhybridadmg.runtime.control import Control

CYCLE = (
    "FCI's graph has a cycle; in the starts, an edge that would close one is turned or made <->."
)
NOT_CHORDAL = "A circle component of FCI's graph is not chordal, so the starts gain a collider."
NOT_ANCESTRAL = "FCI's graph joins a node to its ancestor by <->, so a start is not ancestral."
UNDIRECTED = "FCI's graph has undirected edges, which the starts orient as if they were o-o."
KNOWLEDGE = "Some of FCI's edges were changed in the starts, to agree with the prior knowledge."


class Starts(NamedTuple):
    """The distinct graphs that arrowhead augmentation gives."""

    graphs: tuple[ADMG, ...]
    """Acyclic and bow-free. With no `repairs`, they are ancestral and have the PAG's marks."""
    repairs: tuple[str, ...]
    """What was wrong with the PAG and what was done about it, in sentences for the user."""


def pag_of(dataset: Dataset, backend: FciBackend, options: Options, control: Control | None) -> PAG:
    """Return FCI's PAG in the order of the data; an empty one if it was stopped with no answer."""
    try:
        pag = backend.fci(dataset, options, None, control).graph
    except BackendError:
        if not (control and control.cut_short):
            raise
        return PAG(dataset.names)
    if not isinstance(pag, Graph) or set(pag.nodes) != set(dataset.names):
        raise BackendError("The backend's FCI must return a graph on the names of the data.")
    return pag.reordered(dataset.names) if type(pag) is PAG else PAG(dataset.names, pag.edges)


def starting_mags(
    pag: Graph, constraints: Constraints | None = None, control: Control | None = None
) -> Starts:
    """Run `arrowhead_augmentation` from each node in turn, and drop the duplicates.

    Once `control` is stopped, it returns those that it has.

    Examples
    --------
    >>> for graph in starting_mags(PAG.parse("a o-o b o-o c")).graphs:
    ...     print(graph)
    a -> b; b -> c
    b -> a; b -> c
    b -> a; c -> b
    """
    # A root in no circle component gives the same graph as the first root that is in one.
    roots = np.flatnonzero(_unoriented(pag.marks).any(axis=0)).tolist() or [0]
    return _starts(pag, roots, constraints, control)


def arrowhead_augmentation(pag: Graph, root: str, constraints: Constraints | None = None) -> Starts:
    """Return the one MAG of a PAG in which no circle edge points into `root` (Zhang 2006).

    Each ``o->`` becomes ``->``, and each component of ``o-o`` edges becomes a DAG with no
    unshielded collider.

    On a finite sample FCI can return marks that no MAG has. Then the edges go in one by one:
    those that `constraints` require, then ``->``, ``o->`` and ``o-o``, each kind in the order of
    the nodes. One that would close a cycle or break a constraint takes the first state that does
    neither: ``<->`` if FCI gave it an arrowhead, then the other direction, then no edge.

    Examples
    --------
    >>> print(*arrowhead_augmentation(PAG.parse("a o-> c <-o b; a o-o d"), root="d").graphs)
    a -> c; b -> c; d -> a
    """
    return _starts(pag, [pag.index(root)], constraints)


def _starts(
    pag: Graph, roots: list[int], constraints: Constraints | None, control: Control | None = None
) -> Starts:
    marks = pag.marks
    constraints = constraints or Constraints.none(len(marks))
    circles = _unoriented(marks)
    bidirected = (marks == HEAD) & (marks.T == HEAD)
    oriented = (marks != TAIL) & (marks.T != HEAD) & (marks != 0) & ~circles
    repairs = [UNDIRECTED] if (circles & (marks == TAIL)).any() else []
    tried, graphs = set(), list[ADMG]()
    for root in roots:
        if graphs and control is not None and control.stopped:
            break
        rank = _search_order(circles, root)
        forward = circles & (rank[:, None] < rank)
        if (key := forward.tobytes()) in tried:
            continue
        tried.add(key)
        if _has_unshielded_collider(forward, circles):
            repairs.append(NOT_CHORDAL)
        builder = _Builder(pag, constraints, repairs)
        builder.place_all(oriented | forward, bidirected)
        if (builder.bidirected & builder.reaches).any() and KNOWLEDGE not in repairs:
            repairs.append(NOT_ANCESTRAL)
        graphs.append(ADMG.from_matrices(pag.nodes, builder.directed, builder.bidirected))
    return Starts(tuple(dict.fromkeys(graphs)), tuple(dict.fromkeys(repairs)))


def _unoriented(marks: Marks) -> Bools:
    return np.asarray((marks == marks.T) & ((marks == CIRCLE) | (marks == TAIL)))


def _search_order(adjacent: Bools, root: int) -> Ints:
    """Rank the nodes by maximum cardinality search from `root`.

    In a chordal graph, the earlier neighbours of each node are then adjacent to each other.
    """
    rank = np.zeros(len(adjacent), np.int64)
    seen_neighbours = np.where(adjacent.any(axis=0), 0.0, -np.inf)
    seen_neighbours[root] += 0.5
    for position in range(np.isfinite(seen_neighbours).sum()):
        node = seen_neighbours.argmax()
        rank[node] = position
        seen_neighbours += adjacent[node]
        seen_neighbours[node] = -np.inf
    return rank


def _has_unshielded_collider(directed: Bools, adjacent: Bools) -> bool:
    weights = directed.astype(np.float32)
    return bool(np.triu((weights @ weights.T > 0) & ~adjacent, 1).any())


class _Builder:
    """Grows a graph that stays acyclic, bow-free and within the constraints."""

    def __init__(self, pag: Graph, constraints: Constraints, repairs: list[str]) -> None:
        p = len(pag.nodes)
        self.directed, self.bidirected = np.zeros((2, p, p), dtype=bool)
        self.reaches = np.eye(p, dtype=bool)
        self._pag, self._open, self._repairs = pag, constraints, repairs

    def place_all(self, directed: Bools, bidirected: Bools) -> None:
        """Give each pair the state that it has here, or the nearest one that is open."""
        marks, allowed = self._pag.marks, self._open
        gaps = ~(directed | directed.T | bidirected)
        pairs = directed | np.triu(bidirected | gaps & ~allowed.absent)
        choices = sum(
            m.astype(int) for m in (allowed.directed, allowed.directed.T, allowed.bidirected)
        )
        firmness = np.select(
            [~allowed.absent & (choices == 1), ~allowed.absent, marks.T == TAIL, marks == HEAD],
            [0, 1, 2, 3],
            4,
        )
        for a, b in sorted(np.argwhere(pairs).tolist(), key=lambda pair: firmness[*pair]):
            if bidirected[a, b]:
                states = ["<->", "->", "<-", ""]
            elif gaps[a, b]:
                states = ["", "->", "<-", "<->"]
            else:
                states = ["->", *(["<->", "<-"] if marks[a, b] == HEAD else ["<-", "<->"]), ""]
            self._place(a, b, states)

    def _place(self, a: int, b: int, states: list[str]) -> None:
        state = next((state for state in states if self._is_open(a, b, state)), None)
        if state is None:
            nodes = self._pag.nodes
            raise KnowledgeError(
                f"No edge between {nodes[a]!r} and {nodes[b]!r} agrees with the prior knowledge."
            )
        if state != states[0]:
            self._repairs.append(CYCLE if states[0] == "->" and self.reaches[b, a] else KNOWLEDGE)
        if state == "<->":
            self.bidirected[a, b] = self.bidirected[b, a] = True
        elif state:
            a, b = (a, b) if state == "->" else (b, a)
            self.directed[a, b] = True
            self.reaches[self.reaches[:, a]] |= self.reaches[b]

    def _is_open(self, a: int, b: int, state: str) -> bool:
        if state in ("", "<->"):
            return bool((self._open.bidirected if state else self._open.absent)[a, b])
        a, b = (a, b) if state == "->" else (b, a)
        if self.reaches[b, a] or not self._open.directed[a, b]:
            return False
        return not (self._open.later[self.reaches[:, a]] & self.reaches[b]).any()
