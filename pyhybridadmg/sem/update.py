"""RICF's node update (Drton, Eichler and Richardson 2009), which fitting and searching share.

On the correlation matrix ``S``, the errors are ``ε = (I − Bᵀ) X``, with precision ``K = Ω⁻¹``,
and the pseudo-variables are ``Z = K ε``. The misfit is ``log det Ω + tr(K cov(ε))``.

To update node ``v``, `begin` takes ``v`` out of ``K``, which turns each ``Z_u`` into
``Z_u + a_u Z_v``, and regresses ``X_v`` on ``X_u`` for its parents and ``Z_u`` for its spouses.
A search may then `toggle` any regressor. `commit` puts ``v`` back with the coefficients found.
Only the rows of ``v``'s district change, and nothing is inverted.

A regressor is a column number: ``u`` for ``X_u``, and ``width + u`` for ``Z_u``, where `width`
is the number of nodes padded to whole lanes.

The last nodes may be hidden factors, with loadings ``Λ`` and correlations ``Φ``, so that
``Ω = Ψ + Λ Φ Λᵀ``. A factor is never updated. It is offered as a parent, for which
``W = Φ Λᵀ Z`` stands in: its coefficient is the loading. ``W`` is linear in ``Z``, so it is kept as
one more pseudo-variable, and ``K`` gains the rows ``Φ Λᵀ K`` and the corner ``Φ Λᵀ K Λ Φ``.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.jit.lanes import (
    LANES,
    above,
    flags,
    gather,
    keep,
    load,
    lowest,
    padded,
    repeat,
    store,
)
from pyhybridadmg.jit.tight import tight, tight_inline

COLLINEAR: Final = 1e-11
"""A regressor is unusable when the others explain all but this share of its variance."""
_NEGLIGIBLE: Final = 1e-12
_ROUNDING: Final = 1e-16
"""``K`` fades with distance in a large district, and beyond this it adds nothing to a sum."""
_NO_CHILDREN: Final = 1e-6
"""A factor whose ``W`` has less variance has lost its children."""

# The rows of `Regression.work`.
VARIANCE: Final = 0
FLOOR: Final = 1
_OUT: Final = 2
_IN: Final = 3
_ROW: Final = 4
_OLD_X: Final = 5
_OLD_K: Final = 6
_RIDGE: Final = 7


class State(NamedTuple):
    """A graph, its parameters, and the covariances that an update reads."""

    sample: Floats
    """``S``."""
    uses: Bools
    """``[v, c]``: `c` is one of the regressors of `v`."""
    values: Floats
    """Row ``v`` is ``B[:, v]``, then ``Ω[v]``. With factors, these hold ``Λ``, ``Ψ`` and ``Φ``."""
    pseudo: Floats
    """Row ``u`` is ``cov(Z_u, X)``, then ``cov(Z_u, Z)``, then ``K[u]``."""
    observed: int
    """How many nodes come before the factors."""


class Regression(NamedTuple):
    """One node's regression, as rows of the covariance matrix swept on the chosen regressors.

    In row 0, the response's, a chosen column holds its coefficient and any other its residual
    covariance. So toggling column ``c`` takes ``table[0, c]² / work[VARIANCE, c]`` from the
    residual variance ``table[0, v]``, whether that adds it or drops it.
    """

    table: Floats
    work: Floats
    """`VARIANCE` is the swept diagonal; `FLOOR` is the least that a usable column has."""
    past: Floats
    """Room for three copies of `State.values`."""
    chosen: Ints
    """The number of regressors, then the regressor of each later row of `table`."""
    slot: Ints
    """Each column's row of `table`, or 0."""
    changed: Ints
    """The number of rows of `State.pseudo` that the last commit changed, then those rows."""


def new_state(correlation: Floats, directed: Bools, bidirected: Bools) -> State:
    """Return a state with ``B = 0`` and ``Ω = I``, to be completed by `rebuild`.

    The graph's nodes beyond those of the matrix are factors.
    """
    p, observed = len(directed), len(correlation)
    width = padded(p)
    state = State(
        _aligned(p, width),
        np.zeros((p, 2 * width), bool),
        _aligned(p, 2 * width),
        _aligned(width, 3 * width),
        observed,
    )
    state.sample[:observed, :observed] = correlation
    directed_of(state.uses)[:], bidirected_of(state.uses)[:] = directed, bidirected
    np.fill_diagonal(bidirected_of(state.values), 1.0)
    return state


def new_regression(p: int) -> Regression:
    """Return the workspace for graphs on `p` nodes."""
    columns = 2 * padded(p)
    table, work, past = (_aligned(rows, columns) for rows in (2 * p, 8, 3 * p))
    work[FLOOR] = COLLINEAR
    return Regression(table, work, past, *np.zeros((3, columns + 1), np.int64))


def directed_of(rows: Floats | Bools) -> np.ndarray:
    """View `State.uses` as the directed edges, or `State.values` as ``B``."""
    return rows[:, : len(rows)].T


def bidirected_of(rows: Floats | Bools) -> np.ndarray:
    """View `State.uses` as the bidirected edges, or `State.values` as ``Ω``."""
    return rows[:, rows.shape[1] // 2 :][:, : len(rows)]


def _aligned(rows: int, columns: int) -> Floats:
    """Return zeros whose lanes never straddle a cache line."""
    flat = np.zeros(rows * columns + LANES)
    skip = -flat.ctypes.data // 8 % LANES
    return flat[skip : skip + rows * columns].reshape(rows, columns)


@tight_inline
def add_row(
    target: Floats, to: int, factor: float, source: Floats, row: int, first: int, last: int
) -> None:
    """Add `factor` times a row of `source` to a row of `target`, over a span of columns."""
    for j in range(first, last, LANES):
        store(target, to, j, load(target, to, j) + factor * load(source, row, j))


@tight
def rebuild(state: State, fit: Regression) -> float:
    """Compute `pseudo` afresh from `values`. Return the misfit: inf unless ``Ω`` is positive."""
    sample, values, pseudo, room = state.sample, state.values, state.pseudo, fit.table
    (p, width), observed = sample.shape, state.observed
    misfit = _invert(state, fit.work) + observed
    if not misfit < math.inf:
        return math.inf
    for v in range(observed):  # cov(ε, X)
        for j in range(0, width, LANES):
            store(room, v, j, load(sample, v, j))
        for u in range(observed):
            if values[v, u] != 0.0:
                add_row(room, v, -values[v, u], sample, u, 0, width)
    # cov(Z, Z) is K + K E K, for E = cov(ε) − Ω. That keeps more digits than K cov(ε) K.
    for v in range(observed):
        for u in range(width):
            room[v, width + u] = room[u, v] if u < observed else 0.0
    for v in range(observed):
        for j in range(0, width, LANES):
            store(room, p + v, width + j, load(room, v, width + j) - load(values, v, width + j))
        for u in range(observed):
            if values[v, u] != 0.0:
                add_row(room, p + v, -values[v, u], room, u, width, 2 * width)
        for h in range(observed, p):
            covariance = _with_factor(state, v, h)
            for u in range(observed):
                room[p + v, width + u] -= covariance * values[u, h]
    for v in range(observed):
        for j in range(0, width, LANES):
            store(room, v, width + j, load(room, p + v, width + j))
    for v in range(p):  # cov(Z, X), and K E
        for u in range(observed):
            if abs(pseudo[v, 2 * width + u]) > _ROUNDING:
                add_row(pseudo, v, pseudo[v, 2 * width + u], room, u, 0, 2 * width)
        misfit += pseudo[v, width + v]
    for v in range(observed):
        for u in range(p):
            room[v, width + u] = pseudo[u, width + v]
    for v in range(p):
        for j in range(width, 2 * width, LANES):
            store(pseudo, v, j, load(pseudo, v, width + j))
        for u in range(observed):
            if abs(pseudo[v, 2 * width + u]) > _ROUNDING:
                add_row(pseudo, v, pseudo[v, 2 * width + u], room, u, width, 2 * width)
    return float(misfit)


@tight_inline
def _invert(state: State, work: Floats) -> float:
    """Clear `pseudo` but for ``K``, which grows a node at a time. Return ``log det Ω``."""
    values, pseudo = state.values, state.pseudo
    p, width = state.sample.shape
    determinant, negative = 0.0, 0
    for v in range(p):
        for j in range(0, width, LANES):
            zero = repeat(0.0)
            for block in range(3):
                store(pseudo, v, block * width + j, zero)
            store(work, _IN, j, zero)
        left = values[v, width + v]
        for u in range(v):
            if values[v, width + u] != 0.0:
                for j in range(0, v, LANES):
                    row = values[v, width + u] * load(pseudo, u, 2 * width + j)
                    store(work, _IN, j, load(work, _IN, j) - row)
        for u in range(v):
            left += values[v, width + u] * work[_IN, u]
        negative += not left > 0.0
        if negative > p - state.observed:  # Each factor can make up for one such pivot.
            return math.inf
        determinant += math.log(abs(left))
        work[_IN, v] = 1.0
        for u in range(v + 1):
            if abs(work[_IN, u]) > _ROUNDING:
                factor = work[_IN, u] / left
                for j in range(0, v + 1, LANES):
                    at = 2 * width + j
                    store(pseudo, u, at, load(pseudo, u, at) + factor * load(work, _IN, j))
    return determinant + _add_factors(state, negative) if state.observed < p else determinant


@tight
def _add_factors(state: State, negative: int) -> float:
    """Turn the inverses of ``Ψ`` and ``Φ`` into ``K``, by Woodbury's identity.

    Return what that adds to their log determinants. It is infinite unless the factors make up for
    every `negative` pivot of ``Ψ``.
    """
    values, pseudo, observed = state.values, state.pseudo, state.observed
    p, width = state.sample.shape
    k, determinant = 2 * width, 0.0
    for h in range(observed, p):  # Λᵀ Ψ⁻¹, and Φ⁻¹ + Λᵀ Ψ⁻¹ Λ
        for u in range(observed):
            if values[u, h] != 0.0:
                add_row(pseudo, h, values[u, h], pseudo, u, k, k + width)
    for h in range(observed, p):
        for u in range(observed):
            pseudo[u, k + h] = pseudo[h, k + u]
            for g in range(observed, p):
                pseudo[h, k + g] += pseudo[h, k + u] * values[u, g]
    for h in range(observed, p):  # Sweep on the factor.
        inverse = 1.0 / pseudo[h, k + h]
        negative -= inverse < 0.0
        determinant -= math.log(abs(inverse))
        for u in range(p):
            if u != h and pseudo[u, k + h] != 0.0:
                factor = pseudo[u, k + h] * inverse
                add_row(pseudo, u, -factor, pseudo, h, k, k + width)
                pseudo[u, k + h] = factor
        for u in range(p):
            pseudo[h, k + u] *= inverse
        pseudo[h, k + h] = -inverse
    for h in range(observed, p):
        for g in range(observed, p):
            pseudo[h, k + g] += values[h, width + g]
    return determinant if negative == 0 else math.inf


@tight_inline
def _with_factor(state: State, v: int, h: int) -> float:
    """Return ``(Λ Φ)[v, h]``, the covariance of an error with a factor."""
    (p, width), covariance = state.sample.shape, 0.0
    for g in range(state.observed, p):
        covariance += state.values[v, g] * state.values[h, width + g]
    return covariance


@tight
def begin(state: State, fit: Regression, v: int, ridge: float) -> None:
    """Regress `v` on those of its regressors that are `usable`. The state is left as it is.

    The variance of each ``Z`` is raised by the share `ridge`, which shrinks ``Ω`` off its diagonal.
    """
    pseudo, work, width = state.pseudo, fit.work, state.sample.shape[1]
    for i in range(1, fit.chosen[0] + 1):
        fit.slot[fit.chosen[i]] = 0
    fit.chosen[0] = 0
    scale, own = -1.0 / pseudo[v, 2 * width + v], pseudo[v, width + v]
    for j in range(0, width, LANES):
        z = width + j
        a = _significant(scale * load(pseudo, v, width + z))
        before = gather(pseudo, j, z, 1)
        after = before + a * (2.0 * load(pseudo, v, z) + own * a)
        store(work, _OUT, j, a)
        store(work, VARIANCE, j, repeat(1.0))
        store(work, VARIANCE, z, after + ridge * after)
        store(work, FLOOR, z, COLLINEAR * before)
        store(work, _RIDGE, z, ridge * after)
    for h in range(state.observed, len(state.uses)):
        work[VARIANCE, h] = work[VARIANCE, width + h] - work[_RIDGE, width + h]
        work[FLOOR, h] = max(work[FLOOR, width + h], _NO_CHILDREN)
    _covariances(state, work, v, v, fit.table, 0)
    for j in range(0, 2 * width, LANES):
        used = flags(state.uses, v, j)
        while used:
            column, used = j + lowest(used), used & used - 1
            if usable(fit, v, column):
                toggle(state, fit, v, column)


@tight_inline
def usable(fit: Regression, v: int, column: int) -> bool:
    """Say whether a column can join the regression without making it singular."""
    variance, covariance = fit.work[VARIANCE, column], fit.table[0, column]
    return bool(
        variance > fit.work[FLOOR, column]
        and covariance * covariance < (1.0 - COLLINEAR) * variance * fit.table[0, v]
    )


@tight
def toggle(state: State, fit: Regression, v: int, column: int) -> None:
    """Add a `usable` column to the regression of `v`, or drop a chosen one."""
    table, work, chosen = fit.table, fit.work, fit.chosen
    columns, size, slot = table.shape[1], chosen[0], fit.slot[column]
    if slot:
        for j in range(0, columns, LANES):
            store(work, _ROW, j, load(table, slot, j))
            store(table, slot, j, load(table, size, j))
        chosen[slot] = chosen[size]
        fit.slot[chosen[slot]] = slot
        fit.slot[column] = 0
        size -= 1
    else:
        _covariances(state, work, v, column, table, size + 1)
        for j in range(
            0, columns, 2 * LANES
        ):  # Two sums at a time, as each step waits on the last.
            first, second = load(table, size + 1, j), load(table, size + 1, j + LANES)
            for i in range(1, size + 1):
                factor = table[size + 1, chosen[i]]
                first = first - factor * load(table, i, j)
                second = second - factor * load(table, i, j + LANES)
            store(work, _ROW, j, first)
            store(work, _ROW, j + LANES, second)
        for i in range(1, size + 1):
            work[_ROW, chosen[i]] = table[i, column]
    inverse = 1.0 / work[VARIANCE, column]
    for i in range(size + 1):
        factor = table[i, column] * inverse
        add_row(table, i, -factor, work, _ROW, 0, columns)
        table[i, column] = -factor if slot else factor
    for j in range(0, columns, LANES):
        row = load(work, _ROW, j)
        store(table, size + 1, j, inverse * row)
        store(work, VARIANCE, j, load(work, VARIANCE, j) - inverse * row * row)
    work[VARIANCE, column] = table[size + 1, column] = -inverse
    if not slot:
        size += 1
        chosen[size], fit.slot[column] = column, size
    chosen[0] = size


@tight_inline
def change(state: State, fit: Regression, v: int) -> float:
    """Return what `commit` would add to the misfit."""
    width = state.sample.shape[1]
    precision = state.pseudo[v, 2 * width + v]
    return float(
        math.log(_residual_variance(fit, v) * precision)
        + 1.0
        - state.pseudo[v, width + v] / precision
    )


@tight
def commit(state: State, fit: Regression, v: int) -> None:
    """Give `v` the coefficients of its regression. `State.uses` is left to the caller."""
    values, pseudo, table, work = state.values, state.pseudo, fit.table, fit.work
    width = state.sample.shape[1]
    left = _residual_variance(fit, v)
    zero = repeat(0.0)
    for j in range(0, width, LANES):
        old = load(values, v, width + j)
        spouses = above(old * old, zero)
        while spouses:
            values[j + lowest(spouses), width + v], spouses = 0.0, spouses & spouses - 1
        store(values, v, j, zero)
        store(values, v, width + j, zero)
        store(work, _IN, j, zero)

    # With v back, each Z_u gains w_u R / var(R), for the residual R and w = −K Ω[:, v].
    for i in range(1, fit.chosen[0] + 1):
        column = fit.chosen[i]
        value = values[v, column] = table[0, column]
        table[0, column] = work[_RIDGE, column] * value
        if column >= width:
            values[column - width, width + v] = value
        if column >= state.observed:
            u = _node(column, width)
            for j in range(0, width, LANES):
                k = 2 * width + j
                out = load(pseudo, u, k) + work[_OUT, u] * load(pseudo, v, k)
                store(work, _IN, j, load(work, _IN, j) - value * out)
    variance, count = left, 0
    for i in range(1, fit.chosen[0] + 1):
        if fit.chosen[i] >= state.observed:
            variance -= values[v, fit.chosen[i]] * work[_IN, _node(fit.chosen[i], width)]
    for h in range(state.observed, len(values)):  # W also gains the loading times v's own Z.
        covariance = _with_factor(state, v, h)
        variance -= values[v, h] * covariance
        work[_IN, h] += covariance
    values[v, width + v], work[_IN, v], work[_OUT, v] = variance, 1.0, -1.0
    for j in range(0, width, LANES):
        a, w = load(work, _OUT, j), _significant(load(work, _IN, j))
        store(work, _IN, j, w)
        moved = above(a * a + w * w, zero)
        while moved:
            count += 1
            fit.changed[count], moved = j + lowest(moved), moved & moved - 1
    fit.changed[0] = count

    # cov(Z, Z) gains a eᵀ + e aᵀ + w fᵀ + f wᵀ; e and f sit in the second halves of a and w.
    inverse, own = 1.0 / left, pseudo[v, width + v]
    for j in range(0, width, LANES):
        a, w = load(work, _OUT, j), load(work, _IN, j)
        store(work, _OUT, width + j, load(pseudo, v, width + j) + 0.5 * own * a)
        store(work, _IN, width + j, inverse * (load(table, 0, width + j) + 0.5 * w))
        store(work, _OLD_X, j, load(pseudo, v, j))
        store(work, _OLD_K, j, load(pseudo, v, 2 * width + j))
    for i in range(1, count + 1):
        u = fit.changed[i]
        a_u, e_u = work[_OUT, u], work[_OUT, width + u]
        w_u, f_u = work[_IN, u], work[_IN, width + u]
        gain = w_u * inverse
        for j in range(0, width, LANES):
            z, k = width + j, 2 * width + j
            a, w = load(work, _OUT, j), load(work, _IN, j)
            with_x = load(pseudo, u, j) + a_u * load(work, _OLD_X, j) + gain * load(table, 0, j)
            with_z = load(pseudo, u, z) + a_u * load(work, _OUT, z) + e_u * a
            store(pseudo, u, j, with_x)
            store(pseudo, u, z, with_z + w_u * load(work, _IN, z) + f_u * w)
            store(pseudo, u, k, load(pseudo, u, k) + a_u * load(work, _OLD_K, j) + gain * w)
    mirror(state, fit.changed)


@tight_inline
def mirror(state: State, changed: Ints) -> None:
    """Copy changed rows of ``cov(Z, Z)``, listed in increasing order, into the other rows."""
    (p, width), pseudo, count = state.sample.shape, state.pseudo, changed[0]
    first = 0
    for gap in range(1, count + 2):
        last = changed[gap] if gap <= count else p
        if first < last:
            for i in range(1, count + 1):
                for u in range(first, last):
                    pseudo[u, width + changed[i]] = pseudo[changed[i], width + u]
        first = last + 1


@tight_inline
def _significant(values: Floats) -> Floats:
    """Zero what is only rounding error, so that the rows of other districts are left alone."""
    return keep(above(values * values, repeat(_NEGLIGIBLE**2)), values)


@tight_inline
def _residual_variance(fit: Regression, v: int) -> float:
    """Return the residual's variance, without the ridge's penalty."""
    left = fit.table[0, v]
    for i in range(1, fit.chosen[0] + 1):
        left -= fit.work[_RIDGE, fit.chosen[i]] * fit.table[0, fit.chosen[i]] ** 2
    return float(left)


@tight_inline
def _covariances(state: State, work: Floats, v: int, column: int, target: Floats, to: int) -> None:
    """Write a column's covariances with every other, with `v` taken out."""
    pseudo, width = state.pseudo, state.sample.shape[1]
    if column < state.observed:
        with_v = pseudo[v, column]
        for j in range(0, width, LANES):
            store(target, to, j, load(state.sample, column, j))
            store(
                target, to, width + j, gather(pseudo, j, column, 0) + with_v * load(work, _OUT, j)
            )
    else:
        u = _node(column, width)
        a = work[_OUT, u]
        with_v = pseudo[u, width + v] + a * pseudo[v, width + v]
        for j in range(0, width, LANES):
            z = width + j
            store(target, to, j, load(pseudo, u, j) + a * load(pseudo, v, j))
            with_z = load(pseudo, u, z) + a * load(pseudo, v, z)
            store(target, to, z, with_z + with_v * load(work, _OUT, j))
    for h in range(state.observed, len(state.uses)):
        target[to, h] = target[to, width + h]


@tight_inline
def _node(column: int, width: int) -> int:
    return column - width if column >= width else column
