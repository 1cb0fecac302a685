"""How much worse the best graph is that does without an edge.

For each edge, a short search around its two ends runs with the pair kept apart, and another with
only that edge banned. Every graph met, here or by the main search, counts against all it lacks.
"""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.bans import Ban, Course, search_without
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import Change
from pyhybridadmg.discovery.tempered.parts import WHOLE, Neighbourhoods, Part
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.runtime.control import Control

MARGIN: Final = 8.0
"""A claim is determined when every graph found without it scores worse by more than this."""
_NEIGHBOURS: Final = 12
_WORTH_A_SEARCH: Final = 300.0


class Challenge(NamedTuple):
    """An edge to do without."""

    left: int
    right: int
    bidirected: bool
    typed: bool
    """Whether to try other types of edge; there is no need when the class has one."""


def challenge(
    problem: Problem,
    winner: Candidate,
    edges: list[Challenge],
    seed: int,
    effort: float,
    sweeps: int,
    control: Control,
) -> list[list[Change] | None]:
    """Return the rivals found for each edge, or None where the job was stopped first.

    `sweeps` is what the main search took, which tells how hard good graphs are to find.
    """
    whole, p = Neighbourhoods(problem, winner), problem.p
    course = _course(problem, whole.degrees.mean() / 2, effort, sweeps)

    def attempt(batch: list[Challenge]) -> list[list[Change] | None]:
        """Weigh some edges whose parts are all the same problem."""
        if control.stopped:
            return [None] * len(batch)
        rng = np.random.default_rng([seed, *batch[0][:2]])
        bans: list[Ban] = []
        owners: list[int] = []
        for number, edge in enumerate(batch):
            ends = [edge.left, edge.right]
            size = min(
                max(int(whole.adjacent[ends].any(axis=0).sum()), _NEIGHBOURS), 2 * _NEIGHBOURS
            )
            part = whole.part(ends, size, rng)
            bans += _bans(edge, part)
            owners += [number] * (len(bans) - len(owners))
        found: list[list[Change]] = [[] for _ in batch]
        met = search_without(part.problem, part.start, bans, course, rng)
        for owner, points in zip(owners, met, strict=True):
            found[owner] += [whole.change(part, point) for point in points]
        advance(len(batch))
        return [*found]

    free = [edge for edge in edges if problem.constraints.absent[edge.left, edge.right]]
    size = 1 if p > WHOLE else max(1, min(len(free) // 6, int(40 / course.stages[:, 0].sum())))
    with control.bar("Weighing the edges", len(free)) as advance:
        batches = control.map(attempt, (free[i : i + size] for i in range(0, len(free), size)))
    answers = dict(zip(free, chain.from_iterable(batches), strict=True))
    return [answers.get(edge, [Change.none()]) for edge in edges]  # A required edge has no rival.


def _course(problem: Problem, degree: float, effort: float, sweeps: int) -> Course:
    """Return what to do for each ban.

    A very small graph has few edges to weigh, so each can have a long search. With few rows, or
    where the main search was long, so does a margin that could go either way.
    """
    p, small = problem.p, problem.p <= _NEIGHBOURS
    scheduler = Scheduler(min(p, 20), problem.score, degree)
    tries = math.ceil(effort * min(max((10 / p) ** 5, 1), 10))
    more = round(max(2 * effort * scheduler.flatness, sweeps / (100 * max(degree, 1) * p)))
    stages = [
        [tries, -math.inf, math.inf if small else _WORTH_A_SEARCH],
        [more, MARGIN / 2, 4 * MARGIN],
    ]
    greedy = scheduler.polish(1, refit=0)
    turning = greedy if small else scheduler.polish(1, refit=0, tucks=1.0)
    first = np.vstack([greedy, turning, greedy, scheduler.polish(1, refit=2)])
    most = max(scheduler.real_rows / 2, 4.0)
    rungs = 2 * max(2, round(math.log2(most / 2)))
    ladder = scheduler.hops(2, most / 2 ** (rungs / 2), most, rungs + 1)
    last = scheduler.polish(3, refit=30)
    return Course(first[None], ladder, np.array(stages), last[None], 2 * MARGIN)


def _bans(edge: Challenge, part: Part) -> list[Ban]:
    """Return the ban on any edge between the ends and, if it is needed, that on this one."""
    a, b = map(part.labels.tolist().index, edge[:2])
    width = part.start.uses.shape[1] // 2
    both = (a, width + b), (b, width + a)
    apart = Ban(((a, b), (b, a), *both), part.nodes)
    other = Ban(both * 2 if edge.bidirected else ((b, a),) * 4, part.nodes)
    return [apart, other] if edge.typed else [apart]


def tabulate(winner: Candidate, rivals: Iterable[Change]) -> Floats:
    """Return three matrices: the least excess with ``a -> b``, with ``a <-> b``, and with no edge.

    They speak only of states that the winner does not have.
    """
    p, rivals = len(winner.uses), list(rivals)
    owner = np.repeat(np.arange(len(rivals)), [len(rival.cells) for rival in rivals])
    cells = np.concatenate([np.zeros(0, np.int64), *(rival.cells for rival in rivals)])
    a, b, kind = Change(0.0, cells).ends(winner)
    gained = ~winner.uses.flat[cells]
    pair = (owner * p + np.minimum(a, b)) * p + np.maximum(a, b)
    counts = gained | ~np.isin(pair, pair[gained])
    excess = np.array([rival.excess for rival in rivals])[owner]
    least = np.full((3, p, p), math.inf)
    np.minimum.at(least, (np.where(gained, kind, 2)[counts], a[counts], b[counts]), excess[counts])
    least[2] = np.minimum(least[2], least[2].T)
    return least
