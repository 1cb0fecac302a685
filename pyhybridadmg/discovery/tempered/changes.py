"""Graphs as changes to another."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.tempered.chain import Point, Problem
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.districts import districts
from pyhybridadmg.sem.update import bidirected_of, directed_of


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

    @classmethod
    def none(cls) -> Self:
        """Return the base itself."""
        return cls(0.0, np.zeros(0, np.int64))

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


def split(problem: Problem, point: Point, base: Point) -> list[Rival]:
    """Return a point as changes to a base that can be made one without another, cycles aside.

    Each covers whole districts of both graphs, so their excesses add up to the point's.
    """
    differing, columns = point.uses != base.uses, base.uses.shape[1]
    changed, either = directed_of(differing), bidirected_of(point.uses | base.uses)
    labels = districts(changed | changed.T | either)
    rivals = []
    for label in np.unique(labels[differing.any(axis=1)]):
        nodes = np.flatnonzero(labels == label)
        excess = _share(problem, point, nodes) - _share(problem, base, nodes)
        places = (nodes[:, None] * columns + np.arange(columns)).ravel()
        moved = places[(point.values[nodes] != base.values[nodes]).ravel()]
        parameters = (moved, point.values.flat[moved]) if excess < -SAME_SCORE else None
        rivals.append(Rival(excess, places[differing[nodes].ravel()], parameters))
    return rivals


def merge(problem: Problem, base: Point, rivals: Iterable[Rival]) -> Point:
    """Return the base with the gains of the best rivals that change different districts."""
    best, taken, columns = base, np.zeros(problem.p, bool), base.uses.shape[1]
    for rival in sorted(rivals, key=lambda rival: round(rival.excess, 2)):
        if rival.parameters is None or not len(rival.cells) or taken[rival.cells // columns].any():
            continue
        uses = rival.uses(best)
        labels = districts(bidirected_of(uses) | bidirected_of(best.uses))
        touched = np.isin(labels, labels[rival.cells // columns])
        if taken[touched].any() or not is_legal(problem, uses):
            continue
        where, new = rival.parameters
        point, kept = Point(0.0, uses, best.values.copy()), touched[where // columns]
        point.values.flat[where[kept]] = new[kept]
        nodes = np.flatnonzero(touched)
        excess = _share(problem, point, nodes) - _share(problem, best, nodes)
        if excess < -SAME_SCORE:
            best, taken = point._replace(score=best.score + excess), taken | touched
    return best


def is_legal(problem: Problem, uses: Bools) -> bool:
    """Say whether changes that are each legal are so together."""
    directed = directed_of(uses)
    if (directed & bidirected_of(uses)).any():
        return False
    return len(topological_order(directed | problem.constraints.later.T)) == problem.p


def adjacency(point: Point) -> Bools:
    """Return the symmetric matrix of the pairs with an edge."""
    directed = directed_of(point.uses)
    joined: Bools = directed | directed.T | bidirected_of(point.uses)
    return joined


def _share(problem: Problem, point: Point, nodes: Ints) -> float:
    """Return the part of the score that belongs to some whole districts."""
    mixing = -directed_of(point.values)[:, nodes]
    mixing[nodes, np.arange(len(nodes))] = 1.0
    family = np.flatnonzero(mixing.any(axis=1))
    observed = mixing[family].T @ problem.correlation[np.ix_(family, family)] @ mixing[family]
    errors = bidirected_of(point.values)[np.ix_(nodes, nodes)]
    scale = np.outer(*[np.sqrt(np.diag(errors))] * 2)
    misfit = np.linalg.slogdet(errors)[1] + np.trace(
        np.linalg.solve(errors / scale, observed / scale)
    )
    edges = directed_of(point.uses)[:, nodes].sum() + bidirected_of(point.uses)[nodes].sum() / 2
    return float(problem.n * misfit + problem.penalty * edges)
