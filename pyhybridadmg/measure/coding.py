"""Text and categories as numbers: 0/1, the codes of an order, or an indicator for each level."""

import re
from collections.abc import Mapping
from typing import Final, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from pyhybridadmg.data.findings import Variable
from pyhybridadmg.data.messages import leave_out, listed, name_flags
from pyhybridadmg.data.table import Table
from pyhybridadmg.errors import DataError
from pyhybridadmg.measure.options import Choice, label, spell_scales

MAX_LEVELS: Final = 100
_SUGGESTED_LEVELS: Final = 12
_BASELINE: Final = re.compile(
    r"(no|n|non|nein|not|none|never|false|absent|off|neg(ative)?|control|placebo|untreated|low"
    r"|before|pre)([-_ ].*)?",
    re.IGNORECASE,
)
"""The level that gets 0, where the alphabet would give it 1."""


class Coded(NamedTuple):
    """A table of numbers, and what each of its columns stands for."""

    table: Table
    variables: dict[str, Variable]
    notes: list[str]


def encode(table: Table, given: Mapping[str, Choice]) -> Coded:
    """Replace each column of labels by numbers. Refuse one whose order is not known."""
    frame, notes = table.frame, []
    unclear: dict[str, tuple[str, ...]] = {}
    variables: dict[str, Variable] = {}
    coded: dict[str, pd.Series] = {}
    for name, dtype in zip(map(str, frame.columns), frame.dtypes, strict=True):
        choice = given.get(name)
        if dtype.kind in "Mm":
            unclear[name] = ()
        elif dtype.kind in "fiub" and choice != "nominal" and not isinstance(choice, tuple):
            variables[name] = Variable(name)
        else:
            codes, levels, ordered = _levels(frame[name], choice)
            if choice == "nominal":
                indicators = _indicators(name, codes, levels)
                coded |= indicators
                for node, level in zip(indicators, levels[1:], strict=True):
                    variables[node] = Variable(name, "nominal", (levels[0], level))
                notes.append(f"Each level of {name!r} is set against {levels[0]!r}.")
            elif ordered or len(levels) == 2:
                coded[name], variables[name] = codes, Variable(name, "raw", levels)
                key = ", ".join(f"{level} = {code}" for code, level in enumerate(levels))
                notes.append(f"Column {name!r} is coded {key}.")
            else:
                unclear[name] = levels
    if unclear:
        _refuse(table, unclear, given)
    if not coded:
        return Coded(table, variables, notes)
    if clashes := [node for node in coded if node in frame and variables[node].column != node]:
        raise DataError(f"A level would be named {listed(clashes)}, as a column is. Rename it.")
    columns = {node: coded[node] if node in coded else frame[node] for node in variables}
    numbers = pd.DataFrame({node: column.array for node, column in columns.items()}, frame.index)
    return Coded(Table(numbers), variables, notes)


def _levels(column: pd.Series, choice: Choice | None) -> tuple[pd.Series, tuple[str, ...], bool]:
    """Return a column's codes, with NaN for a gap, their labels, and whether those are in order."""
    categories = pd.Categorical(column)
    ordered = bool(categories.ordered) and choice != "nominal"
    if not ordered:
        categories = categories.remove_unused_categories()
    found = [label(level) for level in categories.categories]
    levels = found
    if isinstance(choice, tuple):
        levels, ordered = list(choice), True
        used = np.unique(categories.codes[categories.codes >= 0])
        if strangers := [found[code] for code in used if found[code] not in choice]:
            raise DataError(
                f"Column {column.name!r} has {listed(strangers)}, which its levels in scales= "
                "lack. Add each in its place or, if it stands for a missing value, list it in "
                "na_values= (--na-values)."
            )
    elif not ordered and len(found) == 2:
        levels = sorted(found, key=lambda level: not _BASELINE.fullmatch(level))
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position.get(level, np.nan) for level in found), np.nan])
    return pd.Series(recoded[categories.codes], column.index), tuple(levels), ordered


def _indicators(name: str, codes: pd.Series, levels: tuple[str, ...]) -> dict[str, pd.Series]:
    if not 1 < len(levels) <= MAX_LEVELS:
        raise DataError(
            f"A nominal column may have from 2 to {MAX_LEVELS} levels, and {name!r} has "
            f"{len(levels):,}. Leave it out with {leave_out([name])}, or if it says which group "
            f"each row is from, give cluster={name!r} (--cluster)."
        )
    return {
        f"{name}={level}": codes.eq(code).astype(float).mask(codes.isna())
        for code, level in enumerate(levels[1:], 1)
    }


def _refuse(
    table: Table, unclear: Mapping[str, tuple[str, ...]], given: Mapping[str, Choice]
) -> NoReturn:
    names = list(unclear)
    message = table.not_numbers(names)
    dates = [name for name in names if table.frame[name].dtype.kind in "Mm"]
    if dates:
        message += f" If {dates[0]!r} puts the rows in order, give time={dates[0]!r} (--time)."
    if few := [name for name in names if 2 < len(unclear[name]) <= _SUGGESTED_LEVELS]:
        nominal = {**given, **dict.fromkeys(few, "nominal")}
        ordered = {few[0]: list(unclear[few[0]])}
        message += (
            f" To keep {listed(few)} as unordered categories, give scales={nominal!r} "
            f"({name_flags('--scales', spell_scales(nominal))}). If the levels have an order, list "
            f"them in it, as in scales={ordered!r} "
            f"({name_flags('--scales', spell_scales(ordered))})."
        )
    raise DataError(message)
