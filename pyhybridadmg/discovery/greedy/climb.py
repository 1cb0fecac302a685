"""One climb: take the best change to a pair, until none lowers the score."""

import math
from dataclasses import dataclass

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.greedy.moves import legal_changes, price_changes, reachable
from pyhybridadmg.discovery.greedy.pricing import Saved, price, take
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.neighbours import ABSENT
from pyhybridadmg.sem.ricf import closed_form
from pyhybridadmg.sem.update import bidirected_of, directed_of, new_regression, new_state
from pyhybridadmg.settings import require_count

_LEAST_GAIN = 1e-3
"""On the scale of BIC. Equivalent graphs differ by less, through rounding."""
_SWEEPS_PER_STEP = 50
_WORK_PER_CALL = 10**9
"""Roughly the operations between two looks at the clock and at Ctrl-C."""


@dataclass(frozen=True)
class GreedyOptions:
    """The settings of the hill climbing.

    Parameters
    ----------
    restarts
        The number of climbs from uniformly random graphs, after one from the empty graph.
    max_in_degree
        The most arrowheads at a node, bidirected ones too.
    max_sweeps
        The most RICF sweeps spent on scoring one neighbour.
    shortlist
        How many neighbours get those sweeps, after a first look at all. The others get them only
        if none of these gains, so a climb still ends at a local optimum. None scores them all at
        every step, which is strictly steepest ascent.
    """

    restarts: int = 10
    max_in_degree: int | None = None
    max_sweeps: int = 10
    shortlist: int | None = 10

    def __post_init__(self) -> None:
        require_count("restarts", self.restarts, 0, 1_000_000)
        require_count("max_sweeps", self.max_sweeps, 1, 1_000_000)
        if self.max_in_degree is not None:
            require_count("max_in_degree", self.max_in_degree)
        if self.shortlist is not None:
            require_count("shortlist", self.shortlist, 1)


class Climber:
    """A fitted graph, and what is known of its neighbours.

    What a change would gain depends only on the districts of its two ends, so it is remembered
    until one of them changes.
    """

    def __init__(
        self,
        dataset: Dataset,
        start: tuple[Bools, Bools],
        constraints: Constraints,
        score: Score,
        options: GreedyOptions,
        control: Control,
    ) -> None:
        self._constraints, self._options, self._control = constraints, options, control
        self._score, self._least = score, _LEAST_GAIN / dataset.n
        self._state = state = new_state(dataset.correlation, *start)
        self._fit = new_regression(dataset.p)
        self._saved = Saved(state.values.copy(), state.pseudo.copy())
        self.directed, self.bidirected = directed_of(state.uses), bidirected_of(state.uses)
        self.weights, self.errors = directed_of(state.values), bidirected_of(state.values)
        self.weights[:], self.errors[:] = closed_form(dataset.correlation, start[0])
        self._district = reachable(self.bidirected).argmax(axis=1)
        self._first_look = np.full((dataset.p, dataset.p, 3), np.nan)
        self._useless = np.zeros((dataset.p, dataset.p, 3), bool)
        self.score = self._take(0, 0, ABSENT)

    def step(self) -> bool:
        """Move to a better neighbour, and say whether one was found before the job stopped."""
        moves = legal_changes(
            self.directed, self.bidirected, self._constraints, self._options.max_in_degree
        )
        moves = moves[~self._useless[*moves.T]]
        unseen = moves[np.isnan(self._first_look[*moves.T])]
        self._first_look[*unseen.T] = self._costs(unseen, 0)
        moves = moves[np.argsort(self._first_look[*moves.T], kind="stable")]
        size = self._options.shortlist or len(moves)
        while len(moves):
            batch = moves[:size]
            costs = self._costs(batch, self._options.max_sweeps)
            if not costs.min() < -self._least:
                self._useless[*batch.T] = True
                moves, size = moves[size:], 2 * size
            elif self._move(*batch[costs.argmin()].tolist()):
                return True
            else:
                self._useless[*batch[costs.argmin()]] = True
                moves = np.delete(moves, costs.argmin(), axis=0)
        return False

    def _costs(self, moves: Ints, sweeps: int) -> Floats:
        """Return what each move adds to the score, on the misfit's scale."""
        costs = price_changes(self._score, self.directed, self.bidirected, moves) / self._score.n
        p, bar = len(self._district), -self._least
        size = max(1, _WORK_PER_CALL // (p**3 * (3 + sweeps * p)))
        for first in range(0, len(moves), size):
            if self._control.stopped:
                costs[first:] = math.inf
                break
            part = slice(first, first + size)
            arrays = self._state, self._fit, self._saved, self._district, moves[part], costs[part]
            price(*arrays, sweeps, self._least / 10, bar)
            bar = min(bar, costs[part].min())
        return costs

    def _move(self, a: int, b: int, kind: int) -> bool:
        """Make a move, unless a fresh fit shows that its gain was only rounding."""
        before = [array.copy() for array in self._state[:4]]
        score = self._take(a, b, kind)
        if not score < self.score - _LEAST_GAIN / 2:
            for array, old in zip(self._state[:4], before, strict=True):
                array[:] = old
            return False
        changed = (self._district == self._district[a]) | (self._district == self._district[b])
        stale = changed | changed[:, None]
        self._first_look[stale], self._useless[stale] = np.nan, False
        self._district = reachable(self.bidirected).argmax(axis=1)
        self.score = score
        return True

    def _take(self, a: int, b: int, kind: int) -> float:
        misfit = take(self._state, self._fit, a, b, kind, _SWEEPS_PER_STEP, self._least / 10)
        score = self._score.of(misfit, self.directed, self.bidirected)
        return score if math.isfinite(score) else math.inf
