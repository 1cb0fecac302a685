"""A graph fitted to data, with what a statistician would report of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyhybridadmg.data.coverage import Coverage, rows_for
from pyhybridadmg.data.findings import Check, check_table
from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.outputs import Columns, Outputs, Weights
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Link
from pyhybridadmg.sem import printout
from pyhybridadmg.sem.hidden_information import HiddenInformation, margin_districts
from pyhybridadmg.sem.information import IGNORES_SEARCH, Information, critical_value
from pyhybridadmg.sem.likelihood import is_positive_definite, loglik
from pyhybridadmg.sem.maximum import saturated_misfit
from pyhybridadmg.sem.sandwich import score_variance

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats, Ints
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.formats.view import View
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.graphs.knowledge import KnowledgeLike
    from pyhybridadmg.sem.effects import Effects
    from pyhybridadmg.sem.ricf import Estimate
    from pyhybridadmg.sem.simulation import Model, Seed

_ARROWS = np.array(["->", "<->", "--"])

OVERALL_FIT = "overall fit"
POOR_FIT = 0.001
"""The p-value of the deviance below which the check of overall fit fails."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Outputs):
    """The maximum likelihood fit of a graph. `fit` and `learn` make one.

    Matrices are labelled and on the data's own scale. Inference is computed on first use.
    """

    graph: Graph
    data: Dataset
    """The sufficient statistics, without the rows."""
    estimate: Estimate
    """The parameters on the correlation scale, in the order of the graph's nodes."""
    _: KW_ONLY
    searched: bool = False
    """Whether the same data chose the graph, which the inference ignores."""
    backend: str = "native"
    versions: Mapping[str, str] = field(default_factory=dict)
    sample_sizes: Ints | None = None
    """With gaps in the data, the rows behind each node's standard errors; otherwise `n` serves."""
    markers: Mapping[str, str] = field(default_factory=dict)
    """For a hidden node, the child whose loading is 1 and whose units it thus takes. Any other
    hidden node has an error variance of 1."""
    robust: bool = False
    """Whether the standard errors are sandwich estimates, as they are for any declared design."""
    score_variance: Floats | None = None
    """What those need of the rows."""

    def __post_init__(self) -> None:
        data = self.data.select(self.graph.observed)
        if data.has_gaps and not self.searched:
            vars(self)["sample_sizes"] = _sample_sizes(self.graph, data)
        vars(self)["data"] = replace(data, rows=None)
        designed = not (self.searched or data.sampling.is_simple)
        if (
            (self.robust or designed)
            and data.rows is not None
            and math.isfinite(self.estimate.misfit)
        ):
            vars(self).update(
                robust=True, score_variance=score_variance(self._model_information(), data)
            )
        for matrix in self.estimate[:2]:
            matrix.flags.writeable = False

    @property
    def n(self) -> int:
        """The sample size."""
        return self.data.n

    @property
    def converged(self) -> bool:
        """Whether the iteration met its tolerance."""
        return bool(self.estimate.converged)

    @cached_property
    def proper(self) -> bool:
        """Whether ``Ω`` is a covariance matrix. With hidden nodes, the maximum may lie outside."""
        return not self.graph.hidden or is_positive_definite(self.estimate.errors)

    @property
    def sweeps(self) -> int:
        """How many times the iteration passed over the nodes."""
        return int(self.estimate.sweeps)

    @property
    def loglik(self) -> float:
        """The log-likelihood, with its constant."""
        constant = self.data.p * math.log(2 * math.pi) + 2 * np.log(self.data.scale).sum()
        return float(-self.n / 2 * (self.estimate.misfit + constant))

    @property
    def bic(self) -> float:
        """``−2 loglik + log(n) · (observed variables + edges)``; lower is better."""
        return -2 * self.loglik + math.log(self.n) * (self.data.p + len(self.graph.edges))

    @cached_property
    def deviance(self) -> float:
        """Twice the log-likelihood that the complete graph would add."""
        return max(self.n * (self.estimate.misfit - saturated_misfit(self.data.correlation)), 0.0)

    @property
    def df(self) -> int:
        """The deviance's degrees of freedom: pairs of observed variables, less edges.

        Each way to move the parameters without changing the fit, such as a rotation, adds one.
        """
        flat = 0
        if self.graph.hidden:
            with suppress(GraphError):  # A district too large for standard errors.
                flat = self.information.flat.shape[1]
        return math.comb(self.data.p, 2) - len(self.graph.edges) + flat

    @property
    def p_value(self) -> float:
        """The χ² test of the deviance; small means a poor fit. NaN where `df` is zero."""
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.deviance)) if self.df else math.nan

    @property
    def cfi(self) -> float:
        """Bentler's comparative fit index; above 0.95 is commonly called good."""
        empty = self.n * (self.data.p - saturated_misfit(self.data.correlation))
        excess = max(self.deviance - self.df, 0.0)
        return 1 - excess / max(empty - math.comb(self.data.p, 2), excess) if excess else 1.0

    @property
    def rmsea(self) -> float:
        """The root mean square error of approximation; below 0.05 is commonly called good."""
        return math.sqrt(max(self.deviance / self.df - 1, 0.0) / self.n) if self.df else 0.0

    @property
    def overall_fit(self) -> Check:
        """The test of the deviance, as a check."""
        if not self.df:
            return Check(OVERALL_FIT, "not checked", "A graph with no df fits any correlations.")
        evidence = (
            f"Deviance {self.deviance:,.1f} on {self.df:,} df, {printout.p_equals(self.p_value)}; "
            f"CFI {self.cfi:.3f}, RMSEA {self.rmsea:.3f}."
        )
        return Check(OVERALL_FIT, "fails" if self._fits_poorly else "holds", evidence)

    @property
    def credited_share(self) -> float:
        """The share of `n` at which a poor fit would be an ordinary one; 1 for any other fit."""
        return self.df / self.deviance if self._fits_poorly else 1.0

    @property
    def _fits_poorly(self) -> bool:
        """With Bartlett's correction, without which a true graph fails if the columns are many."""
        from scipy.special import chdtrc

        share = max(1 - (2 * self.data.p + 11) / (6 * self.n), 0.0)
        return bool(self.df and chdtrc(self.df, share * self.deviance) < POOR_FIT)

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption of the model: its verdict, the evidence and what was done."""
        return check_table([*self.data.checks, self.overall_fit])

    @property
    def coefficients(self) -> pd.DataFrame:
        """``B``: the row is the cause and the column the effect."""
        return self._labelled(self.estimate.weights * self._ratios)

    @property
    def error_covariance(self) -> pd.DataFrame:
        """``Ω``. Among nodes with undirected edges, its inverse has the graph's zeros."""
        return self._labelled(self.estimate.errors * self._products)

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the observed nodes in the model, from ``(I − B)⁻ᵀ Ω (I − B)⁻¹``."""
        p = self.data.p
        return self._labelled((self.information.implied * self._products)[:p, :p])

    @property
    def total_effects(self) -> pd.DataFrame:
        """``(I − B)⁻¹``: the change in each column when the row is raised by one unit."""
        return self._labelled(self.information.total * self._ratios)

    @property
    def residual_correlations(self) -> pd.DataFrame:
        """The observed correlations minus those that the model implies."""
        implied = self.information.implied[: self.data.p, : self.data.p]
        deviations = np.sqrt(np.diag(implied))
        return self._labelled(self.data.correlation - implied / np.outer(deviations, deviations))

    @cached_property
    def information(self) -> Information:
        """The parameters and their sampling errors, on the correlation scale."""
        information = self._model_information()
        if self.score_variance is not None:
            information.make_robust(self.data.correlation, self.score_variance)
        return information

    def _model_information(self) -> Information:
        graph, (weights, errors, *_) = self.graph, self.estimate
        n = self.n if self.sample_sizes is None else self.sample_sizes
        if graph.hidden:
            markers = np.array([graph.index(self.markers.get(h, h)) for h in graph.hidden])
            return HiddenInformation(graph.directed, graph.bidirected, weights, errors, n, markers)
        return Information(graph.directed, graph.bidirected, weights, errors, n, graph.undirected)

    def estimates(self, *, standardized: bool = False, level: float = 0.95) -> pd.DataFrame:
        """Return a row for each parameter, with its Wald test and interval.

        The columns are left, arrow, right, estimate, se, z, p_value, lower and upper. The row
        ``a <-> a`` is an error variance; ``a -- b`` and ``a -- a`` are concentrations, which are
        entries of ``Ω⁻¹``. After a search, ``attrs["note"]`` says that the tests ignore it. The
        parameter that sets a hidden node's scale (see `markers`) has a standard error of zero.

        Parameters
        ----------
        standardized
            Give weights between variables of unit variance, correlations of errors, the share of
            each variance that is error, and partial correlations for concentrations.
        level
            The coverage of the intervals.
        """
        half_width = critical_value(level)
        information = self.information
        kind, left, right = information.parameters
        if standardized:
            values, errors = information.standardized, information.standardized_errors
        else:
            units = self._units
            values, errors = information.values * units, information.standard_errors * units
        z = values / np.where(errors > 0, errors, np.nan)
        names = np.array(self.graph.nodes, dtype=object)
        table = pd.DataFrame(
            {
                "left": names[left],
                "arrow": _ARROWS[kind],
                "right": names[right],
                "estimate": values,
                "se": errors,
                "z": z,
                "p_value": [math.erfc(abs(value) / math.sqrt(2)) for value in z],
                "lower": values - half_width * errors,
                "upper": values + half_width * errors,
            }
        )
        table.attrs = self._table_attrs()
        return table

    def effects(
        self, *, knowledge: KnowledgeLike = None, level: float = 0.95, effort: float = 1.0
    ) -> Effects:
        """Return the total effects, with errors and ranges over the graph's equivalence class.

        `knowledge` narrows the class, and `effort` scales how many of its members are visited.
        """
        from pyhybridadmg.sem.effects import effects

        return effects(self, knowledge=knowledge, level=level, effort=effort)

    def of_graph(self, graph: Graph, estimate: Estimate) -> Fit:
        """Return another graph's fit to the same data, given its estimate in its own node order."""
        ordered = graph.reordered(self.graph.observed)
        return replace(
            self, graph=ordered, estimate=estimate.reordered([*map(graph.index, ordered.nodes)])
        )

    def loglik_of(self, data: Data) -> float:
        """Return the log-likelihood of new data, matched by name, under the fitted model.

        Rows are centred on the mean of the data that was fitted, or on their own where only a
        matrix was. A row with missing cells counts by the cells that it has.
        """
        return loglik(data, self.data, self.covariance.to_numpy())

    @property
    def model(self) -> Model:
        """The fitted parameters as a model to simulate from, with mean zero.

        Each connected set of undirected edges appears there as a bidirected clique.
        """
        from pyhybridadmg.sem.simulation import Model

        graph, labels = self.graph, self.information.district
        cliques = np.triu(labels[:, None] == labels, 1) & graph.undirected.any(axis=0)
        bidirected = graph.bidirected | cliques
        admg = ADMG.from_matrices(graph.nodes, graph.directed, bidirected, hidden=graph.hidden)
        return Model(admg, self.coefficients, self.error_covariance)

    def sample(self, n: int, seed: Seed = 0) -> pd.DataFrame:
        """Draw `n` rows from the fitted model, around the data's mean if that is known."""
        rows = self.model.sample(n, seed)
        return rows if self.data.mean is None else rows + self.data.mean

    def to_dict(self, *, level: float = 0.95) -> dict[str, Any]:
        """Return the statistics and both tables of estimates as plain values."""
        statistics = ("n", "loglik", "bic", "deviance", "df", "p_value", "converged", "sweeps")
        return {
            **{name: getattr(self, name) for name in statistics},
            "proper": self.proper,
            "cfi": self.cfi,
            "rmsea": self.rmsea,
            "checks": self.checks.to_dict("records"),
            "scales": self.data.scales,
            "robust": self.robust,
            "level": level,
            "ignores_search": self.searched,
            "estimates": self.estimates(level=level).to_dict("records"),
            "standardized": self.estimates(standardized=True, level=level).to_dict("records"),
            "backend": self.backend,
            "versions": dict(self.versions),
        }

    def to_view(self, weights: Weights = "standardized") -> View:
        """Return the graph as plain values, labelled with these estimates."""
        raw = self._values(standardized=False)
        if weights == "raw":
            scale, style, shown = "raw", ".3g", raw
        else:
            scale, style = "standardized", ".2f"
            shown = self._values(standardized=True) if weights else {}
        return self.graph.to_view()._replace(
            labels={link: format(shown[link], style) for link in self.graph.edges if link in shown},
            weights=raw,
            markers={name: self.markers.get(name, name) for name in self.graph.hidden},
            key={"<->": "hidden common cause", "labels": f"numbers: {scale} estimates"},
        )

    def _edge_columns(self, inference: bool) -> Columns:
        values = {"estimate": self._values(standardized=False)}
        if inference:
            table = self.estimates()
            for name in ("se", "p_value", "lower", "upper"):
                values[name] = dict(zip(self._links, table[name], strict=True))
        values["standardized"] = self._values(standardized=True)
        edges = self.graph.edges
        return {name: [known.get(e, math.nan) for e in edges] for name, known in values.items()}

    def _table_attrs(self) -> dict[Any, str]:
        return {"note": IGNORES_SEARCH} if self.searched else {}

    def _values(self, *, standardized: bool) -> dict[Link, float]:
        """Return the estimates that are numbers, without the cost of their standard errors."""
        information = self.information
        values = information.standardized if standardized else information.values * self._units
        pairs = zip(self._links, values.tolist(), strict=True)
        return {link: value for link, value in pairs if not math.isnan(value)}

    @cached_property
    def _links(self) -> list[Link]:
        """The parameters as edges, where ``a <-> a`` is a variance."""
        kind, left, right = self.information.parameters
        names = np.array(self.graph.nodes, dtype=object)
        return list(map(Link, names[left], _ARROWS[kind].tolist(), names[right], strict=True))

    @property
    def _units(self) -> Floats:
        """What takes each parameter from the correlation scale to the data's."""
        kind, left, right = self.information.parameters
        a, b = self._scale[left], self._scale[right]
        return kind.choose([b / a, a * b, 1 / (a * b)])

    def headline(self) -> str:
        """Return the measures of fit as text, with a warning if the estimates cannot be used."""
        return printout.headline(self)

    def summary(self, *, level: float = 0.95) -> str:
        """Return the whole printout."""
        return printout.summary(self, level)

    def __repr__(self) -> str:
        return self.summary()

    @cached_property
    def _scale(self) -> Floats:
        """What one unit of the correlation scale is at each node, hidden ones among them."""
        graph, (weights, errors, *_) = self.graph, self.estimate

        def of(node: int) -> float:
            if node < self.data.p:
                return float(self.data.scale[node])
            marker = graph.index(self.markers.get(graph.nodes[node], graph.nodes[node]))
            if marker == node:
                return 1 / math.sqrt(abs(errors[node, node]))
            return float(weights[node, marker]) * of(marker)

        return np.array([of(node) for node in range(len(weights))])

    @property
    def _ratios(self) -> Floats:
        return self._scale / self._scale[:, None]

    @property
    def _products(self) -> Floats:
        return self._scale * self._scale[:, None]

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        names = pd.Index(self.graph.nodes[: len(matrix)])
        return pd.DataFrame(matrix, names, names)


def _sample_sizes(graph: Graph, data: Dataset) -> Ints:
    """Return for each node the sample size of its district with that district's parents."""
    labels = margin_districts(graph.directed, graph.bidirected | graph.undirected, data.p)
    coverage, sizes = Coverage.of(data), np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        inside = labels == label
        family = inside | graph.directed[:, inside].any(axis=1)
        sizes[inside] = rows_for(coverage, np.flatnonzero(family[: data.p]))
    return sizes
