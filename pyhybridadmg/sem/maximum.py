"""The highest of a likelihood's maxima, as far as several starts can find it.

RICF climbs to a local maximum. With bidirected edges there can be more than one, mostly where the
sample is small or the graph is wrong.
"""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.sem.identification import instrumental_start
from pyhybridadmg.sem.newton import newton
from pyhybridadmg.sem.ricf import MAX_ITER, TOL, Estimate, ricf

Start = tuple[Floats, Floats] | None

_SAME = 1e-9
_LARGE_SAMPLE = 500
_NEARLY_FITS = 0.5
_PLAIN_ROUNDS = 20
_RANDOM_STARTS = 6
_CRAWLING = 30
"""A fit that takes more sweeps is checked by Newton's method, as small gains then prove little."""
_PATIENCE = 1_000
_SWEEPS_PER_STEP = 20
"""What a Newton step uses up of `max_iter`."""
_NEWTON_PARAMETERS = 600


def maximise(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    n: int = 0,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Estimate:
    """Climb from ``B = 0``, then from a consistent start, then from more if they disagree.

    The first is enough when the sample size `n` is large and the deviance is like a true graph's.
    More are also tried when the graph nearly fits, as a higher maximum could change that verdict.
    One of the further climbs begins without extrapolation, which can leap to another hill, so it
    takes the one that ggm does. Each climb has `max_iter` sweeps.
    """
    problem, p = (correlation, directed, bidirected), len(correlation)
    start = np.zeros((p, p)), np.eye(p)
    first = climb(*problem, start=start, max_iter=max_iter, tol=tol)
    if not bidirected.any():
        return first
    has_bow = (directed & bidirected).any()
    df = math.comb(p, 2) - count_edges(directed, bidirected)
    excess = first.misfit - saturated_misfit(correlation)
    doubtful = n * excess > df + 1.5 * math.sqrt(2 * df) + _SAME * n
    if n >= _LARGE_SAMPLE and first.converged and not (has_bow or doubtful):
        return first
    consistent = instrumental_start(*problem) if has_bow else None
    found = [first, climb(*problem, start=consistent, max_iter=max_iter, tol=tol)]
    agree = abs(found[0].misfit - found[1].misfit) < _SAME
    if (not agree or (doubtful and excess < _NEARLY_FITS)) and max_iter > 4 * _PLAIN_ROUNDS:
        for _ in range(_PLAIN_ROUNDS):
            start = ricf(*problem, start=start, max_iter=2)[:2]
        rng = np.random.default_rng(0)
        starts = [start, *((rng.standard_normal((p, p)), np.eye(p)) for _ in range(_RANDOM_STARTS))]
        found += [climb(*problem, start=each, max_iter=max_iter, tol=tol) for each in starts]
    lowest = min(estimate.misfit for estimate in found)
    best = [estimate for estimate in found if estimate.misfit <= lowest + _SAME]
    return min(best, key=lambda estimate: (not estimate.converged, estimate.misfit))


def climb(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    start: Start = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Estimate:
    """Run `ricf` from one start, and finish by Newton's method if it crawls."""
    problem = correlation, directed, bidirected
    if len(correlation) + count_edges(directed, bidirected) > _NEWTON_PARAMETERS:
        return ricf(*problem, start=start, max_iter=max_iter, tol=tol)
    estimate = ricf(*problem, start=start, max_iter=min(max_iter, _PATIENCE), tol=tol)
    steps = (max_iter - estimate.sweeps) // _SWEEPS_PER_STEP
    if estimate.sweeps > _CRAWLING and steps and math.isfinite(estimate.misfit):
        return newton(*problem, estimate, steps, tol)
    return estimate


def saturated_misfit(correlation: Floats) -> float:
    """Return the misfit of the complete graph, which no other can beat."""
    return float(np.linalg.slogdet(correlation)[1] + len(correlation))


def count_edges(directed: Bools, bidirected: Bools) -> int:
    """Return the number of edges in a graph's two matrices."""
    return int(np.count_nonzero(directed) + np.count_nonzero(bidirected) // 2)
