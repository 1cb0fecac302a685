"""Choosing the two penalties, by cross-validation or by BIC."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.lrps.solver import Split, split_precision

_PATH_LENGTH = 21
_PATH_RANGE = 1e-4
_PATH_TOL = 1e-4
_PATIENCE = 3
"""The path ends after this many penalties in a row that are worse than the best so far."""


class Trial(NamedTuple):
    """A pair of penalties and its criterion; lower is better."""

    penalty: float
    gamma: float
    criterion: float


class Fold(NamedTuple):
    """The matrices to fit to and to score on."""

    train: Floats
    test: Floats


def random_folds(rows: Floats, count: int, rng: np.random.Generator) -> list[Fold]:
    """Hold out each of `count` parts in turn. The rows are centred on the remainder."""
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    part = rng.permutation(len(rows)) % count
    folds = []
    for held_out in range(count):
        centred = rows - rows[part != held_out].mean(axis=0)
        train, test = centred[part != held_out], centred[part == held_out]
        folds.append(Fold(train.T @ train / len(train), test.T @ test / len(test)))
    return folds


def rank(low_rank: Floats) -> int:
    """Return the number of hidden variables that ``L`` stands for."""
    return int(np.linalg.matrix_rank(low_rank, 1e-9 * low_rank.trace(), hermitian=True))


def tune(
    dataset: Dataset,
    gammas: Sequence[float],
    folds: Sequence[Fold] | None,
    on_step: Callable[[float], object],
) -> list[Trial]:
    """Score a falling path of penalties for each γ: on the `folds`, or with None by BIC."""
    gammas = sorted(gammas, reverse=True)
    problems = folds or [Fold(dataset.correlation, dataset.correlation)]
    largest = max(np.abs(np.triu(dataset.correlation, 1)).max(), _PATH_RANGE)
    splits: list[list[Split | None]] = [[None] * len(gammas) for _ in problems]
    trials: list[Trial] = []
    best, worse = math.inf, 0
    for on_entries in np.geomspace(largest, largest * _PATH_RANGE, _PATH_LENGTH).tolist():
        scored = partial(_score_gammas, on_entries, gammas, None if folds else dataset.n, on_step)
        criteria = np.mean(list(map(scored, problems, splits, strict=True)), axis=0).tolist()
        trials += [Trial(on_entries / g, g, c) for g, c in zip(gammas, criteria, strict=True)]
        best, worse = (min(criteria), 0) if min(criteria) < best else (best, worse + 1)
        # The first entries to enter are shrunk so hard that they seldom pay for themselves.
        if worse >= _PATIENCE and len(trials) > len(gammas) * _PATH_LENGTH // 3:
            break
    return trials


def _score_gammas(
    on_entries: float,
    gammas: Sequence[float],
    bic_rows: int | None,
    on_step: Callable[[float], object],
    fold: Fold,
    splits: list[Split | None],
) -> list[float]:
    """Move each of `splits` one step down its path, and return their criteria."""
    criteria: list[float] = []
    split = None
    for i, gamma in enumerate(gammas):
        # A smaller γ only makes L dearer, so once L is zero the solution stays as it is.
        if split is None or split.low_rank.any():
            penalty = on_entries / gamma
            split = split_precision(
                fold.train, penalty, gamma, start=splits[i], tol=_PATH_TOL, on_step=on_step
            )
        splits[i] = split
        misfit = np.vdot(fold.test, split.precision) - np.linalg.slogdet(split.precision)[1]
        if bic_rows:
            misfit = bic_rows * misfit + math.log(bic_rows) * _parameter_count(split)
        criteria.append(float(misfit))
    return criteria


def _parameter_count(split: Split) -> int:
    p, hidden = len(split.sparse), rank(split.low_rank)
    return int(np.count_nonzero(np.triu(split.sparse))) + hidden * p - hidden * (hidden - 1) // 2
