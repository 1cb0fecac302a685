"""The standard learners that assume no bidirected edges: GES, LRpS+GES and LiNGAM."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from pyhybridadmg.api.pairs import Pairs, pair_matrix
from pyhybridadmg.data.intake import Data, Reading, load, require_full_rank, whole_rows
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery import lingam as ica
from pyhybridadmg.discovery.ges.moves import PHASES
from pyhybridadmg.discovery.ges.search import search
from pyhybridadmg.discovery.lrps import tuning
from pyhybridadmg.discovery.lrps.solver import split_precision
from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.graphs.types import CPDAG, DAG
from pyhybridadmg.results.dag_learners import GesResult, LingamResult, LrpsGesResult, LrpsResult
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_between, require_choice, require_count

if TYPE_CHECKING:
    from pyhybridadmg.data.dataset import Dataset

_GAMMAS = (0.05, 0.1, 0.2)
_MAX_LRPS_NODES = 1_000
_MAX_LINGAM_NODES = 500
_NORMALITY_LEVEL = 0.01


def ges(
    data: Data,
    *,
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
    dataset = load(data, **reading)
    require_full_rank(dataset)
    phases = _several(phase)
    for name in phases or [phase]:
        require_choice("phase", name, PHASES)
    if max_degree is not None:
        require_count("max_degree", max_degree)
    penalty = _edge_penalty(penalty, dataset)
    iterate = len(phases) > 1 if iterate is None else iterate
    gaps = pair_matrix("fixed_gaps", fixed_gaps, dataset.names)
    with Control(n_jobs=1, progress=progress) as control:
        directed, undirected, steps = search(
            dataset.correlation,
            dataset.n,
            penalty,
            control,
            phases=phases,
            iterate=iterate,
            fixed_gaps=gaps,
            max_degree=max_degree,
        )
    barred = () if gaps is None else np.argwhere(np.triu(gaps)).tolist()
    settings = {
        "penalty": penalty,
        "phase": phases,
        "iterate": iterate,
        "fixed_gaps": tuple((dataset.names[a], dataset.names[b]) for a, b in barred),
        "max_degree": max_degree,
    }
    graph = CPDAG.from_matrices(dataset.names, directed, undirected=undirected)
    return GesResult(graph, dataset.n, settings, dataset.notes, dataset.source, steps)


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
    dataset = load(data, **reading)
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
                require_count("folds", folds, 2, dataset.n)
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
    Maathuis 2019). `penalty` and `max_degree` go to `ges`, and the rest to `lrps`.
    """
    dataset = load(data, **reading)
    penalty = _edge_penalty(penalty, dataset)
    if max_degree is not None:
        require_count("max_degree", max_degree)
    split = lrps(
        dataset, lambda_=lambda_, gamma=gamma, tune=tune, folds=folds, seed=seed, progress=progress
    )
    covariance = np.linalg.inv(split.sparse.to_numpy())
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(deviations, deviations)
    with Control(n_jobs=1, progress=progress) as control:
        directed, undirected, steps = search(
            correlation, split.n, penalty, control, max_degree=max_degree
        )
    graph = CPDAG.from_matrices(dataset.names, directed, undirected=undirected)
    settings = {**split.settings, "penalty": penalty, "max_degree": max_degree}
    return LrpsGesResult(graph, split.n, settings, split.notes, dataset.source, steps, split)


def lingam(
    data: Data, *, penalty: float | None = None, seed: int = 0, **reading: Unpack[Reading]
) -> LingamResult:
    """Run ICA-LiNGAM, which finds one DAG where the Gaussian methods can find only a class.

    It needs linear effects, no hidden confounder, and at most one Gaussian error. The result's
    `trusted` is false, with a note, when the residuals are too Gaussian to give an order.

    Parameters
    ----------
    data
        The rows. Those with a missing value are left out.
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
    dataset = whole_rows(load(data, **reading))
    assert dataset.rows is not None
    require_full_rank(dataset)
    _require_size("LiNGAM", dataset, _MAX_LINGAM_NODES)
    require_count("seed", seed)
    penalty, names = _edge_penalty(penalty, dataset), list(dataset.names)
    standardised = (dataset.rows - dataset.rows.mean(axis=0)) / dataset.scale
    unpruned, converged = ica.unmix(standardised, np.random.default_rng(seed))
    order = ica.causal_order(unpruned)
    weights = ica.pruned_weights(dataset.correlation, dataset.n, order, penalty)
    p_values = ica.normality(standardised - standardised @ weights)
    doubts = []
    if len(gaussian := np.flatnonzero(p_values > _NORMALITY_LEVEL / dataset.p)) > 1:
        doubts.append(
            f"Do not trust the order: the residuals of {listed(names[i] for i in gaussian)} look "
            "Gaussian, and LiNGAM allows one such at most. Try ges or learn."
        )
    elif not converged:
        doubts.append("Do not trust the order: the independent components did not settle.")
    return LingamResult(
        DAG.from_matrices(names, weights != 0),
        dataset.n,
        {"penalty": penalty, "seed": seed},
        (*dataset.notes, *doubts),
        dataset.source,
        order=tuple(names[i] for i in order),
        trusted=not doubts,
        _weights=weights * dataset.scale / dataset.scale[:, None],
        _p_values=p_values,
    )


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
