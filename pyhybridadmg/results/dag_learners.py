"""What `ges`, `lrps`, `lrps_ges` and `lingam` return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyhybridadmg.data.findings import Check, check_table
from pyhybridadmg.discovery.lrps.tuning import Trial, rank
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.graphs.outputs import Outputs
from pyhybridadmg.graphs.types import CPDAG, DAG, PDAG, UndirectedGraph
from pyhybridadmg.results.knowledge_effect import KnowledgeEffect

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.discovery.lrps.solver import Split
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.marks import Link


@dataclass(frozen=True, eq=False, repr=False)
class _Learned(Outputs):
    method: ClassVar[str]
    _title: ClassVar[str]

    graph: Graph
    n: int
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    source: Path | None
    """The file that the data came from."""
    knowledge_effect: KnowledgeEffect | None = field(default=None, kw_only=True)
    """What prior knowledge cost and decided, if there was any."""
    data_checks: tuple[Check, ...] = field(default=(), kw_only=True)

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption about the data: its verdict, the evidence and what was done."""
        return check_table(self.data_checks)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as ``--json`` prints it."""
        return {
            "method": self.method,
            "type": type(self.graph).__name__,
            "nodes": self.graph.nodes,
            "edges": [tuple(link) for link in self.graph.edges],
            "directed_edges": self.graph.directed_edges,
            "undirected_edges": self.graph.undirected_edges,
            "n": self.n,
            "settings": dict(self.settings),
            **self._details(),
            "knowledge_effect": self.knowledge_effect and asdict(self.knowledge_effect),
            "checks": [check._asdict() for check in self.data_checks],
            "notes": self.notes,
        }

    def _details(self) -> dict[str, Any]:
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        raise NotImplementedError

    def _line(self, link: Link) -> str:
        return write_link(link)

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        names = list(self.graph.nodes)
        return pd.DataFrame(matrix, names, names, copy=True)

    def __repr__(self) -> str:
        edges = [f"  {self._line(link)}" for link in self.graph.edges] or ["  (no edges)"]
        title = f"{self._title}: {len(self.graph.nodes)} variables, n = {self.n:,}"
        effect = [str(self.knowledge_effect)] if self.knowledge_effect else []
        return "\n".join([title, "", *edges, "", *self._remarks(), *effect, *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class GesResult(_Learned):
    """The class of DAGs that `ges` found."""

    method = "ges"
    _title = "GES"

    graph: CPDAG | PDAG
    """A PDAG if there was knowledge, which can direct edges that the class leaves open."""
    steps: tuple[tuple[str, int], ...]
    """Each phase that ran, with the number of its moves."""

    def _details(self) -> dict[str, Any]:
        return {"steps": self.steps}

    def _remarks(self) -> list[str]:
        return ["An undirected edge can point either way. GES assumes no hidden confounder."]


@dataclass(frozen=True, eq=False, repr=False)
class GiesResult(GesResult):
    """The DAGs that `gies` found. Its `PDAG` directs the edges that the experiments decide too."""

    method = "gies"
    _title = "GIES"

    def _remarks(self) -> list[str]:
        return [
            "An undirected edge can point either way. GIES assumes no hidden confounder, and that "
            "each target is cut off from its causes."
        ]


@dataclass(frozen=True, eq=False, repr=False)
class LrpsResult(_Learned):
    """The two parts of an inverse correlation matrix. The graph shows the sparse part's entries."""

    method = "lrps"
    _title = "LRpS"

    graph: UndirectedGraph
    _split: Split
    _trials: tuple[Trial, ...]

    @classmethod
    def of(
        cls, dataset: Dataset, split: Split, settings: Mapping[str, Any], trials: Sequence[Trial]
    ) -> Self:
        """Name the parts of a solution."""
        linked = (split.sparse != 0) & ~np.eye(dataset.p, dtype=bool)
        graph = UndirectedGraph.from_matrices(dataset.names, linked & False, undirected=linked)
        notes = dataset.notes
        if not split.converged:
            notes += ("The split had not converged when it was stopped.",)
        return cls(
            graph,
            dataset.n,
            settings,
            notes,
            dataset.source,
            split,
            tuple(trials),
            data_checks=dataset.checks,
        )

    @property
    def sparse(self) -> pd.DataFrame:
        """``S``, on the correlation scale."""
        return self._labelled(self._split.sparse)

    @property
    def low_rank(self) -> pd.DataFrame:
        """``L``, on the correlation scale."""
        return self._labelled(self._split.low_rank)

    @property
    def rank(self) -> int:
        """The rank of ``L``, which estimates the number of hidden variables."""
        return rank(self._split.low_rank)

    @property
    def converged(self) -> bool:
        """Whether the solver met its tolerance."""
        return self._split.converged

    @property
    def path(self) -> pd.DataFrame:
        """Each ``lambda_`` and ``gamma`` that tuning tried, with its ``criterion``."""
        return pd.DataFrame(list(self._trials), columns=["lambda_", "gamma", "criterion"])

    def _details(self) -> dict[str, Any]:
        matrices = {"sparse": self._split.sparse, "low_rank": self._split.low_rank}
        details = {"rank": self.rank, "converged": self.converged}
        return details | {name: matrix.tolist() for name, matrix in matrices.items()}

    def _remarks(self) -> list[str]:
        how = {"cv": ", by cross-validation", "bic": ", by BIC", None: ""}[self.settings["tune"]]
        penalties = "lambda = {lambda_:.3g} and gamma = {gamma:g}".format(**self.settings)
        return [f"The hidden part has rank {self.rank}, at {penalties}{how}."]


@dataclass(frozen=True, eq=False, repr=False)
class LrpsGesResult(GesResult):
    """The class of DAGs that `lrps_ges` found, given the hidden variables."""

    method = "lrps_ges"
    _title = "LRpS+GES"

    lrps: LrpsResult
    """The first stage."""

    def _details(self) -> dict[str, Any]:
        return super()._details() | self.lrps._details()

    def _remarks(self) -> list[str]:
        return ["An undirected edge can point either way.", *self.lrps._remarks()]


@dataclass(frozen=True, eq=False, repr=False)
class LingamResult(_Learned):
    """The DAG that `lingam` found."""

    method = "lingam"
    _title = "LiNGAM"

    graph: DAG
    order: tuple[str, ...]
    """The variables, causes first."""
    trusted: bool
    """Whether the data support every direction, and show no confounding. A note says if not."""
    _weights: Floats
    _p_values: Floats

    @property
    def coefficients(self) -> pd.DataFrame:
        """``B``, on the data's own scale: the row is the cause and the column the effect."""
        return self._labelled(self._weights)

    @property
    def normality(self) -> pd.Series[float]:
        """The Jarque–Bera p-value of each variable's residual; small is good here."""
        return pd.Series(self._p_values, list(self.graph.nodes), name="p_value", copy=True)

    def _details(self) -> dict[str, Any]:
        return {
            "order": self.order,
            "trusted": self.trusted,
            "coefficients": self._weights.tolist(),
            "normality": self._p_values.tolist(),
        }

    def _line(self, link: Link) -> str:
        weight = self._weights[self.graph.index(link.left), self.graph.index(link.right)]
        return f"{write_link(link)}  ({weight:.3g})"

    def _remarks(self) -> list[str]:
        return [f"Order: {', '.join(map(quote, self.order))}. LiNGAM assumes no hidden confounder."]
