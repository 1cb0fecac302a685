"""The highest of a likelihood's maxima, as far as several starts can find it.

RICF climbs to a local maximum. With bidirected edges there can be more than one, mostly where the
sample is small or the graph is wrong.

A graph may have more nodes than the correlation matrix. The extra ones come last, and are hidden.
"""

import math
from functools import partial

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.sem.districts import MANY_NODES, fit_parts
from pyhybridadmg.sem.factors import component_start, shrunk, strongest_children, unit_scaled
from pyhybridadmg.sem.hidden_information import HiddenInformation, margin_districts
from pyhybridadmg.sem.identification import instrumental_start
from pyhybridadmg.sem.information import Information
from pyhybridadmg.sem.likelihood import is_positive_definite
from pyhybridadmg.sem.newton import newton
from pyhybridadmg.sem.ricf import MAX_ITER, TOL, Estimate, closed_form, ricf

Start = tuple[Floats, Floats] | None

_SAME = 1e-9
_LARGE_SAMPLE = 500
_NEARLY_FITS = 0.5
_SLIGHT = 2.0
"""A difference in deviance that is no evidence."""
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

    With hidden nodes the maximum may be improper, with an ``Ω`` that is no covariance matrix.
    """
    problem, p = (correlation, directed, bidirected), len(correlation)
    if len(directed) > p:
        return _highest_hidden(*problem, n=n, max_iter=max_iter, tol=tol)
    first = climb(*problem, start=_blank(p), max_iter=max_iter, tol=tol)
    if not bidirected.any():
        return first
    has_bow = (directed & bidirected).any()
    excess = first.misfit - saturated_misfit(correlation)
    doubtful = _doubtful(first, *problem, n)
    if n >= _LARGE_SAMPLE and first.converged and not (has_bow or doubtful):
        return first
    consistent = instrumental_start(*problem) if has_bow else closed_form(correlation, directed)
    thorough = doubtful and excess < _NEARLY_FITS
    highest = partial(_highest, thorough=thorough, max_iter=max_iter, tol=tol)
    if p > MANY_NODES:
        return fit_parts(*problem, consistent, highest)
    return highest(*problem, start=consistent, first=first)


def climb(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    start: Start = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    proper: bool = True,
) -> Estimate:
    """Run `ricf` from one start, and finish by Newton's method if it crawls.

    A large graph is fitted a few districts at a time. Districts with hidden nodes are fitted by
    Newton's method alone, and those nodes come back with variance 1. Unless told that the result
    need not be `proper`, it keeps ``Ω`` positive definite.
    """
    if len(directed) > len(correlation):
        start = start or component_start(correlation, directed, bidirected)
        return _climb_hidden(correlation, directed, bidirected, start, max_iter, tol, proper)
    problem, whole = (
        (correlation, directed, bidirected),
        partial(_climb, max_iter=max_iter, tol=tol),
    )
    if len(correlation) > MANY_NODES:
        return fit_parts(*problem, start or closed_form(correlation, directed), whole)
    return whole(*problem, start=start)


def saturated_misfit(correlation: Floats) -> float:
    """Return the misfit of the complete graph, which no other can beat."""
    return float(np.linalg.slogdet(correlation)[1] + len(correlation))


def count_edges(directed: Bools, bidirected: Bools) -> int:
    """Return the number of edges in a graph's two matrices."""
    return int(np.count_nonzero(directed) + np.count_nonzero(bidirected) // 2)


def _highest(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    start: Start,
    first: Estimate | None = None,
    thorough: bool,
    max_iter: int,
    tol: float,
) -> Estimate:
    """Return the best of the `first` climb, one from `start`, and any more that are called for."""
    problem, p = (correlation, directed, bidirected), len(correlation)
    from_ = partial(_climb, *problem, max_iter=max_iter, tol=tol)
    found = [first or from_(start=_blank(p)), from_(start=start)]
    agree = abs(found[0].misfit - found[1].misfit) < _SAME
    if (thorough or not agree) and max_iter > 4 * _PLAIN_ROUNDS:
        plain = _blank(p)
        for _ in range(_PLAIN_ROUNDS):
            plain = ricf(*problem, start=plain, max_iter=2)[:2]
        rng = np.random.default_rng(0)
        starts = [plain, *((rng.standard_normal((p, p)), np.eye(p)) for _ in range(_RANDOM_STARTS))]
        found += [from_(start=each) for each in starts]
    return _best(found)


def _climb(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    start: Start,
    max_iter: int,
    tol: float,
) -> Estimate:
    problem = correlation, directed, bidirected
    if len(correlation) + count_edges(directed, bidirected) > _NEWTON_PARAMETERS:
        return ricf(*problem, start=start, max_iter=max_iter, tol=tol)
    estimate = ricf(*problem, start=start, max_iter=min(max_iter, _PATIENCE), tol=tol)
    steps = (max_iter - estimate.sweeps) // _SWEEPS_PER_STEP
    crawled = estimate.sweeps > _CRAWLING or not estimate.converged
    if crawled and steps and math.isfinite(estimate.misfit):
        last = newton(correlation, Information(directed, bidirected, *estimate[:2], 1), steps, tol)
        return last._replace(sweeps=estimate.sweeps + last.sweeps)
    return estimate


def _highest_hidden(
    correlation: Floats, directed: Bools, bidirected: Bools, *, n: int, max_iter: int, tol: float
) -> Estimate:
    """Climb from the factors' components, and from random ones unless the graph plainly fits."""
    problem, rng = (correlation, directed, bidirected), np.random.default_rng(0)
    found: list[Estimate] = []
    for attempt in range(1 + _RANDOM_STARTS):
        start = component_start(*problem, rng if attempt else None)
        found.append(_climb_hidden(*problem, start, max_iter, tol, proper=False, n=n))
        best = _best(found)
        is_sound = best.converged and is_positive_definite(best.errors)
        is_large = len(directed) + count_edges(directed, bidirected) > _NEWTON_PARAMETERS
        if is_sound and (is_large or (n >= _LARGE_SAMPLE and not _doubtful(best, *problem, n))):
            break
    # A climb that only gains a little by running off to infinity yields to a proper maximum.
    close = [each for each in found if n * (each.misfit - best.misfit) < _SLIGHT]
    sound = [each for each in close if each.converged and is_positive_definite(each.errors)]
    return best if best.converged or not sound else _best(sound)


def _climb_hidden(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    start: tuple[Floats, Floats],
    max_iter: int,
    tol: float,
    proper: bool,
    n: int | None = None,
) -> Estimate:
    """Fit the districts with no hidden node, from several starts if given `n`; then the others."""
    p = len(correlation)
    labels = margin_districts(directed, bidirected, p)
    moving = np.isin(labels, labels[p:])
    weights = start[0] * directed
    errors = shrunk(start[1] * (bidirected | np.eye(len(labels), dtype=bool)))
    (plain,), converged = np.nonzero(~moving), True
    if len(plain):
        problem = correlation, (directed & ~moving)[:p, :p], (bidirected & ~moving)[:p, :p]
        if n is None:
            first = weights[:p, :p], errors[:p, :p]
            part = climb(*problem, start=first, max_iter=max_iter, tol=tol)
        else:
            part = maximise(*problem, n=n, max_iter=max_iter, tol=tol)
        weights[:p, plain], errors[:p, plain] = part.weights[:, plain], part.errors[:, plain]
        converged = part.converged
    # Holding a loading lets the node's variance fall to zero and below, where the maximum may be.
    markers = strongest_children(weights, p)
    if proper:
        markers = np.where(directed[:, p:].any(axis=0), markers, np.arange(p, len(labels)))
    here = HiddenInformation(directed, bidirected, weights, errors, 1, markers)
    steps = max(1, max_iter // _SWEEPS_PER_STEP)
    found = newton(correlation, here, steps, tol, moving=moving, proper=proper)
    return unit_scaled(found._replace(converged=converged and found.converged), p)


def _doubtful(
    estimate: Estimate, correlation: Floats, directed: Bools, bidirected: Bools, n: int
) -> bool:
    """Say whether the deviance is more than a true graph's is likely to be."""
    df = max(math.comb(len(correlation), 2) - count_edges(directed, bidirected), 0)
    excess = estimate.misfit - saturated_misfit(correlation)
    return n * excess > df + 1.5 * math.sqrt(2 * df) + _SAME * n


def _best(found: list[Estimate]) -> Estimate:
    lowest = min(estimate.misfit for estimate in found)
    best = [estimate for estimate in found if estimate.misfit <= lowest + _SAME]
    return min(best, key=lambda estimate: (not estimate.converged, estimate.misfit))


def _blank(p: int) -> tuple[Floats, Floats]:
    return np.zeros((p, p)), np.eye(p)
