"""Total causal effects, with their ranges over the graphs that fit the data as well."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class
from pyhybridadmg.sem.information import IGNORES_SEARCH, critical_value
from pyhybridadmg.sem.ranges import Span, graph_limit, over_class, over_others
from pyhybridadmg.settings import require_between, require_count

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats, Ints
    from pyhybridadmg.graphs.base import Graph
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
_SHOWN = 40


@dataclass(frozen=True, repr=False)
class Effect:
    """The change in `effect` when `cause` is raised by one unit, along all directed paths."""

    cause: str
    effect: str
    estimate: float
    """In the fitted graph."""
    se: float
    lower: float
    upper: float
    """With `lower`, an interval for sampling error that takes the graph as given."""
    class_low: float
    class_high: float
    """With `class_low`, the range of the estimate over the graph's equivalence class."""
    near_low: float
    near_high: float
    """With `near_low`, the range over that class and those of the near-best graphs."""
    with_bow: float
    """The estimate in the graph with a bow that scores better; NaN if none was found."""
    low: float
    high: float
    """With `low`, the range over all of these graphs."""
    minimal_absolute: float
    """The smallest absolute value over all of these graphs (Nowzohour et al. 2017)."""
    complete: bool
    """False if classes were too large to visit in full, so that the ranges may be too narrow."""
    level: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain values."""
        return asdict(self)

    def __repr__(self) -> str:
        interval = f"{self.level * 100:g}% interval {_between(self.lower, self.upper)}"
        rows = {
            "in this graph": f"{self.estimate:.4g}"
            + (f" (se {self.se:.3g}, {interval})" if self.se > 0 else ""),
            "over its class": _between(self.class_low, self.class_high),
        }
        if (self.near_low, self.near_high) != (self.class_low, self.class_high):
            rows["over near-best graphs"] = _between(self.near_low, self.near_high)
        if not math.isnan(self.with_bow):
            rows["with the bow"] = f"{self.with_bow:.4g}"
            rows["over all of these"] = _between(self.low, self.high)
        rows["minimal absolute"] = f"{self.minimal_absolute:.4g}"
        lines = [f"Total effect of {quote(self.cause)} on {quote(self.effect)}"]
        lines += [f"  {label:<23}{value}" for label, value in rows.items()]
        return "\n".join([*lines, *_wrapped(self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """The total effect of each variable on each other; ``it["x", "y"]`` gives one `Effect`."""

    fit: Fit
    level: float
    _class: Span
    _near: Span
    _all: Span
    _bows: tuple[Fit, ...]

    @property
    def members(self) -> int:
        """How many members of the class were visited."""
        return self._class.graphs

    @property
    def complete(self) -> bool:
        """Whether every range is sure to be that of the whole of each class."""
        return bool(self._all.exact.all())

    @property
    def minimal_absolute(self) -> pd.DataFrame:
        """Each effect's smallest absolute value; the row is the cause and the column the effect."""
        names, scale = list(self.fit.graph.nodes), self.fit.data.scale
        return pd.DataFrame(self._all.least * scale / scale[:, None], names, names)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the numbers assume, and what they leave out."""
        return self._notes(self.complete)

    def table(self, surest: int | None = None) -> pd.DataFrame:
        """Return the fields of `Effect`, for each ordered pair whose effect may not be zero.

        Given `surest`, it has only that many pairs, in order: those whose smallest absolute effect
        is largest once standardized, and then those whose estimate is.
        """
        causes, effects = pairs = self._possible()
        if surest is not None:
            require_count("surest", surest)
            sizes = np.abs(self.fit.information.total[pairs]), self._all.least[pairs]
            top = np.lexsort(-np.array(sizes))[:surest]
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
        if a == b:
            raise SettingError(f"The cause and the effect must differ, but both are {pair[0]!r}.")
        row = {k: v.tolist()[0] for k, v in self._columns(np.array([a]), np.array([b])).items()}
        return Effect(**row, level=self.level, notes=self._notes(row["complete"]))

    def __repr__(self) -> str:
        top = self.table(_SHOWN)
        if top.empty:
            return "\n".join(["No variable has an effect on another.", *_wrapped(self.notes)])
        shown = top[["estimate", "se"]].assign(
            **{"over the class": [*map(_between, top["class_low"], top["class_high"], strict=True)]}
        )
        if self._near.graphs > self.members:
            shown["near-best"] = [*map(_between, top["near_low"], top["near_high"], strict=True)]
        if self._bows:
            shown["with the bow"] = top["with_bow"]
            shown["over all"] = [*map(_between, top["low"], top["high"], strict=True)]
        shown["min. abs."] = top["minimal_absolute"]
        shown.index = pd.Index(
            [
                f"{quote(a)} on {quote(b)}{'' if complete else ' *'}"
                for a, b, complete in top[["cause", "effect", "complete"]].to_numpy()
            ]
        )
        title = "Total effects, surest first"
        if self.count > _SHOWN:
            title += f" ({_SHOWN} of {self.count:,}; table() has them all)"
        text = shown.to_string(float_format="{:.4g}".format, na_rep="-")
        return "\n".join([title, text, *_wrapped(self.notes)])

    def _possible(self) -> tuple[Ints, ...]:
        possible = (self._all.low != 0) | (self._all.high != 0) | ~self._class.exact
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
        return {
            "cause": names[causes],
            "effect": names[effects],
            "estimate": estimate,
            "se": errors,
            "lower": estimate - reach,
            "upper": estimate + reach,
            "class_low": at(self._class.low),
            "class_high": at(self._class.high),
            "near_low": at(self._near.low),
            "near_high": at(self._near.high),
            "with_bow": at(self._bows[0].information.total) if self._bows else units * np.nan,
            "low": at(self._all.low),
            "high": at(self._all.high),
            "minimal_absolute": at(self._all.least),
            "complete": self._all.exact[pairs],
        }

    def _notes(self, complete: bool) -> tuple[str, ...]:
        graph = self.fit.graph
        notes = [_OWN_BOWS if (graph.directed & graph.bidirected).any() else NO_BOWS]
        if self._bows:
            notes = [
                "A graph with a bow scores better than this one, so the range over all includes "
                "it. The other figures assume no bows, and it assumes no further ones."
            ]
        if not complete:
            notes.append(
                f"Incomplete (*): the ranges come from {self._near.graphs:,} graphs, only a part "
                "of those that fit as well, so they may be too narrow. Raise effort to visit more."
            )
        if not self.fit.converged:
            notes.append("The fit did not converge, so these estimates are not reliable.")
        return (*notes, IGNORES_SEARCH) if self.fit.searched else tuple(notes)


def effects(
    fit: Fit,
    *,
    near: Iterable[Graph] = (),
    bows: Sequence[Fit] = (),
    knowledge: KnowledgeLike = None,
    members: EquivalenceClass | None = None,
    level: float = 0.95,
    effort: float = 1.0,
) -> Effects:
    """Return the total effects of a fit, with their ranges.

    Parameters
    ----------
    near
        Bow-free graphs that score nearly as well. Each is fitted, and brings its class.
    bows
        Fits of graphs with a bow that score better, best first.
    knowledge
        Leave out the members of a class that break it.
    members
        The class of the fit's graph under that knowledge, if it is already known.
    level
        The coverage of the intervals.
    effort
        Scales the number of graphs that are visited.
    """
    critical_value(level)
    require_between("effort", effort)
    graph, information = fit.graph, fit.information
    if graph.undirected.any():
        raise GraphError("A graph with undirected edges has no causal effects to estimate.")
    limit = graph_limit(fit.data.p, effort)
    own = Span.of(information.total)
    if not (graph.directed & graph.bidirected).any():
        members = equivalence_class(graph, knowledge) if members is None else members
        if graph not in members:
            raise GraphError("The graph breaks the knowledge, so it is not in the narrowed class.")
        own = over_class(graph, information, members, limit)
    wider = widest = over_others(own, fit, near, knowledge, limit)
    for bow in bows:
        widest = widest.join(Span.of(bow.information.total))
    return Effects(fit, level, own, wider, widest, tuple(bows))


def _between(low: float, high: float) -> str:
    first, second = f"{low:.4g}", f"{high:.4g}"
    return first if first == second else f"{first} to {second}"


def _wrapped(notes: Iterable[str]) -> list[str]:
    return [textwrap.fill(note, 100) for note in notes]
