"""Fisher's z test over many conditioning sets, at a few multiplications each.

In lexicographic order, one subset shares all but its last members with the one before. So the scan
keeps what remains of the covariances after conditioning on each prefix of the subset, and redoes
only the part that changed. Row ``d`` of each table in `Residuals` is the state given the first
``d`` members. Only the smallest partial correlation of a size is turned into a p-value.
"""

import math
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.compiled import inline, kernel, step
from pyhybridadmg.independence.fisher import TINY, p_value
from pyhybridadmg.independence.questions import (
    DELICATE,
    EXHAUSTED,
    PENDING,
    SEPARATED,
    Answers,
    Questions,
)


class Residuals(NamedTuple):
    """Working space. A column is a position in the pool."""

    pool: Ints
    fresh: Bools
    """Whether a member is outside the part of the pool that has been tried."""
    variance: Floats
    with_x: Floats
    with_y: Floats
    loading: Floats
    """Row ``d``: the Cholesky factor's column for the subset's member ``d``."""
    pair: Floats
    """Row ``d``: the variances of x and y, and their covariance."""

    @classmethod
    def allocate(cls, questions: Questions) -> "Residuals":
        """Return space for any of these questions."""
        p, depth = len(questions.pools), max(questions.largest, 1)
        variance, with_x, with_y, loading = np.empty((4, depth, p))
        pool, fresh = np.empty(p, np.int64), np.empty(p, bool)
        return cls(pool, fresh, variance, with_x, with_y, loading, np.empty((depth, 3)))


@kernel
def advance(
    correlation: Floats,
    n: float,
    critical: Floats,
    questions: Questions,
    answers: Answers,
    work: Residuals,
    turn: Ints,
    budget: int,
) -> int:
    """Carry on the questions numbered in `turn` for about `budget` subsets; return how many."""
    spent = 0
    for q in turn:
        x, y = questions.xs[q], questions.ys[q]
        if answers.size[q] == 0 and spent < budget:
            spent += 1
            square = correlation[x, y] * correlation[x, y]
            answers.tests[q, 0] = 1
            answers.p_max[q] = p_value(square, 0, n)
            if square <= critical[0] and not questions.poll:
                answers.status[q] = SEPARATED
                continue
            if square <= critical[0]:
                answers.votes[q, questions.largest] = 1
            answers.size[q] = 1
        m = _gather(correlation, questions, x, y, work) if questions.largest else 0
        while answers.status[q] == PENDING:
            if answers.size[q] > min(m, questions.largest):
                answers.status[q] = EXHAUSTED
            elif spent >= budget:
                return spent
            else:
                spent += _scan(
                    correlation, n, critical, questions, answers, work, q, m, budget - spent
                )
    return spent


@step
def _gather(correlation: Floats, questions: Questions, x: int, y: int, work: Residuals) -> int:
    """Fill in the pool and the state given nothing. Return the size of the pool."""
    tried = questions.tried[y if questions.reply else x]
    m = 0
    for lap in range(1 + questions.reply):
        for node in range(len(correlation)):
            if questions.pools[x, node] and node != y and lap == (questions.reply & tried[node]):
                work.pool[m] = node
                work.fresh[m] = not tried[node]
                work.variance[0, m] = 1.0
                work.with_x[0, m] = correlation[x, node]
                work.with_y[0, m] = correlation[y, node]
                m += 1
    work.pair[0, 0], work.pair[0, 1], work.pair[0, 2] = 1.0, 1.0, correlation[x, y]
    return m


@step
def _scan(
    correlation: Floats,
    n: float,
    critical: Floats,
    questions: Questions,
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
    least = limit if questions.poll else math.inf
    spent = tests = depth = 0
    status = PENDING
    while status == PENDING and spent < budget and depth >= 0:
        for d in range(depth, last):
            if not _condition(correlation, work, d, chosen[d], m):
                status = DELICATE
                break
        if status == DELICATE:
            break
        fresh = False
        for d in range(last):
            fresh |= work.fresh[chosen[d]]
        vx, vy, cxy = work.pair[last, 0], work.pair[last, 1], work.pair[last, 2]
        for j in range(chosen[last], m):
            spent += 1
            if not (fresh or work.fresh[j]):
                continue
            tests += 1
            # Each of these three is the residual given j too, times v, which spares a division.
            v, cx, cy = work.variance[last, j], work.with_x[last, j], work.with_y[last, j]
            rest_x, rest_y, shared = vx * v - cx * cx, vy * v - cy * cy, cxy * v - cx * cy
            if v <= TINY or rest_x <= TINY * v or rest_y <= TINY * v:
                status = DELICATE
                break
            if shared * shared <= least * (rest_x * rest_y):
                chosen[last] = j
                if questions.poll:
                    answers.votes[q, questions.largest] += 1
                    for d in range(size):
                        answers.votes[q, chosen[d]] += 1
                else:
                    least = shared * shared / (rest_x * rest_y)
                    if least <= limit:
                        status = SEPARATED
                        break
        if status == PENDING:
            depth = _next_prefix(chosen, size, m)
    answers.status[q] = status
    answers.tests[q, size - questions.smallest] += tests
    if tests and status != DELICATE:
        answers.p_max[q] = max(answers.p_max[q], p_value(least, size, n))
    if status == SEPARATED:
        for d in range(size):
            chosen[d] = work.pool[chosen[d]]
    elif depth < 0:
        answers.size[q] += 1
        for d in range(size):
            chosen[d] = d
    return spent


@inline
def _condition(correlation: Floats, work: Residuals, d: int, s: int, m: int) -> bool:
    """Fill in row ``d + 1`` by conditioning on position `s`. Say whether that was safe."""
    if work.variance[d, s] <= TINY:
        return False
    scale = 1.0 / math.sqrt(work.variance[d, s])
    on_x, on_y = work.with_x[d, s] * scale, work.with_y[d, s] * scale
    work.pair[d + 1, 0] = work.pair[d, 0] - on_x * on_x
    work.pair[d + 1, 1] = work.pair[d, 1] - on_y * on_y
    work.pair[d + 1, 2] = work.pair[d, 2] - on_x * on_y
    for j in range(s + 1, m):
        loading = correlation[work.pool[s], work.pool[j]]
        for e in range(d):
            loading -= work.loading[e, s] * work.loading[e, j]
        loading *= scale
        work.loading[d, j] = loading
        work.variance[d + 1, j] = work.variance[d, j] - loading * loading
        work.with_x[d + 1, j] = work.with_x[d, j] - loading * on_x
        work.with_y[d + 1, j] = work.with_y[d, j] - loading * on_y
    return True


@inline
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
