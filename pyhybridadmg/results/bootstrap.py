"""What `bootstrap` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import pandas as pd

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.marks import Edge
from pyhybridadmg.sem.equivalence.classes import TYPES, mirror
from pyhybridadmg.settings import require_choice

type Count = Literal["split", "possible", "certain"]

_SHOWN_FROM = 0.1
_VOTES = {"split": (6, 3, 2), "possible": (6, 6, 6), "certain": (6, 0, 0)}
"""What each of one, two or three types gets, in sixths of a vote so that sums are exact."""


class Failure(NamedTuple):
    """A resample that could not be searched."""

    replicate: int
    reason: str


@dataclass(frozen=True, repr=False)
class Bootstrap:
    """The classes found in resamples of the data. `bootstrap` makes one.

    A frequency is a share of the `replicates`. It measures stability, and is no probability.
    """

    nodes: tuple[str, ...]
    replicates: int
    """How many resamples were searched. The `failures` are not among them."""
    seed: int
    counts: tuple[tuple[Edge, frozenset[str], int], ...]
    """A pair in node order, the types that a class gave it, and in how many replicates."""
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    cut_short: str | None = None
    """``"interrupted"`` if Ctrl-C left replicates undone."""

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild one from what `to_dict` gave."""
        counts = tuple(
            ((edge["left"], edge["right"]), frozenset(seen["types"]), seen["replicates"])
            for edge in record["edges"]
            for seen in edge["classes"]
        )
        failures = tuple(Failure(**failure) for failure in record["failures"])
        nodes, notes = tuple(record["nodes"]), tuple(record["notes"])
        replicates, seed = record["replicates"], record["seed"]
        return cls(nodes, replicates, seed, counts, failures, notes, record.get("cut_short"))

    def frequency(self, a: str, b: str, arrow: str | None = None, count: Count = "split") -> float:
        """Return how often a pair was adjacent or, given an `arrow`, had that type; see `table`."""
        if unknown := {a, b} - set(self.nodes):
            raise GraphError(f"There is no node named {unknown.pop()!r}.")
        if arrow is not None:
            require_choice("arrow", arrow, TYPES)
        if self.nodes.index(a) > self.nodes.index(b):
            a, b, arrow = b, a, arrow and mirror(arrow)
        return self._shares(self._seen.get((a, b), {}), count)[arrow or "adjacent"]

    def table(self, count: Count = "split") -> pd.DataFrame:
        """Return a row for each pair that was ever adjacent, the most frequent first.

        Parameters
        ----------
        count
            What a replicate gives to a type when its class allows the pair several. ``"split"``
            shares one vote equally, so that the types add up to ``adjacent``. ``"possible"`` gives
            each a whole vote, and ``"certain"`` gives none.
        """
        rows = [
            {"left": a, "right": b, **self._shares(seen, count)}
            for (a, b), seen in self._seen.items()
        ]
        return pd.DataFrame(rows, columns=["left", "right", "adjacent", *TYPES])

    def to_dict(self) -> dict[str, object]:
        """Return everything as plain values, for JSON."""
        edges = [
            {
                "left": a,
                "right": b,
                **self._shares(seen, "split"),
                "classes": [{"types": sorted(t), "replicates": times} for t, times in seen.items()],
            }
            for (a, b), seen in self._seen.items()
        ]
        return {
            "nodes": list(self.nodes),
            "replicates": self.replicates,
            "seed": self.seed,
            "edges": edges,
            "failures": [failure._asdict() for failure in self.failures],
            "notes": list(self.notes),
            "cut_short": self.cut_short,
        }

    def __repr__(self) -> str:
        table = self.table()
        shown = table[table["adjacent"] >= _SHOWN_FROM]
        labels = [f"{quote(a)} ? {quote(b)}" for a, b in shown[["left", "right"]].to_numpy()]
        width = max(map(len, labels), default=0)
        lines = [
            f"Bootstrap: shares of {self.replicates:,} replicates. "
            "Equivalent types split a replicate's vote.",
            f"  {'':{width}}  adjacent" + "".join(f"{arrow:>6}" for arrow in TYPES),
        ]
        for label, (adjacent, *types) in zip(labels, shown.iloc[:, 2:].to_numpy(), strict=True):
            lines.append(f"  {label:{width}}{adjacent:10.2f}" + "".join(f"{t:6.2f}" for t in types))
        if rare := len(table) - len(shown):
            lines.append(f"  and {rare:,} more below {_SHOWN_FROM}")
        return "\n".join([*lines, *self.notes])

    @cached_property
    def _seen(self) -> dict[Edge, dict[frozenset[str], int]]:
        seen: dict[Edge, dict[frozenset[str], int]] = {}
        for pair, types, times in self.counts:
            seen.setdefault(pair, {})[types] = times
        return seen

    def _shares(self, seen: Mapping[frozenset[str], int], count: Count) -> dict[str, float]:
        require_choice("count", count, _VOTES)
        votes = _VOTES[count]
        units = {"adjacent": 6 * sum(seen.values())}
        for arrow in TYPES:
            units[arrow] = sum(votes[len(t) - 1] * times for t, times in seen.items() if arrow in t)
        return {key: value / (6 * self.replicates) for key, value in units.items()}
