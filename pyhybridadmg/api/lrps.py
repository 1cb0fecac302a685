"""The low-rank plus sparse split of a precision matrix, and GES on its sparse part."""

from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np

from pyhybridadmg.api.dag_inputs import (
    dag_constraints,
    edge_penalty,
    load_plain,
    require_size,
    several,
    without_nearly_empty,
)
from pyhybridadmg.api.ges import class_and_effect
from pyhybridadmg.data.intake import Data, whole_rows
from pyhybridadmg.discovery.ges.score import Gains, Moments
from pyhybridadmg.discovery.ges.search import search
from pyhybridadmg.discovery.lrps import tuning
from pyhybridadmg.discovery.lrps.solver import split_precision
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.knowledge import KnowledgeLike
from pyhybridadmg.measure.loading import Reading
from pyhybridadmg.results.dag_learners import (
    LrpsGesResult,
    LrpsResult,
)
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_between, require_choice, require_count

_GAMMAS = (0.05, 0.1, 0.2)
_MAX_NODES = 1_000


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
    dataset, _ = without_nearly_empty(load_plain(lrps, data, reading, progress), None)
    require_size("LRpS", dataset, _MAX_NODES)
    gammas = several(gamma)
    for value in gammas or [gamma]:
        require_between("gamma", value, 0, 1)
    require_count("seed", seed)
    with (
        Control(n_jobs=1, progress=progress) as control,
        control.bar("LRpS steps", None) as advance,
    ):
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
            trials = tuning.tune(dataset, gammas, parts, advance)
            lambda_, chosen, _ = min(trials, key=lambda trial: trial.criterion)
        else:
            require_between("lambda_", lambda_)
            if len(gammas) > 1 or tune is not None:
                raise SettingError("A fixed lambda_ needs a single gamma, and no tune.")
            trials, chosen = [], gammas[0]
        split = split_precision(dataset.correlation, lambda_, chosen, on_step=advance)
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
    dataset = load_plain(lrps_ges, data, reading, progress)
    if max_degree is not None:
        require_count("max_degree", max_degree)
    constraints = dag_constraints(knowledge, dataset, None, max_degree)
    dataset, constraints = without_nearly_empty(dataset, constraints)
    penalty = edge_penalty(penalty, dataset)
    split = lrps(
        dataset, lambda_=lambda_, gamma=gamma, tune=tune, folds=folds, seed=seed, progress=progress
    )
    covariance = np.linalg.inv(split.sparse.to_numpy())
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(deviations, deviations)
    with Control(n_jobs=1, progress=progress) as control:
        gains = Gains(Moments.of(correlation, split.n), penalty)
        found = search(gains, control, max_degree=max_degree, constraints=constraints)
    graph, effect = class_and_effect(dataset.names, found)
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
