"""Drawing graphs from the posterior, by many short independent chains.

A chain that moves one node's edges at a time can stay in one mode, where every probability looks
like 1. So each chain starts from one of the search's winners as if there were far fewer rows, which
lets it forget the start, and returns to the real number before its graphs are kept. Chains that
settle in different modes then share the probability among them. While they differ, more are run.

Where the table has more than one reading, the chains are shared equally among them, so that a claim
is sure only if it holds under each.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import Alternative
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.factors.correlations import update_correlations
from pyhybridadmg.discovery.penalty import resolve
from pyhybridadmg.discovery.prior import Prior
from pyhybridadmg.discovery.task import Best
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.jit.random import reseed
from pyhybridadmg.measure import noise
from pyhybridadmg.posterior.draws import Draws, adjacent
from pyhybridadmg.posterior.sweeps import COLUMNS, KEEP, REBUILD, ROWS, TUCKS, Kept, Target, run
from pyhybridadmg.sem.fit import Fit

_CHAINS: Final = 16
"""In each round."""
_WARM_UP: Final = 70
"""Sweeps, of which the first `_RAMP` raise the sample size."""
_RAMP: Final = 0.7
_KEPT: Final = 40
"""Draws from each chain."""
_THINNING: Final = 3
_TUCKS: Final = 0.12
_FEWER_ROWS: Final = (5.0, 250.0)
"""The chains of a round begin with the rows divided by factors that span this range."""
_FEWER_WITH_FACTORS: Final = (2.0, 10.0)
"""With fewer rows a factor often dies, and a chain cannot make a new one."""
_MANY_EDGES: Final = (18, 32)
"""Over so many edges beside the factors those divisors triple, as the start is one of many."""
_SWEEPS_PER_STEP: Final = 12
"""Between two draws of the factors' correlations."""
_SWEEPS_PER_REBUILD: Final = 20
_FEWEST_ROWS: Final = 20
_LARGE: Final = 120
"""Above so many nodes chains are shorter, with fewer tucks. Above twice as many, only eight run."""
_START_LAG: Final = 10.0
"""A winner of the search is a start if it is no further behind the best."""
_LOST: Final = 3.0
"""A chain is left out if its scores are so many of their deviations behind the leaders'."""
_PRECISE: Final = 0.05
"""The standard error of a probability at which no more rounds are run."""
_PER_SEARCH_SWEEP: Final = 4.0
_ROUNDS_WITH_FACTORS: Final = 3
_MOST_ROUNDS: Final = 8
_MOST_DRAWS: Final = 2_000
_CELLS_PER_CALL: Final = 400_000
"""Keeps each call of the kernel short enough for Ctrl-C, and its draws small."""


def sample(best: Best) -> Draws | None:
    """Return draws for a search's task, or None if the job was stopped before a round ended.

    The rounds take at most a few times the sweeps that the search did, which are many where the
    data have many near ties.
    """
    task, control = best.task, best.task.control
    if best.scored:
        given, data = sample(best.scored.best), replace(task.data, rows=None)
        return given and given.with_factors(data, best.candidate, best.scored.correlations)
    core = best.core and sample(best.core)
    samplers = [_Sampler(best, data) for data in _readings(best)]
    size = samplers[0].chains
    searched = best.searched.sweeps
    afforded = min(
        _PER_SEARCH_SWEEP * searched / task.effort / (size * samplers[0].length), _MOST_ROUNDS
    )
    afforded = max(afforded, _ROUNDS_WITH_FACTORS if best.task.hidden else 1)
    afforded = afforded if size == _CHAINS else 1
    least, most = max(1, round(task.effort)), max(1, round(task.effort * afforded))
    draws, chains = None, list[Draws]()

    def chain(number: int, advance: Callable[[float], object]) -> Draws | None:
        return samplers[number % len(samplers)].chain(number, len(samplers), advance)

    with control.bar("Drawing graphs", most * size) as advance:
        for done in range(most):
            numbers = range(done * size, (done + 1) * size)
            found = control.map(partial(chain, advance=advance), numbers)
            if control.cut_short:
                break
            chains += filter(None, found)
            draws = _pooled(chains, samplers)
            if done + 1 >= least and draws.error < _PRECISE:
                break
    if draws and core and best.core:
        held = adjacent(draws.shares)[replace(draws, core=core).core_square]
        draws = replace(
            draws,
            core=core,
            explained=best.core.graph.adjacent[: core.data.p, : core.data.p] * (1 - held),
        )
    return draws


def _readings(best: Best) -> list[Dataset]:
    """Return the task's data, then each other reading that the checks call for."""
    data = replace(best.task.data, rows=None)
    others = list(data.alternatives)
    if not data.plain and (share := Fit(best.graph, data, best.estimate).credited_share) < 1:
        others.append(Alternative(data.correlation, share))
    if not best.graph.hidden:
        others += noise.examine(data)[1]
    fewest = min(data.n, data.p + 2)
    return [
        data,
        *(
            replace(data, correlation=c, n=max(round(data.n * share), fewest))
            for c, share in others
        ),
    ]


class _Sampler:
    def __init__(self, best: Best, data: Dataset) -> None:
        graphs, excesses = zip((best.candidate, 0.0), *best.others, strict=True)
        largest = max(graphs, key=lambda graph: len(graph.uses))
        self.task = task = replace(best.task, data=data).with_factors(len(largest.uses) - data.p)
        self.data = data
        self.score, pairs = task.score(best.penalty), 0.0
        score = self.score
        prior = Prior.of(replace(task, constraints=task.with_bows))
        if task.learns_prior:
            score = task.score(resolve("bic", data.n, data.p))
            score = score._replace(loading=prior.score(data.n, *largest.edges).loading)
            pairs = prior.open.sum() / 2
        self.target = Target(score, float(pairs), prior.open)
        self.problem = Problem(data.correlation, score, task.with_bows)
        bar = best.searched.points[0].score + _START_LAG
        self.starts = [[graph] for graph in graphs]
        self.starts[0] += [other for other in best.searched.others if other.score < bar]
        # A number of factors is judged by its best graph alone, so the odds are tempered.
        self.shares = np.cumsum(odds := np.exp(-np.array(excesses) / 4)) / odds.sum()
        scale = max(min(1.0, _LARGE / data.p / (1 + 3 * bool(task.hidden)), task.effort**0.5), 0.3)
        self.warm_up, self.kept = round(scale * _WARM_UP), round(max(scale, 0.4) * _KEPT)
        is_large = data.p > 2 * _LARGE
        self.chains = _CHAINS // 2 if is_large else _CHAINS
        self.tucks = _TUCKS / 3 if data.p > _LARGE else _TUCKS
        self.length = self.warm_up + _THINNING * self.kept

    def chain(self, number: int, readings: int, advance: Callable[[float], object]) -> Draws | None:
        """Run one chain, unless the job is stopped. Every so many `readings` has this one."""
        workspace, p, turn = self.problem.workspace, self.problem.p, number // readings
        starts, rng = (
            self.starts[self._model(turn)],
            np.random.default_rng([self.task.seed, 5, number]),
        )
        start = starts[turn % len(starts)]
        schedule, parts = self._schedule(number % self.chains / (self.chains - 1), start), []
        _, workspace.state.uses[:], workspace.state.values[:] = start.padded(p)
        reseed(workspace.seed, rng)
        step = max(_THINNING, _CELLS_PER_CALL // p**2)
        step = min(step, _SWEEPS_PER_STEP) if len(start.uses) > self.data.p else step
        for first in range(0, len(schedule), step):
            if self.task.control.stopped:
                return None
            piece = schedule[first : first + step]
            piece[0, REBUILD] += self.task.hidden
            count = int(piece[:, KEEP].sum())
            uses = np.zeros((count, *workspace.state.uses.shape), bool)
            misfits, values = np.zeros(count), np.empty(uses.shape)
            rows = count * p, uses.shape[2]
            kept = Kept(misfits, uses.reshape(rows), values.reshape(rows))
            run(workspace, piece, self.target, kept)
            update_correlations(workspace, self.target.score, rng)
            parts += [Draws.of(self.data, misfits, uses, values, number)] if count else []
            advance(len(piece) / len(schedule))
        return Draws.joined(parts)

    def settled(self, chains: list[Draws]) -> Draws:
        """Join the chains, but for those that never found their way back to a good graph."""
        draws = Draws.joined(chains)
        scores = draws.scores(self.score).reshape(len(chains), -1)
        means, deviation = scores.mean(axis=1), np.median(scores.std(axis=1))
        models, bars = np.array([*map(self._model, range(len(chains)))]), np.zeros(len(chains))
        for model in set(models.tolist()):
            bars[models == model] = (
                np.quantile(means[models == model], 0.125) + _LOST * deviation + 4
            )
        return draws.subset(np.flatnonzero(np.repeat(means <= bars, scores.shape[1])))

    def _model(self, number: int) -> int:
        """Say which number of factors a chain starts with. The golden ratio spreads them evenly."""
        return int(np.searchsorted(self.shares, number * (5**0.5 - 1) / 2 % 1))

    def _schedule(self, level: float, start: Candidate) -> Floats:
        n, ramp = self.data.n, round(_RAMP * self.warm_up)
        schedule = np.zeros((self.length, COLUMNS))
        schedule[:, ROWS], schedule[:, TUCKS] = n, self.tucks
        (low, high), p = _FEWER_ROWS, self.data.p
        if len(start.uses) > p:
            further = np.interp(start.edges_among(p), _MANY_EDGES, (1.0, 3.0))
            low, high = further * np.array(_FEWER_WITH_FACTORS)
        fewest = max(n / low / (high / low) ** level, min(n, _FEWEST_ROWS))
        schedule[:ramp, ROWS] *= (fewest / n) ** (1 - np.arange(ramp) / ramp)
        # A tuck leaves its two nodes with their best edges, so a sweep without any comes last.
        schedule[self.warm_up + _THINNING - 1 :: _THINNING, [TUCKS, KEEP]] = 0.0, 1.0
        # A kept graph is rebuilt too. With factors, so is each after a step for their correlations.
        schedule[: self.warm_up : _SWEEPS_PER_REBUILD, REBUILD] = 1.0
        return schedule


def _pooled(chains: list[Draws], samplers: list[_Sampler]) -> Draws:
    """Join the chains, with as many draws from each reading."""
    readings = len(samplers)
    parts = [sampler.settled(chains[k::readings]) for k, sampler in enumerate(samplers)]
    size = min(max(map(len, parts)), _MOST_DRAWS // readings)
    for k, part in enumerate(parts):
        if not np.array_equal(part.data.correlation, parts[0].data.correlation):
            part = replace(part, misfits=part.misfits + np.inf)  # They are of other correlations.
        parts[k] = part.subset(np.arange(size) * len(part) // size)
    return Draws.joined(parts)
