"""A local search among graphs with one bow."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.discovery.bows.pricing import Prices
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.districts import MANY_NODES, districts, fit_parts
from pyhybridadmg.sem.identification import instrumental_start, is_identified
from pyhybridadmg.sem.information import COVARIANCE, WEIGHT, Information, Parameters
from pyhybridadmg.sem.likelihood import district_misfit, error_covariance
from pyhybridadmg.sem.maximum import count_edges
from pyhybridadmg.sem.ricf import Estimate, closed_form, ricf

_score = attrgetter("score")

_SWEEPS = 60
_GAIN = 0.01
_PROMISE = 0.5
_TRIES = 3
_STEPS = 6
_NODE_STEPS = 200
"""Caps a descent's steps times the nodes, since a step costs more on a large graph."""
_MOST_IN_DISTRICT = 3_000
"""Pricing inverts a matrix of each district's parameters, so it passes over a graph with more."""


class Point(NamedTuple):
    """A fitted graph."""

    edges: Bools
    """The directed and the bidirected edges, stacked, so that `Parameters` index it."""
    estimate: Estimate
    size: int
    """The number of edges."""
    score: float
    """``n · misfit + penalty · size``."""

    @property
    def bow(self) -> tuple[int, int]:
        """The cause and the effect of its one bow."""
        [(cause, effect)] = np.argwhere(self.edges.all(axis=0)).tolist()
        return cause, effect


class Search:
    """Moves that add one edge and drop any that it makes needless, each checked by a refit.

    Once `control` is stopped, it finds no more moves.
    """

    def __init__(
        self,
        correlation: Floats,
        n: int,
        penalty: float,
        allowed: Constraints,
        required: Bools,
        control: Control | None = None,
    ) -> None:
        self._control = control
        self._correlation, self._n, self._penalty = correlation, n, penalty
        self._allowed = np.stack([allowed.directed, allowed.bidirected])
        self._precedes, self._required = allowed.later.T, required
        self._seen: dict[bytes, Point] = {}

    @property
    def stopped(self) -> bool:
        """Whether to give up the remaining work."""
        return self._control is not None and self._control.stopped

    def point(self, edges: Bools, estimate: Estimate) -> Point:
        """Score a graph that is already fitted."""
        size = count_edges(*edges)
        return Point(edges, estimate, size, self._n * estimate.misfit + self._penalty * size)

    def fitted(self, edges: Bools, base: Point, weights: Floats | None = None) -> Point:
        """Fit a graph closely enough to compare scores, from `weights` or the closed form.

        In a large graph, the districts that are as in `base` keep their fit.
        """
        fit = partial(ricf, max_iter=_SWEEPS, tol=_GAIN / self._n)
        if len(self._correlation) > MANY_NODES:
            return self.point(edges, self._refitted(edges, base, weights, fit))
        key = edges.tobytes()
        if key not in self._seen:
            start = None
            if weights is not None:
                unmixing = np.eye(len(weights)) - weights * edges[WEIGHT]
                start = weights, unmixing.T @ self._correlation @ unmixing
            self._seen[key] = self.point(edges, fit(self._correlation, *edges, start=start))
        return self._seen[key]

    def is_legal(self, edges: Bools, bows: int) -> bool:
        """Say whether a graph is acyclic, obeys the constraints and has this many bows."""
        return (
            np.count_nonzero(edges.all(axis=0)) == bows
            and not (edges & ~self._allowed | self._required & ~edges).any()
            and len(topological_order(edges[WEIGHT] | self._precedes)) == len(edges[WEIGHT])
        )

    def with_a_bow(self, base: Point) -> Iterator[Point]:
        """Yield the most promising graphs that double one edge of a bow-free graph."""
        return self._moves(base, base.edges[::-1], bows=1)

    def descend(self, point: Point, pair: tuple[int, int]) -> Point:
        """Improve a graph by changing the edges that join a pair to nodes two steps off or less.

        It keeps its count of bows.
        """
        ends = np.isin(np.arange(len(self._correlation)), pair)
        adjacent = point.edges.any(axis=0) | point.edges[WEIGHT].T
        nearby = ends | adjacent[ends].any(axis=0)
        nearby |= adjacent[nearby].any(axis=0)
        pairs = np.outer(ends, nearby) | np.outer(nearby, ends)
        touching = np.stack([pairs, np.triu(pairs)])
        bows = int(point.edges.all(axis=0).sum())
        for _ in range(min(_STEPS, max(1, _NODE_STEPS // len(ends)))):
            moved = self._moves(point, touching & ~point.edges, bows)
            best = min([point, *moved], key=_score)
            if best.score > point.score - _GAIN:
                break
            point = best
        return point

    def best_without_bow(self, winner: Point, point: Point) -> Point:
        """Return the best of descents from `winner` and from `point` with its bow undone."""
        cause, effect = point.bow
        starts = [winner]
        for kind in (WEIGHT, COVARIANCE):
            edges = _without(point.edges, _edge(kind, cause, effect))
            if self.is_legal(edges, 0):
                starts.append(self.fitted(edges, point))
        return min((self.descend(start, point.bow) for start in starts), key=_score)

    def reversed(self, point: Point) -> Iterator[Point]:
        """Yield the graph that solves the effect's equation for the cause, if it is legal.

        The old cause takes the old effect's edges, and the old effect takes those of both.
        """
        cause, effect = pair = list(point.bow)
        edges, weights = point.edges.copy(), point.estimate.weights.copy()
        edges[:, :, effect] |= edges[:, :, cause]
        edges[:, :, cause] = point.edges[:, :, effect]
        edges[COVARIANCE, pair] = edges[COVARIANCE][:, pair].T
        edges[:, [cause, cause, effect], [cause, effect, effect]] = False
        edges[:, effect, cause] = edges[COVARIANCE, cause, effect] = True
        slope = weights[cause, effect]
        if slope and self.is_legal(edges, 1):
            weights[:, effect] += slope * weights[:, cause]
            weights[:, cause] = -point.estimate.weights[:, effect] / slope
            weights[effect, cause] = 1 / slope
            yield self.fitted(edges, point, weights)

    def with_fewer_confounders(self, point: Point, tie: float) -> Point:
        """Make each other ``<->`` at the bow's cause a directed edge into it, if that ties."""
        (cause, effect), ceiling = point.bow, point.score + tie
        for spouse in np.flatnonzero(point.edges[COVARIANCE, cause]).tolist():
            edges = _without(point.edges, _edge(COVARIANCE, spouse, cause))
            edges[WEIGHT, spouse, cause] = True
            if spouse != effect and self.is_legal(edges, 1) and is_identified(*edges):
                other = self.fitted(edges, point, instrumental_start(self._correlation, *edges)[0])
                point = other if other.score < ceiling else point
        return point

    def _moves(self, point: Point, additions: Bools, bows: int) -> Iterator[Point]:
        """Yield refits of the moves that promise most and leave this many bows."""
        if not np.isfinite(point.score) or not point.size or self.stopped:
            return
        directed, bidirected = point.edges
        information = Information(directed, bidirected, *point.estimate[:2], self._n)
        old, new = information.parameters, Parameters(*np.nonzero(additions & self._allowed))
        if np.bincount(information.district[old.right]).max() > _MOST_IN_DISTRICT:
            return
        droppable = np.flatnonzero((old.left != old.right) & ~self._required[old])
        prices = Prices(information, self._correlation, new, droppable, self._penalty)
        tries = _TRIES
        for move in prices.moves(_PROMISE, 4 * _TRIES):
            edges = _without(point.edges, move.dropped)
            edges[move.added] = True
            edges[COVARIANCE] |= edges[COVARIANCE].T
            if self.is_legal(edges, bows):
                yield self.fitted(edges, point, move.weights)
                if not (tries := tries - 1) or self.stopped:
                    return

    def _refitted(
        self, edges: Bools, base: Point, weights: Floats | None, fit: Callable[..., Estimate]
    ) -> Estimate:
        """Fit the districts that differ from those of `base`, as `fitted` does a whole graph."""
        correlation, (directed, bidirected), old = self._correlation, edges, base.estimate
        labels = districts(bidirected | base.edges[COVARIANCE])
        inside = np.isin(labels, labels[(edges != base.edges).any(axis=(0, 1))])
        weights = closed_form(correlation, directed)[0] if weights is None else weights
        weights, errors = np.where(inside, weights * directed, old.weights), old.errors.copy()
        errors[np.ix_(inside, inside)] = error_covariance(correlation, weights, inside)
        new = fit_parts(correlation, directed, bidirected, (weights, errors), fit, inside)
        rest = old.misfit - district_misfit(correlation, *old[:2], inside)
        return new._replace(misfit=rest + new.misfit)


def _edge(kind: int, left: int, right: int) -> Parameters:
    return Parameters(*np.array([[kind], [left], [right]]))


def _without(edges: Bools, dropped: Parameters) -> Bools:
    kept = edges.copy()
    kept[dropped] = False
    kept[COVARIANCE] &= kept[COVARIANCE].T
    return kept
