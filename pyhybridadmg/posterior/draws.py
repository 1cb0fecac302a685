"""Draws of graphs, stored as lists of edges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import padded

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pyhybridadmg.arrays import Bools, Floats, Ints
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.discovery.score import Score
    from pyhybridadmg.graphs.base import Graph

ARROW, COVARIANCE = range(2)
_WORD: Final = 32


class Arrows(NamedTuple):
    """The arrows between observed nodes. In a draw, each follows all those out of its head."""

    starts: Ints
    tails: Ints
    heads: Ints
    weights: NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Graphs from the posterior, each with its least-squares parameters.

    Every probability and interval of a result is a function of these.
    """

    data: Dataset
    """The statistics that they were drawn from."""
    starts: Ints
    """Draw ``d`` has the parameters ``starts[d]:starts[d + 1]``."""
    cells: NDArray[np.int32]
    """Each parameter's flat position in ``[B, Ω]``. Of ``Ω`` there is only one triangle."""
    values: NDArray[np.float32]
    misfits: Floats
    chains: Ints
    """The chain that made each draw."""
    hidden: int = 0
    """How many factors follow the observed nodes. In a draw, any may have no children."""
    scores_with: Floats | None = None
    """If the factors' scores were taken as observed, their correlations with every node."""
    core: Draws | None = None
    """Draws without some nearly empty columns, which speak for the pairs of the others."""
    explained: Floats | float = 0.0
    """For each of the core's edges, the share of these draws that do without it."""

    @classmethod
    def of(cls, data: Dataset, misfits: Floats, uses: Bools, values: Floats, chain: int) -> Self:
        """List one chain's graphs, which are given as a stack of `State.uses` and one of values."""
        count, p = uses.shape[:2]
        own = np.arange(count * p) * 2 * padded(p) + padded(p) + np.tile(np.arange(p), count)
        where = np.sort(np.concatenate([np.flatnonzero(uses), own]), kind="stable")
        draw, b, kind, a = np.unravel_index(where, (count, p, 2, padded(p)))
        once = (kind == ARROW) | (a <= b)
        return cls(
            data,
            np.searchsorted(draw[once], np.arange(count + 1)),
            ((kind * p + a) * p + b)[once].astype(np.int32),
            values.take(where[once]).astype(np.float32),
            misfits,
            np.full(count, chain),
            p - data.p,
        )

    @classmethod
    def joined(cls, parts: Sequence[Draws]) -> Self:
        """Put draws from the same data end to end."""
        starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
        names = "cells", "values", "misfits", "chains"
        arrays: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return cls(parts[0].data, starts, **arrays, hidden=parts[0].hidden)

    def with_factors(self, data: Dataset, graph: Candidate, scores_with: Floats) -> Self:
        """Give each draw a graph's factors, on whose scores these draws were conditional."""
        p, size, (draw, kind, a, b) = data.p, len(graph.uses), self.entries
        own = self.of(data, np.zeros(1), graph.uses[None], graph.values[None], 0)
        added = np.maximum(*own.entries[2:]) >= p
        draws = np.concatenate([draw, np.repeat(np.arange(len(self)), added.sum())])
        cells = np.concatenate([(kind * size + a) * size + b, np.tile(own.cells[added], len(self))])
        values = np.concatenate([self.values, np.tile(own.values[added], len(self))])
        order = np.argsort(draws, kind="stable")
        starts = np.searchsorted(draws[order], np.arange(len(self) + 1))
        lists = cells[order].astype(np.int32), values[order]
        return type(self)(data, starts, *lists, self.misfits, self.chains, size - p, scores_with)

    def subset(self, draws: Ints) -> Self:
        """Return these draws, in this order."""
        sizes = np.diff(self.starts)[draws]
        starts = np.concatenate([[0], sizes.cumsum()])
        where = np.arange(starts[-1]) + np.repeat(self.starts[draws] - starts[:-1], sizes)
        lists = self.cells[where], self.values[where]
        return type(self)(
            self.data, starts, *lists, self.misfits[draws], self.chains[draws], self.hidden
        )

    def leading(self, data: Dataset) -> Self:
        """Return the draws among the first nodes and the factors, on the scale of `data`."""
        (draw, kind, a, b), p, size = self.entries, data.p, data.p + self.hidden
        new, ratio = np.full(self.size, -1), np.ones(self.size)
        new[:p], new[self.data.p :] = range(p), range(p, size)
        ratio[:p] = self.data.scale[:p] / data.scale
        values = self.values * ratio[b] * np.where(kind == ARROW, 1 / ratio[a], ratio[a])
        kept = np.minimum(new[a], new[b]) >= 0
        lists = ((kind * size + new[a]) * size + new[b]).astype(np.int32), values.astype(np.float32)
        starts = np.searchsorted(draw[kept], np.arange(len(self) + 1))
        rest = self.misfits, self.chains, self.hidden
        return type(self)(data, starts, lists[0][kept], lists[1][kept], *rest)

    @property
    def size(self) -> int:
        """The number of nodes, with the factors."""
        return self.data.p + self.hidden

    def __len__(self) -> int:
        return len(self.misfits)

    def __repr__(self) -> str:
        return f"<{len(self):,} draws of graphs, from {len(np.unique(self.chains))} chains>"

    @cached_property
    def entries(self) -> tuple[Ints, Ints, Ints, Ints]:
        """For each parameter: its draw, `ARROW` or `COVARIANCE`, and its two nodes."""
        kind, a, b = np.unravel_index(self.cells, (2, self.size, self.size))
        return np.repeat(np.arange(len(self)), np.diff(self.starts)), kind, a, b

    @cached_property
    def arrows(self) -> Arrows:
        """The directed edges, in an order in which one pass follows every path."""
        p, (draw, kind, a, b) = self.data.p, self.entries
        (among,) = np.nonzero((kind == ARROW) & (a < p))
        starts, order = np.searchsorted(draw[among], np.arange(len(self) + 1)), np.empty_like(among)
        _sort_arrows(
            starts, a[among], b[among], np.zeros((3, max(p, len(among))), np.int64), p, order
        )
        among = among[order]
        return Arrows(starts, a[among], b[among], self.values[among])

    def candidate(self, draw: int) -> Candidate:
        """Return one draw, without a score."""
        own = slice(*self.starts[draw : draw + 2])
        kind, a, b = np.unravel_index(self.cells[own], (2, self.size, self.size))
        uses, values = stack(1, self.size, (np.zeros_like(kind), kind, a, b), self.values[own])
        return Candidate(math.inf, uses[0], values[0])

    def scores(self, score: Score) -> Floats:
        """Return each draw's score, at the parameters that it has."""
        draw, kind, a, b = self.entries
        prices = np.where(kind == ARROW, score.directed, score.bidirected * (a != b))
        prices[(np.maximum(a, b) >= self.data.p) & (a != b)] = score.loading
        prices[self.bows] = score.bow - score.bidirected
        return score.n * self.misfits + np.bincount(draw, prices, len(self))

    def scores_like(self, score: Score, factors: int) -> Floats:
        """Return `scores`, but infinity unless just the first so many factors have children."""
        alive = self.factors[0].any(axis=2)
        return np.where(
            (alive == (np.arange(self.hidden) < factors)).all(1), self.scores(score), np.inf
        )

    def select(self, names: Sequence[str]) -> Draws:
        """Return the same draws, with the nodes in another order."""
        if tuple(names) == self.data.names:
            return self
        position = {name: i for i, name in enumerate(names)}
        new = np.array(
            [*(position[name] for name in self.data.names), *range(len(names), self.size)]
        )
        _, kind, a, b = self.entries
        rows = None if self.scores_with is None else self.scores_with[:, np.argsort(new)]
        cells = np.ravel_multi_index((kind, new[a], new[b]), (2, len(new), len(new)))
        return replace(
            self, data=self.data.select(names), cells=cells.astype(np.int32), scores_with=rows
        )

    @cached_property
    def bows(self) -> Bools:
        """Which parameters are the directed half of a bow."""
        draw, kind, a, b = self.entries
        arcs, ever = (kind == COVARIANCE) & (a != b), np.zeros((self.size,) * 2, bool)
        ever[a[arcs], b[arcs]] = ever[b[arcs], a[arcs]] = True
        bows = (kind == ARROW) & ever[a, b]
        arrows, joined = (
            (draw[at] * self.size + np.minimum(a[at], b[at])) * self.size + np.maximum(a[at], b[at])
            for at in map(np.flatnonzero, (bows, arcs))
        )
        joined = np.append(np.sort(joined), -1)
        bows[bows] = joined[np.searchsorted(joined[:-1], arrows)] == arrows
        return np.asarray(bows)

    @cached_property
    def shares(self) -> Floats:
        """The shares of draws with ``a -> b``, with ``a <-> b``, and with both: three matrices.

        They are over the observed nodes, where factors that are shared or correlated count as
        ``<->``.
        """
        return self._shares(through_factors=True)

    def _shares(self, *, through_factors: bool) -> Floats:
        p, (draw, kind, a, b) = self.data.p, self.entries
        among = (np.maximum(a, b) < p) & (a != b)
        shared = np.zeros(len(a), bool)
        arcs = np.zeros((p, p))
        if self.hidden and through_factors:
            loadings, joined = self.factors
            related = joined @ loadings
            shared[among] = (
                loadings[draw[among], :, a[among]] & related[draw[among], :, b[among]]
            ).any(1)
            for first, second in zip(loadings.astype(np.float32), related, strict=True):
                arcs += first.T @ second > 0
            np.fill_diagonal(arcs, 0)
        arrows, own, bows = (
            np.bincount((a * p + b)[among & which], minlength=p * p).reshape(p, p)
            for which in (
                kind == ARROW,
                (kind == COVARIANCE) & ~shared,
                (kind == ARROW) & shared | self.bows,
            )
        )
        shares = np.array([arrows, arcs + own + own.T, bows]) / len(self)
        if self.core is not None:
            rows, columns = self.core_square
            core = self.core._shares(through_factors=through_factors)
            shares[:, rows, columns] = core * (1 - self.explained)
        return shares

    @cached_property
    def factors(self) -> tuple[Bools, Bools]:
        """``[draw, factor, child]``; and ``[draw, factor, factor]``, the same or correlated."""
        p, (draw, kind, a, b) = self.data.p, self.entries
        loadings = np.zeros((len(self), self.hidden, p), bool)
        joined = np.zeros((len(self), self.hidden, self.hidden), bool)
        which = (a >= p) & (kind == ARROW)
        loadings[draw[which], a[which] - p, b[which]] = True
        which = (a >= p) & (kind == COVARIANCE)
        joined[draw[which], a[which] - p, b[which] - p] = True
        return loadings, joined | joined.mT

    def shares_in(self, graph: Graph) -> Floats:
        """Return `shares` over a graph's nodes, with its factors.

        In each draw, a factor is the one that has most of the same children, if any has.
        """
        p, size = self.data.p, len(graph.nodes)
        shares = np.zeros((3, size, size))
        shares[:, :p, :p] = self.shares
        if size > p and self.hidden:
            (loadings, joined), own = self.factors, graph.directed[p:, :p].astype(np.float32)
            common = loadings @ own.T
            overlap = 2 * common / (loadings.sum(axis=2, keepdims=True) + own.sum(axis=1))
            match, found = overlap.argmax(axis=1), overlap.max(axis=1) > 0.5
            # Where one factor has taken the place of two, it stands for the one that it is nearer.
            draws = np.arange(len(self))[:, None]
            found &= overlap.argmax(axis=2)[draws, match] == np.arange(size - p)
            shares[0, p:, :p] = (loadings[draws, match] & found[:, :, None]).mean(axis=0)
            pairs = joined[draws[:, None], match[:, :, None], match[:, None]]
            shares[1, p:, p:] = (pairs & found[:, :, None] & found[:, None]).mean(axis=0)
            np.fill_diagonal(shares[1], 0)
        return shares

    def edge_shares(self, graph: Graph) -> Floats:
        """Return `shares_in`, but with only their own edges for nodes that a factor joins.

        An edge between those claims more than the factors do.
        """
        p, shares = self.data.p, self.shares_in(graph)
        if graph.hidden:
            own = self._shares(through_factors=False)
            np.copyto(shares[:, :p, :p], own, where=share_a_factor(graph))
        return shares

    @cached_property
    def error(self) -> float:
        """The largest standard error of an edge's probability, from the spread of the chains."""
        _, chain, sizes = np.unique(self.chains, return_inverse=True, return_counts=True)
        draw, _, a, b = self.entries
        among = np.maximum(a, b) < self.data.p  # Chains may number the factors differently.
        edges, edge = np.unique(self.cells[among], return_inverse=True)
        cells = chain[draw[among]] * len(edges) + edge
        shares = np.bincount(cells, minlength=len(sizes) * len(edges)).reshape(len(sizes), -1)
        return float(
            (shares / sizes[:, None]).std(axis=0).max() / math.sqrt(max(len(sizes) - 1, 1))
        )

    @cached_property
    def causes(self) -> Floats:
        """The share of draws with a directed path from the row to the column."""
        counts = self.paths(0, len(self)) / len(self)
        if self.core is not None:
            counts[self.core_square] = self.core.causes
        return counts

    def paths(self, first: int, last: int) -> NDArray[np.int32]:
        """Count the draws of a range that have a directed path from the row to the column."""
        p, words, arrows = self.data.p, -(-self.data.p // _WORD), self.arrows
        counts, below = np.zeros((p, words * _WORD), np.int32), np.zeros((p, words), np.int64)
        _count_paths(arrows._replace(starts=arrows.starts[first : last + 1]), below, counts)
        return counts[:, :p]

    @cached_property
    def core_square(self) -> tuple[Ints, ...]:
        """The index of the core's pairs in a matrix over all the nodes."""
        position = {name: i for i, name in enumerate(self.data.names)}
        return np.ix_(*[[position[name] for name in (self.core or self).data.names]] * 2)


def stack(
    count: int, p: int, entries: tuple[Ints, Ints, Ints, Ints], parameters: NDArray[np.float32]
) -> tuple[Bools, Floats]:
    """Return the `State.uses` and `State.values` of listed graphs. An unlisted variance is 1."""
    number, kind, a, b = entries
    uses = np.zeros((count, p, 2, padded(p)), bool)
    values, mirrored = np.zeros(uses.shape), kind == COVARIANCE
    values[:, range(p), COVARIANCE, range(p)] = 1.0
    for to, from_, which in (b, a, slice(None)), (a, b, mirrored):
        cells = number[which], to[which], kind[which], from_[which]
        uses[cells], values[cells] = (a != b)[which], parameters[which]
    return uses.reshape(count, p, -1), values.reshape(count, p, -1)


def adjacent(shares: Floats) -> Floats:
    """Return the share of draws in which each pair has any edge."""
    arrows, arcs, bows = shares
    directed = arrows - bows
    return np.asarray(np.clip(directed + directed.T + arcs, 0.0, 1.0))


def share_a_factor(graph: Graph) -> Bools:
    """Say which observed nodes are children of the same factor, or of two that correlate."""
    p = len(graph.observed)
    loadings = graph.directed[p:, :p].astype(np.float32)
    return np.asarray(
        loadings.T @ (np.eye(len(loadings)) + graph.bidirected[p:, p:]) @ loadings > 0
    )


@kernel
def _sort_arrows(starts: Ints, tails: Ints, heads: Ints, work: Ints, p: int, order: Ints) -> None:
    """Order each draw's arrows from its sinks upwards, by Kahn's algorithm."""
    children, last_into, previous = work[0], work[1], work[2]
    for draw in range(len(starts) - 1):
        done = placed = starts[draw]
        for v in range(p):
            last_into[v] = -1
        for edge in range(starts[draw], starts[draw + 1]):
            children[tails[edge]] += 1
            previous[edge], last_into[heads[edge]] = last_into[heads[edge]], edge
        for edge in range(starts[draw], starts[draw + 1]):
            if not children[heads[edge]]:
                order[placed], placed = edge, placed + 1
        while done < placed:
            v, done = tails[order[done]], done + 1
            children[v] -= 1
            edge = -1 if children[v] else last_into[v]
            while edge >= 0:
                order[placed], placed, edge = edge, placed + 1, previous[edge]


@kernel
def _count_paths(arrows: Arrows, below: Ints, counts: NDArray[np.int32]) -> None:
    """Add each draw's pairs of an ancestor and a descendant to `counts`."""
    p, words = below.shape
    for draw in range(len(arrows.starts) - 1):
        for edge in range(arrows.starts[draw], arrows.starts[draw + 1]):
            a, b = arrows.tails[edge], arrows.heads[edge]
            below[a, b // _WORD] |= 1 << b % _WORD
            for word in range(words):
                below[a, word] |= below[b, word]
        for a in range(p):
            for word in range(words):
                reached, below[a, word] = below[a, word], 0
                if reached:
                    for bit in range(_WORD):
                        counts[a, word * _WORD + bit] += reached >> bit & 1
