"""The search as a whole: its starts, its rounds, and when it stops."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.control import Control
from pyhybridadmg.discovery.tempered import plans
from pyhybridadmg.discovery.tempered.chain import Point, Problem


class Found(NamedTuple):
    """Where the chains ended."""

    points: list[Point]
    """The best first."""
    trace: list[tuple[int, float]]
    """For each run of a chain, the sweeps made by all up to then, and its score."""
    agreed: bool | None
    """Whether chains that shared no history reached the best score."""


def search(
    problem: Problem, starts: list[Point], seed: int, effort: float, control: Control
) -> Found:
    """Anneal."""
    p = problem.p
    sweeps = max(10, int(effort * min(5 * p * p, 1500)))
    points, trace = [], []
    with control.bar("Searching", 4 * sweeps * 1.2) as advance:

        def go(i: int) -> Point:
            rng = np.random.default_rng([seed, i])
            return follow(
                problem, problem.start(), plans.anneal(problem, sweeps), rng, control, advance
            )

        points = control.map(go, range(4))
    trace = [(sweeps * (i + 1), point.score) for i, point in enumerate(points)]
    points.sort(key=lambda point: point.score)
    return Found(points, trace, points[1].score < points[0].score + 0.5)


def follow(
    problem: Problem,
    point: Point,
    plan: Floats,
    rng: np.random.Generator,
    control: Control,
    advance: Callable[[float], object],
) -> Point:
    """Follow a plan in pieces, then polish."""
    piece = max(1, 200_000 // problem.p**2)
    for done in range(0, len(plan), piece):
        if control.stopped:
            break
        point = problem.run(point, plan[done : done + piece], rng)
        advance(min(piece, len(plan) - done))
    return problem.run(point, plans.polish(problem, 20), rng)
