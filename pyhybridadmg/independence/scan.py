"""Fisher's z test over many conditioning sets, at a few multiplications each.

In lexicographic order, one subset shares all but its last members with the one before. So the scan
keeps what remains of the covariances after conditioning on each prefix of the subset, and redoes
only the part that changed. Row ``d`` of each table in `Residuals` is the state given the first
``d`` members. Only the smallest partial correlation of a size is turned into a p-value, so
the choices of the last member are screened eight at a time for one that could be the smallest.

In a table with gaps each test has its own sample size, never below the table's ``n``. Its partial
correlation is raised to the one that has the same p-value at ``n``, so the screen still holds.
"""

import math
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.coverage import Coverage, sample_size
from pyhybridadmg.independence.fisher import CLIP, TINY, p_value
from pyhybridadmg.independence.queries import (
    EXHAUSTED,
    PENDING,
    SEPARATED,
    SINGULAR,
    Answers,
    Queries,
)
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import LANES, any_above, load, store
from pyhybridadmg.jit.tight import tight, tight_inline


class Residuals(NamedTuple):
    """Working space. A column is a position in the pool."""

    pool: Ints
    fresh: Bools
    """Whether a member is outside the part of the pool that has been tried."""
    block: Floats
    """The correlations within the pool, right of the diagonal. A row is filled on first use."""
    filled: Bools
    variance: Floats
    with_x: Floats
    """NaN past the end of the pool, so that the screen never stops there."""
    with_y: Floats
    with_member: Floats
    """Row ``d``: the covariances with the subset's member ``d``."""
    pair: Floats
    """Row ``d``: the variances of x and y, their covariance, and 1 / member ``d``'s variance."""
    columns: Ints
    """The variables of the test in hand."""

    @classmethod
    def allocate(cls, p: int) -> Residuals:
        """Return space for any query on `p` variables. Only the part in use takes up memory."""
        block, *tables = np.zeros((5, p, p + LANES))
        fresh, filled = np.zeros((2, p), bool)
        variance, with_x, with_y, with_member = tables
        (pool, columns), pair = np.zeros((2, p), np.int64), np.zeros((p, 4))
        return cls(pool, fresh, block, filled, variance, with_x, with_y, with_member, pair, columns)


@kernel
def advance(
    correlation: Floats,
    coverage: Coverage,
    critical: Floats,
    queries: Queries,
    answers: Answers,
    work: Residuals,
    chunk: Ints,
    budget: int,
) -> int:
    """Carry on the queries numbered in `chunk` for about `budget` subsets; return how many."""
    spent = 0
    for q in chunk:
        x, y = queries.xs[q], queries.ys[q]
        work.columns[0], work.columns[1] = x, y
        if answers.size[q] == 0 and spent < budget:
            spent += 1
            square = _rescaled(correlation[x, y] * correlation[x, y], coverage, work, 0)
            answers.tests[q, 0] = 1
            answers.p_max[q] = p_value(square, 0, coverage.n)
            if square <= critical[0] and not queries.count_all:
                answers.status[q] = SEPARATED
                continue
            if square <= critical[0]:
                answers.votes[q, queries.largest] = 1
            answers.size[q] = 1
        m = _gather(correlation, queries, x, y, work) if queries.largest else 0
        while answers.status[q] == PENDING:
            if answers.size[q] > min(m, queries.largest):
                answers.status[q] = EXHAUSTED
            elif spent >= budget:
                return spent
            else:
                spent += _scan(
                    correlation, coverage, critical, queries, answers, work, q, m, budget - spent
                )
    return spent


@tight
def _gather(correlation: Floats, queries: Queries, x: int, y: int, work: Residuals) -> int:
    """Fill in the pool and the state given nothing. Return the size of the pool."""
    tried, row = queries.tried, y if queries.reverse else x
    m = 0
    for lap in range(1 + queries.reverse):
        for node in range(len(correlation)):
            turn = queries.reverse & tried[row, node]
            if queries.pools[x, node] and node != y and lap == turn:
                work.pool[m], work.fresh[m], work.filled[m] = node, not tried[row, node], False
                work.variance[0, m] = 1.0
                work.with_x[0, m] = correlation[x, node]
                work.with_y[0, m] = correlation[y, node]
                m += 1
    for d in range(max(min(queries.largest, m), 1)):
        for j in range(m, m + LANES):
            work.variance[d, j] = work.with_x[d, j] = work.with_y[d, j] = math.nan
    work.pair[0, 0], work.pair[0, 1], work.pair[0, 2] = 1.0, 1.0, correlation[x, y]
    return m


@tight
def _scan(
    correlation: Floats,
    coverage: Coverage,
    critical: Floats,
    queries: Queries,
    answers: Answers,
    work: Residuals,
    q: int,
    m: int,
    budget: int,
) -> int:
    """Go through the subsets of the current size. Return how many it passed."""
    size, chosen = answers.size[q], answers.given[q]
    last = size - 1
    limit = critical[size]
    least = limit if queries.count_all else math.inf
    spent = tests = depth = 0
    has_gaps = coverage.observed.shape[1] > 0
    status = SINGULAR if has_gaps and coverage.n <= size + 3 else PENDING
    while status == PENDING and spent < budget and depth >= 0:
        for d in range(depth, last):
            if not _condition(correlation, work, d, chosen[d], m):
                status = SINGULAR
                break
        if status == SINGULAR:
            break
        fresh = False
        for d in range(last):
            fresh |= work.fresh[chosen[d]]
        vx, vy, cxy = work.pair[last, 0], work.pair[last, 1], work.pair[last, 2]
        first = chosen[last]
        if fresh and _none_can_separate(work, last, first, m, least):
            spent, tests, first = spent + m - first, tests + m - first, m
        for j in range(first, m):
            spent += 1
            if not (fresh or work.fresh[j]):
                continue
            tests += 1
            # Each of these three is the residual given j too, times v, which spares a division.
            v, cx, cy = work.variance[last, j], work.with_x[last, j], work.with_y[last, j]
            rest_x, rest_y, shared = vx * v - cx * cx, vy * v - cy * cy, cxy * v - cx * cy
            if v <= TINY or rest_x <= TINY * v or rest_y <= TINY * v:
                status = SINGULAR
                break
            if shared * shared <= least * (rest_x * rest_y):
                chosen[last] = j
                square = shared * shared / (rest_x * rest_y)
                if has_gaps:
                    for d in range(size):
                        work.columns[d + 2] = work.pool[chosen[d]]
                    square = _rescaled(square, coverage, work, size)
                    if square > least:
                        continue
                if queries.count_all:
                    answers.votes[q, queries.largest] += 1
                    for d in range(size):
                        answers.votes[q, chosen[d]] += 1
                else:
                    least = square
                    if least <= limit:
                        status = SEPARATED
                        break
        if status == PENDING:
            depth = _next_prefix(chosen, size, m)
    answers.status[q] = status
    answers.tests[q, size - queries.smallest] += tests
    if tests and status != SINGULAR:
        answers.p_max[q] = max(answers.p_max[q], p_value(least, size, coverage.n))
    if status == SEPARATED:
        for d in range(size):
            chosen[d] = work.pool[chosen[d]]
    elif depth < 0:
        answers.size[q] += 1
        for d in range(size):
            chosen[d] = d
    return spent


@tight
def _rescaled(square: float, coverage: Coverage, work: Residuals, size: int) -> float:
    """Return the squared partial correlation that has this test's p-value at the table's ``n``."""
    rows = sample_size(coverage, work.columns, size + 2)
    if rows == coverage.n:
        return square
    gain = math.sqrt((rows - size - 3.0) / (coverage.n - size - 3.0))
    return math.tanh(gain * math.atanh(min(math.sqrt(square), CLIP))) ** 2


@tight_inline
def _condition(correlation: Floats, work: Residuals, d: int, s: int, m: int) -> bool:
    """Fill in row ``d + 1`` by conditioning on position `s`. Say whether that was safe."""
    if work.variance[d, s] <= TINY:
        return False
    if not work.filled[s]:
        work.filled[s] = True
        for j in range(s + 1, m):
            work.block[s, j] = correlation[work.pool[s], work.pool[j]]
    work.pair[d, 3] = precision = 1.0 / work.variance[d, s]
    on_x, on_y = work.with_x[d, s] * precision, work.with_y[d, s] * precision
    work.pair[d + 1, 0] = work.pair[d, 0] - on_x * work.with_x[d, s]
    work.pair[d + 1, 1] = work.pair[d, 1] - on_y * work.with_y[d, s]
    work.pair[d + 1, 2] = work.pair[d, 2] - on_x * work.with_y[d, s]
    for j in range(s + 1, m, LANES):
        shared = load(work.block, s, j)
        for e in range(d):
            shared = shared - work.with_member[e, s] * work.pair[e, 3] * load(
                work.with_member, e, j
            )
        store(work.with_member, d, j, shared)
        store(work.variance, d + 1, j, load(work.variance, d, j) - precision * shared * shared)
        store(work.with_x, d + 1, j, load(work.with_x, d, j) - on_x * shared)
        store(work.with_y, d + 1, j, load(work.with_y, d, j) - on_y * shared)
    return True


@tight_inline
def _none_can_separate(work: Residuals, d: int, first: int, m: int, least: float) -> bool:
    """Say whether every last member from `first` on is safe, and well short of `least`."""
    vx, vy, cxy = work.pair[d, 0], work.pair[d, 1], work.pair[d, 2]
    bar = least * (1 + 1e-6)
    for j in range(first, m, LANES):
        v, cx, cy = load(work.variance, d, j), load(work.with_x, d, j), load(work.with_y, d, j)
        rest_x, rest_y, shared = vx * v - cx * cx, vy * v - cy * cy, cxy * v - cx * cy
        if (
            any_above(bar * rest_x * rest_y, shared * shared)
            | any_above(2 * TINY - rest_x, rest_x)
            | any_above(2 * TINY - rest_y, rest_y)
        ):
            return False
    return True


@tight_inline
def _next_prefix(chosen: Ints, size: int, m: int) -> int:
    """Move on all but the last member. Return the first place that changed, or -1 at the end."""
    place = size - 2
    while place >= 0 and chosen[place] == m - size + place:
        place -= 1
    if place >= 0:
        chosen[place] += 1
        for later in range(place + 1, size):
            chosen[later] = chosen[later - 1] + 1
    return place
