"""Graphs as changes to another."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate, is_legal
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.sem.districts import districts
from pyhybridadmg.sem.update import bidirected_of, directed_of


class Change(NamedTuple):
    """Another graph, as its difference from a base."""

    excess: float
    """Its score minus the base's."""
    cells: Ints
    """The flat positions at which its `State.uses` differs."""
    parameters: tuple[Ints, Floats] | None = None
    """The flat positions and new values of the parameters that moved; kept only if it is better."""

    @classmethod
    def of(cls, graph: Candidate, base: Candidate) -> Self:
        """Compare a graph with a base."""
        excess, cells = graph.score - base.score, np.flatnonzero(graph.uses != base.uses)
        if excess > -SAME_SCORE:
            return cls(excess, cells)
        where = np.flatnonzero(graph.values != base.values)
        return cls(excess, cells, (where, graph.values.flat[where]))

    def uses(self, base: Candidate) -> Bools:
        """Return the `State.uses` of the base with this change."""
        uses = base.uses.copy()
        uses.flat[self.cells] ^= True
        return uses

    def ends(self, base: Candidate) -> tuple[Ints, Ints, Ints]:
        """For each cell, return ``a``, ``b``, and 0 for ``a -> b`` or 1 for ``a <-> b``."""
        b, kind, a = np.unravel_index(self.cells, (len(base.uses), 2, base.uses.shape[1] // 2))
        return a, b, kind

    def nodes(self, base: Candidate) -> set[int]:
        """Return the ends of the edges in which it differs."""
        a, b, _ = self.ends(base)
        return {*a.tolist(), *b.tolist()}


def split(problem: Problem, graph: Candidate, base: Candidate) -> list[Change]:
    """Return a graph as changes to a base that can be made one without another, cycles aside.

    Each covers whole districts of both graphs, so their excesses add up to the graph's.
    """
    differing, columns = graph.uses != base.uses, base.uses.shape[1]
    changed, either = directed_of(differing), bidirected_of(graph.uses | base.uses)
    labels = districts(changed | changed.T | either)
    changes = []
    for label in np.unique(labels[differing.any(axis=1)]):
        nodes = np.flatnonzero(labels == label)
        excess = _share(problem, graph, nodes) - _share(problem, base, nodes)
        places = (nodes[:, None] * columns + np.arange(columns)).ravel()
        moved = places[(graph.values[nodes] != base.values[nodes]).ravel()]
        parameters = (moved, graph.values.flat[moved]) if excess < -SAME_SCORE else None
        changes.append(Change(excess, places[differing[nodes].ravel()], parameters))
    return changes


def merge(problem: Problem, base: Candidate, changes: Iterable[Change]) -> Candidate:
    """Return the base with the gains of the best changes that touch different districts."""
    best, taken, columns = base, np.zeros(problem.p, bool), base.uses.shape[1]
    for change in sorted(changes, key=lambda change: round(change.excess, 2)):
        if (
            change.parameters is None
            or not len(change.cells)
            or taken[change.cells // columns].any()
        ):
            continue
        uses = change.uses(best)
        labels = districts(bidirected_of(uses) | bidirected_of(best.uses))
        touched = np.isin(labels, labels[change.cells // columns])
        if taken[touched].any() or not is_legal(
            problem.constraints, directed_of(uses), bidirected_of(uses)
        ):
            continue
        where, new = change.parameters
        graph, kept = Candidate(0.0, uses, best.values.copy()), touched[where // columns]
        graph.values.flat[where[kept]] = new[kept]
        nodes = np.flatnonzero(touched)
        excess = _share(problem, graph, nodes) - _share(problem, best, nodes)
        if excess < -SAME_SCORE:
            best, taken = graph._replace(score=best.score + excess), taken | touched
    return best


def _share(problem: Problem, graph: Candidate, nodes: Ints) -> float:
    """Return the part of the score that belongs to some whole districts."""
    mixing = -directed_of(graph.values)[:, nodes]
    mixing[nodes, np.arange(len(nodes))] = 1.0
    family = np.flatnonzero(mixing.any(axis=1))
    observed = mixing[family].T @ problem.correlation[np.ix_(family, family)] @ mixing[family]
    errors = bidirected_of(graph.values)[np.ix_(nodes, nodes)]
    scale = np.outer(*[np.sqrt(np.diag(errors))] * 2)
    misfit = np.linalg.slogdet(errors)[1] + np.trace(
        np.linalg.solve(errors / scale, observed / scale)
    )
    return problem.score.of(misfit, *(matrix[:, nodes] for matrix in graph.edges))
