"""Checks on the arguments that users pass. Each raises `SettingError`."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from pyhybridadmg.errors import SettingError


def require_count(name: str, value: object, least: int = 0, most: float = math.inf) -> None:
    """Refuse all but a whole number from `least` to `most`."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"of at least {least}" if math.isinf(most) else f"from {least} to {most:,}"
        raise SettingError(f"{name} must be a whole number {span}, not {value!r}.")


def require_between(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    """Refuse all but a number strictly between `low` and `high`."""
    if not (isinstance(value, Real) and low < float(value) < high):
        span = f"above {low:g}" if math.isinf(high) else f"between {low:g} and {high:g}"
        raise SettingError(f"{name} must be a number {span}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse all but one of the `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
