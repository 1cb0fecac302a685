"""Putting each column on its scale, and saying which."""

from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.findings import Check, Scale, Variable
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure import cuts, latent, scales
from pyhybridadmg.measure.dependence import Serial
from pyhybridadmg.measure.options import Choice
from pyhybridadmg.measure.sample import Sample
from pyhybridadmg.measure.scales import LOG, RANKS, RAW

ASSUMPTION: Final = "columns' scales"

_FIXED: Final[dict[object, int]] = {
    "raw": RAW,
    "nominal": RAW,
    "log": LOG,
    "ranks": RANKS,
    "ordinal": RANKS,
}
_NAMES: Final[tuple[Scale, ...]] = ("raw", "log", "ranks")
_AS: Final = {
    "log": "as logarithms",
    "ranks": "as normal scores of their ranks",
    "ordinal": "as cuts of continuous variables, by polychoric correlations",
}


class Plan(NamedTuple):
    """The scale of each column."""

    scales: Ints
    """`RAW`, `LOG` or `RANKS`."""
    cut: Bools
    """Whether the column stands for a normal variable behind it, whatever its entry in `scales`."""

    @property
    def is_raw(self) -> bool:
        """Whether it leaves every column as it is."""
        return not (self.scales.any() or self.cut.any())

    def name(self, j: int) -> Scale:
        """Return the name of a column's scale."""
        return "ordinal" if self.cut[j] else _NAMES[self.scales[j]]

    def apply(self, rows: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the rows on these scales, and each column's Hermite series."""
        series = np.tile(latent.CONTINUOUS, (len(self.cut), 1))
        rows = rows if self.is_raw else np.array(rows, order="F")
        for j in np.flatnonzero(self.cut | (self.scales == RANKS)):
            scores = latent.normal_scores(rows[:, j], weights)
            rows[:, j] = scores.values if self.cut[j] else scores.values * scores.deviation
            if self.cut[j]:
                series[j] = scores.series
        for j in np.flatnonzero(~self.cut & (self.scales == LOG)):
            rows[:, j] = np.log(rows[:, j])
        return rows, series


class Columns(NamedTuple):
    """The scales to use, another choice that is nearly as good, and what to tell the user."""

    plan: Plan
    other: Plan | None
    variables: dict[str, Variable]
    check: Check


def choose_scales(
    rows: Floats,
    sample: Sample,
    variables: Mapping[str, Variable],
    given: Mapping[str, Choice],
    rest: str,
    serial: Serial,
) -> Columns:
    """Return the `given` scales, with `rest` for the other columns, which may be ``"auto"``."""
    names = list(variables)
    wanted = [given.get(variable.column, rest) for variable in variables.values()]
    wanted = [rest if isinstance(choice, tuple) else choice for choice in wanted]
    fixed = np.array([_FIXED.get(choice, -1) for choice in wanted])
    known, automatic = (
        np.array([choice == kind for choice in wanted]) for kind in ("ordinal", "auto")
    )
    positive = sample.ordered[:, 0] > 0
    if rows is not sample.rows and positive.any():
        positive = np.fmin.reduce(rows) > 0
    for j in np.flatnonzero((fixed == LOG) & ~positive)[:1]:
        raise DataError(
            f"Column {names[j]!r} has {np.nanmin(rows[:, j]):g}, which has no logarithm. Give it "
            "the scale 'ranks' or 'auto'."
        )

    worth = 1 / serial.design_effect
    if serial.wanders:
        best = kept = scales.choose_for_trends(rows, fixed, positive & ~sample.coarse)
    else:
        best, kept = scales.choose(sample, fixed, positive, worth)
    plan, other = (
        Plan(np.where(automatic, s, np.maximum(fixed, RAW)), known) for s in (kept, best)
    )
    if (coarse := automatic & sample.coarse).any() and not serial.wanders:
        uncut = Plan(np.where(known, RAW, other.scales), np.zeros_like(known))
        found = cuts.choose(Sample(uncut.apply(sample.rows)[0]), known, coarse, worth)
        plan, other = plan._replace(cut=found.best), other._replace(cut=found.other)
    doubtful = [name for j, name in enumerate(names) if plan.name(j) != other.name(j)]

    described = {}
    for j, (name, variable) in enumerate(variables.items()):
        scale = plan.name(j) if variable.scale == "raw" else variable.scale
        two = scale == "raw" and sample.levels[j] == 2
        described[name] = variable._replace(scale="0/1" if two else scale)
    passed_over = [names[j] for j in np.flatnonzero(kept != plan.scales)]
    check = _check(described, doubtful, passed_over)
    return Columns(plan, other if doubtful else None, described, check)


def _check(variables: Mapping[str, Variable], doubtful: list[str], passed_over: list[str]) -> Check:
    groups = {scale: [name for name, v in variables.items() if v.scale == scale] for scale in _AS}
    parts = [f"{listed(names)} {_AS[scale]}" for scale, names in groups.items() if names]
    done = [f"Took {'; '.join(parts)}."] if parts else []
    if doubtful:
        done.append(f"A sure claim must also hold on the next best scale for {listed(doubtful)}.")
    if passed_over:
        evidence = (
            f"On another scale, {listed(passed_over)} would be more nearly linear in the rest."
        )
        advice = "They were left as they stand; plain=False (--no-plain) chooses the scales."
        return Check(ASSUMPTION, "fails", evidence, " ".join([advice, *done]))
    if parts:
        evidence = "Some columns are not on a linear scale."
        return Check(ASSUMPTION, "mended", evidence, " ".join(done))
    evidence = "No other scale makes a column more nearly linear in the rest."
    return Check(ASSUMPTION, "holds", evidence, *done)
