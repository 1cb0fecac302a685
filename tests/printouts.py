"""Comparing what a program prints with what a page shows."""

import difflib
import re
from decimal import Decimal

_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?)")


def same_printout(printed, shown):
    """Say whether the words are equal, spacing aside, and the numbers equal up to rounding."""
    first, second = _NUMBER.split(printed), _NUMBER.split(shown)
    words = [[text.split() for text in parts[::2]] for parts in (first, second)]
    return words[0] == words[1] and all(map(_close, first[1::2], second[1::2], strict=True))


def assert_same_printout(printed, shown):
    lines = difflib.unified_diff(shown.splitlines(), printed.splitlines(), "shown", "printed", n=1)
    assert same_printout(printed, shown), "\n".join(lines)


def _close(first, second):
    """Allow one in the last digit and one part in a million, but nothing in a small count.

    Processors differ far below that, though enough to round a printed digit the other way.
    """
    a, b = (Decimal(text.replace(",", "")) for text in (first, second))
    last = min(a.as_tuple().exponent, b.as_tuple().exponent)
    if last == 0 and abs(a) < 1000:
        return a == b
    return abs(a - b) <= Decimal(10) ** last + abs(a) / 10**6
