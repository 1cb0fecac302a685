"""What `learn` returns."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from pyhybridadmg.discovery.assessment import MARGIN, Margin, Near
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike
from pyhybridadmg.graphs.outputs import Outputs
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyhybridadmg.discovery.bows.result import Bow
    from pyhybridadmg.discovery.penalty import Penalty
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.marks import Edge
    from pyhybridadmg.results.bootstrap import Bootstrap
    from pyhybridadmg.runtime.files import FilePath
    from pyhybridadmg.sem.effects import Effect, Effects
    from pyhybridadmg.sem.fit import Fit

_LEGEND = (
    "a -> b is a direct cause and a <-> b a hidden common one; a pair is assumed never to have\n"
    "both. A margin is how much worse the best graph found scores with the pair not adjacent, or\n"
    f"with anything but this edge. Above {MARGIN:g}, the claim counts as determined. A longer\n"
    "search may lower a margin."
)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Outputs):
    """The best graph found, its fit, and how far the data determine each of its edges."""

    fit: Fit
    settings: Mapping[str, Any]
    """The arguments of `learn` that decide the result."""
    penalty: Penalty
    """The name and size of an edge's cost in the search."""
    margins: Mapping[Edge, Margin]
    """For the ``(left, right)`` of each edge."""
    _: KW_ONLY
    near: tuple[Near, ...] = ()
    """Graphs of other classes that score within the margin, best first."""
    bow: Bow | None = None
    """A nearby graph with one bow that scores better, if there is one."""
    knowledge: KnowledgeLike = None
    cut_short: str | None = None
    """``"time limit"`` or ``"interrupted"`` if work was left undone."""
    agreed: bool | None = None
    """Whether independent chains reached the same score. If not, more `effort` may help."""
    trace: tuple[tuple[int, float], ...] = ()
    """For each run of a chain, the sweeps made so far and the `score` that it reached."""
    notes: tuple[str, ...] = ()
    bootstrap: Bootstrap | None = None

    @property
    def graph(self) -> ADMG:
        """The member of the best class with the fewest bidirected edges."""
        return cast("ADMG", self.fit.graph)

    @property
    def n(self) -> int:
        """The sample size."""
        return self.fit.n

    @property
    def bic(self) -> float:
        """The plain BIC, whatever the penalty of the search."""
        return self.fit.bic

    @property
    def score(self) -> float:
        """What the search minimised: BIC, plus any further penalty on the edges."""
        return self.bic + (self.penalty.per_edge - math.log(self.n)) * len(self.graph.edges)

    @cached_property
    def equivalence_class(self) -> EquivalenceClass:
        """The graphs that no Gaussian data could tell from this one, within the knowledge."""
        return equivalence_class(self.graph, self.knowledge)

    @property
    def determined(self) -> tuple[tuple[str, str, str], ...]:
        """The edges whose type has a margin above `MARGIN`."""
        return tuple(e for e in self.graph.edges if self.margins[e.left, e.right].type > MARGIN)

    def table(self) -> pd.DataFrame:
        """Return a row for each edge: its weight, margins and alternatives.

        For ``<->`` the weight is the covariance of the errors, and standardized their correlation.
        """
        columns = "left arrow right weight standardized adjacency_margin type_margin"
        verdicts = "adjacency_determined type_determined alternatives"
        return pd.DataFrame(self._records(), columns=[*columns.split(), *verdicts.split()])

    def effects(self, *, level: float = 0.95, effort: float = 1.0) -> Effects:
        """Return the total effects, with their ranges over the class, `near` and `bow`."""
        from pyhybridadmg.sem.effects import effects

        known: dict[tuple[float, float], Effects] = vars(self).setdefault("_effects", {})
        if (level, effort) not in known:
            known[level, effort] = effects(
                self.fit,
                near=[graph for graph, _ in self.near],
                bows=self.bow.fits if self.bow else (),
                knowledge=self.knowledge,
                members=self.equivalence_class,
                level=level,
                effort=effort,
            )
        return known[level, effort]

    def effect(self, cause: str, effect: str) -> Effect:
        """Return the total effect of one variable on another, with its range."""
        return self.effects()[cause, effect]

    def plot_trace(self, path: FilePath | None = None, **options: Any) -> Figure:
        """Draw the score that each run of the search reached, and write it if given a path."""
        from pyhybridadmg.plots.traces import plot_trace

        return plot_trace(self, path, **options)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page: graph, edges, effects, fit, notes and the call."""
        self.export(path, "html")

    def save(self, path: FilePath) -> None:
        """Write the whole result as JSON, for `load`. It holds no rows of the data."""
        self.export(path, "json")

    @staticmethod
    def load(path: FilePath) -> Result:
        """Read a result that `save` wrote."""
        from pyhybridadmg.results.saving import load_result

        return load_result(path)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values."""
        fit, knowledge = self.fit, self.knowledge
        return {
            "nodes": list(self.graph.nodes),
            **_edge_lists(self.graph),
            **{name: getattr(fit, name) for name in ("n", "bic", "loglik", "deviance", "df")},
            "converged": fit.converged,
            "score": self.score,
            "penalty": self.penalty._asdict(),
            "margin": MARGIN,
            "edges": self._records(),
            "near": [{**_edge_lists(graph), "excess": excess} for graph, excess in self.near],
            "bow": self.bow and self.bow.to_dict(),
            "bootstrap": self.bootstrap and self.bootstrap.to_dict(),
            "cut_short": self.cut_short,
            "agreed": self.agreed,
            "notes": [*fit.data.notes, *self.notes],
            "settings": dict(self.settings),
            "knowledge": knowledge.to_dict() if isinstance(knowledge, Knowledge) else None,
            "versions": dict(fit.versions),
        }

    def remarks(self) -> list[str]:
        """Return what a reader should know of the data and the search, in sentences."""
        remarks = [*self.fit.data.notes, *self.notes]
        if self.cut_short:
            remarks.append(f"CUT SHORT ({self.cut_short}): this is the best graph so far.")
        elif self.agreed is False:
            remarks.append(
                "The chains did not agree, so more effort may find a better graph. An edge that "
                "any of them lacks is given a margin of 0."
            )
        if self.near and (gain := -self.near[0].excess) >= 0.05:
            cure = "more effort" if self.settings["method"] == "tempered" else "the default method"
            remarks.append(f"A nearby graph scores better, by {gain:,.1f}; try {cure}.")
        return remarks

    def __repr__(self) -> str:
        graph, fit = self.graph, self.fit
        size = f"{len(graph.nodes):,} variables and {len(graph.edges):,} edges, n = {self.n:,}"
        head = f"{size}; {self.settings['method']} search by {self.penalty.name}"
        parts = [f"{head}\n{fit.headline()}"]
        if graph.edges:
            parts += [self._listing(), _LEGEND]
        parts += [str(part) for part in (self.bow, self.bootstrap) if part is not None]
        return "\n\n".join([*parts, "\n".join(self.remarks())]).rstrip()

    def _repr_html_(self) -> str:
        from pyhybridadmg.results.report import to_fragment

        return to_fragment(self)

    def _listing(self) -> str:
        rows = [["edge", "weight", "standardized", "adjacency", "type", ""]]
        for edge, record in zip(self.graph.edges, self._records(), strict=True):
            margins = [margin_text(record[f"{claim}_margin"]) for claim in ("adjacency", "type")]
            others = ", ".join(record["alternatives"]).replace("none", "no edge")
            verdict = "determined" if record["type_determined"] else "not assessed"
            weights = [f"{record['weight']:.4g}", f"{record['standardized']:.3f}"]
            rows.append(
                [write_link(edge), *weights, *margins, f"or {others}" if others else verdict]
            )
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                [
                    edge + " " * (widths[0] - _width(edge)),
                    *map(str.rjust, numbers, widths[1:]),
                    verdict,
                ]
            )
            for edge, *numbers, verdict in rows
        ]
        above = "margin of".rjust(sum(widths[:4]) + 6)
        return "\n".join(line.rstrip() for line in [above, *lines])

    def _records(self) -> list[dict[str, Any]]:
        weights, errors, *_ = self.fit.estimate
        scale, implied = self.fit.data.scale, self.fit.information.implied
        records = []
        for left, arrow, right in self.graph.edges:
            a, b = self.graph.index(left), self.graph.index(right)
            if arrow == "->":
                weight = weights[a, b] * scale[b] / scale[a]
                standardized = weights[a, b] * math.sqrt(implied[a, a] / implied[b, b])
            else:
                weight = errors[a, b] * scale[a] * scale[b]
                standardized = errors[a, b] / math.sqrt(errors[a, a] * errors[b, b])
            margin = self.margins[left, right]
            records.append(
                {
                    "left": left,
                    "arrow": arrow,
                    "right": right,
                    "weight": float(weight),
                    "standardized": float(standardized),
                    "adjacency_margin": margin.adjacency,
                    "type_margin": margin.type,
                    "adjacency_determined": margin.adjacency > MARGIN,
                    "type_determined": margin.type > MARGIN,
                    "alternatives": list(margin.alternatives),
                }
            )
        return records


def _edge_lists(graph: ADMG) -> dict[str, list[list[str]]]:
    return {
        "directed_edges": [list(edge) for edge in graph.directed_edges],
        "bidirected_edges": [list(edge) for edge in graph.bidirected_edges],
    }


def _width(text: str) -> int:
    """Return the columns that text takes in a terminal, where a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def margin_text(value: float) -> str:
    """Return a margin as it is printed."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "required"
    return f"{value:.1f}" if abs(value) < 100 else f"{value:,.0f}"
