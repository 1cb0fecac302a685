"""Newton's method, for the fits on which RICF crawls.

Where ``Ω`` is near singular the nodes' parameters are tightly coupled, and updating one node at a
time can take many thousands of sweeps. A step here moves them all. It uses the observed
information, damped by a multiple of the expected one until the misfit falls.
"""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.sem.information import Information
from pyhybridadmg.sem.likelihood import district_misfit
from pyhybridadmg.sem.ricf import Estimate

_LEAST_DAMPING = 1e-6
_MOST_DAMPING = 1e8


def newton(
    correlation: Floats, directed: Bools, bidirected: Bools, start: Estimate, steps: int, tol: float
) -> Estimate:
    """Go on from an estimate for at most `steps` steps, each of which counts as a sweep.

    It has converged where the likelihood is concave and a full step would gain less than `tol`.
    """
    values, damping = np.stack(start[:2]), 0.0
    misfit, sweeps, converged = _misfit(correlation, *values), start.sweeps, False
    while sweeps < start.sweeps + steps and damping < _MOST_DAMPING and misfit < math.inf:
        here = Information(directed, bidirected, values[0], values[1], 1)
        free = here.parameters
        slopes = here.slopes(correlation, free)
        observed, expected = here.between(free, free, correlation), here.between(free, free)
        rounding = 1e-15 * np.vdot(np.diag(here.precision), 1 + (values[0] ** 2).sum(axis=0))
        full = _solved(observed, slopes)
        if converged := bool(full is not None and slopes @ full < tol + rounding):
            break
        sweeps += 1
        while damping < _MOST_DAMPING:
            step = _solved(observed + damping * expected, slopes) if damping else full
            if step is not None:
                trial = values.copy()
                trial[free] += step
                trial[1] = np.triu(trial[1]) + np.triu(trial[1], 1).T
                if (lower := _misfit(correlation, *trial)) < misfit:
                    values, misfit = trial, lower
                    damping = damping / 10 if damping > _LEAST_DAMPING else 0.0
                    break
            damping = max(4 * damping, _LEAST_DAMPING)
    return Estimate(values[0], values[1], misfit, sweeps, converged)


def _solved(matrix: Floats, vector: Floats) -> Floats | None:
    """Solve a system, or return None if it is not positive definite."""
    try:
        np.linalg.cholesky(matrix)
        return np.asarray(np.linalg.solve(matrix, vector), dtype=float)
    except np.linalg.LinAlgError:
        return None


def _misfit(correlation: Floats, weights: Floats, errors: Floats) -> float:
    return district_misfit(correlation, weights, errors, np.ones(len(weights), bool))
