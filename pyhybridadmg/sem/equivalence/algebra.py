"""The exact test of equivalence, for two bow-free graphs on one skeleton.

Draw a generic ``Σ`` from the first graph. Under the second, node ``v`` has one residual ``e[v]``:
the mix of ``X[v]`` and its parents that is uncorrelated with its parents' residuals. ``Σ`` is in
the second model when the residuals of every pair that is not adjacent are uncorrelated. Both
models are irreducible and of one dimension, so that inclusion is equality.

Arithmetic is modulo a 61-bit prime (van Ommen 2024), so zero needs no tolerance. Only zeros
matter, so a residual may have any scale, and nothing is divided.

Equivalent graphs have equivalent induced subgraphs (Nowzohour et al. 2017). So a failure on a few
nodes rules out every graph that repeats it, and the test returns a minimal such set.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.jit.decorators import inline, kernel, step

_PRIME = 2**61 - 1
_LOW_31 = 2**31 - 1
_LOW_30 = 2**30 - 1
_PASSES = -1
_CYCLIC = -2


class Conflict(NamedTuple):
    """Why a candidate is not equivalent."""

    nodes: list[int]
    """A minimal set of nodes on which it fails."""
    pair: tuple[int, int] | None
    """The pair whose residuals are correlated, or None if the nodes form a cycle."""


class _Work(NamedTuple):
    """Scratch space. The test on a subset of the nodes uses the top left corners."""

    covariance: Ints
    residuals: Ints
    """``[i, j]``: the covariance of ``e[i]`` with ``X[j]``."""
    system: Ints
    mix: Ints
    family: Ints
    order: Ints
    waiting: Ints
    trial: Ints
    spent: Ints
    """One number: roughly, the multiplications so far."""


class Reference:
    """A graph with generic parameters, against which candidates are tested."""

    def __init__(self, directed: Bools, bidirected: Bools) -> None:
        p = len(directed)
        self._directed = np.array(directed)
        self._adjacent = directed | directed.T | bidirected
        self._parameters = _generic(p)
        self._work = _Work(
            np.empty((p, p), np.int64),
            np.empty((p, p), np.int64),
            np.empty((p, p), np.int64),
            *(np.zeros(p + 1, np.int64) for _ in range(6)),
        )

    @property
    def spent(self) -> int:
        """Roughly, the multiplications that the tests have taken."""
        return int(self._work.spent[0])

    def conflict(
        self,
        directed: Bools,
        precedes: Bools,
        *,
        nodes: Ints | None = None,
        cycles_only: bool = False,
        minimal: bool = True,
    ) -> Conflict | None:
        """Test the graph with these directed edges and the rest of the skeleton bidirected.

        `precedes` holds those edges and any other pairs whose order is fixed, and must be acyclic.
        Given some `nodes`, it tests the subgraphs on those.
        """
        p = len(directed)
        nodes = np.arange(p, dtype=np.int64) if nodes is None else nodes.astype(np.int64)
        graphs = self._directed, self._adjacent, self._parameters, directed, precedes
        size, verdict = _shrink(nodes, *graphs, cycles_only, minimal, self._work)
        if verdict == _PASSES:
            return None
        return Conflict(nodes[:size].tolist(), None if verdict == _CYCLIC else divmod(verdict, p))


@lru_cache(maxsize=1)
def _generic(p: int) -> Ints:
    """Return a symmetric matrix of random residues. It is shared, so nothing may write to it."""
    draws = np.triu(np.random.default_rng(0).integers(1, _PRIME, (p, p)))
    return draws + np.triu(draws, 1).T


@kernel
def _shrink(
    nodes: Ints,
    reference: Bools,
    adjacent: Bools,
    parameters: Ints,
    candidate: Bools,
    precedes: Bools,
    cycles_only: bool,
    minimal: bool,
    work: _Work,
) -> tuple[int, int]:
    """Test all the nodes and, on failure, drop ever smaller runs of them while it still fails."""
    size, verdict = len(nodes), _PASSES
    start = run = len(nodes)  # The first trial drops nothing.
    while True:
        kept = 0
        for i in range(size):
            if not start <= i < start + run:
                work.trial[kept] = nodes[i]
                kept += 1
        work.spent[0] += kept * kept
        outcome = _PASSES
        if not cycles_only and verdict != _CYCLIC:
            _sort(kept, reference, work)
            _fill_covariance(kept, reference, adjacent, parameters, work)
        if _sort(kept, precedes, work) < kept:
            outcome = _CYCLIC
        elif not cycles_only and verdict != _CYCLIC:
            outcome = _correlated_pair(kept, candidate, adjacent, work)
        if outcome == _PASSES:
            start += run
        else:
            size, verdict = kept, outcome
            for i in range(kept):
                nodes[i] = work.trial[i]
        if verdict == _PASSES or not minimal or (start >= size and run == 1):
            return size, verdict
        if start >= size:
            start, run = 0, (run + 1) // 2


@step
def _sort(size: int, directed: Bools, work: _Work) -> int:
    """Put the trial's positions in topological order. Return how many a cycle does not block."""
    nodes, order, waiting = work.trial, work.order, work.waiting
    placed = done = 0
    for j in range(size):
        waiting[j] = 0
    for i in range(size):
        for j in range(size):
            if directed[nodes[i], nodes[j]]:
                waiting[j] += 1
    for j in range(size):
        if waiting[j] == 0:
            order[placed] = j
            placed += 1
    while done < placed:
        for j in range(size):
            if directed[nodes[order[done]], nodes[j]]:
                waiting[j] -= 1
                if waiting[j] == 0:
                    order[placed] = j
                    placed += 1
        done += 1
    return placed


@step
def _fill_covariance(
    size: int, directed: Bools, adjacent: Bools, parameters: Ints, work: _Work
) -> None:
    """Start from ``Ω``, and pass it down the edges along the rows, then along the columns."""
    nodes, sigma = work.trial, work.covariance
    for i in range(size):
        for j in range(size):
            a, b = nodes[i], nodes[j]
            is_free = a == b or (adjacent[a, b] and not directed[a, b] and not directed[b, a])
            sigma[i, j] = parameters[a, b] if is_free else 0
    for _ in range(2):
        for position in range(size):
            v = work.order[position]
            for u in range(size):
                if directed[nodes[u], nodes[v]]:
                    _add_row(sigma, v, parameters[nodes[u], nodes[v]], sigma, u, size)
                    work.spent[0] += size
        for i in range(size):
            for j in range(i):
                sigma[i, j], sigma[j, i] = sigma[j, i], sigma[i, j]


@step
def _correlated_pair(size: int, directed: Bools, adjacent: Bools, work: _Work) -> int:
    """Return ``a p + b`` for a gap whose ends have correlated residuals, if there is one."""
    nodes, family, residuals = work.trial, work.family, work.residuals
    for position in range(size):
        v, parents = work.order[position], 0
        for u in range(size):
            residuals[v, u] = 0
            if directed[nodes[u], nodes[v]]:
                family[parents] = u
                parents += 1
        family[parents] = v
        _solve_mix(parents, work)
        work.spent[0] += parents**3 + (parents + 1) * size
        for k in range(parents + 1):
            _add_row(residuals, v, work.mix[k], work.covariance, family[k], size)
        for earlier in range(position):
            u = work.order[earlier]
            if not adjacent[nodes[u], nodes[v]]:
                total = 0
                for k in range(parents + 1):
                    total = _multiply_add(work.mix[k], residuals[u, family[k]], total)
                if total != 0:
                    return int(nodes[u] * len(directed) + nodes[v])
    return _PASSES


@step
def _solve_mix(parents: int, work: _Work) -> None:
    """Find the mix of the family that is uncorrelated with each parent's residual."""
    system, mix = work.system, work.mix
    for row in range(parents):
        for k in range(parents + 1):
            system[row, k] = work.residuals[work.family[row], work.family[k]]
        for pivot in range(row):
            factor = _PRIME - system[row, pivot]
            for k in range(pivot + 1, parents + 1):
                scaled = _multiply_add(system[pivot, pivot], system[row, k], 0)
                system[row, k] = _multiply_add(factor, system[pivot, k], scaled)
    mix[parents] = 1
    for back in range(parents):
        row, total = parents - 1 - back, 0
        for k in range(row + 1, parents + 1):
            total = _multiply_add(system[row, k], mix[k], total)
            mix[k] = _multiply_add(system[row, row], mix[k], 0)
        mix[row] = _PRIME - total


@step
def _add_row(target: Ints, row: int, factor: int, source: Ints, other: int, size: int) -> None:
    for k in range(size):
        target[row, k] = _multiply_add(factor, source[other, k], target[row, k])


@inline
def _multiply_add(a: int, b: int, c: int) -> int:
    """Return ``a b + c`` modulo the prime, in halves that never pass 63 bits: ``2⁶¹`` is 1."""
    a_high, a_low, b_high, b_low = a >> 31, a & _LOW_31, b >> 31, b & _LOW_31
    middle, low = a_high * b_low + a_low * b_high, a_low * b_low + c
    total = 2 * a_high * b_high + (middle >> 30) + ((middle & _LOW_30) << 31)
    total += (low & _PRIME) + (low >> 61)
    total = (total & _PRIME) + (total >> 61)
    return total - _PRIME if total >= _PRIME else total
