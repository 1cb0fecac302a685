"""The highest of a likelihood's maxima, as far as several starts can find it.

RICF climbs to a local maximum. With bidirected edges there can be more than one, mostly where the
sample is small or the graph is wrong.
"""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.sem.identification import instrumental_start
from pyhybridadmg.sem.ricf import MAX_ITER, TOL, Estimate, ricf

_SAME = 1e-9
_LARGE_SAMPLE = 500
_PLAIN_ROUNDS = 20
_RANDOM_STARTS = 6


def maximise(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    n: int = 0,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Estimate:
    """Run RICF from ``B = 0``, then from a consistent start, then from more if they disagree.

    The first is enough when the sample size `n` is large and the deviance is like a true graph's.

    One of the further runs begins without extrapolation, which can leap to another hill. So it
    climbs the one that ggm does. Each run has `max_iter` sweeps.
    """

    def climb(start: tuple[Floats, Floats] | None, sweeps: int = max_iter) -> Estimate:
        return ricf(correlation, directed, bidirected, start=start, max_iter=sweeps, tol=tol)

    p = len(correlation)
    start = np.zeros((p, p)), np.eye(p)
    found = [climb(start)]
    has_bow = (directed & bidirected).any()
    if not bidirected.any():
        return found[0]
    if n >= _LARGE_SAMPLE and found[0].converged and not has_bow:
        df = math.comb(p, 2) - np.count_nonzero(directed) - np.count_nonzero(bidirected) // 2
        if n * (found[0].misfit - saturated_misfit(correlation)) < df + 3 * math.sqrt(2 * df):
            return found[0]
    found.append(climb(instrumental_start(correlation, directed, bidirected) if has_bow else None))
    agree = math.isclose(found[0].misfit, found[1].misfit, rel_tol=0, abs_tol=_SAME)
    if not agree and max_iter > 4 * _PLAIN_ROUNDS:
        for _ in range(_PLAIN_ROUNDS):
            start = climb(start, 2)[:2]
        found.append(climb(start, max_iter - 2 * _PLAIN_ROUNDS))
        rng = np.random.default_rng(0)
        found += [climb((rng.standard_normal((p, p)), np.eye(p))) for _ in range(_RANDOM_STARTS)]
    lowest = min(estimate.misfit for estimate in found)
    best = [estimate for estimate in found if estimate.misfit <= lowest + _SAME]
    return min(best, key=lambda estimate: (not estimate.converged, estimate.misfit))


def saturated_misfit(correlation: Floats) -> float:
    """Return the misfit of the complete graph, which no other can beat."""
    return float(np.linalg.slogdet(correlation)[1] + len(correlation))
