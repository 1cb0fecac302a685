"""Finding junk rows: those far from the rest, each in a way of its own.

The distance is Mahalanobis's, among the continuous columns given the coarse ones. It is also on
normal scores, so that the tail of a skewed column is not junk, and its limit is raised where the
bulk of the rows has heavy tails too. Far rows that resemble each other are a real group, and stay.
"""

import math
from functools import cache
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.measure.sample import Sample

_LEVEL: Final = 1e-4
"""The chance that a normal table loses a row."""
_MOST: Final = 0.1
"""More rows than this share are no stray ones."""
_TAIL: Final = 0.025
_ROUNDS: Final = 4
_BLOCK: Final = 2048
_PEERS: Final = 300


def find_junk(rows: Floats, sample: Sample) -> Ints:
    """Return the positions of the junk among `rows`, of which `sample` is a sample."""
    none, free = np.empty(0, np.int64), ~sample.coarse
    if not (free & ~sample.sparse).any():
        return none
    if sample.sparse.any():
        fuller = Sample(sample.rows[:, ~sample.sparse])
        return find_junk(fuller.rows if rows is sample.rows else rows[:, ~sample.sparse], fuller)
    chance = _LEVEL / len(rows)
    limit, whole = _quantile(chance, len(free), len(sample.rows)), rows is sample.rows
    if whole and not sample.abnormal[free].any():
        terms = sample.residuals * sample.singles
        if (terms @ np.sqrt(sample.precision.diagonal()).astype(np.float32)).max() < limit:
            return none

    scores = _Scores(sample, free)
    scored, usual = scores(sample.rows), np.ones(len(sample.rows), bool)
    for _ in range(_ROUNDS):
        distance = _Distance(Sample(_rows(scored, usual)), free)
        found = distance(scored, math.inf)
        cutoff = _cutoff(found, chance, int(free.sum()), int(usual.sum()) - len(free))
        cutoff *= (
            len(scored) / sample.counts[free].min()
        )  # Gaps make a column's variance look less.
        if (usual == (usual := found <= cutoff)).all():
            break
    bulk = sample if usual.all() else Sample(_rows(sample.rows, usual))
    far = _far_as_given(rows, bulk, limit)  # Scores alone blur a close linear tie in the tails.
    far = far[distance(scored[far] if whole else scores(rows[far]), cutoff) > cutoff]
    if not 0 < len(far) <= _MOST * len(rows):
        return none
    real = _share_a_level(rows, far, sample.coarse) | _share_a_direction(rows[far], bulk, limit)
    return far[~real]


def _rows(rows: Floats, chosen: Bools) -> Floats:
    """Return some rows, with each column contiguous."""
    return rows if chosen.all() else rows.T.compress(chosen, axis=1).T


class _Scores:
    """Normal scores for any rows. A value far beyond the others is scored by its logarithm."""

    def __init__(self, sample: Sample, free: Bools) -> None:
        from scipy.special import ndtri

        self._knots, untied = {}, cache(lambda n: ndtri((np.arange(n) + 0.5) / n))
        for j in np.flatnonzero(sample.levels > 2).tolist():
            values = sample.ordered[j, : (n := sample.counts[j])]
            if sample.levels[j] == n:
                self._knots[j] = values, untied(n)
            else:
                values, counts = np.unique(values, return_counts=True)
                self._knots[j] = values, ndtri((np.cumsum(counts) - counts / 2) / n)
        self._edge, self._free = float(-ndtri(_TAIL)), free

    def __call__(self, rows: Floats) -> Floats:
        scored, edge = np.array(rows, order="F"), self._edge
        for j, (values, scores) in self._knots.items():
            order = np.argsort(scored[:, j])  # Interpolation is far quicker in order.
            column = scored[:, j].take(order)
            found = np.interp(column, values, scores)
            ends = np.interp([-edge, 1 - edge, edge - 1, edge], scores, values).tolist()
            for sign, inner, outer in (-1, ends[1], ends[0]), (1, ends[2], ends[3]):
                if self._free[j] and inner != outer:
                    cut = column.searchsorted(outer, "right" if sign > 0 else "left")
                    beyond = slice(cut, None) if sign > 0 else slice(cut)
                    logged = edge + np.log1p((column[beyond] - outer) / (outer - inner))
                    found[beyond] = sign * np.maximum(sign * found[beyond], logged)
            scored[:, j][order] = found
        return scored


class _Distance:
    """The squared distance of rows from a sample, in the `free` columns given the others."""

    def __init__(self, sample: Sample, free: Bools) -> None:
        self._sample, self._free = sample, free
        self._form, tie = sample.precision, sample.precision[:, free]
        if not free.all():
            self._form = tie @ np.linalg.solve(tie[free], tie.T)

    def __call__(self, rows: Floats, exact_above: float) -> Floats:
        """Return the distances. Above a limit, a row's gaps take the values that suit it best."""
        sample, form = self._sample, self._form
        values = sample.values if rows is sample.rows else sample.standardized(rows)
        distances, gaps = _squares(values, form), np.isnan(rows)
        for row in np.flatnonzero((distances > exact_above) & gaps.any(axis=1)):
            pull = form[gaps[row]] @ values[row]
            distances[row] -= pull @ np.linalg.lstsq(form[np.ix_(gaps[row], gaps[row])], pull)[0]
        return distances


def _cutoff(distances: Floats, chance: float, size: int, rows: int) -> float:
    """Return the limit for normal rows, stretched as far as the bulk of the distances is."""
    middle, high = np.maximum(np.quantile(distances, [0.5, 0.88]), 1e-12)
    usual, upper, limit = (_quantile(share, size, rows) for share in (0.5, 0.12, chance))
    stretch = max(math.log(high / middle) / math.log(upper / usual), 1.0)
    return float(max(limit, middle * (limit / usual) ** min(stretch, 10)))


def _quantile(chance: float, size: int, rows: int) -> float:
    """Return the distance that a new normal row exceeds with this chance, by Hotelling's T²."""
    from scipy.special import betaincinv

    left = betaincinv(max(rows - size, 1) / 2, size / 2, chance)
    return float(rows * (1 - left) / left)


def _squares(values: np.ndarray, form: np.ndarray) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", form @ values.T, values.T))


def _far_as_given(rows: Floats, bulk: Sample, limit: float) -> Ints:
    """Return the rows that are far on the columns' own scales, which is quick to tell."""
    blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
    form = bulk.precision.astype(np.float32)
    with np.errstate(all="ignore"):
        distances = [_squares(bulk.standardized(b).astype(np.float32), form) for b in blocks]
    return np.flatnonzero(~(np.concatenate(distances) <= limit))


def _share_a_level(rows: Floats, far: Ints, coarse: Bools) -> Bools:
    """Say which far rows have a rare value of a coarse column, much of whose group is far too."""
    from scipy.special import bdtrc

    shared = np.zeros(len(far), bool)
    for j in np.flatnonzero(coarse):
        levels, counts = np.unique(rows[far, j], return_counts=True)
        for level, count in zip(levels[counts > 1], counts[counts > 1], strict=True):
            size = np.count_nonzero(rows[:, j] == level)
            if 0 < size <= 4 * count and bdtrc(count - 1, size, len(far) / len(rows)) < _LEVEL:
                shared |= rows[far, j] == level
    return shared


def _share_a_direction(far: Floats, bulk: Sample, limit: float) -> Bools:
    """Say which far rows would be ordinary but for a shift that several of the others share."""
    values = bulk.standardized(far) @ np.linalg.cholesky(bulk.precision)
    lengths = np.linalg.norm(values, axis=1)
    peers = np.argsort(lengths)[:: 1 + len(far) // _PEERS]
    along = values @ (values[peers].T / lengths[peers])
    copies = np.isclose(lengths[:, None], lengths[peers], rtol=1e-9)
    explained = (along > lengths[:, None] / 2) & (lengths[:, None] ** 2 - along**2 < limit)
    return np.asarray((explained & ~copies).sum(axis=1) >= max(2, len(peers) / 10))
