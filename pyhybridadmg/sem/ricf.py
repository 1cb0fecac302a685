"""Maximum likelihood for a given graph, by residual iterative conditional fitting.

Sweeps of the node update converge linearly, and on some graphs very slowly, so every second
sweep is followed by a squared extrapolation (Varadhan and Roland 2008), kept only if it helps.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.lanes import LANES, load, store
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight, tight_inline
from pyhybridadmg.sem.update import (
    Regression,
    State,
    begin,
    bidirected_of,
    change,
    commit,
    directed_of,
    new_regression,
    new_state,
    rebuild,
)

MAX_ITER: Final = 5_000
TOL: Final = 1e-13
_ROUNDING: Final = 1e-15
_HARMLESS_RISE: Final = 1e-7


class Estimate(NamedTuple):
    """The parameters of a graph, on the scale of the matrix that it was fitted to."""

    weights: Floats
    """``B``."""
    errors: Floats
    """``Ω``."""
    misfit: float
    """``log det Σ + tr(Σ⁻¹ S)``, which is ``−2 log L / n`` less a constant."""
    sweeps: int
    converged: bool

    def reordered(self, order: Sequence[int]) -> Self:
        """Return the same estimate, with the nodes in this order."""
        square = np.ix_(order, order)
        return self._replace(weights=self.weights[square], errors=self.errors[square])


def ricf(
    correlation: Floats,
    directed: Bools,
    bidirected: Bools,
    *,
    start: tuple[Floats, Floats] | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Estimate:
    """Fit an acyclic graph to a positive definite correlation matrix.

    Parameters
    ----------
    directed, bidirected
        The edges; ``directed[a, b]`` is ``a -> b``.
    start
        ``B`` and ``Ω``, perhaps of another graph. The default is `closed_form`.
    max_iter
        The most sweeps over the nodes.
    tol
        The fit has converged when a round of sweeps and extrapolation changes the misfit by less.
    """
    state = new_state(correlation, directed, bidirected)
    weights, errors = closed_form(correlation, directed) if start is None else start
    directed_of(state.values)[:], bidirected_of(state.values)[:] = weights, errors
    misfit, sweeps, converged = _fit(state, new_regression(len(directed)), max_iter, float(tol))
    return estimate_of(state.values, misfit, sweeps, converged)


def refit_each(samples: Floats, uses: Bools, values: Floats, max_iter: int, tol: float) -> Floats:
    """Fit each of a stack of graphs to its own covariance matrix. Return the observed ``B``.

    `uses` and `values` are as in `State`, and give the start.
    """
    count, p, _ = samples.shape
    nodes = uses.shape[1]
    state, fit = new_state(samples[0], *np.zeros((2, nodes, nodes), bool)), new_regression(nodes)
    scales = np.sqrt(np.einsum("kii->ki", samples))
    weights, fitted = np.empty((count, p, p)), directed_of(state.values)[:p, :p]
    for k, correlation in enumerate(samples / scales[:, None] / scales[:, :, None]):
        state.sample[:p, :p], state.uses[:], state.values[:] = correlation, uses[k], values[k]
        _fit(state, fit, max_iter, float(tol))
        weights[k] = fitted
    return np.asarray(weights * scales[:, None] / scales[:, :, None])


def estimate_of(values: Floats, misfit: float, sweeps: int, converged: bool) -> Estimate:
    """Copy the parameters out of `State.values`."""
    weights, errors = directed_of(values).copy(), bidirected_of(values).copy()
    return Estimate(weights, errors, float(misfit), int(sweeps), bool(converged))


def closed_form(correlation: Floats, directed: Bools) -> tuple[Floats, Floats]:
    """Return the ``B`` that leaves each error uncorrelated with its parents', and ``cov(ε)``.

    For a bow-free graph these are consistent, and exact when the matrix is in the model.
    """
    mixing, with_data = np.eye(len(directed)), correlation.copy()
    for v in topological_order(directed):
        parents = np.flatnonzero(directed[:, v])
        if len(parents):
            rows = with_data[parents]
            try:
                weights = np.linalg.solve(rows[:, parents], rows[:, v])
            except np.linalg.LinAlgError:
                continue
            mixing[v, parents] = -weights
            with_data[v] -= weights @ correlation[parents]
    errors = with_data @ mixing.T
    return np.eye(len(directed)) - mixing.T, (errors + errors.T) / 2


@tight
def refit(state: State, fit: Regression, max_iter: int, tol: float) -> tuple[float, int, bool]:
    """Fit the graph of `State.uses` in place. Return the misfit, sweeps and whether it converged.

    It starts from `State.values`, which may be those of another graph. A sweep cannot raise the
    misfit, but where ``Ω`` is near singular its rounding can, so the best round is kept.
    """
    values, past = state.values, fit.past
    p = len(values)
    misfit = restart(state, fit)
    sweeps, quiet, reach = 0, 0.0, 4.0
    lowest = math.inf
    while sweeps < max_iter and quiet < 1.0 and misfit < math.inf:
        if misfit < lowest:
            lowest = misfit
            _copy(values, 0, past, 2 * p, p)
        before, laps = misfit, min(2, max_iter - sweeps)
        for lap in range(laps):
            _copy(values, 0, past, lap * p, p)
            misfit += _sweep(state, fit, sweeps == 0)
            sweeps += 1
        stiffness, precision = _conditioning(state)
        noise = _ROUNDING * (p * stiffness + precision / 2.0)
        to_beat, misfit = min(before, misfit + noise * stiffness) + noise, math.inf
        if sweeps < max_iter:
            length = _extrapolate(values, past, reach)
            if rebuild(state, fit) < math.inf:
                _sweep(state, fit, sweeps == 2)
                sweeps, misfit = sweeps + 1, rebuild(state, fit)
            if misfit < to_beat:
                reach = max(reach, 4.0 * length)
            else:
                reach, misfit = max(2.0, length / 4.0), math.inf
                _copy(past, 0, values, 0, p)
        if misfit == math.inf:
            misfit = rebuild(state, fit)
        # Where Ω is near singular the sweeps crawl, so it takes more quiet rounds to be sure.
        is_quiet = laps == 2 and abs(before - misfit) < tol + noise
        quiet = quiet + (1.0 if stiffness < 20.0 else 0.25) if is_quiet else 0.0
    if lowest < math.inf and not misfit < lowest + _HARMLESS_RISE:
        _copy(past, 2 * p, values, 0, p)
        return rebuild(state, fit), sweeps, False
    return misfit, sweeps, quiet >= 1.0


@tight
def restart(state: State, fit: Regression) -> float:
    """Clear the values off the graph, shrink ``Ω`` until it is positive, and return the misfit."""
    values = state.values
    p, width = state.sample.shape
    for attempt in range(12):
        keep = 1.0 if attempt == 0 else 0.9**attempt
        for v in range(p):
            variance = values[v, width + v]
            for column in range(2 * width):
                if attempt == 11 or not state.uses[v, column]:
                    values[v, column] = 0.0
                elif column >= width:
                    values[v, column] *= keep
            values[v, width + v] = 1.0 if attempt == 11 else variance
        misfit = rebuild(state, fit)
        if misfit < math.inf:
            break
    return misfit


@kernel
def _fit(state: State, fit: Regression, max_iter: int, tol: float) -> tuple[float, int, bool]:
    return refit(share(state), share(fit), max_iter, tol)


@tight_inline
def _sweep(state: State, fit: Regression, every: bool) -> float:
    """Update `every` node, or those with spouses or factors: one update settles the others."""
    p, width = state.sample.shape
    total = 0.0
    for v in range(state.observed):
        unsettled = every
        for column in range(state.observed, width + p):
            unsettled |= state.uses[v, column]
        if unsettled:
            begin(state, fit, v, 0.0)
            total += change(state, fit, v)
            commit(state, fit, v)
    return total


@tight_inline
def _conditioning(state: State) -> tuple[float, float]:
    """Return the errors' largest variance inflation factor, and the sum of their precisions.

    Rounding in the misfit grows with both: a small error variance is a difference of large terms.
    """
    width = state.sample.shape[1]
    most, total = 1.0, 0.0
    for v in range(state.observed):
        precision = state.pseudo[v, 2 * width + v]
        most, total = max(most, state.values[v, width + v] * precision), total + precision
    return most, total


@tight
def _extrapolate(values: Floats, past: Floats, reach: float) -> float:
    """Leap from three iterates, by a step of at most `reach`; the last is left in `past`."""
    p, columns = values.shape
    speed, bend = 0.0, 1e-300
    for v in range(p):
        for j in range(columns):
            speed += (past[p + v, j] - past[v, j]) ** 2
            bend += (values[v, j] - 2.0 * past[p + v, j] + past[v, j]) ** 2
    length = min(max(math.sqrt(speed / bend), 1.0), reach)
    for v in range(p):
        for j in range(0, columns, LANES):
            first, second, third = load(past, v, j), load(past, p + v, j), load(values, v, j)
            curve = (third - second) - (second - first)
            store(values, v, j, first + 2.0 * length * (second - first) + length * length * curve)
            store(past, v, j, third)
    return length


@tight
def _copy(source: Floats, first: int, target: Floats, to: int, rows: int) -> None:
    for i in range(rows):
        for j in range(0, source.shape[1], LANES):
            store(target, to + i, j, load(source, first + i, j))
