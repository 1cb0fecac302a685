"""How much worse the best graph is that does without an edge.

For each edge, a short search around its two ends runs with that edge banned, and another with the
pair kept apart. Every graph met, here or by the main search, counts against every edge it lacks.
"""

import math
from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.control import Control
from pyhybridadmg.discovery.tempered import plans
from pyhybridadmg.discovery.tempered.chain import Point, Problem

_NEIGHBOURS: Final = 12
_WORTH_A_SEARCH: Final = 150.0
_WORTH_A_REFIT: Final = 40.0


class Rival(NamedTuple):
    """Another graph, as its difference from the winner."""

    excess: float
    """Its score minus the winner's."""
    cells: Ints
    """The flat positions at which its `State.uses` differs."""

    @classmethod
    def of(cls, point: Point, winner: Point) -> "Rival":
        """Compare a point with the winner."""
        return cls(point.score - winner.score, np.flatnonzero(point.uses != winner.uses))

    def uses(self, winner: Point) -> Bools:
        """Return its own `State.uses`."""
        uses = winner.uses.copy()
        uses.flat[self.cells] ^= True
        return uses

    def nodes(self, winner: Point) -> set[int]:
        """Return the ends of the edges in which it differs."""
        b, _, a = np.unravel_index(self.cells, (len(winner.uses), 2, winner.uses.shape[1] // 2))
        return {*a.tolist(), *b.tolist()}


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
    control: Control,
) -> list[list[Rival] | None]:
    """Return the rivals found for each edge, or None where the job was stopped first."""
    p, width = problem.p, winner.uses.shape[1] // 2
    linked = winner.uses[:, :p] | winner.uses[:, :p].T | winner.uses[:, width : width + p]
    strength = np.abs(problem.correlation)
    sweeps = max(3, round(effort * max(10, 200 / p)))
    quick = plans.polish(problem, 3, refit=0, tucks=0.0)
    thorough = np.vstack([plans.anneal(problem, sweeps, problem.n / 4), quick])
    final = plans.polish(problem, 6)

    def best(
        nodes: Ints, banned: tuple[list[int], list[int]], rng: np.random.Generator
    ) -> list[Point]:
        points = [problem.run(winner, quick, rng, nodes, banned)]
        if points[0].score < winner.score + _WORTH_A_SEARCH:
            points.append(problem.run(points[0], thorough, rng, nodes, banned))
        return [
            problem.run(point, final, rng, nodes, banned)
            if point.score < winner.score + _WORTH_A_REFIT
            else point
            for point in points
        ]

    def attempt(edge: Challenge) -> list[Rival] | None:
        if control.stopped:
            return None
        a, b = edge.left, edge.right
        rng = np.random.default_rng([seed, a, b])
        closeness = 2.0 * linked[a] + 2.0 * linked[b] + strength[a] + strength[b]
        closeness[[b, a]] = 10, 9
        count = max(_NEIGHBOURS, min(np.count_nonzero(closeness >= 2), 2 * _NEIGHBOURS))
        nodes = np.argsort(-closeness.round(9), kind="stable")[:count].copy()
        points = best(nodes, ([a, b, a, b], [b, a, width + b, width + a]), rng)
        if edge.typed:
            points += best(
                nodes, ([a, b], [width + b, width + a]) if edge.bidirected else ([b], [a]), rng
            )
        advance(1)
        return [Rival.of(point, winner) for point in points if math.isfinite(point.score)]

    with control.bar("Weighing the edges", len(edges)) as advance:
        return control.map(attempt, edges)


def tabulate(winner: Point, rivals: Iterable[Rival]) -> Floats:
    """Return the least excess with ``a -> b``, with ``a <-> b`` and with no edge, as three matrices.

    They speak only of states that the winner does not have.
    """
    p, width = len(winner.uses), winner.uses.shape[1] // 2
    rivals = list(rivals)
    owner = np.repeat(np.arange(len(rivals)), [len(rival.cells) for rival in rivals])
    cells = np.concatenate([np.zeros(0, np.int64), *(rival.cells for rival in rivals)])
    b, kind, a = np.unravel_index(cells, (p, 2, width))
    gained = ~winner.uses.flat[cells]
    pair = (owner * p + np.minimum(a, b)) * p + np.maximum(a, b)
    counts = gained | ~np.isin(pair, pair[gained])
    excess = np.array([rival.excess for rival in rivals])[owner]
    least = np.full((3, p, p), math.inf)
    np.minimum.at(least, (np.where(gained, kind, 2)[counts], a[counts], b[counts]), excess[counts])
    least[2] = np.minimum(least[2], least[2].T)
    return least
