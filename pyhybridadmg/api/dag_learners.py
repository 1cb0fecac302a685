"""The standard learners that assume no bidirected edges: GES, GIES, LRpS+GES and LiNGAM."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np

from pyhybridadmg.api.pairs import Pairs, pair_matrix
from pyhybridadmg.api.targets import Experiment, Targets
from pyhybridadmg.data.coverage import nearly_empty
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.intake import Data, require_full_rank, whole_rows
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery import lingam as ica
from pyhybridadmg.discovery.ges.interventions import InterventionalGains, has_zero_means
from pyhybridadmg.discovery.ges.moves import PHASES
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.discovery.ges.search import Found, search
from pyhybridadmg.discovery.lrps import tuning
from pyhybridadmg.discovery.lrps.solver import split_precision
from pyhybridadmg.errors import DataError, KnowledgeError, SettingError
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.graphs.types import CPDAG, DAG, PDAG
from pyhybridadmg.marks import Link
from pyhybridadmg.measure.loading import Reading, load_with
from pyhybridadmg.measure.options import Options
from pyhybridadmg.results.dag_learners import (
    GesResult,
    GiesResult,
    LingamResult,
    LrpsGesResult,
    LrpsResult,
)
from pyhybridadmg.results.knowledge_effect import STRONG_EVIDENCE, KnowledgeEffect
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_between, require_choice, require_count

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Bools, Floats
    from pyhybridadmg.graphs.constraints import Constraints

_GAMMAS = (0.05, 0.1, 0.2)
_MAX_LRPS_NODES = 1_000
_MAX_LINGAM_NODES = 500
_LEVEL = 0.01
"""The joint level of each of LiNGAM's two checks on its residuals."""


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
    dataset = _load(ges, data, reading)
    plan = _GesPlan.of(dataset, knowledge, penalty, phase, iterate, fixed_gaps, max_degree)
    return plan.run(GesResult, Gains(plan.data.correlation, plan.data.n, plan.penalty), progress)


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
    dataset = whole_rows(_load(gies, data, reading, environment))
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
    gains = InterventionalGains(dataset, conditions, targeted, plan.penalty, intercept)
    result = plan.run(GiesResult, gains, progress)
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
        phases = _several(phase)
        for name in phases or [phase]:
            require_choice("phase", name, PHASES)
        if max_degree is not None:
            require_count("max_degree", max_degree)
        iterate = len(phases) > 1 if iterate is None else iterate
        names, gaps = data.names, pair_matrix("fixed_gaps", fixed_gaps, data.names)
        constraints = _dag_constraints(knowledge, data, gaps, max_degree)
        data, constraints = _without_nearly_empty(data, constraints)
        if gaps is not None:
            kept = np.isin(names, data.names)
            gaps = gaps[np.ix_(kept, kept)]
        require_full_rank(data)
        penalty = _edge_penalty(penalty, data)
        return cls(data, constraints, penalty, phases, iterate, gaps, max_degree)

    def run[R: GesResult](self, result: type[R], gains: Gains, progress: bool | None) -> R:
        data, names = self.data, self.data.names
        with Control(n_jobs=1, progress=progress) as control:
            found, free = search(
                gains,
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
        kind = CPDAG if gains.kinds is None else PDAG
        graph, effect = _class_and_effect(names, found, self.constraints and free, kind)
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


def lrps(
    data: Data,
    *,
    lambda_: float | None = None,
    gamma: float | Sequence[float] = _GAMMAS,
    tune: Literal["cv", "bic"] | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> LrpsResult:
    """Split the inverse of the correlation matrix into a sparse part less a low-rank one.

    If a few hidden variables each affect many observed ones, the sparse part estimates the
    precision matrix given the hidden ones, and the rank of the other part is their number.

    Parameters
    ----------
    data
        The rows, or a `Covariance`. There may be more variables than rows.
    lambda_, gamma
        The penalty is ``lambda_ · (gamma ‖S‖₁ + (1 − gamma) tr L)``. By default `lambda_` is
        tuned, together with a choice among the values of `gamma`.
    tune
        ``"cv"`` or ``"bic"``. The default is cross-validation when there are complete rows for it.
    folds, seed
        The number of parts in cross-validation, and the seed that deals the rows to them.
    """
    dataset, _ = _without_nearly_empty(_load(lrps, data, reading), None)
    _require_size("LRpS", dataset, _MAX_LRPS_NODES)
    gammas = _several(gamma)
    for value in gammas or [gamma]:
        require_between("gamma", value, 0, 1)
    require_count("seed", seed)
    with Control(n_jobs=1, progress=progress) as control:
        if lambda_ is None:
            if tune is None:
                tune = "cv" if dataset.rows is not None and not dataset.missing_cells else "bic"
            require_choice("tune", tune, ("cv", "bic"))
            parts = None
            if tune == "cv":
                dataset = whole_rows(dataset)
                assert dataset.rows is not None
                require_count("folds", folds, 2, len(dataset.rows))
                parts = tuning.random_folds(dataset.rows, folds, np.random.default_rng(seed))
            trials = tuning.tune(dataset, gammas, parts, control)
            lambda_, chosen, _ = min(trials, key=lambda trial: trial.criterion)
        else:
            require_between("lambda_", lambda_)
            if len(gammas) > 1 or tune is not None:
                raise SettingError("A fixed lambda_ needs a single gamma, and no tune.")
            trials, chosen = [], gammas[0]
        split = split_precision(dataset.correlation, lambda_, chosen)
    settings = {"lambda_": lambda_, "gamma": chosen, "tune": tune}
    if tune == "cv":
        settings |= {"folds": folds, "seed": seed}
    return LrpsResult.of(dataset, split, settings, trials)


def lrps_ges(
    data: Data,
    *,
    knowledge: KnowledgeLike = None,
    lambda_: float | None = None,
    gamma: float | Sequence[float] = _GAMMAS,
    tune: Literal["cv", "bic"] | None = None,
    folds: int = 5,
    penalty: float | None = None,
    max_degree: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> LrpsGesResult:
    """Take out the effect of a few hidden variables with `lrps`, then run `ges` on what is left.

    The result is the CPDAG of the observed variables given the hidden ones (Frot, Nandy and
    Maathuis 2019). `knowledge`, `penalty` and `max_degree` go to `ges`, and the rest to `lrps`.
    """
    dataset = _load(lrps_ges, data, reading)
    if max_degree is not None:
        require_count("max_degree", max_degree)
    constraints = _dag_constraints(knowledge, dataset, None, max_degree)
    dataset, constraints = _without_nearly_empty(dataset, constraints)
    penalty = _edge_penalty(penalty, dataset)
    split = lrps(
        dataset, lambda_=lambda_, gamma=gamma, tune=tune, folds=folds, seed=seed, progress=progress
    )
    covariance = np.linalg.inv(split.sparse.to_numpy())
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(deviations, deviations)
    with Control(n_jobs=1, progress=progress) as control:
        gains = Gains(correlation, split.n, penalty)
        found, free = search(gains, control, max_degree=max_degree, constraints=constraints)
    graph, effect = _class_and_effect(dataset.names, found, constraints and free)
    settings = {**split.settings, "penalty": penalty, "max_degree": max_degree}
    return LrpsGesResult(
        graph,
        split.n,
        settings,
        split.notes,
        dataset.source,
        found.steps,
        split,
        knowledge_effect=effect,
        data_checks=dataset.checks,
    )


def lingam(
    data: Data,
    *,
    knowledge: KnowledgeLike = None,
    penalty: float | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> LingamResult:
    """Run ICA-LiNGAM, which finds one DAG where the Gaussian methods can find only a class.

    It needs linear effects, no hidden confounder, and at most one Gaussian error. The result's
    `trusted` is false, with a note, when the residuals are too Gaussian or are dependent, or when
    an edge fits nearly as well reversed.

    Parameters
    ----------
    data
        The rows. Those with a missing value are left out.
    knowledge
        A `Knowledge`, or the path of a file of it.
    penalty
        In pruning, what an edge costs on the scale of BIC; ``log n`` by default.
    seed
        Fixes the start of the independent component analysis.

    Examples
    --------
    >>> import pandas as pd
    >>> a, noise = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    >>> result = lingam(pd.DataFrame({"b": a + noise, "a": a}))
    >>> result.order, result.trusted
    (('a', 'b'), True)
    """
    dataset = _load(lingam, data, reading)
    dataset, constraints = _without_nearly_empty(dataset, _dag_constraints(knowledge, dataset))
    dataset = whole_rows(dataset)
    assert dataset.rows is not None
    require_full_rank(dataset)
    _require_size("LiNGAM", dataset, _MAX_LINGAM_NODES)
    require_count("seed", seed)
    penalty, names = _edge_penalty(penalty, dataset), list(dataset.names)
    standardised = (dataset.rows - dataset.rows.mean(axis=0)) / dataset.scale
    found, free = ica.search(standardised, penalty, constraints, np.random.default_rng(seed))
    graph, effect = DAG.from_matrices(names, found.weights != 0), None
    if constraints:
        without = DAG.from_matrices(names, free.weights != 0)
        effect = KnowledgeEffect.between(graph, without, found.score - free.score)
    residuals = standardised - standardised @ found.weights
    p_values = ica.normality(residuals)
    doubts = _doubts(names, found, residuals, p_values)
    return LingamResult(
        graph,
        dataset.n,
        {"penalty": penalty, "seed": seed},
        (*dataset.notes, *(f"Do not trust the order: {doubt}" for doubt in doubts)),
        dataset.source,
        order=tuple(names[i] for i in found.order),
        trusted=not doubts,
        _weights=found.weights * dataset.scale / dataset.scale[:, None],
        _p_values=p_values,
        knowledge_effect=effect,
        data_checks=dataset.checks,
    )


def _doubts(
    names: Sequence[str], found: ica.Solution, residuals: Floats, normality: Floats
) -> list[str]:
    """Return the reasons not to trust LiNGAM's answer."""

    def written(edges: Sequence[tuple[int, int]]) -> str:
        return "; ".join(write_link(Link(names[a], "->", names[b])) for a, b in edges)

    doubts = []
    if len(gaussian := np.flatnonzero(normality > _LEVEL / len(names)).tolist()) > 1:
        doubts.append(
            f"the residuals of {listed(names[i] for i in gaussian)} look Gaussian, and LiNGAM "
            "allows one such at most. Try ges or learn."
        )
    if dependent := ica.dependent_edges(residuals, found.weights != 0, _LEVEL):
        doubts.append(
            f"the residual depends on the supposed cause in {written(dependent)}. A hidden common "
            "cause would do that, and so would an effect that is not linear. Try learn or fci."
        )
    close = [edge for edge, margin in found.margins.items() if margin < STRONG_EVIDENCE]
    if close and not doubts:
        doubts.append(
            f"the data fit nearly as well (within {STRONG_EVIDENCE:g} in BIC) with any one of "
            f"these edges reversed: {written(close)}."
        )
    return doubts


def _load(
    learner: Callable[..., object], data: Data, reading: Reading, environment: str | None = None
) -> Dataset:
    own = list(inspect.signature(learner).parameters)[1:-1]
    for name in reading.keys() - Reading.__annotations__:
        known = ", ".join([*own, *Reading.__annotations__])
        raise SettingError(f"{learner.__name__} has no option {name!r}. Its options are {known}.")
    return load_with(Options(plain=True, environment=environment), data, reading)


def _without_nearly_empty(
    dataset: Dataset, constraints: Constraints | None
) -> tuple[Dataset, Constraints | None]:
    """Leave out the nearly empty columns, since these methods have one sample size for all."""
    sparse = nearly_empty(dataset)
    kept = np.flatnonzero(~sparse).tolist()
    if not sparse.any() or len(kept) < 2:
        return dataset, constraints
    names = listed(dataset.names[j] for j in np.flatnonzero(sparse))
    remedy = "missing='drop' (--missing drop) keeps every column, on the complete rows."
    if constraints is not None and not constraints.absent[sparse].all():
        raise KnowledgeError(
            f"This method leaves out what is nearly empty, here {names}, but the knowledge "
            f"requires an edge there. {remedy}"
        )
    note = (
        f"Left out as nearly empty: {names}, with at most {dataset.counts[sparse].max():,} values "
        f"where the fullest column has {dataset.counts.max():,}. {remedy}"
    )
    rest = dataset.select([dataset.names[j] for j in kept])
    return replace(rest, notes=(*rest.notes, note)), constraints and constraints.select(kept)


def _dag_constraints(
    knowledge: KnowledgeLike,
    dataset: Dataset,
    gaps: Bools | None = None,
    max_degree: int | None = None,
) -> Constraints | None:
    """Resolve knowledge, and refuse required edges that no DAG within the limits could have."""
    names = dataset.names
    if (constraints := resolve(with_design(knowledge, dataset, confounded=False), names)) is None:
        return None
    required = ~constraints.absent
    for a, b in np.argwhere(required & constraints.bidirected).tolist():
        raise KnowledgeError(
            f"{write_link(Link(names[a], '<->', names[b]))} is required, but this method's graphs "
            "have no bidirected edges. Use learn or fci."
        )
    for a, b in np.argwhere(required & (False if gaps is None else gaps)).tolist():
        raise KnowledgeError(
            f"An edge between {names[a]!r} and {names[b]!r} is required, but is in fixed_gaps."
        )
    degrees = required.sum(axis=0)
    if max_degree is not None and degrees.max() > max_degree:
        raise KnowledgeError(
            f"{names[int(degrees.argmax())]!r} has {degrees.max()} required edges, but "
            f"max_degree is {max_degree}."
        )
    return constraints


def _class_and_effect(
    names: Sequence[str], found: Found, free: Found | None, kind: type[CPDAG | PDAG] = CPDAG
) -> tuple[CPDAG | PDAG, KnowledgeEffect | None]:
    """Name GES's answer, and compare it with any `free` one that was found without knowledge."""
    if free is None:
        return kind.from_matrices(names, found.directed, undirected=found.undirected), None
    graph = PDAG.from_matrices(names, found.directed, undirected=found.undirected)
    without = kind.from_matrices(names, free.directed, undirected=free.undirected)
    return graph, KnowledgeEffect.between(graph, without, found.score - free.score)


def _several(values: object) -> tuple[Any, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    return tuple(values)


def _edge_penalty(penalty: float | None, dataset: Dataset) -> float:
    if penalty is None:
        return math.log(dataset.n)
    require_between("penalty", penalty)
    return float(penalty)


def _require_size(method: str, dataset: Dataset, most: int) -> None:
    if dataset.p > most:
        raise DataError(f"{method} takes at most {most:,} variables, not {dataset.p:,}.")
