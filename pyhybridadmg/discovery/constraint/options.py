"""The settings of the constraint-based searches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.zhang import ALL_RULES
from pyhybridadmg.settings import require_between, require_choice

SkeletonMethod = Literal["stable", "original", "stable.fast"]
FciType = Literal["normal", "anytime", "adaptive"]
Jci = Literal["0", "1", "12", "123"]

_SHARED = ("alpha", "m_max", "skel_method", "fixed_gaps", "fixed_edges", "na_delete", "max_tests")
_COLLIDERS = (*_SHARED, "conservative", "maj_rule")
USED_BY = {
    "skeleton": _SHARED,
    "pc": (*_COLLIDERS, "solve_confl"),
    "fci": (
        *_COLLIDERS,
        "type",
        "pdsep_max",
        "do_pdsep",
        "rules",
        "selection_bias",
        "jci",
        "context_vars",
    ),
    "rfci": (*_COLLIDERS, "rules"),
}
"""The options that each search reads."""


@dataclass(frozen=True, eq=False)
class Options:
    """pcalg's arguments in snake case, with its defaults. `pyhybridadmg.fci` explains them."""

    alpha: float = 0.05
    m_max: int | None = None
    skel_method: SkeletonMethod = "stable"
    fixed_gaps: Bools | None = None
    fixed_edges: Bools | None = None
    na_delete: bool = True
    conservative: bool = False
    maj_rule: bool = False
    solve_confl: bool = False
    type: FciType = "normal"
    pdsep_max: int | None = None
    do_pdsep: bool = True
    rules: tuple[bool, ...] = ALL_RULES
    selection_bias: bool = True
    jci: Jci = "0"
    context_vars: tuple[int, ...] = ()
    max_tests: int | None = None
    unsupported: Bools | None = None
    """The required edges that the tests would remove. No orientation leans on them."""

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)
        vars(self)["alpha"] = float(self.alpha)
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in ("m_max", "pdsep_max", "max_tests"):
                vars(self)[field.name] = _limit(field.name, value)
            elif isinstance(field.default, bool):
                vars(self)[field.name] = _switch(field.name, value)
        if np.shape(self.rules) != (10,):
            raise SettingError("rules must be ten Booleans, one for each of Zhang's rules.")
        vars(self)["rules"] = tuple(_switch("Each of rules", rule) for rule in self.rules)
        require_choice("The skeleton method", self.skel_method, get_args(SkeletonMethod))
        require_choice("type", self.type, get_args(FciType))
        require_choice("jci", self.jci, get_args(Jci))
        if self.jci != "0" and self.selection_bias:
            raise SettingError(
                "jci assumes no selection. Add selection_bias=False (--no-selection-bias)."
            )
        if self.type == "anytime" and self.m_max is None:
            raise SettingError("Anytime FCI needs m_max.")
        if self.type == "adaptive" and self.m_max is not None:
            raise SettingError("Adaptive FCI sets its own m_max; leave that out.")
        if self.conservative and self.maj_rule:
            raise SettingError("Choose the conservative rule or the majority rule, not both.")

    def select(self, columns: Sequence[int]) -> Self:
        """Return the options for these columns, in this order."""
        block = np.ix_(columns, columns)
        matrices: dict[str, Any] = {
            name: value[block]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        context = tuple(i for i, column in enumerate(columns) if column in self.context_vars)
        return replace(self, context_vars=context, **matrices)

    def used_by(self, method: str) -> dict[str, Any]:
        """Return the options that a search reads."""
        return {name: getattr(self, name) for name in USED_BY[method]}


def _limit(name: str, value: object) -> int | None:
    if value is None or (isinstance(value, Real) and value == math.inf):
        return None
    if isinstance(value, bool) or not (isinstance(value, Real) and value % 1 == 0) or value < 0:
        raise SettingError(f"{name} must be a whole number from 0 up, or None, not {value!r}.")
    return int(float(value))


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise SettingError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


DEFAULTS = Options()
