"""A neighbourhood of a large graph, as a small problem of its own.

The likelihood is a product over districts. So the districts of some nodes, with their parents as
fixed regressors, make a problem in which any change moves the score as it would in the full graph.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import Change
from pyhybridadmg.discovery.tempered.sweeps import COLUMNS
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import bits, closure, members, row_sets, set_rows
from pyhybridadmg.sem.update import bidirected_of, directed_of


class Part(NamedTuple):
    """A small problem, and its place in the full graph."""

    problem: Problem
    start: Candidate
    nodes: Ints
    """The nodes to sweep over."""
    labels: Ints
    """Each node's number in the full graph."""
    movable: int
    """How many nodes, from the first, have all their edges here. The rest are fixed regressors."""


class Neighbourhoods:
    """A graph, from which parts can be cut, and into which they can be put back."""

    def __init__(self, problem: Problem, base: Candidate) -> None:
        self.problem, self._earlier = problem, _tier_links(problem.constraints.later)
        self.base, self.adjacent = base, base.adjacent
        self.triangles = np.array([*map(self._triangles_at, range(problem.p))])
        self._parents = [list(members(row)) for row in row_sets(directed_of(base.uses).T)]
        self._parents += [[] for _ in self._earlier[problem.p :]]
        self._spouses = row_sets(bidirected_of(base.uses))

    def district_size(self, v: int) -> int:
        """Count the nodes of a node's district."""
        return closure(1 << v, self._spouses).bit_count()

    def part(self, centre: Sequence[int], size: int, rng: np.random.Generator) -> Part:
        """Return the part in which `centre`, which comes first, and its nearest nodes can move."""
        problem, base = self.problem, self.base
        first = self.adjacent[centre].sum(axis=0)
        second = np.minimum(self.adjacent[first > 0].sum(axis=0), 2)
        closeness = 3.0 * first + second + rng.random(problem.p)
        closeness[centre] = np.inf
        nodes = np.argsort(-closeness, kind="stable")[:size].copy()
        inside = closure(bits(nodes), self._spouses) if problem.p > TUNING.unsplit_up_to else -1
        if inside < 0 or 2 * inside.bit_count() > problem.p:
            return Part(problem, base, nodes, problem.nodes, problem.p)

        movable = [*nodes.tolist(), *members(inside & ~bits(nodes))]
        given = {u for v in movable for u in self._parents[v]}.difference(movable)
        index = np.array([*movable, *sorted(given)])
        square, is_inside = np.ix_(index, index), np.arange(len(index)) < len(movable)
        both, full = np.outer(is_inside, is_inside), problem.constraints
        constraints = Constraints(
            full.directed[square] & is_inside,
            full.bidirected[square] & both,
            full.absent[square],
            self._paths_outside(index, movable),
        )
        small = Problem(problem.correlation[square], problem.score, constraints)
        errors = np.where(both, bidirected_of(base.values)[square], np.eye(len(index)))
        start = Candidate.of(
            directed_of(base.uses)[square] & is_inside,
            bidirected_of(base.uses)[square] & both,
            (directed_of(base.values)[square] * is_inside, errors),
        )
        scored = small.run(start, np.zeros((0, COLUMNS)), rng)
        return Part(small, scored, np.arange(len(nodes)), index, len(movable))

    def change(self, part: Part, graph: Candidate) -> Change:
        """Return a graph of a part as a change to the full graph."""
        if part.problem is self.problem:
            return Change.of(graph, part.start)
        graph.values[part.movable :] = part.start.values[part.movable :]
        change = Change.of(graph, part.start)
        width, small = self.base.uses.shape[1] // 2, graph.uses.shape[1] // 2

        def lifted(cells: Ints) -> Ints:
            row, kind, column = np.unravel_index(cells, (len(part.labels), 2, small))
            return np.asarray((2 * part.labels[row] + kind) * width + part.labels[column])

        parameters: tuple[Ints, Floats] | None = change.parameters
        return Change(
            change.excess,
            lifted(change.cells),
            parameters and (lifted(parameters[0]), parameters[1]),
        )

    def adopt(self, change: Change) -> None:
        """Apply a change that lowers the score, in place."""
        if change.parameters is None:
            return
        _, uses, values = base = self.base
        uses.flat[change.cells] ^= True
        values.flat[change.parameters[0]] = change.parameters[1]
        self.base = Candidate(base.score + change.excess, uses, values)
        directed, bidirected = directed_of(uses), bidirected_of(uses)
        nodes = [*change.nodes(base)]
        for v in nodes:
            self.adjacent[v] = directed[v] | directed[:, v] | bidirected[v]
            self._parents[v] = np.flatnonzero(directed[:, v]).tolist()
            self._spouses[v] = bits(np.flatnonzero(bidirected[v]))
        for v in {*nodes, *np.flatnonzero(self.adjacent[nodes].any(axis=0)).tolist()}:
            self.triangles[v] = self._triangles_at(v)

    def _triangles_at(self, v: int) -> int:
        return int(np.count_nonzero(self.adjacent[self.adjacent[v]] & self.adjacent[v])) // 2

    def _paths_outside(self, index: Ints, movable: list[int]) -> Bools:
        """Return ``[a, b]``: ``b`` precedes ``a`` by tiers and by edges outside the part."""
        own = {node: 1 << position for position, node in enumerate(index.tolist())}
        causes: dict[int, int] = {}
        waiting, free = list(own), set(movable)
        while waiting:
            if (v := waiting.pop()) in causes:
                continue
            before = self._earlier[v] if v in free else self._earlier[v] + self._parents[v]
            if unknown := [u for u in before if u not in causes]:
                waiting += [v, *unknown]
            else:
                causes[v] = 0
                for u in before:
                    causes[v] |= causes[u] | own.get(u, 0)
        return set_rows([causes[node] for node in own])


def _tier_links(later: Bools) -> list[list[int]]:
    """Return what directly precedes each node, and each dummy node that stands between two tiers.

    The dummies are numbered after the nodes, and spare a link for every pair of nodes.
    """
    rows = row_sets(later)
    sets = sorted({0, *rows}, key=int.bit_count)
    dummies = {nodes: [len(rows) + i] if nodes else [] for i, nodes in enumerate(sets, -1)}
    inner = [[*members(nodes & ~fewer), *dummies[fewer]] for fewer, nodes in pairwise(sets)]
    return [*(dummies[row] for row in rows), *inner]
