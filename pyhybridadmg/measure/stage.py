"""The steps from rows of numbers to a dataset, in order.

1. Junk rows are set aside.
2. Each column is put on its scale.
3. Declared lags are added, and clusters' means are taken out.
4. Dependence that remains between rows lowers n.
5. The model's other assumptions are checked. Each doubt that is left adds an alternative reading.

A plain reading makes the same checks, and changes only what the user asked to have changed.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import Alternative, Check, Variable
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure import caution, dependence, design, independence, outliers
from pyhybridadmg.measure.columns import Plan, choose_scales
from pyhybridadmg.measure.design import Design
from pyhybridadmg.measure.measured import Measured, estimate
from pyhybridadmg.measure.options import Choice, Options
from pyhybridadmg.measure.sample import Sample

JUNK: Final = "no junk rows"

_NAMED: Final = 10


class _Rows(NamedTuple):
    """The rows in use, on their scales."""

    values: Floats
    series: Floats
    variables: dict[str, Variable]
    design: Design


def measure(
    raw: Dataset,
    variables: Mapping[str, Variable],
    plan: Design,
    given: Mapping[str, Choice],
    rest: str | None,
    options: Options,
    near_sums: list[str],
) -> Dataset:
    """Return the dataset for the rows of `raw`, which is their plain reading."""
    assert raw.rows is not None
    rows, sample = raw.rows, Sample.of(raw.rows)
    junk = outliers.find_junk(rows, sample) if sample.is_ample else None
    set_aside = plan.positions[junk] if junk is not None else np.empty(0, np.int64)
    junk_check = _junk_check(None if junk is None else np.sort(set_aside), options)
    if junk is not None and len(junk) and options.drops_outliers:
        keep = np.delete(np.arange(len(rows)), junk)
        rows, plan = rows[keep], plan.at(keep)
        sample = Sample.of(rows)

    serial = dependence.serial(rows, sample)
    rest = rest or ("as given" if options.plain else "auto")
    columns = choose_scales(rows, sample, variables, given, rest, serial)
    differenced = serial.wanders and not (options.plain or options.lag_count or options.cluster)

    def reduced(scales: Plan) -> tuple[Measured, dict[str, Variable]]:
        scaled = _Rows(*scales.apply(rows, plan.sampling.weights), columns.variables, plan)
        return _reduce(
            _without(_arranged(scaled, options, differenced), options.omitted), options, raw
        )

    data, variables = reduced(columns.plan)
    assert data.rows is not None
    if data.rows is not rows:
        sample = Sample.of(data.rows)
    data = replace(data, variables=variables)
    left = serial if data.rows is rows else None
    data, rows_check = independence.examine(data, sample, serial, left, differenced, options)
    data, more = caution.examine(data, sample, near_sums, options)
    if columns.other is not None:
        other = reduced(columns.other)[0].inflated(data.inflation)
        data = replace(
            data,
            alternatives=(*data.alternatives, Alternative(other.correlation, other.n / data.n)),
        )
    return replace(
        data,
        checks=(columns.check, junk_check, rows_check, *more),
        outliers=tuple((np.sort(set_aside) + 1).tolist()) if options.drops_outliers else (),
    )


def _arranged(rows: _Rows, options: Options, differenced: bool) -> _Rows:
    """Add the lags or take the differences."""
    if differenced:
        steps = np.diff(rows.values, axis=0)
        return rows._replace(values=steps, design=rows.design.at(np.arange(1, len(steps) + 1)))
    if not options.lag_count:
        return rows
    values, variables, lagged = design.with_lags(
        rows.values, rows.variables, rows.design, options.lag_count
    )
    position = {name: j for j, name in enumerate(rows.variables)}
    origins = [
        position[name.removesuffix(f"[t-{v.lag}]") if v.lag else name]
        for name, v in variables.items()
    ]
    return _Rows(values, rows.series[origins], variables, lagged)


def _without(rows: _Rows, omitted: tuple[str, ...]) -> _Rows:
    if not omitted:
        return rows
    require_names(omitted, list(rows.variables))
    keep = [name not in omitted for name in rows.variables]
    variables = {name: v for name, v in rows.variables.items() if name not in omitted}
    return _Rows(rows.values[:, keep], rows.series[keep], variables, rows.design)


def _reduce(rows: _Rows, options: Options, raw: Dataset) -> tuple[Measured, dict[str, Variable]]:
    values, sampling, of_clusters = rows.values, rows.design.sampling, None
    if sampling.clusters is not None and options.within:
        of_clusters = design.is_constant_within(values, sampling.clusters)
        if options.lag_count:
            values = design.without_panel_bias(values, sampling)
    if values is raw.rows and of_clusters is None and sampling.weights is None:
        fields = vars(replace(raw, sampling=sampling))
        return Measured(
            **fields, series=rows.series, of_clusters=None, inflation=1.0
        ), rows.variables
    try:
        return estimate(
            list(rows.variables), values, sampling, rows.series, of_clusters
        ), rows.variables
    except DataError as error:
        changes = {
            "on the columns' scales (scales='raw' keeps them as they stand)": any(
                v.scale in ("log", "ranks", "ordinal") for v in rows.variables.values()
            ),
            "without the junk rows (outliers='keep' keeps them)": not options.lag_count
            and len(values) < raw.n,
            "with the lags": bool(options.lag_count),
            "within clusters": of_clusters is not None,
        }
        how = " and ".join(change for change, made in changes.items() if made)
        raise DataError(f"{error} That is so {how or 'of the differences between rows'}.") from None


def _junk_check(positions: Ints | None, options: Options) -> Check:
    if positions is None:
        return Check(JUNK, "not checked", "There are too few rows for the columns to tell.")
    if not len(positions):
        return Check(JUNK, "holds", "No row is far from the rest in a way of its own.")
    one, count = len(positions) == 1, len(positions)
    named = ", ".join(str(row + 1) for row in positions[:_NAMED])
    named += f" and {count - _NAMED:,} more" * (count > _NAMED)
    evidence = f"{'Row' if one else 'Rows'} {named} {'is' if one else 'are'} far from the rest."
    they, them = ("It was", "it") if one else ("They were", "them")
    if options.drops_outliers:
        action = f"{they} set aside as junk; outliers='keep' (--outliers keep) keeps {them}."
        return Check(JUNK, "mended", evidence, action)
    action = f"{they} kept; outliers='drop' (--outliers drop) sets {them} aside."
    return Check(JUNK, "fails", evidence, action)
