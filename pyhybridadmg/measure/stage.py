"""The steps from rows of numbers to a dataset, in order.

1. Junk rows are set aside.
2. Each column is put on its scale.
3. Declared lags are added, and clusters' means are taken out.
4. Dependence that remains between rows lowers n.
5. The model's other assumptions are checked. Each doubt that is left adds an alternative reading.

A plain reading makes the same checks, and changes only what the user asked to have changed.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import Alternative, Check, Variable
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure import caution, conditions, dependence, design, independence, outliers
from pyhybridadmg.measure.columns import Plan, choose_scales
from pyhybridadmg.measure.design import Design
from pyhybridadmg.measure.measured import Measured, Recipe, estimate, of_plain
from pyhybridadmg.measure.options import Choice, Options
from pyhybridadmg.measure.sample import Sample

JUNK: Final = "no junk rows"

_NAMED: Final = 10


class _Rows(NamedTuple):
    """The rows in use, on their scales."""

    values: Floats
    variables: dict[str, Variable]
    design: Design
    recipe: Recipe


def measure(
    raw: Dataset,
    variables: Mapping[str, Variable],
    declared: Design,
    given: Mapping[str, Choice],
    rest: str | None,
    options: Options,
    near_sums: list[str],
) -> Dataset:
    """Return the dataset for the rows of `raw`, which is their plain reading."""
    assert raw.rows is not None
    rows, sample = raw.rows, Sample.of(raw.rows, raw.correlation)
    if is_experiment := declared.sampling.conditions is not None:
        junk = conditions.find_junk(rows, declared.sampling)
    else:
        junk = outliers.find_junk(rows, sample) if sample.is_ample else None
    numbers = None if junk is None else np.sort(declared.positions[junk]) + 1
    if junk is not None and len(junk) and options.drops_outliers:
        keep = np.delete(np.arange(len(rows)), junk)
        rows, declared = rows.T.take(keep, axis=1).T, declared.at(keep)  # Columns stay contiguous.
        sample = Sample.of(rows)

    judged = conditions.within(rows, declared.sampling) if is_experiment else rows
    serial = dependence.serial(judged, Sample.of(judged) if is_experiment else sample)
    sample = conditions.typical(rows, declared.sampling) if is_experiment else sample
    rest = rest or ("as given" if options.plain else "auto")
    columns = choose_scales(rows, sample, variables, given, rest, serial)
    differenced = serial.wanders and not (options.plain or options.lag_count or options.cluster)

    def scaled(plan: Plan) -> _Rows:
        values, series = plan.apply(rows, declared.sampling.weights)
        return _Rows(values, columns.variables, declared, Recipe(series))

    def reduced(levels: _Rows) -> Measured:
        return _reduce(_differences(levels) if differenced else levels, options, raw)

    data = reduced(levels := scaled(columns.plan))
    assert data.rows is not None
    sample, left = (sample, serial) if data.rows is rows else (Sample.of(data.rows), None)
    if is_experiment:
        sample = Sample.of(judged := conditions.within(data.rows, data.sampling))
        left = dependence.serial(judged, sample)
    data, rows_check = independence.examine(data, sample, serial, left, differenced, options)
    data, more = caution.examine(data, sample, near_sums, options)
    if columns.other is not None:
        with suppress(DataError):
            data = _with_reading(data, reduced(scaled(columns.other)))
    if rows_check.verdict == "mended" and not (options.is_timed or options.cluster):
        # Declaring time or clusters would leave what is new in each row.
        with suppress(DataError):
            news = _differences(levels, by_regression=differenced)
            data = _with_reading(data, _reduce(news, options, raw))
    return replace(
        data,
        checks=(columns.check, _junk_check(numbers, options), rows_check, *more),
        outliers=tuple(numbers.tolist()) if numbers is not None and options.drops_outliers else (),
    )


def _with_reading(data: Measured, other: Measured) -> Measured:
    reading = Alternative(other.correlation, other.inflated(data.inflation).n / data.n)
    return replace(data, alternatives=(*data.alternatives, reading))


def _differences(rows: _Rows, by_regression: bool = False) -> _Rows:
    """Take from each row the one before it, or what all the columns of that one predict."""
    now, before = rows.values[1:], rows.values[:-1]
    steps = dependence.innovations(now, before) if by_regression else now - before
    return rows._replace(values=steps, design=rows.design.at(np.arange(1, len(steps) + 1)))


def _arranged(rows: _Rows, options: Options) -> _Rows:
    """Add the lags, prepare the centring within clusters, and leave out what is to be omitted."""
    values, variables, declared, recipe = rows
    if lags := options.lag_count:
        position = {name: j for j, name in enumerate(variables)}
        values, variables, declared = design.with_lags(values, variables, declared, lags)
        stems = (name.removesuffix(f"[t-{v.lag}]") for name, v in variables.items())
        recipe = recipe.at([position[stem] for stem in stems])
    if declared.sampling.clusters is not None and options.within:
        constant = design.is_constant_within(values, declared.sampling.clusters)
        biased = lags and not constant.all()
        bias = design.panel_bias(values, declared.sampling, constant, lags) if biased else None
        recipe = Recipe(recipe.series, constant, bias)
    if options.omitted:
        require_names(options.omitted, list(variables))
        keep = [j for j, name in enumerate(variables) if name not in options.omitted]
        variables = {name: v for name, v in variables.items() if name not in options.omitted}
        values, recipe = values[:, keep], recipe.at(keep)
    return _Rows(values, variables, declared, recipe)


def _reduce(rows: _Rows, options: Options, raw: Dataset) -> Measured:
    values, variables, declared, recipe = _arranged(rows, options)
    if values is raw.rows and recipe.is_plain and declared.sampling.weights is None:
        return of_plain(replace(raw, sampling=declared.sampling, variables=variables), recipe)
    try:
        data = estimate(list(variables), values, declared.sampling, recipe)
    except DataError as error:
        rescaled = any(v.scale in ("log", "ranks", "ordinal") for v in variables.values())
        changes = {
            "on the columns' scales (scales='raw' keeps them as they stand)": rescaled,
            "with the lags": bool(options.lag_count),
            "within clusters": recipe.of_clusters is not None,
        }
        how = " and ".join(change for change, made in changes.items() if made)
        how = how or "once the rows are measured (plain=True takes them as given)"
        raise DataError(f"{error} That is so {how}.") from None
    return replace(data, variables=variables)


def _junk_check(numbers: Ints | None, options: Options) -> Check:
    if numbers is None:
        return Check(JUNK, "not checked", "There are too few rows for the columns to tell.")
    if not len(numbers):
        return Check(JUNK, "holds", "No row is far from the rest in a way of its own.")
    one, count = len(numbers) == 1, len(numbers)
    named = ", ".join(str(row) for row in numbers[:_NAMED])
    named += f" and {count - _NAMED:,} more" * (count > _NAMED)
    evidence = f"{'Row' if one else 'Rows'} {named} {'is' if one else 'are'} far from the rest."
    they, them = ("It was", "it") if one else ("They were", "them")
    if options.drops_outliers:
        action = f"{they} set aside as junk; outliers='keep' (--outliers keep) keeps {them}."
        return Check(JUNK, "mended", evidence, action)
    action = f"{they} kept; outliers='drop' (--outliers drop) sets {them} aside."
    return Check(JUNK, "fails", evidence, action)
