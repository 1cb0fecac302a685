"""Fisher's expected information, and the sampling errors that follow from it.

With ``K = Ω⁻¹`` and the total effects ``T = (I − B)⁻¹``, one row of data carries

==================  ==================  ======================================
weight of u -> v    weight of s -> t    ``K[v, t] Σ[u, s]``
weight of u -> v    ``Ω[a, b]``         ``K[v, a] T[b, u] + K[v, b] T[a, u]``
``Ω[a, b]``         ``Ω[c, d]``         ``K[a, c] K[b, d] + K[a, d] K[b, c]``
==================  ==================  ======================================

halved once for each variance. ``K`` is zero between districts, so the matrix has a block for each
district, and no other entries. The parameters of an undirected part are entries of ``K``; their
information is the last line with ``Ω`` in place of ``K``.
"""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.errors import GraphError
from pyhybridadmg.sem.districts import MANY_NODES, districts, shelves
from pyhybridadmg.sem.products import times, total_effects
from pyhybridadmg.settings import require_between

WEIGHT, COVARIANCE, CONCENTRATION = range(3)
MAX_BLOCK = 8_000
_SHELF = 64
_TERMS = 1_024
"""How many terms `Information.effect_errors` gathers for one matrix product."""

IGNORES_SEARCH = (
    "Standard errors, intervals and p-values ignore the search: they treat the graph as given, "
    "so they overstate the evidence."
)


class Parameters(NamedTuple):
    """A list of parameters. A variance has the same node on both sides."""

    kind: Ints
    left: Ints
    right: Ints

    def at(self, chosen: Ints | Bools) -> Parameters:
        """Return those at some positions."""
        return Parameters(self.kind[chosen], self.left[chosen], self.right[chosen])

    @property
    def halves(self) -> Floats:
        """A half for each variance, and one for the others."""
        return np.where(self.left == self.right, 0.5, 1.0)


class Block(NamedTuple):
    """The parameters of one or more whole districts."""

    positions: Ints
    covariance: Floats
    """Their sampling covariance; NaN where the information is singular."""


class Information:
    """The parameters of a graph at given values, and their errors in a sample of `n` rows.

    `n` may be given for each node, and must then be the same throughout a district.
    """

    def __init__(
        self,
        directed: Bools,
        bidirected: Bools,
        weights: Floats,
        errors: Floats,
        n: float | Ints,
        undirected: Bools | None = None,
    ) -> None:
        undirected = np.zeros_like(directed) if undirected is None else undirected
        self.n, self.weights, self.errors = n, weights, errors
        self.district = districts(bidirected | undirected)
        nodes = np.arange(len(directed))
        pairs = np.array(np.nonzero([directed, bidirected, undirected]))
        pairs = pairs[:, (pairs[0] == WEIGHT) | (pairs[1] < pairs[2])]
        variances = [COVARIANCE + undirected.any(axis=0), nodes, nodes]
        self.parameters = Parameters(*np.concatenate([pairs, variances], axis=1))
        self.free = np.ones(len(self.parameters.kind), bool)
        self._sample: Floats | None = None

    def make_robust(self, correlation: Floats, score_variance: Floats) -> None:
        """Take the errors from the variance of the mean score, between two inverse informations."""
        self._sample = correlation
        bread = np.zeros_like(score_variance)
        for positions, inverse in zip(self._shelves, self._inverses, strict=True):
            bread[np.ix_(positions, positions)] = inverse
        lost, bread = np.isnan(bread.diagonal()), np.nan_to_num(bread)
        covariance = np.where(lost & lost[:, None], np.nan, bread @ score_variance @ bread)
        self.blocks = [Block(np.arange(len(bread)), covariance)]

    def moved(self, along: Parameters, step: Floats, least_variance: float = -math.inf) -> Self:
        """Return the same at the values that a step in some weights and covariances leads to."""
        values = np.stack([self.weights, self.errors])
        values[along] += step
        twin = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(twin, name)
        twin.weights, twin.errors = values[0], np.triu(values[1]) + np.triu(values[1], 1).T
        np.fill_diagonal(twin.errors, np.maximum(np.diag(twin.errors), least_variance))
        return twin

    @cached_property
    def total(self) -> Floats:
        """``T``."""
        return total_effects(self.weights)

    @cached_property
    def implied(self) -> Floats:
        """``Σ``."""
        return self.total.T @ times(self.errors, self.total)

    @cached_property
    def precision(self) -> Floats:
        """``K``."""
        precision = np.zeros(self.errors.shape)
        for nodes in shelves(self.district, MANY_NODES):
            square = nodes[:, None], nodes
            precision[square] = np.linalg.inv(self.errors[square])
        return precision

    @cached_property
    def values(self) -> Floats:
        """The value of each of `parameters`."""
        kind, left, right = self.parameters
        return kind.choose([m[left, right] for m in (self.weights, self.errors, self.precision)])

    def between(
        self, rows: Parameters, columns: Parameters, sample: Floats | None = None
    ) -> Floats:
        """Return the information in one row of data, which may be on edges outside the graph.

        Given the `sample` covariance it is the observed information, not the expected.
        """
        moments = self.implied, self.total, self.precision
        if sample is not None:
            with_data, among = self._pseudo_covariances(sample)
            moments = sample, with_data, 2 * among - self.precision
        matrix = np.zeros((len(rows.kind), len(columns.kind)))
        by_kind = _by_kind(columns)
        for kind, i, some in by_kind if rows is columns else _by_kind(rows):
            for other, j, others in by_kind:
                if rows is columns and other < kind:
                    matrix[i[:, None], j] = matrix[j[:, None], i].T
                elif kind == other or CONCENTRATION not in (kind, other):
                    matrix[i[:, None], j] = self._of_kinds(some, others, *moments)
        return matrix * rows.halves[:, None] * columns.halves

    def slopes(self, correlation: Floats, along: Parameters) -> Floats:
        """Return the gradient of one row's log-likelihood, by weights and error covariances."""
        kind, left, right = along
        with_data, among = self._pseudo_covariances(correlation)
        excess = (among - self.precision)[left, right]
        return np.where(kind == WEIGHT, with_data[right, left], excess * along.halves)

    @cached_property
    def blocks(self) -> list[Block]:
        """The sampling covariance of the parameters, a district or a few small ones at a time."""
        blocks = []
        for positions, inverse in zip(self._shelves, self._inverses, strict=True):
            nodes = self.parameters.right[positions]
            n = self.n[nodes] if isinstance(self.n, np.ndarray) else self.n
            blocks.append(Block(positions, inverse / n))
        return blocks

    @cached_property
    def flat(self) -> Floats:
        """Columns of unit length, along which the parameters can move and leave the fit alone.

        `blocks` holds only for functions that do not change along them. With no hidden nodes there
        are none, and `blocks` has NaN for a district whose information is singular.
        """
        return np.zeros((len(self.free), 0))

    @cached_property
    def _shelves(self) -> list[Ints]:
        found = shelves(self.district[self.parameters.right], _SHELF)
        for positions in found:
            if len(positions) > MAX_BLOCK:
                raise GraphError(
                    f"Standard errors are limited to {MAX_BLOCK:,} parameters in one district, "
                    f"and this graph has a district with {len(positions):,}."
                )
        return found

    @property
    def _inverses(self) -> Iterator[Floats]:
        """The inverse of the information on each of `_shelves`."""
        for here in map(self.parameters.at, self._shelves):
            yield _inverse(self.between(here, here, self._sample), self.district[here.right])

    @cached_property
    def standard_errors(self) -> Floats:
        """The standard error of each of `values`."""
        variances = np.empty(len(self.values))
        for positions, covariance in self.blocks:
            variances[positions] = np.diag(covariance)
        variances[_moves(self.flat)] = np.nan
        return np.sqrt(variances)

    @cached_property
    def standardized(self) -> Floats:
        """Each parameter with its units removed.

        That is a weight between variables of unit variance, a correlation of errors, the share of
        a variance that is error, or a partial correlation.
        """
        return self.values * self._standardizers

    @cached_property
    def standardized_errors(self) -> Floats:
        """The standard error of each of `standardized`, by the delta method."""
        variances = np.zeros(len(self.values))
        top, bottom, power = self._standardizing_variances
        for positions, covariance in self.blocks:
            slopes = self._log_variance_slopes(self.parameters.at(positions))
            jacobian = (power[:, None] * slopes[top] - slopes[bottom] / 2) * (
                self.standardized[:, None]
            )
            jacobian[positions, np.arange(len(positions))] += self._standardizers[positions]
            variances += _propagated(jacobian, covariance)
            variances[_moves(jacobian @ self.flat[positions])] = np.nan
        return np.sqrt(np.where(np.abs(variances) < 1e-24, 0, variances))

    def effect_errors(self, causes: int | Ints) -> Floats:
        """Return the standard errors of the total effects of a node, or of each of some, on all."""
        sources = self.total[np.atleast_1d(causes)]
        variances = np.zeros(sources.shape)
        batch: list[tuple[Floats, Floats]] = []
        size = 0
        for term in self._effect_terms(sources):
            batch.append(term)
            if (size := size + len(term[0])) >= _TERMS:
                variances += _summed(batch)
                batch, size = [], 0
        if batch:
            variances += _summed(batch)
        kind, left, right = self.parameters
        lost = (kind == WEIGHT) & np.isnan(self.standard_errors)
        if lost.any():
            variances[np.abs(sources[:, left[lost]]) @ np.abs(self.total[right[lost]]) > 0] = np.nan
        return np.sqrt(np.maximum(variances, 0)).reshape(*np.shape(causes), len(self.total))

    def _effect_terms(self, sources: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield pairs ``F, G`` whose products ``Fᵀ G`` sum to the variances of the effects.

        An effect of ``c`` on ``e`` moves by ``T[c, u] T[v, e]`` with the weight of ``u -> v``. So
        two nodes ``v`` and ``w`` of one district add a factor of ``c`` times ``T[v, e] T[w, e]``.
        """
        kind, left, right = self.parameters
        # Robust estimates may be correlated across districts too.
        linked = self.district * (self._sample is None)
        into = np.ascontiguousarray(sources.T)
        reached = (
            (kind == WEIGHT) & np.asarray(into.any(axis=1))[left] & ~np.isnan(self.standard_errors)
        )
        for positions, covariance in self.blocks:
            used = np.flatnonzero(reached[positions])
            used = used[np.lexsort([right[positions[used]], linked[right[positions[used]]]])]
            tails, heads = into[left[positions[used]]], right[positions[used]]
            starts, labels = np.flatnonzero(np.diff(heads, prepend=-1)), linked[heads]
            ends = np.searchsorted(labels, labels[starts], side="right")
            for first, last, end in zip(starts, [*starts[1:], len(used)], ends, strict=False):
                shared = covariance[used[first:end, None], used[first:last]] @ tails[first:last]
                later = starts[(first <= starts) & (starts < end)]
                factors = np.add.reduceat(shared * tails[first:end], later - first)
                factors[1:] *= 2
                yield factors, self.total[heads[later]] * self.total[heads[first]]

    def _pseudo_covariances(self, sample: Floats) -> tuple[Floats, Floats]:
        """Return the covariances of ``K ε`` with the variables and with itself."""
        pseudo = self.precision - times(self.precision, self.weights.T)
        with_data = times(pseudo, sample)
        return with_data, times(pseudo, with_data.T)

    def _of_kinds(
        self, rows: Parameters, columns: Parameters, sigma: Floats, total: Floats, m: Floats
    ) -> Floats:
        """Apply the module's table, with `m` for one ``K`` in each product of its last line."""
        a, b, c, d = rows.left[:, None], rows.right[:, None], columns.left, columns.right
        k: Floats = self.precision
        matrix: Floats
        if columns.kind[0] == WEIGHT:
            if rows.kind[0] == WEIGHT:
                matrix = k[b, d] * sigma[a, c]
            else:
                matrix = k[a, d] * total[b, c] + k[b, d] * total[a, c]
        elif rows.kind[0] == WEIGHT:
            matrix = self._of_kinds(columns, rows, sigma, total, m).T
        else:
            if rows.kind[0] == CONCENTRATION:
                k = m = self.errors
            matrix = k[a, c] * m[b, d] + k[a, d] * m[b, c]
            if m is not k:
                matrix = (matrix + m[a, c] * k[b, d] + m[a, d] * k[b, c]) / 2
        return matrix

    @cached_property
    def _variances(self) -> Floats:
        """The diagonals of ``Ω``, ``K`` and ``Σ``, end to end."""
        return np.concatenate([np.diag(m) for m in (self.errors, self.precision, self.implied)])

    @cached_property
    def _standardizing_variances(self) -> tuple[Ints, Ints, Floats]:
        """Where in `_variances` a standardizer ``first ** power / sqrt(second)`` finds each."""
        kind, left, right = self.parameters
        p = len(self.total)
        by_implied = (kind == WEIGHT) | ((kind == COVARIANCE) & (left == right))
        offset = np.where(by_implied, 2 * p, np.where(kind == COVARIANCE, 0, p))
        return offset + left, offset + right, np.where(kind == WEIGHT, 0.5, -0.5)

    @cached_property
    def _standardizers(self) -> Floats:
        kind, left, right = self.parameters
        first, second, power = self._standardizing_variances
        sign = np.where((kind == CONCENTRATION) & (left != right), -1.0, 1.0)
        positive = np.where(self._variances > 0, self._variances, np.nan)
        return sign * positive[first] ** power / np.sqrt(positive[second])

    def _log_variance_slopes(self, moved: Parameters) -> Floats:
        """Return the derivative of the log of each of `_variances` by each parameter."""
        kind, left, right = moved
        p = len(self.total)
        slopes = np.zeros((3 * p, len(kind)))
        own = np.flatnonzero(left == right)
        slopes[left[own] + p * (kind[own] == CONCENTRATION), own] = 1
        first = np.where((kind == WEIGHT)[:, None], self.implied[left], self.total[left])
        paths = first * self.total[right]
        undirected = kind == CONCENTRATION
        paths[undirected] = -self.implied[left[undirected]] * self.implied[right[undirected]]
        slopes[2 * p :] = 2 * moved.halves * paths.T
        return slopes / np.where(self._variances, self._variances, np.nan)[:, None]


def _propagated(jacobian: Floats, covariance: Floats) -> Floats:
    """Return the variance of each function, NaN only if it depends on a parameter with NaN."""
    variances, lost = np.zeros(len(jacobian)), np.isnan(np.diag(covariance))
    moved = np.flatnonzero(jacobian.any(axis=1))
    rows = jacobian[moved]
    spread = rows @ (np.nan_to_num(covariance) if lost.any() else covariance)
    variances[moved] = np.where(rows[:, lost].any(axis=1), np.nan, (spread * rows).sum(axis=1))
    return variances


def _moves(changes: Floats) -> Bools:
    """Say which rows hold more than rounding."""
    return np.asarray((np.abs(changes) > 1e-6).any(axis=1))


def _summed(terms: list[tuple[Floats, Floats]]) -> Floats:
    first, second = map(np.vstack, zip(*terms, strict=True))
    return np.asarray(first.T @ second)


def _by_kind(parameters: Parameters) -> list[tuple[int, Ints, Parameters]]:
    """Return each kind that occurs, in order, with its positions and its parameters."""
    kinds = sorted(set(parameters.kind.tolist()))
    return [(k, at, parameters.at(at)) for k in kinds for at in (parameters.kind == k).nonzero()]


def _inverse(information: Floats, labels: Ints) -> Floats:
    """Invert a matrix of information, with NaN for the districts in which it is singular."""
    own = np.diag(information)
    try:
        inverse = np.asarray(np.linalg.inv(information), dtype=float)
    except np.linalg.LinAlgError:
        inverse = np.asarray(np.linalg.inv(information + np.diag(1e-15 * own)), dtype=float)
    inflation = np.diag(inverse) * own
    if (sound := (inflation > 0.99) & (inflation < 1e14)).all():
        return inverse
    lost = np.isin(labels, labels[~sound])
    return np.where(lost & lost[:, None], np.nan, inverse)


def critical_value(level: float) -> float:
    """Return how many standard errors an interval of this coverage reaches on each side."""
    require_between("level", level, 0, 1)
    return -NormalDist().inv_cdf((1 - level) / 2)
