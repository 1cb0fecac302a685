"""Splitting a precision matrix into a sparse part less a low-rank one.

For a correlation matrix ``C``, the problem of Chandrasekaran, Parrilo and Willsky (2012) is::

    minimise  tr(C A) − log det A + λ (γ ‖S‖₁ + (1 − γ) tr L),  where A = S − L and L ⪰ 0.

It is solved by alternating directions (ADMM), with ``U`` the scaled multiplier of ``A = S − L``.
Plain ADMM crawls when ``A`` is ill-conditioned. So each round rescales the variables to give ``A``
a unit diagonal, sets the step from ``det A``, and extrapolates by Anderson's method.
"""

import math
from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats

_MEMORY = 10
_STEPS_PER_ROUND = 50
_ROUNDS = 200
_STIFFNESS = (0.2, 0.02, 0.2, 0.001)
"""ADMM's penalty parameter in successive rounds, when ``det A = 1``.

``S`` and ``L`` can move together at little cost, and only the slack rounds carry them far.
"""


class Split(NamedTuple):
    """A solution, or a step on the way to one."""

    sparse: Floats
    low_rank: Floats
    precision: Floats
    """``A``: always positive definite, and equal to ``S − L`` on convergence."""
    multiplier: Floats
    converged: bool


def split_precision(
    correlation: Floats,
    penalty: float,
    gamma: float,
    *,
    start: Split | None = None,
    tol: float = 1e-10,
    on_step: Callable[[float], object] = lambda _: None,
) -> Split:
    """Solve the problem for ``λ = penalty``, from `start` if there is one.

    Examples
    --------
    >>> split_precision(np.eye(2), penalty=0.5, gamma=0.5).sparse.diagonal().round(6)
    array([0.8, 0.8])
    """
    identity = np.eye(len(correlation))
    split = start or Split(identity, 0 * identity, identity, penalty * gamma * identity, False)
    for stiffness in islice(cycle(_STIFFNESS), _ROUNDS):
        split = _round(
            correlation, penalty * gamma, penalty * (1 - gamma), split, stiffness, tol, on_step
        )
        if split.converged:
            break
    return split


def _round(
    correlation: Floats,
    on_entries: float,
    on_trace: float,
    at: Split,
    stiffness: float,
    tol: float,
    on_step: Callable[[float], object],
) -> Split:
    p = len(correlation)
    root = np.sqrt(at.precision.diagonal())
    unit = np.outer(root, root)
    stiffness *= np.exp(-2 * np.linalg.slogdet(at.precision / unit)[1] / p)
    to_dual = unit / stiffness
    target, bound = correlation * to_dual, on_entries * to_dual
    shrinkage = np.diag(on_trace * to_dual.diagonal())
    precision = at.precision / unit

    def advance(state: Floats) -> Floats:
        nonlocal precision
        on_step(1)
        sparse, low_rank, multiplier = state
        values, vectors = np.linalg.eigh(sparse - low_rank - multiplier - target)
        precision = vectors * ((values + np.sqrt(values**2 + 4 / stiffness)) / 2) @ vectors.T
        wanted = precision + low_rank + multiplier
        sparse = wanted - np.minimum(np.maximum(wanted, -bound), bound)
        values, vectors = np.linalg.eigh(sparse - precision - multiplier - shrinkage)
        low_rank = vectors * np.maximum(values, 0) @ vectors.T
        return np.array([sparse, low_rank, multiplier + precision - sparse + low_rank])

    multiplier = np.clip(at.multiplier * to_dual, -bound, bound)
    start = np.array([at.sparse / unit, at.low_rank / unit, multiplier])
    state, converged = _anderson(advance, start, tol * np.sqrt(p / stiffness))
    state = (state + state.transpose(0, 2, 1)) / 2
    return Split(state[0] * unit, state[1] * unit, precision * unit, state[2] / to_dual, converged)


def _anderson(
    advance: Callable[[Floats], Floats], state: Floats, tol: float
) -> tuple[Floats, bool]:
    """Seek a fixed point. An extrapolation that doubles the residual is undone."""
    residual_steps, image_steps = np.empty((2, _MEMORY, state.size))
    ridge = 1 + 1e-10 * np.eye(_MEMORY)
    stored, last_size = -1, math.inf
    last_image, last_residual = state, state.ravel()
    for _ in range(_STEPS_PER_ROUND):
        image = advance(state)
        residual = (image - state).ravel()
        size = math.sqrt(residual @ residual)
        if size < tol:
            return image, True
        if stored > 0 and not size < 2 * last_size:
            state, stored = last_image, -1
            continue
        state = image
        if stored >= 0:
            residual_steps[stored % _MEMORY] = residual - last_residual
            image_steps[stored % _MEMORY] = (image - last_image).ravel()
            k = min(stored + 1, _MEMORY)
            gram = residual_steps[:k] @ residual_steps[:k].T * ridge[:k, :k]
            gram.flat[:: k + 1] += 1e-12 * size**2
            mix = np.linalg.solve(gram, residual_steps[:k] @ residual)
            leap = mix @ image_steps[:k]
            # The residual stays small along a steady drift, however far one leaps.
            leap /= np.maximum(1, 2 * np.sqrt(leap @ leap / np.vdot(image, image)))
            if leap @ residual < size**2:  # Otherwise it would end up behind where it began.
                state = image - leap.reshape(image.shape)
        stored, last_size, last_image, last_residual = stored + 1, size, image, residual
    return last_image, False
