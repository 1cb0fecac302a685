"""How much worse the best graph is that does without an edge.

For each edge, a short search around its two ends runs with the pair kept apart, and another with
only that edge banned. Every graph met, here or by the main search, counts against all it lacks.
"""

import math
from collections.abc import Iterable
from functools import cache, partial
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.control import Control
from pyhybridadmg.discovery.tempered.chain import Cells, Point, Problem
from pyhybridadmg.discovery.tempered.changes import Rival
from pyhybridadmg.discovery.tempered.parts import Map, Part
from pyhybridadmg.discovery.tempered.plans import HEATS, Planner, polish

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
    winner: Point,
    edges: list[Challenge],
    seed: int,
    effort: float,
    sweeps: int,
    control: Control,
) -> list[list[Rival] | None]:
    """Return the rivals found for each edge, or None where the job was stopped first.

    `sweeps` is what the main search took, which tells how hard good graphs are to find.
    """
    terrain, p = Map(problem, winner), problem.p
    planner = Planner(problem, terrain.adjacent.sum() / 2 / p)
    # A very small graph has few edges to weigh, so each can have a long search. With few rows,
    # or where the main search was long, so does a margin that could go either way.
    small = p <= _NEIGHBOURS
    tries = math.ceil(effort * max(1, 3000 / max(p, 5) ** 4))
    most = int(
        max(tries, round(effort * planner.flatness), sweeps // (35 * max(planner.degree * p, 1)))
    )
    settle = polish(problem, 3, refit=0)
    first = np.vstack(
        [polish(problem, 1, refit=0), polish(problem, 1, refit=0, tucks=not small), settle]
    )
    final = polish(problem, 3, refit=30)

    @cache
    def reheat(halvings: int, heat: int) -> Floats:
        rows = max(4.0, problem.n / 2**halvings)
        return np.vstack([planner.reheat(6, rows, *HEATS[heat]), settle])

    def without(banned: Cells, part: Part, rng: np.random.Generator) -> list[Point]:
        run = partial(part.problem.run, rng=rng, nodes=part.nodes, banned=banned)
        points = [run(part.start, first)]
        for i in range(most):
            best = min(points, key=lambda point: round(point.score, 2))
            excess = best.score - part.start.score
            if not excess < (math.inf if small else _WORTH_A_SEARCH):
                break
            if i >= tries and not MARGIN / 2 < excess < 4 * MARGIN:
                break
            # Start from so few rows that the loss is small enough to be shaken out.
            halvings = max(1, int(math.log2(max(excess, 1.0) / 20))) + 2 * (i % 3)
            start = points[-1] if i % 2 else best
            points.append(run(start, reheat(halvings, (i + 1) // 2 % len(HEATS))))
        points.sort(key=lambda point: round(point.score, 2))
        if points[0].score < part.start.score + 4 * MARGIN:
            points[0] = run(points[0], final)
        return points[:4]

    def attempt(edge: Challenge) -> list[Rival] | None:
        if control.stopped:
            return None
        if not problem.constraints.absent[edge.left, edge.right]:  # It is required.
            return [Rival.of(winner, winner)]
        ends = [edge.left, edge.right]
        rng = np.random.default_rng([seed, *ends])
        size = min(max(terrain.adjacent[ends].any(axis=0).sum(), _NEIGHBOURS), 2 * _NEIGHBOURS)
        part = terrain.part(ends, size, rng)
        a, b = map(part.labels.tolist().index, ends)
        width = part.start.uses.shape[1] // 2
        points = without(([a, b, a, b], [b, a, width + b, width + a]), part, rng)
        if edge.typed:
            cells = ([a, b], [width + b, width + a]) if edge.bidirected else ([b], [a])
            points += without(cells, part, rng)
        advance(1)
        return [terrain.rival(part, point) for point in points if math.isfinite(point.score)]

    with control.bar("Weighing the edges", len(edges)) as advance:
        return control.map(attempt, edges)


def tabulate(winner: Point, rivals: Iterable[Rival]) -> Floats:
    """Return three matrices: the least excess with ``a -> b``, with ``a <-> b``, and with no edge.

    They speak only of states that the winner does not have.
    """
    p, rivals = len(winner.uses), list(rivals)
    owner = np.repeat(np.arange(len(rivals)), [len(rival.cells) for rival in rivals])
    cells = np.concatenate([np.zeros(0, np.int64), *(rival.cells for rival in rivals)])
    a, b, kind = Rival(0.0, cells).ends(winner)
    gained = ~winner.uses.flat[cells]
    pair = (owner * p + np.minimum(a, b)) * p + np.maximum(a, b)
    counts = gained | ~np.isin(pair, pair[gained])
    excess = np.array([rival.excess for rival in rivals])[owner]
    least = np.full((3, p, p), math.inf)
    np.minimum.at(least, (np.where(gained, kind, 2)[counts], a[counts], b[counts]), excess[counts])
    least[2] = np.minimum(least[2], least[2].T)
    return least
