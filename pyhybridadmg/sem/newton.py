"""Newton's method, for the fits on which RICF crawls, and for those with hidden nodes.

Where ``Ω`` is near singular the nodes' parameters are tightly coupled, and updating one node at a
time can take many thousands of sweeps. A step here moves them all. It uses the observed
information, damped by a multiple of the expected one until the misfit falls.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.sem.information import Information, Parameters
from pyhybridadmg.sem.likelihood import district_misfit, gaussian_misfit, is_positive_definite
from pyhybridadmg.sem.ricf import Estimate

_LEAST_DAMPING = 1e-6
_MOST_DAMPING = 1e8
_RIDGE = 1e-7
"""With hidden nodes the likelihood can be flat along a curve, such as a rotation of factors."""
_LEAST_VARIANCE = 1e-6


def newton(
    correlation: Floats,
    start: Information,
    steps: int,
    tol: float,
    *,
    moving: Bools | None = None,
    proper: bool = True,
) -> Estimate:
    """Go on from the values in `start` for at most `steps` steps, each of which counts as a sweep.

    It has converged where the likelihood is concave and a full step would gain less than `tol`.

    Parameters
    ----------
    moving
        The nodes of the districts whose parameters may change. The default is all.
    proper
        Keep ``Ω`` positive definite. With hidden nodes the likelihood does not see to that.
    """
    p, here, damping, sweeps, converged = len(correlation), start, 0.0, 0, False
    has_hidden = len(start.weights) > p
    least = _LEAST_VARIANCE if has_hidden and proper else -math.inf
    misfit = _misfit(correlation, here, proper)
    free = here.parameters.at(here.free & (moving is None or moving[here.parameters.right]))
    while sweeps < steps and damping < _MOST_DAMPING and misfit < math.inf:
        slopes = here.slopes(correlation, free)
        bound = (free.left == free.right) & (here.errors[free[1:]] <= least) & (slopes < 0)
        along, slopes = free.at(~bound), slopes[~bound]
        solve = _solver(here, along, correlation, slopes)
        spread = 1 + (here.weights**2).sum(axis=0)
        rounding = 1e-15 * np.vdot(np.diag(here.precision), spread)
        full = solve(0.0)
        if converged := bool(full is not None and slopes @ full < tol + rounding):
            break
        sweeps += 1
        while damping < _MOST_DAMPING:
            if (step := solve(damping) if damping else full) is not None:
                trial = here.moved(along, step, least)
                if (lower := _misfit(correlation, trial, proper)) < misfit:
                    here, misfit = trial, lower
                    damping = damping / 10 if damping > _LEAST_DAMPING else 0.0
                    break
            damping = max(4 * damping, _LEAST_DAMPING)
    return Estimate(here.weights, here.errors, misfit, sweeps, converged)


def _solver(
    here: Information, along: Parameters, correlation: Floats, slopes: Floats
) -> Callable[[float], Floats | None]:
    """Return the step as a function of the damping; None where it would not lead to a maximum."""
    from scipy.linalg.lapack import dposv

    observed = here.between(along, along, correlation)
    ridge = _RIDGE * (len(here.weights) > len(correlation))
    observed[np.diag_indices_from(observed)] += ridge * (np.abs(np.diag(observed)) + ridge)

    @cache
    def metric() -> Floats:
        expected = here.between(along, along)
        return (
            expected + np.diag(np.diag(expected) + ridge) * math.sqrt(ridge) if ridge else expected
        )

    def solve(damping: float) -> Floats | None:
        matrix = observed + damping * metric() if damping else observed
        _, step, failed = dposv(matrix.T, slopes, lower=True)
        return None if failed or not np.isfinite(step).all() else np.asarray(step, dtype=float)

    return solve


def _misfit(correlation: Floats, at: Information, proper: bool) -> float:
    p = len(correlation)
    if len(at.weights) == p:
        return district_misfit(correlation, at.weights, at.errors, np.ones(p, bool))
    if proper and not is_positive_definite(at.errors):
        return math.inf
    return gaussian_misfit(at.implied[:p, :p], correlation)
