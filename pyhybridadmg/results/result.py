"""What `learn` returns."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from pyhybridadmg.discovery.assessment import MARGIN, Margin, Near
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike
from pyhybridadmg.graphs.outputs import Columns, Outputs, Weights, with_alternatives
from pyhybridadmg.results import saving
from pyhybridadmg.results.printing import edge_listing
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyhybridadmg.discovery.bows.result import Bow
    from pyhybridadmg.discovery.penalty import Penalty
    from pyhybridadmg.formats.view import View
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
        table = self.edge_table(inference=False).rename(columns={"estimate": "weight"})
        return table.drop(columns=["determined", "could_be"]).assign(
            adjacency_determined=table["adjacency_margin"] > MARGIN,
            type_determined=table["determined"],
            alternatives=pd.Series([[*m.alternatives] for m in self._edge_margins()], dtype=object),
        )

    def to_view(self, weights: Weights = "standardized") -> View:
        """Return the fit as plain values, with dashes on the edges that are not determined."""
        others = (margin.alternatives for margin in self._edge_margins())
        alternatives = dict(zip(self.graph.edges, others, strict=True))
        return with_alternatives(self.fit.to_view(weights), alternatives)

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

    def plot_trace(self, path: FilePath | None = None, *, ax: Axes | None = None) -> Figure:
        """Draw the score that each run of the search reached, and write it if given a path.

        Many runs at zero say that the search has settled. A late fall says that more effort may
        help.
        """
        from pyhybridadmg.plots.traces import draw_trace

        if not self.trace:
            raise SettingError("This result has no trace: only the tempered search leaves one.")
        return draw_trace(self.trace, self.score, MARGIN, path, ax)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page: graph, edges, effects, fit, notes and the call."""
        self.export(path, "html")

    def save(self, path: FilePath) -> None:
        """Write the whole result as JSON, for `load`. It holds no rows of the data."""
        self.export(path, "json")

    @staticmethod
    def load(path: FilePath) -> Result:
        """Read a result that `save` wrote."""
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
            "edges": self.table().to_dict("records"),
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
            parts += [edge_listing(self.table()), _LEGEND]
        parts += [str(part) for part in (self.bow, self.bootstrap) if part is not None]
        return "\n\n".join([*parts, "\n".join(self.remarks())]).rstrip()

    def _repr_html_(self) -> str:
        from pyhybridadmg.results.report import to_fragment

        return to_fragment(self)

    def _content(self, format: str, path: FilePath) -> str | bytes:
        if format == "json":
            return saving.dumps(self, Path(path).expanduser().parent)
        if format == "html":
            from pyhybridadmg.results.report import to_html

            return to_html(self)
        return super()._content(format, path)

    def _edge_columns(self, inference: bool) -> Columns:
        margins = self._edge_margins()
        return self.fit._edge_columns(inference) | {
            "determined": np.array([margin.type for margin in margins]) > MARGIN,
            "could_be": [" or ".join(margin.alternatives) for margin in margins],
            "adjacency_margin": [margin.adjacency for margin in margins],
            "type_margin": [margin.type for margin in margins],
        }

    def _table_attrs(self) -> dict[Any, str]:
        return self.fit._table_attrs()

    def _edge_margins(self) -> list[Margin]:
        return [self.margins[left, right] for left, _, right in self.graph.edges]


def load_result(path: FilePath) -> Result:
    """Read a result that `Result.save` or ``learn --save`` wrote."""
    return Result(**saving.read_fields(path))


def _edge_lists(graph: ADMG) -> dict[str, list[list[str]]]:
    return {
        "directed_edges": [list(edge) for edge in graph.directed_edges],
        "bidirected_edges": [list(edge) for edge in graph.bidirected_edges],
    }
