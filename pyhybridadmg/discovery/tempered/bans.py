"""Short searches that each do without some edges, many to a call of compiled code."""

import math
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.moves import Workspace
from pyhybridadmg.discovery.tempered.sweeps import LEVEL, SLACK, Memory, copy_graph, walk
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.random import reseed
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight

_KEPT: Final = 4
_RUNGS: Final = 8
"""How many schedules of the ladder a search picks from."""
_SHAKEN_OUT: Final = 20.0
"""A loss that a warm chain can climb over."""


class Ban(NamedTuple):
    """What a search must do without, and where it may look for a replacement."""

    cells: tuple[tuple[int, int], ...]
    """Four cells of `State.uses`, which need not differ."""
    nodes: Ints


class Course(NamedTuple):
    """What each search does."""

    first: Floats
    """A stack of one schedule, which mends the graph greedily."""
    ladder: Floats
    """A stack of schedules whose rows double at every second one, up to half of the real number."""
    stages: Floats
    """Each row is a number of hops, then the least and most loss for which they are made."""
    last: Floats
    """A stack of one schedule, which fits the best graph closely."""
    close: float
    """The most loss for which that is done."""


def search_without(
    problem: Problem, start: Candidate, bans: list[Ban], course: Course, rng: np.random.Generator
) -> list[list[Candidate]]:
    """Return the best few graphs met under each ban."""
    p, places = problem.p, 1 + _KEPT
    nodes = np.full((len(bans), 1 + max(len(ban.nodes) for ban in bans)), 0)
    for row, ban in zip(nodes, bans, strict=True):
        row[0], row[1 : 1 + len(ban.nodes)] = len(ban.nodes), ban.nodes
    cells = np.array([ban.cells for ban in bans])
    scores = np.full((len(bans), places), math.inf)
    shape = len(bans), places * p, start.uses.shape[1]
    uses, values = np.zeros(shape, bool), np.empty(shape)
    uses[:, :p], values[:, :p] = start.uses, start.values
    reseed(problem.workspace.seed, rng)
    scratch = np.zeros(2), np.zeros(cells.shape[1], bool)
    prices = float(start.score), problem.score
    _search_each(problem.workspace, course, cells, nodes, scores, uses, values, *scratch, *prices)
    by_place = (array.reshape(len(bans), places, p, -1) for array in (uses, values))
    return [
        [Candidate(*point) for point in zip(*memory, strict=True) if point[0] < math.inf]
        for memory in zip(scores.tolist(), *by_place, strict=True)
    ]


@kernel
def _search_each(
    workspace: Workspace,
    course: Course,
    cells: Ints,
    nodes: Ints,
    scores: Floats,
    uses: Bools,
    values: Floats,
    step_size: Floats,
    before: Bools,
    base: float,
    scoring: Score,
) -> None:
    allowed = workspace.rules.allowed
    for i in range(len(cells)):
        for k in range(len(before)):
            before[k] = allowed[cells[i, k, 0], cells[i, k, 1]]
        for k in range(len(before)):
            allowed[cells[i, k, 0], cells[i, k, 1]] = False
        step_size[SLACK], step_size[LEVEL] = 1.0, 0.5
        memory = share(Memory(scores[i], uses[i], values[i], step_size))
        _search(
            share(workspace), share(course), memory, nodes[i, 1 : 1 + nodes[i, 0]], base, scoring
        )
        for k in range(len(before)):
            allowed[cells[i, k, 0], cells[i, k, 1]] = before[k]


@tight
def _search(
    workspace: Workspace,
    course: Course,
    memory: Memory,
    nodes: Ints,
    base: float,
    scoring: Score,
) -> None:
    scores, stages, p = memory.scores, course.stages, len(workspace.state.uses)
    walk(workspace, memory, nodes, course.first, 1, scoring)
    for stage in range(len(stages)):
        loss = scores[_best(scores)] - base
        if not stages[stage, 1] < loss < stages[stage, 2]:
            break
        # Start from so few rows that the loss is small enough to be shaken out.
        top = len(course.ladder)
        while loss > 4 * _SHAKEN_OUT and top > 3:
            loss, top = loss / 2, top - 2
        schedules = course.ladder[max(0, top - _RUNGS) : top]
        walk(workspace, memory, nodes, schedules, int(stages[stage, 0]), scoring)
    best = _best(scores)
    if scores[best] - base < course.close:
        scores[0] = math.inf
        copy_graph(memory.uses, memory.values, best * p, memory.uses, memory.values, 0, p)
        walk(workspace, memory, nodes, course.last, 1, scoring)
    scores[0] = math.inf  # It is among the best, or of no interest.


@tight
def _best(scores: Floats) -> int:
    best = 1
    for place in range(2, len(scores)):
        if scores[place] < scores[best]:
            best = place
    return best
