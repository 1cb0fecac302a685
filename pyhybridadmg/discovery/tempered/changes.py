"""Graphs as changes to another."""

from collections.abc import Iterable
from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.tempered.chain import Point, Problem
from pyhybridadmg.discovery.tempered.plans import polish
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.update import bidirected_of, directed_of

SAME_SCORE: Final = 0.02


class Rival(NamedTuple):
    """Another graph, as its difference from a base."""

    excess: float
    """Its score minus the base's."""
    cells: Ints
    """The flat positions at which its `State.uses` differs."""
    parameters: tuple[Ints, Floats] | None = None
    """The flat positions and new values of the parameters that moved; kept only if it is better."""

    @classmethod
    def of(cls, point: Point, base: Point) -> Self:
        """Compare a point with a base."""
        excess, cells = point.score - base.score, np.flatnonzero(point.uses != base.uses)
        if excess > -SAME_SCORE:
            return cls(excess, cells)
        where = np.flatnonzero(point.values != base.values)
        return cls(excess, cells, (where, point.values.flat[where]))

    def uses(self, base: Point) -> Bools:
        """Return the `State.uses` of the base with this change."""
        uses = base.uses.copy()
        uses.flat[self.cells] ^= True
        return uses

    def ends(self, base: Point) -> tuple[Ints, Ints, Ints]:
        """For each cell, return ``a``, ``b``, and 0 for ``a -> b`` or 1 for ``a <-> b``."""
        b, kind, a = np.unravel_index(self.cells, (len(base.uses), 2, base.uses.shape[1] // 2))
        return a, b, kind

    def nodes(self, base: Point) -> set[int]:
        """Return the ends of the edges in which it differs."""
        a, b, _ = self.ends(base)
        return {*a.tolist(), *b.tolist()}


def merge(problem: Problem, base: Point, rivals: Iterable[Rival]) -> Point:
    """Return the best of the rivals, with the gains of those that differ only elsewhere."""
    best, touched = base, set[int]()
    rng = np.random.default_rng(0)
    for rival in sorted(rivals, key=lambda rival: round(rival.excess, 2)):
        nodes = rival.nodes(base)
        if rival.parameters is None or not nodes or touched & nodes:
            continue
        uses, values = rival.uses(best), best.values.copy()
        values.flat[rival.parameters[0]] = rival.parameters[1]
        point = Point(base.score + rival.excess, uses, values)
        if best is not base:
            if not is_legal(problem, uses):
                continue
            point = problem.run(point, polish(problem, 1, refit=3), rng, np.array(sorted(nodes)))
        if point.score < best.score - SAME_SCORE:
            best, touched = point, Rival.of(point, base).nodes(base)
    return best


def is_legal(problem: Problem, uses: Bools) -> bool:
    """Say whether changes to different pairs, each of them legal, are so together."""
    return len(topological_order(directed_of(uses) | problem.constraints.later.T)) == problem.p


def adjacency(point: Point) -> Bools:
    """Return the symmetric matrix of the pairs with an edge."""
    directed = directed_of(point.uses)
    joined: Bools = directed | directed.T | bidirected_of(point.uses)
    return joined
