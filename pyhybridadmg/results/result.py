"""What `learn` returns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal, Unpack, cast, get_args

import numpy as np
import pandas as pd

from pyhybridadmg import backends
from pyhybridadmg.data.findings import AS_GIVEN, Check, check_table
from pyhybridadmg.discovery.factors.search import with_factors
from pyhybridadmg.discovery.nearly_empty import fullest_first
from pyhybridadmg.discovery.task import Task
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.design import free_pairs, with_design
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike
from pyhybridadmg.graphs.outputs import Columns, Look, Outputs, Weights, with_alternatives
from pyhybridadmg.measure import noise
from pyhybridadmg.posterior.adjustment import valid_share
from pyhybridadmg.posterior.doubt import Doubt, doubt_of
from pyhybridadmg.posterior.draws import adjacent, share_a_factor
from pyhybridadmg.posterior.intervals import effect_draws, intervals
from pyhybridadmg.posterior.margins import SURE, Margin, margin_of, margins_of
from pyhybridadmg.posterior.near import NEAR, Near
from pyhybridadmg.posterior.sampling import sample
from pyhybridadmg.results import printing, saving
from pyhybridadmg.results.methods import methods_of
from pyhybridadmg.results.remarks import remarks_on
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.runtime.endings import DRAWINGS, PICTURES, format_of
from pyhybridadmg.sem.effects import Effect, Effects
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class
from pyhybridadmg.sem.information import critical_value
from pyhybridadmg.sem.ranges import graph_limit, over_class, over_graphs
from pyhybridadmg.settings import require_between, require_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyhybridadmg.arrays import Bools, Floats
    from pyhybridadmg.discovery.penalty import Penalty
    from pyhybridadmg.formats.view import View
    from pyhybridadmg.graphs.questions import Names
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.marks import Edge
    from pyhybridadmg.posterior.bow import Bow
    from pyhybridadmg.posterior.draws import Draws
    from pyhybridadmg.results.bootstrap import Bootstrap
    from pyhybridadmg.results.interventions import Interventions
    from pyhybridadmg.results.knowledge_effect import KnowledgeEffect
    from pyhybridadmg.runtime.files import FilePath
    from pyhybridadmg.sem.fit import Fit

type Claim = Literal["adjacent", "->", "<-", "<->", "causes", "bow"]

_CLASS_EFFORT: Final = 0.006
"""A result's intervals come from its draws, so its ranges over the class get only a brief look."""


@dataclass(frozen=True, eq=False, repr=False)
class Result(Outputs):
    """The best graph found, its fit, and the probability of each edge and cause."""

    fit: Fit
    settings: Mapping[str, Any]
    """The arguments of `learn` that decide the result."""
    penalty: Penalty
    """The name and size of an edge's cost in the search."""
    margins: Mapping[Edge, Margin]
    """For the ``(left, right)`` of each edge."""
    _: KW_ONLY
    draws: Draws | None = None
    """Graphs from the posterior. Without them, the first call that needs them draws its own."""
    near: tuple[Near, ...] = ()
    """The best graphs of other classes among the draws, best first."""
    bow: Bow | None = None
    """A pair that probably has both a direct effect and a hidden common cause, if there is one."""
    threshold: float = margin_of(SURE)
    """The margin above which a claim is determined."""
    knowledge_effect: KnowledgeEffect | None = None
    """What the knowledge cost in score, and which edges it decided."""
    knowledge: KnowledgeLike = None
    cut_short: str | None = None
    """``"time limit"`` or ``"interrupted"`` if work was left undone."""
    agreed: bool | None = None
    """Whether independent chains reached the same score. If not, more `effort` may help."""
    trace: tuple[tuple[int, float], ...] = ()
    """For each run of a chain, the sweeps made so far and the `score` that it reached."""
    notes: tuple[str, ...] = ()
    bootstrap: Bootstrap | None = None
    interventions: Interventions | None = None
    """For an experiment, each condition's likely targets and what changed in them."""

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
        graph = self.graph
        prices = self.penalty.score(self.n, self.fit.data.p).prices(
            graph.directed, graph.bidirected
        )
        return self.bic + prices - math.log(self.n) * len(graph.edges)

    @cached_property
    def equivalence_class(self) -> EquivalenceClass:
        """The graphs that no Gaussian data could tell from this one, within the knowledge."""
        return equivalence_class(self.graph, self.all_knowledge)

    @cached_property
    def all_knowledge(self) -> KnowledgeLike:
        """The `knowledge`, with what lags and nominal columns imply."""
        return with_design(self.knowledge, self.fit.data, confounded=True)

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption of the model: its verdict, the evidence and what was done."""
        return check_table([*self.fit.data.checks, *self._noise, self._overall_fit])

    @property
    def determined(self) -> tuple[tuple[str, str, str], ...]:
        """The graph's edges with a probability above 0.9."""
        edges = zip(self.graph.edges, self._edge_margins(), strict=True)
        sure = (edge for edge, margin in edges if margin.type > self.threshold)
        return tuple(edge for edge in sure if (edge.left, edge.right) not in self._free_pairs)

    @property
    def targets(self) -> pd.DataFrame:
        """The probability that each condition of an experiment acts directly on each variable."""
        if self.interventions is None:
            raise SettingError("Targets need environment=, and a call that was not cut short.")
        return self.interventions.probabilities

    def probability(self, a: str, b: str, claim: Claim = "adjacent") -> float:
        """Return the probability of a claim about two variables.

        Parameters
        ----------
        claim
            ``"adjacent"``, any edge; ``"->"``, a direct effect of `a` on `b`; ``"<-"``, the
            reverse; ``"<->"``, a hidden common cause; ``"bow"``, both ``->`` and ``<->``, which
            also counts for each of them; or ``"causes"``, a directed path from `a` to `b`.
        """
        if (row := self.graph.index(a)) == (column := self.graph.index(b)):
            raise SettingError(f"Name two variables, not {a!r} twice.")
        if claim == "causes" and max(row, column) >= self.fit.data.p:
            raise SettingError("Causes are among the observed variables. For a factor, ask '->'.")
        return float(self._matrix(claim)[row, column])

    def probabilities(self, claim: Claim = "adjacent") -> pd.DataFrame:
        """Return each `probability` of a claim, in which the row acts on the column.

        It is over the observed variables, where ``<->`` includes a shared factor.
        """
        names = list(self.graph.observed)
        return pd.DataFrame(
            self._matrix(claim)[: len(names), : len(names)], names, names, copy=True
        )

    def adjustment_probability(self, x: Names, y: Names, given: Names = ()) -> float:
        """Return the probability that adjusting for `given` gives the effect of `x` on `y`."""
        return valid_share(self._draws, self.graph, x, y, given)

    def table(self) -> pd.DataFrame:
        """Return a row for each edge: its weight, probabilities, margins and alternatives.

        For ``<->`` the weight is the covariance of the errors, and standardized their correlation.
        """
        table = self.edge_table(inference=False).rename(columns={"estimate": "weight"})
        return table.drop(columns=["determined", "could_be"]).assign(
            adjacency_determined=table["adjacency_margin"] > self.threshold,
            type_determined=table["determined"],
            alternatives=pd.Series([[*m.alternatives] for m in self._edge_margins()], dtype=object),
        )

    def to_view(self, weights: Weights = "standardized") -> View:
        """Return the fit as plain values, in which a doubtful edge is dashed and paler."""
        edges, margins = self.graph.edges, self._edge_margins()
        others = {edge: margin.alternatives for edge, margin in zip(edges, margins, strict=True)}
        view = with_alternatives(self.fit.to_view(weights), others)
        return view if self.draws is None else printing.with_probabilities(view, self.table())

    def effects(self, *, level: float = 0.95, effort: float = 1.0) -> Effects:
        """Return the total effects, with their probabilities and intervals.

        `effort` scales the number of draws of the weights.
        """
        critical_value(level)
        require_between("effort", effort)
        known: dict[tuple[float, float], Effects] = vars(self).setdefault("_effects", {})
        if (level, effort) not in known:
            fit, limit = self.fit, graph_limit(self.fit.data.p, _CLASS_EFFORT * effort)
            own = over_class(self.graph, fit.information, self.equivalence_class, limit)
            near = over_graphs(own, fit.data, [graph for graph, _ in self.near])
            draw = self.interventions.intervals if self.interventions else intervals
            drawn = draw(self._draws, level, effort, self.settings["seed"])
            known[level, effort] = Effects(
                fit, level, own, near, self.bow.fit if self.bow else None, drawn
            )
        return known[level, effort]

    def effect(self, cause: str, effect: str) -> Effect:
        """Return the total effect of one variable on another, with its interval."""
        return self.effects()[cause, effect]

    def effect_draws(self, cause: str, effect: str) -> pd.DataFrame:
        """Return the draws behind `effect`'s intervals: its total, direct and indirect parts."""
        found = self.effect(cause, effect)
        pair, seed = (found.cause, found.effect), self.settings["seed"]
        draws = self.interventions.for_effects(self._draws) if self.interventions else self._draws
        total, direct = effect_draws(draws, pair, found.level, 1.0, seed)
        return pd.DataFrame({"total": total, "direct": direct, "indirect": total - direct})

    def open_questions(self) -> pd.DataFrame:
        """Return the experiments and the knowledge that would settle the most doubt, best first.

        The *doubt* is the number of pairs whose edges differ between two draws, on average.
        ``settles`` is its expected fall, and ``share`` is that as a share. The ``kind`` is
        ``"experiment"``, setting ``variable`` at random; ``"causes"``, knowing whether it causes
        ``effect``; or ``"exogenous"``, knowing whether it has no cause in the table.
        ``probability`` is that of the answer yes.
        """
        return self._doubt.questions.copy()

    def methods(self) -> str:
        """Return a paragraph for a paper, with references, on how the result was made."""
        return str(methods_of(self._assessed))

    def plot(
        self,
        path: FilePath | None = None,
        *,
        kind: Literal["auto", "graph", "heatmap"] = "auto",
        claim: Claim | None = None,
        ax: Axes | None = None,
        **options: Unpack[Look],
    ) -> Figure:
        """Draw the best graph, or a heat map of the probabilities.

        Parameters
        ----------
        kind
            ``"auto"`` gives the heat map if the graph would be a tangle, unless an option or the
            file's format asks for a graph.
        claim
            Draw a heat map of this claim, as in `probabilities`. By default it has two panels,
            for ``->`` and ``<->``.
        **options
            Those of `Graph.plot`. A heat map takes `title`, `around`, `steps` and `paths`.
        """
        from pyhybridadmg.plots.heatmaps import draw_heat_map
        from pyhybridadmg.results.pictures import panels

        require_choice("kind", kind, ("auto", "graph", "heatmap"))
        if claim is not None and kind == "graph":
            raise SettingError("claim is for a heat map, so leave out kind='graph'.")
        if kind == "auto" and claim is None:
            is_picture = path is None or format_of(path, DRAWINGS) in PICTURES
            is_free = is_picture and set(options) <= {"title"}
            kind = "heatmap" if is_free and self._is_tangle else "graph"
        if kind == "graph":
            return super().plot(path, ax=ax, **options)
        for name in options:
            require_choice("An option of a heat map", name, ("title", "around", "steps", "paths"))
        nodes = self._selected(**options).nodes
        return draw_heat_map(panels(self, nodes, claim), path, options.get("title"), ax)

    def plot_effect(
        self, cause: str, effect: str, path: FilePath | None = None, *, ax: Axes | None = None
    ) -> Figure:
        """Draw the distribution of a total effect over the draws, and write it if given a path."""
        from pyhybridadmg.results.pictures import effect_picture

        return effect_picture(self, cause, effect, path, ax)

    def plot_trace(self, path: FilePath | None = None, *, ax: Axes | None = None) -> Figure:
        """Draw the score that each run of the search reached, and write it if given a path.

        Many runs at zero say that the search has settled. A late fall says that more effort may
        help.
        """
        from pyhybridadmg.plots.traces import draw_trace

        if not self.trace:
            raise SettingError("This result has no trace: only the tempered search leaves one.")
        return draw_trace(self.trace, self.score, NEAR, path, ax)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page: findings, checks, methods, tables and the call."""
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
            "hidden": list(self.graph.hidden),
            **_edge_lists(self.graph),
            **{name: getattr(fit, name) for name in ("n", "bic", "loglik", "deviance", "df")},
            "converged": fit.converged,
            "score": self.score,
            "penalty": self.penalty._asdict(),
            "margin": self.threshold,
            "edges": self.table().to_dict("records"),
            "probabilities": self.draws and self._probability_records(),
            "near": [{**_edge_lists(graph), "excess": excess} for graph, excess in self.near],
            "bow": self.bow and self.bow.to_dict(),
            "bootstrap": self.bootstrap and self.bootstrap.to_dict(),
            "interventions": self.interventions and self.interventions.to_dict(),
            "cut_short": self.cut_short,
            "agreed": self.agreed,
            "scales": fit.data.scales,
            "outliers": fit.data.outliers,
            "checks": self.checks.to_dict("records"),
            "notes": [*fit.data.notes, *self.notes],
            "settings": dict(self.settings),
            "knowledge": knowledge.to_dict() if isinstance(knowledge, Knowledge) else None,
            "knowledge_effect": self.knowledge_effect and asdict(self.knowledge_effect),
            "versions": dict(fit.versions),
        }

    def remarks(self) -> list[str]:
        """Return what a reader should know of the data and the search, in sentences."""
        return remarks_on(self)

    def __repr__(self) -> str:
        graph = self.graph
        parts = [f"{printing.headline(self)}\n{self.fit.headline()}"]
        table, free = self.table(), self._free_pairs
        table = table.loc[[(a, b) not in free for a, _, b in graph.edges]]
        if self.draws is not None:
            records = self._records(self._edge_claims, self._edge_claims["adjacent"] >= 0.01)
            pairs = [pair for pair in records if (pair["left"], pair["right"]) not in free]
            at_factor = table["left"].isin(graph.hidden)
            parts += printing.factors(table[at_factor]) if graph.hidden else []
            parts += printing.findings(table[~at_factor], pairs, graph)
        elif graph.edges:
            parts += printing.listing(table)
        more = self.interventions, self.bow, self.bootstrap
        parts += [str(part) for part in more if part is not None]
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
        if format in PICTURES:
            from pyhybridadmg.plots.canvas import render

            return render(self.plot(), format)
        return super()._content(format, path)

    def _picture_view(self, weights: Weights, *, with_probabilities: bool) -> View:
        view = (self._assessed if with_probabilities else self).to_view(weights)
        free = {link for link in view.edges if link[::2] in self._free_pairs}
        return view._replace(tiers=self._tiers, free=free)

    @property
    def _tiers(self) -> Sequence[Sequence[str]]:
        known = self.all_knowledge
        return known.tiers if isinstance(known, Knowledge) else ()

    @property
    def _is_tangle(self) -> bool:
        from pyhybridadmg.results.pictures import is_tangle

        return self.draws is not None and is_tangle(self._selected(weights=None))

    @cached_property
    def _assessed(self) -> Result:
        """The same result with draws, unless it was cut short before it had any."""
        if self.draws is not None or self.cut_short:
            return self
        margins = margins_of(self.graph, self._draws, self.all_knowledge)
        return replace(self, draws=self._draws, margins=margins, threshold=margin_of(SURE))

    @cached_property
    def _doubt(self) -> Doubt:
        data, known = self.fit.data, self.all_knowledge
        fixed = [name for name in data.names if data.variable(name).lag]
        fixed += known.exogenous + known.randomized if isinstance(known, Knowledge) else ()
        return doubt_of(self._draws, fixed)

    def _edge_columns(self, inference: bool) -> Columns:
        margins, index = self._edge_margins(), self.graph.index
        typed = joined = [math.nan] * len(margins)
        if self.draws is not None:
            matrices = self._edge_claims
            typed = [matrices[arrow][index(a), index(b)] for a, arrow, b in self.graph.edges]
            joined = [matrices["adjacent"][index(a), index(b)] for a, _, b in self.graph.edges]
        return self.fit._edge_columns(inference) | {
            "probability": typed,
            "adjacency_probability": joined,
            "determined": np.array([margin.type for margin in margins]) > self.threshold,
            "could_be": [" or ".join(margin.alternatives) for margin in margins],
            "adjacency_margin": [margin.adjacency for margin in margins],
            "type_margin": [margin.type for margin in margins],
        }

    @cached_property
    def _free_pairs(self) -> frozenset[Edge]:
        return frozenset(free_pairs(self.fit.data))

    @cached_property
    def _noise(self) -> list[Check]:
        return [] if self.graph.hidden else [noise.examine(self.fit.data)[0]]

    @property
    def _overall_fit(self) -> Check:
        check = self.fit.overall_fit
        if check.verdict != "fails":
            return check
        share = self.fit.credited_share
        caution = f"A sure claim must also hold with {share:.0%} of the evidence."
        return check._replace(action=AS_GIVEN if self.fit.data.plain else caution)

    @cached_property
    def _draws(self) -> Draws:
        """`draws`, or else new ones from the statistics and settings that the result holds."""
        if self.draws is not None:
            return self.draws
        if "environment" in self.settings:
            raise SettingError("This experiment was cut short before its graphs were drawn.")
        penalty, seed, effort = (self.settings[name] for name in ("penalty", "seed", "effort"))
        is_set = self.fit.data.plain or self.settings.get("factors", 0) != "auto"
        with Control() as control:
            task = Task.of(
                self.fit.data,
                self.knowledge,
                penalty,
                seed,
                effort,
                backends.resolve("native"),
                control,
            )
            task = replace(task, factors=len(self.graph.hidden) if is_set else "auto")
            return cast("Draws", sample(fullest_first(with_factors, task))).select(
                self.graph.observed
            )

    def _matrix(self, claim: str) -> Floats:
        require_choice("claim", claim, get_args(Claim.__value__))
        return self._draws.causes if claim == "causes" else self._claims[claim]

    @cached_property
    def _claims(self) -> dict[str, Floats]:
        return _by_claim(self._draws.shares_in(self.graph))

    @cached_property
    def _edge_claims(self) -> dict[str, Floats]:
        return _by_claim(self._draws.edge_shares(self.graph))

    def _probability_records(self) -> list[dict[str, Any]]:
        """Return the probabilities of each pair that is adjacent in 1% of the draws or more.

        A pair whose only link is the graph's own factors is left out.
        """
        p = self.fit.data.p
        arrows, joined = (self._matrix(claim)[:p, :p] for claim in ("->", "adjacent"))
        own = (arrows + arrows.T >= 0.01) | self.graph.adjacent[:p, :p]
        return self._records(self._claims, (joined >= 0.01) & (own | ~share_a_factor(self.graph)))

    def _records(self, claims: Mapping[str, Floats], listed: Bools) -> list[dict[str, Any]]:
        names = self.graph.observed
        return [
            {"left": names[a], "right": names[b]}
            | {claim: float(claims[claim][a, b]) for claim in ("adjacent", "->", "<-", "<->")}
            for a, b in np.argwhere(np.triu(listed[: len(names), : len(names)])).tolist()
        ]

    def _table_attrs(self) -> dict[Any, str]:
        return self.fit._table_attrs()

    def _edge_margins(self) -> list[Margin]:
        return [self.margins[left, right] for left, _, right in self.graph.edges]


def load_result(path: FilePath) -> Result:
    """Read a result that `Result.save` or ``learn --save`` wrote."""
    return Result(**saving.read_fields(path))


def _by_claim(shares: Floats) -> dict[str, Floats]:
    arrows, arcs, bows = shares
    return {"adjacent": adjacent(shares), "->": arrows, "<-": arrows.T, "<->": arcs, "bow": bows}


def _edge_lists(graph: ADMG) -> dict[str, list[list[str]]]:
    return {
        "directed_edges": [list(edge) for edge in graph.directed_edges],
        "bidirected_edges": [list(edge) for edge in graph.bidirected_edges],
    }
