"""Which experiment, or which piece of knowledge, would settle the most doubt about the graph.

The *doubt* is the number of pairs of variables whose edges differ between two draws, on average.
The answer to a question splits the draws in two, and what it settles is the expected fall in the
doubt. An experiment on a variable answers, for every other variable, whether it is an effect.
Splitting by all those answers at once would leave each draw alone in its group, so each pair is
credited with its one most useful answer, which understates what an experiment settles.
"""

from collections.abc import Collection
from typing import Final, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.posterior.draws import ARROW, Draws

_MOST_DRAWS: Final = 640
_MOST_PAIRS: Final = 500
_MOST_VARIABLES: Final = 60
_STATES: Final = 6
"""Of a pair: no arrow or one either way, with or without ``<->``."""
_OPEN: Final = 0.05
"""A question is asked only if each of its answers is more probable than this."""
_NOISE: Final = 0.02
"""The least share of a pair's doubt that counts as settled; chance settles less."""


class Doubt(NamedTuple):
    """The doubt in some draws, and what would settle it."""

    total: float
    of_presence: float
    """The part in which one draw has an edge and the other none."""
    questions: pd.DataFrame
    """See `Result.open_questions`."""


def doubt_of(draws: Draws, fixed: Collection[str] = ()) -> Doubt:
    """Rank the experiments and questions. There is no experiment on a `fixed` variable."""
    draws = draws.core or draws
    count = min(len(draws), _MOST_DRAWS)
    draws = draws.subset(np.arange(count) * len(draws) // count)
    pairs, states = _states(draws)
    shares = states.mean(axis=0)
    each = 1 - (shares**2).sum(axis=1)
    of_presence = float((2 * shares[:, 0] * (1 - shares[:, 0])).sum())
    load = np.bincount(pairs.ravel(), np.tile(each, 2), draws.data.p)
    variables = np.argsort(-load, kind="stable")[: min(np.count_nonzero(load), _MOST_VARIABLES)]
    top = np.argsort(-each, kind="stable")[:_MOST_PAIRS]
    cells, names = states[:, top].astype(np.float32, order="C"), draws.data.names
    rows: list[tuple[str, str, str | None, float, float]] = []
    for v, below, is_root in zip(variables, *_answers(draws, variables), strict=True):
        settled = _settled(np.column_stack([below, is_root]), cells)
        settled[settled < _NOISE * each[top]] = 0
        if names[v] not in fixed:
            rows.append(("experiment", names[v], None, np.nan, settled[:-1].max(axis=0).sum()))
        rows.append(("exogenous", names[v], None, is_root.mean(), settled[-1].sum()))
        rows += [
            ("causes", names[v], names[u], below[:, u].mean(), settled[u].sum())
            for u in np.flatnonzero(settled[:-1].any(axis=1))
        ]
    table = pd.DataFrame(rows, columns=["kind", "variable", "effect", "probability", "settles"])
    table = table[table["settles"] > 0].sort_values("settles", ascending=False, kind="stable")
    table = table.assign(share=table["settles"] / each.sum()).reset_index(drop=True)
    return Doubt(float(each.sum()), of_presence, table)


def _states(draws: Draws) -> tuple[Ints, Bools]:
    """Return the pairs that ever have an edge, as two rows, and ``[draw, pair, state]``."""
    p, entries = draws.data.p, draws.entries
    among = (np.maximum(*entries[2:]) < p) & (entries[2] != entries[3])
    draw, kind, a, b = (column[among] for column in entries)
    pairs, pair = np.unique(np.minimum(a, b) * p + np.maximum(a, b), return_inverse=True)
    codes = np.zeros((len(draws), len(pairs)), np.int8)
    np.add.at(codes, (draw, pair), np.where(kind == ARROW, 1 + (a > b), 3))
    return np.array(np.divmod(pairs, p)), codes[:, :, None] == np.arange(_STATES)


def _answers(draws: Draws, variables: Ints) -> tuple[Bools, Bools]:
    """Return ``[variable, draw, descendant]``, and ``[variable, draw]`` for no observed cause."""
    count, arrows = len(draws), draws.arrows
    below = np.stack([draws.paths(k, k + 1)[variables] > 0 for k in range(count)], axis=1)
    below[np.arange(len(variables)), :, variables] = True
    roots = np.ones((draws.data.p, count), bool)
    roots[arrows.heads, np.repeat(np.arange(count), np.diff(arrows.starts))] = False
    return below, roots[variables]


def _settled(answers: Bools, states: NDArray[np.float32]) -> Floats:
    """Return ``[question, pair]``: the expected fall in the pair's doubt."""
    count, pairs, yes = len(states), states.shape[1], answers.mean(axis=0)
    open_ = np.minimum(yes, 1 - yes) > _OPEN
    centred = (answers[:, open_] - yes[open_]).astype(np.float32)
    covariances = centred.T @ states.reshape(count, -1) / count
    settled = np.zeros((len(yes), pairs))
    by_state = covariances.reshape(-1, pairs, _STATES)
    squares = np.einsum("qps,qps->qp", by_state, by_state)
    settled[open_] = squares / (yes * (1 - yes))[open_, None]
    return settled
