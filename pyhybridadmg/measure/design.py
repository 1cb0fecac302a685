"""What the user declares of the rows: clusters, time and weights."""

from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.findings import Sampling, Variable
from pyhybridadmg.data.messages import listed
from pyhybridadmg.data.table import place
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure.options import Options
from pyhybridadmg.measure.sample import Sample

_IRREGULAR: Final = 0.1
"""If more steps than this share are long, as at weekends, they are the calendar and not gaps."""
_MEMORY: Final = 100
"""Periods further apart are taken as uncorrelated."""
_ROUNDS: Final = 60


class Design(NamedTuple):
    """The rows that are in use, in order, and what is known of each."""

    positions: Ints
    """Each one's row in the table."""
    sampling: Sampling
    periods: Ints | None
    """Numbers that rise by 1 only from a row to the same cluster's row in the next period."""

    def at(self, rows: Ints) -> Design:
        """Return that of some rows."""
        periods = None if self.periods is None else self.periods[rows]
        return Design(self.positions[rows], self.sampling.at(rows), periods)


def read_design(frame: pd.DataFrame, used: Bools, options: Options) -> tuple[Design, list[str]]:
    """Return the design of the `used` rows, and notes on those that it leaves out."""
    known, notes = frame.notna().all(axis=1).to_numpy(copy=True), []
    weights = None
    if options.weights is not None:
        weights = _weights(frame, options.weights)
        known &= weights > 0
    if lost := int(np.count_nonzero(used & ~known)):
        why = f"a gap in {' or '.join(map(repr, frame.columns))}" + ", or a weight of 0" * (
            weights is not None
        )
        notes.append(f"Left out {lost:,} row{'s' * (lost > 1)} with {why}.")
    clusters = None if options.cluster is None else pd.factorize(frame[options.cluster])[0]
    positions = np.flatnonzero(used & known)
    periods: Ints | None = None
    if options.is_timed:
        groups = np.zeros(len(frame), np.int64) if clusters is None else clusters
        if options.time is None:
            steps = np.asarray(pd.Series(groups).groupby(groups).cumcount(), np.int64)
        else:
            steps = _periods(frame[options.time])
        periods = steps + groups * (steps.max() + options.lag_count + 2)
        positions = positions[np.argsort(periods[positions], kind="stable")]
        for row in positions[1:][np.diff(periods[positions]) == 0][:1]:
            advice = (
                " in one cluster."
                if options.cluster
                else (
                    ". If the table holds several series, name the column that tells them "
                    "apart with cluster= (--cluster)."
                )
            )
            raise DataError(f"The time in {place(frame, row)} occurs more than once{advice}")
    conditions = None
    if options.environment is not None:
        numbers, values = pd.factorize(frame[options.environment], use_na_sentinel=False)
        conditions = np.array([condition_name(value) for value in values])[numbers]
    sampling = Sampling(clusters, weights, conditions=conditions)
    design = Design(np.arange(len(frame)), sampling, periods).at(positions)
    if (groups_ := design.sampling.clusters) is not None and not 0 < groups_.max(initial=0) < len(
        groups_
    ) - 1:
        raise DataError(
            f"Column {options.cluster!r} must put the rows into two or more clusters, and some of "
            "those must have several rows."
        )
    return design, notes


def condition_name(value: object) -> str:
    """Return a condition's label as text. A whole number has no decimals, however it was stored."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def with_lags(
    rows: Floats, variables: Mapping[str, Variable], design: Design, lags: int
) -> tuple[Floats, dict[str, Variable], Design]:
    """Add earlier periods' values, and keep the rows that have them all."""
    assert design.periods is not None
    now = lags + np.flatnonzero(design.periods[lags:] - design.periods[:-lags] == lags)
    if len(now) < 4:
        raise DataError(f"Only {len(now)} rows follow {lags} successive periods. Give fewer lags.")
    moving = np.ones(rows.shape[1], bool)
    if design.sampling.clusters is not None:
        moving = ~is_constant_within(rows, design.sampling.clusters)
    earlier = {
        f"{name}[t-{lag}]": variable._replace(lag=lag)
        for lag in range(1, lags + 1)
        for (name, variable), moves in zip(variables.items(), moving, strict=True)
        if moves
    }
    if clashes := [name for name in earlier if name in variables]:
        raise DataError(f"A lag would be named {listed(clashes)}, as a column is. Exclude that.")
    blocks = [rows[now], *(rows[now - lag][:, moving] for lag in range(1, lags + 1))]
    return np.hstack(blocks), {**variables, **earlier}, design.at(now)


def is_constant_within(rows: Floats, clusters: Ints) -> Bools:
    """Say which columns describe the clusters, not their rows."""
    groups = pd.DataFrame(rows, copy=False).groupby(clusters)
    spread = (groups.max() - groups.min()).max().to_numpy()
    return np.asarray(spread <= 1e-9 * (np.nanmax(rows, axis=0) - np.nanmin(rows, axis=0)))


def centred(rows: Floats, sampling: Sampling, constant: Bools) -> Floats:
    """Take out the clusters' means, apart from what the `constant` columns explain of them."""
    clusters = sampling.clusters
    assert clusters is not None
    means = _means(rows, clusters, sampling.weights)
    overall = _means(rows, np.zeros_like(clusters), sampling.weights)
    shifts = np.nan_to_num(means - overall)
    if constant.any():
        roots = np.sqrt(np.bincount(clusters, sampling.weights))[:, None]
        given = shifts[:, constant] / np.maximum(np.abs(shifts[:, constant]).max(axis=0), 1e-300)
        shifts -= given @ np.linalg.lstsq(given * roots, shifts * roots)[0]
        shifts[:, constant] = 0.0
    return rows - shifts[clusters]


def panel_bias(rows: Floats, sampling: Sampling, constant: Bools, lags: int) -> Floats:
    """Return the covariance that centring takes from a panel's rows, whose lags come last.

    A short series' mean holds some of its own variation, so centring biases the weights of its
    lags (Nickell 1981). That part is the covariance of a mean under the vector autoregression,
    which is fitted again with it put back until the two agree.
    """
    assert sampling.clusters is not None
    sizes, moving = np.bincount(sampling.clusters), np.flatnonzero(~constant)
    within = Sample(centred(rows[:, moving], sampling, constant[moving]))
    seen = within.present.astype(np.float32)
    lost = np.zeros((len(moving),) * 2)
    observed = within.gram * len(rows) / np.maximum(seen.T @ seen, 1)
    k = len(moving) // (lags + 1)
    step, distances = np.eye(len(moving), k=-k), np.arange(min(int(sizes.max()), _MEMORY))
    shares = np.maximum(1 - distances[:, None] / sizes, 0).sum(axis=1) / len(rows)
    for _ in range(_ROUNDS):
        whole = observed + lost
        step[:k, :-k] = np.linalg.lstsq(whole[k:, k:], whole[k:, :k])[0].T
        if np.abs(np.linalg.eigvals(step)).max() >= 1:
            break
        term, half = whole, shares[0] / 2 * whole
        for share in shares[1:]:
            term = step @ term
            half += share * term
        previous, lost = lost, half + half.T
        if np.abs(lost - previous).max() < 1e-4:
            break
    variances, axes = np.linalg.eigh(lost)
    root = np.zeros((rows.shape[1], len(moving)))
    root[moving] = within.origin_and_unit[1][:, None] * axes * np.sqrt(np.maximum(variances, 0))
    return root @ root.T


def _means(rows: Floats, groups: Ints, weights: Floats | None) -> Floats:
    means = np.empty((groups.max() + 1, rows.shape[1]))
    for j, column in enumerate(rows.T):
        shares = ~np.isnan(column) * (1.0 if weights is None else weights)
        with np.errstate(invalid="ignore"):
            means[:, j] = np.bincount(groups, np.where(shares > 0, column, 0) * shares)
            means[:, j] /= np.bincount(groups, shares)
    return means


def _weights(frame: pd.DataFrame, name: str) -> Floats:
    if frame[name].dtype.kind not in "fiub":
        raise DataError(f"The weights in {name!r} must be numbers.")
    weights = frame[name].to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero((weights < 0) | np.isinf(weights))[:1]:
        raise DataError(
            f"The weight in {place(frame, row)} is {weights[row]:g}, but it must be finite and "
            "not negative."
        )
    return weights


def _periods(times: pd.Series) -> Ints:
    """Return the rank of each time, with a rank skipped where some times are evidently absent."""
    if isinstance(times.dtype, pd.CategoricalDtype) and times.dtype.ordered:
        times = times.cat.codes.where(times.notna())
    elif isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.to_timestamp()
    elif times.dtype.kind not in "fiubMm":
        times = _dates(times.astype("string"))
    codes, distinct = pd.factorize(times, sort=True)
    steps = np.diff(distinct.astype("int64" if times.dtype.kind in "Mm" else "float64"))
    gaps = steps > 1.5 * np.median(steps) if len(steps) else np.zeros(0, bool)
    gaps &= gaps.sum() <= max(_IRREGULAR * len(gaps), 1)
    return np.asarray(np.cumsum([0, *(1 + gaps)])[codes])


def _dates(text: pd.Series) -> pd.Series:
    """Read dates that begin with the year, which have only one reading."""
    for quarter in range(4):
        text = text.str.replace(
            rf"^(\d{{4}})\W?[Qq]{quarter + 1}$", rf"\1-{3 * quarter + 1:02}", regex=True
        )
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    for cell in text[dates.isna() & text.notna()].iloc[:1]:
        raise DataError(
            f"Column {text.name!r} has {cell!r}, whose place in time is unclear. Give numbers, or "
            "dates that begin with the year, such as 2024-03-31 or 2024 Q1. If the rows are in "
            "order already, exclude the column and give only lags= (--lags)."
        )
    return dates
