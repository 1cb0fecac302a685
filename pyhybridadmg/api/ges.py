"""Greedy equivalence search, on observations and on experiments."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Unpack

import numpy as np

from pyhybridadmg.api.dag_inputs import (
    dag_constraints,
    edge_penalty,
    load_plain,
    several,
    without_nearly_empty,
)
from pyhybridadmg.api.pairs import Pairs, pair_matrix
from pyhybridadmg.api.targets import Experiment, Targets
from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.intake import Data, require_full_rank, whole_rows
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery.ges.interventions import has_zero_means, interventional_moments
from pyhybridadmg.discovery.ges.moves import PHASES
from pyhybridadmg.discovery.ges.score import Gains, Moments
from pyhybridadmg.discovery.ges.search import Found, search
from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import KnowledgeLike
from pyhybridadmg.graphs.types import CPDAG, PDAG
from pyhybridadmg.measure.loading import Reading
from pyhybridadmg.results.dag_learners import (
    GesResult,
    GiesResult,
)
from pyhybridadmg.results.knowledge_effect import KnowledgeEffect
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_choice, require_count


def ges(
    data: Data,
    *,
    knowledge: KnowledgeLike = None,
    penalty: float | None = None,
    phase: str | Sequence[str] = tuple(PHASES),
    iterate: bool | None = None,
    fixed_gaps: Pairs = None,
    max_degree: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> GesResult:
    """Run greedy equivalence search, as pcalg's ``ges`` does with ``GaussL0penObsScore``.

    It finds the true CPDAG in the limit if the data are linear Gaussian, faithful to a DAG, and
    have no hidden confounder.

    Parameters
    ----------
    data
        The rows, or a `Covariance`.
    knowledge
        A `Knowledge`, or the path of a file of it. The graph stands for the DAGs that obey it.
    penalty
        What an edge costs, on the scale of BIC: ``log n`` by default, and twice pcalg's ``lambda``.
    phase
        Any of ``"forward"``, ``"backward"`` and ``"turning"``, in the order in which they run.
    iterate
        Whether to repeat the phases until none gains. The default is to, if there are several.
    fixed_gaps
        Pairs that may have no edge: pairs of names, a graph or a Boolean matrix.
    max_degree
        The most edges at a node.

    Examples
    --------
    >>> import pandas as pd
    >>> a, b, noise = np.random.default_rng(0).standard_normal((3, 500))
    >>> print(ges(pd.DataFrame({"a": a, "b": b, "c": a + b + noise})).graph)
    a -> c; b -> c
    """
    dataset = load_plain(ges, data, reading, progress)
    plan = _GesPlan.of(dataset, knowledge, penalty, phase, iterate, fixed_gaps, max_degree)
    return plan.run(GesResult, CPDAG, Moments.of(plan.data.correlation, plan.data.n), progress)


def gies(
    data: Data,
    environment: str,
    targets: Targets,
    *,
    intercept: bool | None = None,
    knowledge: KnowledgeLike = None,
    penalty: float | None = None,
    phase: str | Sequence[str] = tuple(PHASES),
    iterate: bool | None = None,
    fixed_gaps: Pairs = None,
    max_degree: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> GiesResult:
    """Run GES on rows from experiments, as pcalg's ``gies`` does with ``GaussL0penIntScore``.

    An intervention must cut its targets off from their causes, and change nothing else. `ges`
    explains the arguments that are not listed here. Only complete rows are used.

    Parameters
    ----------
    environment
        The column that says which condition each row is from.
    targets
        The variables that each condition sets. A condition that is not listed has none.
    intercept
        Whether the equations have intercepts. By default they have none, as in pcalg, if the rows
        with no target could have means of zero. Otherwise that would give a wrong graph.

    Examples
    --------
    >>> import pandas as pd
    >>> a, noise = np.random.default_rng(0).standard_normal((2, 500))
    >>> arm = np.repeat(["control", "set b"], 250)
    >>> rows = pd.DataFrame({"a": a, "b": a * (arm == "control") + noise, "arm": arm})
    >>> print(gies(rows, "arm", {"set b": ["b"]}).graph)
    a -> b
    """
    if intercept not in (None, True, False):
        raise SettingError(f"intercept must be True, False or None, not {intercept!r}.")
    dataset = whole_rows(load_plain(gies, data, reading, progress, environment))
    if dataset.sampling.conditions is None:
        raise DataError("gies needs the table itself, and environment, its column of conditions.")
    assert dataset.rows is not None
    plan = _GesPlan.of(dataset, knowledge, penalty, phase, iterate, fixed_gaps, max_degree)
    labels, conditions, targeted = Experiment.of(dataset, targets)
    treated, notes = targeted.any(axis=1), []
    if intercept is None and not has_zero_means(dataset.rows[~treated[conditions]]):
        intercept = True
        notes.append(
            "The equations have intercepts, since the rows do not bear out means of zero. pcalg "
            "assumes those by default; intercept=False (--no-intercept) does too."
        )
    if not treated.all():
        notes.append(f"No target: {listed(compress(labels, ~treated))}.")
    if any(variable.lag for variable in dataset.variables.values()):
        notes.append("The edges among earlier periods take no account of what was set then.")
    intercept = bool(intercept)
    moments = interventional_moments(dataset, conditions, targeted, intercept)
    result = plan.run(GiesResult, PDAG, moments, progress)
    named = {
        c: tuple(compress(dataset.names, row)) for c, row in zip(labels, targeted, strict=True)
    }
    settings = {"environment": environment, "targets": named, "intercept": intercept}
    return replace(result, settings={**settings, **result.settings}, notes=(*result.notes, *notes))


class _GesPlan(NamedTuple):
    """The checked arguments of `ges`."""

    data: Dataset
    constraints: Constraints | None
    penalty: float
    phases: tuple[str, ...]
    iterate: bool
    gaps: Bools | None
    max_degree: int | None

    @classmethod
    def of(
        cls,
        data: Dataset,
        knowledge: KnowledgeLike,
        penalty: float | None,
        phase: str | Sequence[str],
        iterate: bool | None,
        fixed_gaps: Pairs,
        max_degree: int | None,
    ) -> _GesPlan:
        phases = several(phase)
        for name in phases or [phase]:
            require_choice("phase", name, PHASES)
        if max_degree is not None:
            require_count("max_degree", max_degree)
        iterate = len(phases) > 1 if iterate is None else iterate
        names, gaps = data.names, pair_matrix("fixed_gaps", fixed_gaps, data.names)
        constraints = dag_constraints(knowledge, data, gaps, max_degree)
        data, constraints = without_nearly_empty(data, constraints)
        if gaps is not None:
            kept = np.isin(names, data.names)
            gaps = gaps[np.ix_(kept, kept)]
        require_full_rank(data)
        penalty = edge_penalty(penalty, data)
        return cls(data, constraints, penalty, phases, iterate, gaps, max_degree)

    def run[R: GesResult](
        self, result: type[R], kind: type[CPDAG | PDAG], moments: Moments, progress: bool | None
    ) -> R:
        data, names = self.data, self.data.names
        with Control(n_jobs=1, progress=progress) as control:
            found = search(
                Gains(moments, self.penalty),
                control,
                phases=self.phases,
                iterate=self.iterate,
                fixed_gaps=self.gaps,
                max_degree=self.max_degree,
                constraints=self.constraints,
            )
        barred = () if self.gaps is None else np.argwhere(np.triu(self.gaps)).tolist()
        settings = {
            "penalty": self.penalty,
            "phase": self.phases,
            "iterate": self.iterate,
            "fixed_gaps": tuple((names[a], names[b]) for a, b in barred),
            "max_degree": self.max_degree,
        }
        graph, effect = class_and_effect(names, found, kind)
        return result(
            graph,
            data.n,
            settings,
            data.notes,
            data.source,
            found.steps,
            knowledge_effect=effect,
            data_checks=data.checks,
        )


def class_and_effect(
    names: Sequence[str], found: Found, kind: type[CPDAG | PDAG] = CPDAG
) -> tuple[CPDAG | PDAG, KnowledgeEffect | None]:
    """Name GES's answer, and compare it with any that was found without knowledge."""
    if (free := found.free) is None:
        return kind.from_matrices(names, found.directed, undirected=found.undirected), None
    graph = PDAG.from_matrices(names, found.directed, undirected=found.undirected)
    without = kind.from_matrices(names, free.directed, undirected=free.undirected)
    return graph, KnowledgeEffect.between(graph, without, found.cost)
