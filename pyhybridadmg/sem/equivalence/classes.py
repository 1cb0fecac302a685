"""Equivalence classes of bow-free graphs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Final, cast

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import GraphError, KnowledgeError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.formats.view import View
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.graphs.outputs import Columns, Outputs, Weights, with_alternatives
from pyhybridadmg.graphs.types import ADMG, AcyclicGraph
from pyhybridadmg.marks import Edge, Link
from pyhybridadmg.sem.equivalence.comparison import bow_free, equivalent_wholes
from pyhybridadmg.sem.equivalence.solver import OutOfBudgetError, Solver
from pyhybridadmg.settings import require_between

TYPES: Final = ("->", "<-", "<->")
"""The types of edge between a pair ``(a, b)``, in the order in which ties are broken."""


_BUDGET = 500_000_000
_BUDGET_PER_PAIR = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class EquivalenceClass(Outputs):
    """The bow-free graphs that no Gaussian data can tell apart. `equivalence_class` makes one.

    All members have the same adjacencies. Iterating gives the members, and ``graph in it`` tests
    one; both are exact even when `complete` is false.

    The edges at hidden nodes are taken as given, like knowledge. The members are then the graphs
    with those edges that would be equivalent even if the hidden nodes were observed.
    """

    representative: ADMG
    """The member with the fewest bidirected edges. Among those, it is the first when the pairs
    are sorted by name and each prefers ``->``, then ``<-``, then ``<->``."""
    complete: bool
    """Whether the search finished. If not, `types` may lack those in `unsettled`, and
    `representative` is a member but maybe not the first."""
    constraints: Constraints | None
    """The knowledge that narrowed the class, with the edges at any hidden nodes."""
    _pairs: tuple[Edge, ...]
    """The adjacent pairs, sorted by name."""
    _found: Bools
    """``[member, pair, type]``, for members that between them show every type."""
    _open: Bools
    """``[pair, type]``: neither found nor ruled out."""

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names, in the order of the graph that was given."""
        return self.representative.nodes

    @property
    def graph(self) -> ADMG:
        """The `representative`, which is what plots and exports show."""
        return self.representative

    @property
    def equivalence_class(self) -> EquivalenceClass:
        """Itself, so that it can stand wherever a result can."""
        return self

    @property
    def types(self) -> Mapping[Edge, frozenset[str]]:
        """For each adjacent pair, in node order, which of ``->``, ``<-`` and ``<->`` it can be."""
        return MappingProxyType(self._types)

    @property
    def observed_types(self) -> dict[Edge, frozenset[str]]:
        """The `types` of the observed pairs, with the projection's for those that have no edge."""
        graph, types = self.representative, {}
        for a, arrow, b in graph.projection().edges:
            if graph.index(a) > graph.index(b):
                a, arrow, b = b, mirror(arrow), a
            if arrow != "<->" or (a, b) not in types:
                types[a, b] = self._types.get((a, b), frozenset([arrow]))
        return types

    @property
    def unsettled(self) -> Mapping[Edge, frozenset[str]]:
        """The types that were neither found nor ruled out. It is empty when `complete`."""
        return {pair: types for pair, types in self._by_pair(self._open).items() if types}

    @property
    def directed(self) -> Bools:
        """The matrix in which ``[a, b]`` says that some member has ``a -> b``."""
        return self._matrix("->") | self._matrix("<-").T

    @property
    def bidirected(self) -> Bools:
        """The symmetric matrix of the pairs that some member has as ``<->``."""
        upper = self._matrix("<->")
        return upper | upper.T

    @cached_property
    def witnesses(self) -> tuple[ADMG, ...]:
        """A few members that between them show every type of every pair."""
        return tuple(self.each_witness())

    def each_witness(self) -> Iterator[ADMG]:
        """Yield the `witnesses`, building each only when it is reached."""
        return (_graph(self.graph, self._pairs, member) for member in self._found)

    def edge_types(self, a: str, b: str) -> frozenset[str]:
        """Return the types that ``a ? b`` can take, which is none if they are not adjacent."""
        if self.representative.index(a) <= self.representative.index(b):
            return self._types.get((a, b), frozenset())
        return frozenset(map(mirror, self.edge_types(b, a)))

    def witness(self, a: str, arrow: str, b: str) -> ADMG:
        """Return a member with this edge, as in ``witness("a", "<->", "b")``."""
        if arrow not in self.edge_types(a, b):
            raise GraphError(f"No member is known to have {quote(a)} {arrow} {quote(b)}.")
        pair, kind = ((a, b), arrow) if a < b else ((b, a), mirror(arrow))
        first = self._found[:, self._pairs.index(pair), TYPES.index(kind)].argmax()
        return _graph(self.graph, self._pairs, self._found[first])

    def to_view(self, weights: Weights = None) -> View:
        """Return the `representative` as plain values, with dashes where members differ."""
        return with_alternatives(self.graph.to_view(), self._alternatives())

    def _edge_columns(self, inference: bool) -> Columns:
        others, hidden = self._alternatives(), set(self.graph.hidden)
        return {
            "determined": [None if {a, b} & hidden else not t for (a, _, b), t in others.items()],
            "could_be": [" or ".join(types) for types in others.values()],
        }

    def _alternatives(self) -> dict[Link, list[str]]:
        """Return, for each edge of the representative, the other types not ruled out."""
        unsettled, others = self.unsettled, {}
        for link in self.graph.edges:
            a, arrow, b = link
            types = self.edge_types(a, b) | unsettled.get((a, b), set())
            types |= set(map(mirror, unsettled.get((b, a), ())))
            others[link] = sorted(types - {arrow})
        return others

    def members(self) -> Iterator[ADMG]:
        """Yield every member once, in a fixed order. There can be very many: use `islice`."""
        solver = _solver(self.representative, self.constraints, math.inf)
        possible = self._found.any(axis=0) | self._open
        free = np.flatnonzero(possible.sum(axis=1) > 1).tolist()
        stack: list[tuple[int, list[int], Bools | None]] = [(0, [], None)]
        while stack:
            depth, literals, member = stack.pop()
            if member is None:
                if (arcs := solver.find(literals)) is None:
                    continue
                member = _one_hot(arcs)
            if depth == len(free):
                yield _graph(self.graph, self._pairs, member)
                continue
            pair = free[depth]
            for kind in np.flatnonzero(possible[pair])[::-1].tolist():
                known = member if member[pair, kind] else None
                stack.append((depth + 1, literals + solver.literals(pair, kind), known))

    def __iter__(self) -> Iterator[ADMG]:
        return self.members()

    def __contains__(self, graph: object) -> bool:
        if not isinstance(graph, AcyclicGraph) or set(graph.nodes) != set(self.nodes):
            return False
        if set(graph.hidden) != set(self.graph.hidden):
            return False
        graph = graph.reordered(self.nodes)
        if graph.undirected.any() or (graph.directed & graph.bidirected).any():
            return False
        allowed = self.constraints is None or self.constraints.admit(
            graph.directed, graph.bidirected
        )
        return allowed and equivalent_wholes(self.representative, graph)

    def __repr__(self) -> str:
        varying = sum(len(types) > 1 for types in self._types.values())
        lines = [f"Equivalence class: {varying} of {len(self._pairs)} edges can change type"]
        if not self.complete:
            lines[0] += " (or more: the search did not finish; raise effort)"
        lines += [f"  {write_types(a, types, b)}" for (a, b), types in self._types.items()]
        if self.graph.hidden:
            lines.append(f"The edges at the hidden {listed(self.graph.hidden)} are taken as given.")
        return "\n".join(lines)

    @cached_property
    def _types(self) -> dict[Edge, frozenset[str]]:
        return self._by_pair(np.logical_or.reduce(self._found))

    def _by_pair(self, table: Bools) -> dict[Edge, frozenset[str]]:
        index, types = self.representative.index, {}
        for (a, b), row in zip(self._pairs, table.tolist(), strict=True):
            arrows = [arrow for arrow, present in zip(TYPES, row, strict=True) if present]
            if index(a) < index(b):
                types[a, b] = frozenset(arrows)
            else:
                types[b, a] = frozenset(map(mirror, arrows))
        return {pair: types[pair] for pair in sorted(types, key=lambda e: [*map(index, e)])}

    def _matrix(self, arrow: str) -> Bools:
        index, matrix = self.representative.index, np.zeros((len(self.nodes),) * 2, dtype=bool)
        for (a, b), types in self._types.items():
            matrix[index(a), index(b)] = arrow in types
        return matrix


def equivalence_class(
    graph: Graph,
    knowledge: KnowledgeLike = None,
    *,
    effort: float = 1.0,
    stop: Callable[[], bool] | None = None,
) -> EquivalenceClass:
    """Find the types that each edge takes among the graphs equivalent to a bow-free one.

    Each type is either shown in a member or proved impossible, without listing the members.

    Parameters
    ----------
    graph
        An `ADMG` without bows, a `DAG`, or a `MAG` without undirected edges.
    knowledge
        Keep only the members that obey it. `graph` need not be one of them.
    effort
        Scales the budget, which is a count of operations. The result says if it ran out.
    stop
        Called now and then in a long search. If it returns true, the search ends unfinished.

    Examples
    --------
    >>> equivalence_class(ADMG.parse("a -> c; b <-> c; c -> d"))
    Equivalence class: 2 of 3 edges can change type
      a -> or <-> c
      c <- or <-> b
      c -> d
    >>> print(_.representative)
    a -> c; c -> d; b -> c
    """
    require_between("effort", effort)
    graph = bow_free(graph)
    solver, constraints, first, budget = _begin(graph, knowledge, effort, stop)
    found, unsettled = _explore(solver, first)
    solver.budget = solver.spent + budget
    best, finished = _choose(solver, found, unsettled)
    found = found if not (best & unsettled).any() else np.array([*found, best])
    complete, pairs = finished and not unsettled.any(), _pairs(graph, solver)
    chosen = _member(graph, solver, best)
    return EquivalenceClass(chosen, complete, constraints, pairs, found, unsettled & ~best)


def representative_of(
    graph: Graph, knowledge: KnowledgeLike = None, *, stop: Callable[[], bool] | None = None
) -> ADMG:
    """Return the `representative` of a graph's class, without finding each edge's other types."""
    graph = bow_free(graph)
    solver, _, first, _ = _begin(graph, knowledge, 1.0, stop)
    return _member(graph, solver, _choose(solver, first[None], ~first)[0])


def _begin(
    graph: AcyclicGraph, knowledge: KnowledgeLike, effort: float, stop: Callable[[], bool] | None
) -> tuple[Solver, Constraints | None, Bools, float]:
    """Return a solver, its constraints, one member, and the budget for each stage of a search."""
    constraints = resolve(knowledge, graph.observed)
    if graph.hidden:
        constraints = _holding_hidden(graph, constraints)
    budget = effort * (_BUDGET + _BUDGET_PER_PAIR * len(graph.nodes) ** 2)
    solver = _solver(graph, constraints, budget)
    obeys = constraints is None or constraints.admit(graph.directed, graph.bidirected)
    first = solver.given if obeys else _any_member(solver)
    solver.budget, solver.stop = solver.spent + budget, stop
    return solver, constraints, _one_hot(first), budget


def _pairs(graph: Graph, solver: Solver) -> tuple[Edge, ...]:
    names = sorted(graph.nodes)
    return tuple((names[a], names[b]) for a, b in solver.pairs)


def _member(graph: Graph, solver: Solver, member: Bools) -> ADMG:
    is_given = type(graph) is ADMG and (member == _one_hot(solver.given)).all()
    return cast(ADMG, graph) if is_given else _graph(graph, _pairs(graph, solver), member)


def mirror(arrow: str) -> str:
    """Return an edge's type as read from its other end."""
    return arrow[::-1].translate(str.maketrans("<>", "><"))


def write_types(a: str, types: Iterable[str], b: str) -> str:
    """Return a pair with its alternatives, such as ``a -> or <-> b``."""
    arrows = sorted(types, key=lambda arrow: (len(arrow), arrow))
    return f"{quote(a)} {' or '.join(arrows)} {quote(b)}"


def _holding_hidden(graph: Graph, known: Constraints | None) -> Constraints:
    """Extend constraints on the observed nodes by the edges at the hidden ones, as they stand."""
    p = len(graph.observed)
    held = graph.directed, graph.bidirected, ~graph.adjacent, np.zeros_like(graph.directed)
    whole = Constraints.none(len(graph.nodes))
    for matrix, inner, outer in zip(whole, known or Constraints.none(p), held, strict=True):
        matrix[:], matrix[:p, :p] = outer, inner[:p, :p]
    return whole


def _any_member(solver: Solver) -> Bools:
    try:
        arcs = solver.find()
    except OutOfBudgetError:
        raise KnowledgeError(
            "The graph breaks the knowledge, and the search for an equivalent one that obeys it "
            "did not finish. Raise effort."
        ) from None
    if arcs is None:
        raise KnowledgeError("Neither the graph nor any equivalent one obeys the knowledge.")
    return arcs


def _explore(solver: Solver, first: Bools) -> tuple[Bools, Bools]:
    """Return members that show every type, and the types left open."""
    found, unsettled = [first], ~first
    for pair, kind in np.argwhere(unsettled).tolist():
        if unsettled[pair, kind] and not solver.stopped:
            with suppress(OutOfBudgetError):
                if (arcs := solver.find(solver.literals(pair, kind))) is not None:
                    found.append(_one_hot(arcs))
                    unsettled &= ~found[-1]
                    _lean(solver, found[-1], unsettled)
                unsettled[pair, kind] = False
    return np.array(found), unsettled


def _lean(solver: Solver, member: Bools, unseen: Bools) -> None:
    """Stay near a member, but prefer a type not yet seen wherever that risks no failed test."""
    bold = unseen.any(axis=1) & ~solver.delicate
    kinds = np.where(bold, unseen.argmax(axis=1), member.argmax(axis=1))
    solver.prefer((kinds[:, None] == [0, 1]).ravel())


def _choose(solver: Solver, found: Bools, unsettled: Bools) -> tuple[Bools, bool]:
    """Return the representative, and whether the budget sufficed to be sure of it."""
    possible = found.any(axis=0) | unsettled
    free = np.flatnonzero(possible.sum(axis=1) > 1).tolist()
    best = found[found[:, :, 2].sum(axis=1).argmin()]
    if free and solver.stopped:
        return best, False
    try:
        solver.prefer(np.resize([True, False], len(solver.given)))
        best = _one_hot(solver.require_fewest_bidirected([i for i in free if possible[i, 2]]))
        for pair in free:
            for kind in range(best[pair].argmax()):
                if (arcs := solver.find(solver.literals(pair, kind))) is not None:
                    best = _one_hot(arcs)
                    break
            solver.require(solver.literals(pair, int(best[pair].argmax())))
    except OutOfBudgetError:
        return best, False
    return best, True


def _solver(graph: AcyclicGraph, constraints: Constraints | None, budget: float) -> Solver:
    """Set up the search with the nodes sorted by name, so that their given order cannot matter."""
    order = [graph.index(name) for name in sorted(graph.nodes)]
    square = np.ix_(order, order)
    narrowed = None if constraints is None else constraints.select(order)
    return Solver(graph.directed[square], graph.bidirected[square], narrowed, budget)


def _one_hot(arcs: Bools) -> Bools:
    table = np.empty((len(arcs) // 2, 3), dtype=bool)
    table[:, 0], table[:, 1] = arcs[::2], arcs[1::2]
    table[:, 2] = arcs[::2] == arcs[1::2]
    return table


def _graph(like: Graph, pairs: tuple[Edge, ...], member: Bools) -> ADMG:
    links = [
        (b, "->", a) if kind == 1 else (a, TYPES[kind], b)
        for (a, b), kind in zip(pairs, member.argmax(axis=1).tolist(), strict=True)
    ]
    return ADMG(like.nodes, links, like.hidden)
