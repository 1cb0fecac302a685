"""Total causal effects, and how far they could be from their estimates."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.sem.equivalence import equivalence_class
from pyhybridadmg.sem.information import IGNORES_SEARCH, critical_value
from pyhybridadmg.sem.ranges import Span, graph_limit, over_class
from pyhybridadmg.settings import require_between, require_count

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats, Ints
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.findings import Scale
    from pyhybridadmg.graphs.knowledge import KnowledgeLike
    from pyhybridadmg.sem.fit import Fit

NO_BOWS = (
    "These effects assume no bows: that no direct cause shares a hidden cause with its effect. "
    "Data alone often cannot reveal one, and with one the true effect can lie outside the range."
)
_OWN_BOWS = (
    "These effects assume the graph as given, with no bows but its own. Equivalent graphs are not "
    "listed for a graph with a bow, so there are no ranges."
)
_DRAWN = (
    "The probability is that of a directed path. The interval is over both graphs and weights. It "
    "allows for a hidden cause beside a direct one only where the data can tell them apart."
)
_SHOWN = 25
_UNITS: dict[Scale, str] = {
    "log": "in natural logarithms",
    "ranks": "in SDs of their normal scores",
    "ordinal": "in SDs of the continuum behind them",
}


class Intervals(NamedTuple):
    """What draws of graphs and weights say of each effect, on the correlation scale."""

    probability: Floats
    total: Floats
    """The matrix of the lower bounds, then that of the upper ones."""
    direct: Floats
    indirect: Floats


@dataclass(frozen=True, repr=False)
class Effect:
    """The change in `effect` when `cause` is raised by one unit, along all directed paths."""

    cause: str
    effect: str
    probability: float
    """That the effect is not zero. NaN for a graph that was given, not learned."""
    low: float
    high: float
    """With `low`, an interval over graphs and weights; for a given graph, the class's range."""
    estimate: float
    """In the fitted graph."""
    se: float
    lower: float
    upper: float
    """With `lower`, an interval for sampling error that takes the graph as given."""
    direct: float
    """The part of `estimate` that goes through no other variable."""
    direct_low: float
    direct_high: float
    indirect: float
    """The rest of `estimate`."""
    indirect_low: float
    indirect_high: float
    """Each part's interval is like `low` to `high`; NaN for a graph that was given."""
    class_low: float
    class_high: float
    """With `class_low`, the range of the estimate over the graph's equivalence class."""
    near_low: float
    near_high: float
    """With `near_low`, the range over that class and the near-best graphs."""
    with_bow: float
    """The estimate in the graph with the likeliest bow; NaN if none is likely."""
    minimal_absolute: float
    """The least absolute value from `low` to `high`; for a given graph, over its class."""
    complete: bool
    """False if the class was too large to visit in full, so that its range may be too narrow."""
    units: str
    """What the numbers are in: the effect's unit per the cause's."""
    level: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain values."""
        return asdict(self)

    def __repr__(self) -> str:
        interval = f"{self.level * 100:g}% interval"
        fitted = f"{self.estimate:.4g}"
        if self.se > 0:
            fitted += f" (se {self.se:.3g}, {interval} {_between(self.lower, self.upper)})"
        if math.isnan(self.probability):
            rows = {
                "in this graph": fitted,
                "of which direct": f"{self.direct:.4g}",
                "over its class": _between(self.class_low, self.class_high),
                "minimal absolute": f"{self.minimal_absolute:.4g}",
            }
        else:
            rows = {
                "probability": probability_text(self.probability),
                interval: _between(self.low, self.high, 3),
                "  direct": _between(self.direct_low, self.direct_high, 3),
                "  indirect": _between(self.indirect_low, self.indirect_high, 3),
                "in the best graph": f"{self.estimate:.4g}",
            }
        lines = [f"Total effect of {quote(self.cause)} on {quote(self.effect)}"]
        rows["units"] = self.units
        lines += [f"  {label:<20}{value}" for label, value in rows.items()]
        return "\n".join([*lines, *_wrapped(self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """The total effect of each variable on each other; ``it["x", "y"]`` gives one `Effect`."""

    fit: Fit
    level: float
    _class: Span
    _near: Span
    _bow: Fit | None = None
    _drawn: Intervals | None = None

    @property
    def members(self) -> int:
        """How many members of the class were visited."""
        return self._class.graphs

    @property
    def complete(self) -> bool:
        """Whether every range over the class is sure to be that of the whole class."""
        return bool(self._class.exact.all())

    @property
    def minimal_absolute(self) -> pd.DataFrame:
        """Each effect's smallest absolute value; the row is the cause and the column the effect."""
        names, scale = list(self.fit.graph.observed), self.fit.data.scale
        return pd.DataFrame(self._overall.least * scale / scale[:, None], names, names)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the numbers assume, and what they leave out."""
        return self._notes(self.complete)

    def table(self, surest: int | None = None) -> pd.DataFrame:
        """Return the fields of `Effect`, for each ordered pair whose effect may not be zero.

        Given `surest`, it has only that many pairs, in order: those whose smallest absolute effect
        is largest once standardized, then the likeliest, and then those whose estimate is largest.
        """
        causes, effects = pairs = self._possible()
        if surest is not None:
            require_count("surest", surest)
            likely = [self._drawn.probability[pairs]] if self._drawn else []
            keys = np.abs(self.fit.information.total[pairs]), *likely, self._overall.least[pairs]
            top = np.lexsort(-np.array(keys))[:surest]
            causes, effects = causes[top], effects[top]
        table = pd.DataFrame(self._columns(causes, effects), copy=False)
        table.attrs["notes"] = self.notes
        return table

    @property
    def count(self) -> int:
        """How many ordered pairs have an effect that may not be zero."""
        return len(self._possible()[0])

    def to_dict(self) -> dict[str, Any]:
        """Return the table and its notes as plain values."""
        return {
            "level": self.level,
            "members": self.members,
            "near_best_graphs": self._near.graphs - self.members,
            "complete": self.complete,
            "notes": list(self.notes),
            "effects": self.table().to_dict("records"),
        }

    def __getitem__(self, pair: tuple[str, str]) -> Effect:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise SettingError(
                f"Name a cause and an effect, as in effects['x', 'y'], not {pair!r}."
            )
        a, b = (self.fit.graph.index(str(name)) for name in pair)
        if max(a, b) >= self.fit.data.p:
            raise SettingError(
                f"{self.fit.graph.nodes[max(a, b)]!r} is hidden, and these effects are among the "
                "observed variables. The fit's total_effects has the hidden ones too."
            )
        if a == b:
            raise SettingError(f"The cause and the effect must differ, but both are {pair[0]!r}.")
        row = {k: v.tolist()[0] for k, v in self._columns(np.array([a]), np.array([b])).items()}
        return Effect(**row, level=self.level, notes=self._notes(row["complete"]))

    def __repr__(self) -> str:
        top = self.table(_SHOWN)
        if self._drawn:
            top = top[top["probability"] > 0.5]
        if top.empty:
            nothing = (
                "No effect is likely." if self._drawn else "No variable has an effect on another."
            )
            return "\n".join([nothing, *_wrapped(self.notes)])

        def spans(prefix: str, digits: int) -> list[str]:
            ends = zip(top[f"{prefix}low"], top[f"{prefix}high"], strict=True)
            return [_between(low, high, digits) for low, high in ends]

        if self._drawn:
            columns = {"probability": [*map(probability_text, top["probability"])]}
            columns[f"{self.level * 100:g}% interval"] = spans("", 3)
            columns |= {part: spans(f"{part}_", 3) for part in ("direct", "indirect")}
            shown = pd.DataFrame(columns)
        else:
            shown = top[["estimate", "se", "direct"]].assign(
                **{"over the class": spans("class_", 4)}
            )
            shown["min. abs."] = top["minimal_absolute"]
        shown.index = pd.Index(
            [
                f"{quote(a)} on {quote(b)}{'' if complete or self._drawn else ' *'}"
                for a, b, complete in top[["cause", "effect", "complete"]].to_numpy()
            ]
        )
        title = f"{'Likely t' if self._drawn else 'T'}otal effects, surest first"
        if self.count > len(top):
            title += f" ({len(top)} of the {self.count:,} in table())"
        text = shown.to_string(float_format="{:.4g}".format, na_rep="-")
        units = units_note(self.fit.data, dict.fromkeys([*top["cause"], *top["effect"]]))
        return "\n".join([title, text, *_wrapped([units, *self.notes])])

    @cached_property
    def _overall(self) -> Span:
        if self._drawn is None:
            return self._class
        low, high = self._drawn.total
        return self._class._replace(low=low, high=high, least=np.maximum(np.maximum(low, -high), 0))

    def _possible(self) -> tuple[Ints, ...]:
        possible = (self._overall.low != 0) | (self._overall.high != 0)
        p = self.fit.data.p
        possible |= self.fit.information.total[:p, :p] != 0 if self._drawn else ~self._class.exact
        np.fill_diagonal(possible, False)
        return np.nonzero(possible)

    def _columns(self, causes: Ints, effects: Ints) -> dict[str, np.ndarray]:
        information, scale = self.fit.information, self.fit.data.scale
        pairs, units = (causes, effects), scale[effects] / scale[causes]

        def at(matrix: Floats) -> Floats:
            return matrix[pairs] * units + 0.0

        distinct, rows = np.unique(causes, return_inverse=True)
        errors = information.effect_errors(distinct)[rows, effects] * units
        estimate, reach = at(information.total), critical_value(self.level) * errors
        names = np.array(self.fit.graph.nodes, dtype=object)
        variables = list(map(self.fit.data.variable, names))
        amounts = np.array([variable.unit for variable in variables], dtype=object)
        steps = np.array([variable.step for variable in variables], dtype=object)
        unknown, drawn, direct = units * np.nan, self._drawn, at(self.fit.estimate.weights)
        return {
            "cause": names[causes],
            "effect": names[effects],
            "probability": drawn.probability[pairs] if drawn else unknown,
            "low": at(self._overall.low),
            "high": at(self._overall.high),
            "estimate": estimate,
            "se": errors,
            "lower": estimate - reach,
            "upper": estimate + reach,
            "direct": direct,
            "direct_low": at(drawn.direct[0]) if drawn else unknown,
            "direct_high": at(drawn.direct[1]) if drawn else unknown,
            "indirect": estimate - direct,
            "indirect_low": at(drawn.indirect[0]) if drawn else unknown,
            "indirect_high": at(drawn.indirect[1]) if drawn else unknown,
            "class_low": at(self._class.low),
            "class_high": at(self._class.high),
            "near_low": at(self._near.low),
            "near_high": at(self._near.high),
            "with_bow": at(self._bow.information.total) if self._bow else unknown,
            "minimal_absolute": at(self._overall.least),
            "complete": self._class.exact[pairs],
            "units": amounts[effects] + " per " + steps[causes],
        }

    def _notes(self, complete: bool) -> tuple[str, ...]:
        graph = self.fit.graph
        notes = [_OWN_BOWS if (graph.directed & graph.bidirected).any() else NO_BOWS]
        if self._drawn:
            notes = [_DRAWN]
        elif not complete:
            notes.append(
                f"Incomplete (*): the ranges come from {self.members:,} graphs, only a part of "
                "those that fit as well, so they may be too narrow. Raise effort to visit more."
            )
        if graph.hidden and not self._drawn:
            notes.append("The ranges take the edges at the hidden nodes as given.")
        if not self.fit.proper:
            notes.append("The solution is improper, so these estimates are not reliable.")
        if not self.fit.converged:
            notes.append("The fit did not converge, so these estimates are not reliable.")
        return (*notes, IGNORES_SEARCH) if self.fit.searched and not self._drawn else (*notes,)


def effects(
    fit: Fit, *, knowledge: KnowledgeLike = None, level: float = 0.95, effort: float = 1.0
) -> Effects:
    """Return the total effects of a fit, with their ranges over its class. See `Fit.effects`."""
    critical_value(level)
    require_between("effort", effort)
    graph, information = fit.graph, fit.information
    if graph.undirected.any():
        raise GraphError("A graph with undirected edges has no causal effects to estimate.")
    span = Span.of(information.total, fit.data.p)
    if not (graph.directed & graph.bidirected).any():
        members = equivalence_class(graph, knowledge)
        if graph not in members:
            raise GraphError("The graph breaks the knowledge, so it is not in the narrowed class.")
        span = over_class(graph, information, members, graph_limit(fit.data.p, effort))
    return Effects(fit, level, span, span)


def units_note(data: Dataset, names: Iterable[str]) -> str:
    """Return a sentence on the units of effects among some variables."""
    scales = data.scales
    groups = {scale: [name for name in names if scales[name] == scale] for scale in _UNITS}
    others = [f"{listed(group)} {_UNITS[scale]}" for scale, group in groups.items() if group]
    but = f", with {'; '.join(others)}" if others else ""
    return f"Effects are in the columns' own units{but}."


def probability_text(probability: float) -> str:
    """Return a probability as it is printed. No number of draws shows that one is 0 or 1."""
    if probability > 0.99 or 0.9 < probability < 0.905:  # The second is sure, and 0.90 is not.
        return f">{min(probability, 0.99):.2f}"
    return "<0.01" if probability < 0.01 else f"{probability:.2f}"


def _between(low: float, high: float, digits: int = 4) -> str:
    first, second = f"{low:.{digits}g}", f"{high:.{digits}g}"
    return first if first == second else f"{first} to {second}"


def _wrapped(notes: Iterable[str]) -> list[str]:
    return [textwrap.fill(note, 100) for note in notes]
