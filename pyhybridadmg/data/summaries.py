"""Last rows that hold totals, means or other statistics of the rows above them."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.checks import rounding_step, rounding_steps
from pyhybridadmg.errors import DataError

MOST: Final = 10
"""How many last rows are examined."""

_UNLIKELY: Final = 1e-4
_TOTAL: Final = re.compile(r"((grand )?totals?|sum|mean|average|median|sd|std\.? ?dev\.?):?", re.I)
_OTHER: Final = re.compile(r"(min(imum)?|max(imum)?|count|n):?", re.I)


def count_summaries(
    columns: Sequence[Floats], labels: Sequence[str], place: Callable[[int], str]
) -> int:
    """Return how many last rows are summaries. `labels` has the text, if any, of each candidate.

    A row is one if its cells equal statistics of the rows above, to the digits shown, and an
    observation would hardly do so by chance. A label only decides where the numbers cannot.
    """
    base = len(columns[0]) - len(labels)
    statistics = functools.cache(lambda j: _statistics(columns[j], base))
    tails = np.array([column[base:] for column in columns]).T
    slacks = 0.501 * rounding_steps(tails) + 1e-9 * np.abs(tails)

    def chance(above: int, row: int) -> float:
        """Return the chance that an observation agrees so well, or infinity if this does not."""
        filled = np.flatnonzero(np.isfinite(tails[row])).tolist()
        misses, agreeing = 0, []
        for j in filled:
            value, slack = tails.item(row, j), slacks.item(row, j)
            if any(abs(statistic - value) <= slack for statistic in statistics(j)[above]):
                agreeing.append((j, slack))
            elif (misses := misses + 1) > (len(filled) >= 4):
                return math.inf
        product, alike = float(len(filled) ** misses), np.ones(base + above, bool)
        for j, slack in agreeing:
            rest = columns[j][: base + above]
            near = np.logical_or.reduce([np.abs(rest - s) <= slack for s in statistics(j)[above]])
            low, high = np.nanmin(rest), np.nanmax(rest)
            far = abs(tails[row, j] - (low + high) / 2) > high - low + 6 * slack
            novel = far or slack < rounding_step(rest, 0) / 4  # No observation is like it.
            product *= (0.5 / len(rest)) ** 2 if novel else (near.sum() + 0.5) / len(rest)
            alike &= near & (not novel)
        return 1.0 if alike.any() else product

    for first, label in enumerate(labels):
        odds = chance(first, first)
        if odds < _UNLIKELY or _TOTAL.fullmatch(label) or (_OTHER.fullmatch(label) and odds <= 1):
            later = range(first + 1, len(labels))
            if all(_TOTAL.fullmatch(labels[i]) or chance(first, i) < math.inf for i in later):
                return len(labels) - first
            if odds < _UNLIKELY**2:
                raise DataError(
                    f"The numbers in {place(base + first)} are statistics of the rows above, but "
                    "some below it are not. Delete the rows that are not observations."
                )
    return 0


def _statistics(column: Floats, base: int) -> list[list[float]]:
    """Return the statistics of the first `base` cells, of the first ``base + 1``, and so on."""
    known = np.sort(column[:base][np.isfinite(column[:base])])
    if len(known) < 2:
        return [[]] * (len(column) - base)
    centre, cut = float(known.mean()), max(1, len(known) // 2 - MOST)
    n, total, squares = len(known), 0.0, float(((known - centre) ** 2).sum())
    order = known[[0, *range(cut, n - cut), -1]].tolist()  # Enough for the median and the extremes.
    found = []
    for value in column[base:].tolist():
        variance = max(squares - total * total / n, 0) / (n - 1)
        spread = [variance, *map(math.sqrt, (variance, variance * (n - 1) / n, variance / n))]
        middle = (order[len(order) // 2] + order[(len(order) - 1) // 2]) / 2
        mean = centre + total / n
        found.append([n, n * mean, mean, middle, order[0], order[-1], *spread])
        if math.isfinite(value):
            step = value - centre
            n, total, squares = n + 1, total + step, squares + step * step
            order = sorted([*order, value])
    return found
