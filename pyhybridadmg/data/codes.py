"""Codes that stand for a missing value: those declared, and those that may have been forgotten."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.messages import listed, name_flags, require_names
from pyhybridadmg.errors import DataError

type Codes = str | float | Iterable[str | float]
type NaValues = Codes | Mapping[str, Codes] | None

_USUAL: Final = re.compile(r"-?(9+[6-9]|9+\.(9+|25)|77+|88+|666+|[789])|-[1-6]")


def spell(na_values: NaValues) -> list[str]:
    """Return the codes as the command line has them: ``CODE`` or ``COLUMN=CODE``.

    Examples
    --------
    >>> spell(-99), spell({"age": [998, 999], "pay": []})
    (['-99'], ['age=998', 'age=999', 'pay='])
    """
    if isinstance(na_values, Mapping):
        pairs = [f"{name}={code}" for name, codes in na_values.items() for code in spell(codes)]
        return pairs or [""]
    if isinstance(na_values, str) or not isinstance(na_values, Iterable):
        return [] if na_values is None else [str(na_values)]
    return [str(code) for code in na_values] or [""]


def by_column(codes: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """Return each column's codes."""
    found: dict[str, list[str]] = {name: [] for name in names}
    for entry in codes:
        name, _, code = entry.rpartition("=")
        require_names([name] if name else [], names)
        for column in [name] if name else names:
            found[column] += [code.strip()]
    return found


def refuse_undeclared(names: Sequence[str], rows: Floats, given: Sequence[str]) -> None:
    """Refuse values that lie so far from the rest of a column that they may be missing codes."""
    if "" in given:
        return
    ends = {-1: np.fmin.reduce(rows, initial=np.inf), 1: np.fmax.reduce(rows, initial=-np.inf)}
    found: dict[str, list[float]] = {}
    settled = {entry.rpartition("=")[0] for entry in given if "=" in entry}
    for sign, end in ends.items():
        for j in np.flatnonzero(np.isfinite(end)).tolist():
            if names[j] not in settled and (far := _far_out(rows[:, j], end[j], sign)):
                found.setdefault(names[j], []).extend(far)
    if not found:
        return
    values = sorted({value for far in found.values() for value in far})
    wanted = [_spelt(value) for value in values]
    if any(
        np.isin(rows[:, j], list({*values} - {*found.get(name, ())})).any()
        for j, name in enumerate(names)
    ):  # A code in one column is an ordinary value in another.
        wanted = [f"{name}={_spelt(value)}" for name, far in found.items() for value in far]
    real = [*given, *(f"{name}=" for name in found)] if given else []
    wanted = [*given, *wanted]
    raise DataError(
        f"{' and '.join(map(_spelt, values))} in {listed(found)} "
        f"{'is' if len(values) == 1 else 'are'} far from the other values, as a code for a "
        f"missing value would be. If so, give na_values={wanted!r} (on the command line, "
        f"{name_flags('--na-values', wanted)}). If not, give na_values={real!r} "
        f"({name_flags('--na-values', real)})."
    )


def _far_out(column: Floats, end: float, sign: int) -> list[float]:
    """Return the values at one end of a column that look like codes."""
    if not _USUAL.fullmatch(_spelt(end)):
        # Any other whole number must be repeated, and ten times the rest's range away.
        if end % 1 or not end:
            return []
        for cells in (column[:: 1 + len(column) // 1000], column):
            rest = np.unique(cells[sign * cells < sign * end])
            if len(rest) < 3 or np.abs(rest - end).min() <= 10 * np.ptp(rest):
                return []
        return [end] if (column == end).sum() > 1 else []
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    values, counts = values[::-sign], counts[::-sign]
    while len(values) > 3 and sign * values[-1] < -90 and _USUAL.fullmatch(_spelt(values[-1])):
        values = values[:-1]  # A code at the other end would hide this one.
    for k in range(1, len(values) - 1):
        code, rest = values[k - 1], values[k:]
        if not _USUAL.fullmatch(_spelt(code)):
            break
        gap, extent = abs(code - rest[0]), abs(rest[0] - rest[-1])
        most = counts[:k].max()
        if abs(values[0]) > 10:
            far = gap > 3 * extent or (counts[:k].sum() > 1 and gap > extent / 2)
        else:  # A single digit may well be the tail of a count, so it takes more.
            far = counts.sum() >= 30 and gap >= (extent if most > 1 else 4 * extent)
        piled = most > 4 or (most > 1 and (values[0] <= -9 or gap > extent / 4))
        negative = piled and code < 0 <= rest[0] and len(rest) > 2
        if gap >= 2 and sign * code > 0 and (far or negative):
            return sorted(values[:k].tolist())
    return []


def _spelt(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
