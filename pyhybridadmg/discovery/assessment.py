"""Which of a graph's claims the data determine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.candidate import Candidate, is_legal
from pyhybridadmg.discovery.tempered import survey
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import Change, merge, split
from pyhybridadmg.discovery.tempered.margins import MARGIN as MARGIN
from pyhybridadmg.discovery.tempered.margins import Challenge, challenge, tabulate
from pyhybridadmg.discovery.tempered.parts import WHOLE
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.search import Searched
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE, SETTLED
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Edge
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.districts import districts
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class
from pyhybridadmg.sem.equivalence.classes import mirror
from pyhybridadmg.sem.maximum import climb, maximise
from pyhybridadmg.sem.ricf import Estimate, closed_form
from pyhybridadmg.sem.update import bidirected_of, directed_of

NO_EDGE: Final = "none"
_MOST_NEAR: Final = 20
_MOST_ROUNDS: Final = 12
_BEYOND_DOUBT: Final = 5 * MARGIN
"""A margin so large is not searched again when the winner changes at other edges."""


@dataclass(frozen=True)
class Margin:
    """How much worse the best graph found is, with one edge changed. NaN means not assessed."""

    others: tuple[tuple[str, float], ...]
    """For each other state of the pair that was met, an arrow or ``"none"``, least margin first."""
    assessed: bool = True

    @property
    def adjacency(self) -> float:
        """The margin of the claim that the pair has an edge."""
        return dict(self.others).get(NO_EDGE, math.inf) if self.assessed else math.nan

    @property
    def type(self) -> float:
        """The margin of the claim that it has this edge. It is 0 if an equivalent graph differs."""
        least = min((excess for _, excess in self.others), default=math.inf)
        return least if self.assessed or least <= 0 else math.nan

    @property
    def alternatives(self) -> tuple[str, ...]:
        """The other states that are within `MARGIN`."""
        return tuple(state for state, excess in self.others if excess <= MARGIN)

    def mirrored(self) -> Margin:
        """Return the same margin, with the arrows read from the other end."""
        others = ((s if s == NO_EDGE else mirror(s), excess) for s, excess in self.others)
        return Margin(tuple(others), self.assessed)


class Near(NamedTuple):
    """A graph of another class that scores nearly as well."""

    graph: ADMG
    excess: float


class Winner(NamedTuple):
    """The graph to report: its class's representative."""

    graph: ADMG
    estimate: Estimate
    members: EquivalenceClass
    point: Candidate


class Assessment(NamedTuple):
    """The winner, each edge's margin, and the graphs within `MARGIN`."""

    winner: Winner
    margins: Mapping[Edge, Margin]
    near: tuple[Near, ...]
    agreed: bool | None
    """Whether a second chain came near the winner."""


def representative(
    problem: Problem, names: Sequence[str], point: Candidate, control: Control
) -> Winner:
    """Replace a point's graph by the representative of its class, and fit that."""
    graph = point.graph(names)
    members = equivalence_class(graph, problem.constraints, stop=lambda: control.stopped)
    start = directed_of(point.values), bidirected_of(point.values)
    if members.representative != graph:
        graph = members.representative
        total = np.linalg.inv(np.eye(problem.p) - start[0])
        start = closed_form(total.T @ start[1] @ total, graph.directed)
    sweeps = max(30, (10**5 if control.cut_short else 10**7) // problem.p**2)
    if control.cut_short:  # A sweep of RICF costs up to p² for each node of a district.
        largest = int(np.bincount(districts(graph.bidirected)).max())
        sweeps = min(sweeps, 2 + 10**9 // (largest * problem.p**2))
    edges = graph.directed, graph.bidirected
    estimate = climb(problem.correlation, *edges, start=start, max_iter=min(sweeps, 5_000))
    lost = not problem.score.of(estimate.misfit, *edges) < point.score + 1
    if lost or not (estimate.converged or control.cut_short):
        afresh = maximise(problem.correlation, *edges, max_iter=min(sweeps, 5_000))
        estimate = estimate if estimate.misfit < afresh.misfit else afresh
    score = problem.score.of(estimate.misfit, *edges)
    return Winner(graph, estimate, members, Candidate.of(*edges, estimate[:2], score))


def assess(
    problem: Problem,
    winner: Winner,
    found: Searched,
    *,
    challenged: bool,
    adopt: bool,
    seed: int,
    effort: float,
    control: Control,
) -> Assessment:
    """Challenge each edge of the winner. With `adopt`, a better graph takes its place."""
    points, others = found.points if adopt else [], found.others
    sweeps = found.trace[-1][0] if found.trace else 0
    if challenged and not adopt:
        # A graph that plain hill climbing leaves far behind determines nothing.
        rng = np.random.default_rng(seed)
        points = [problem.run(winner.point, Scheduler.of(problem).polish(3, tucks=1.0), rng)]
        challenged = points[0].score > winner.point.score - MARGIN
    if challenged and problem.p <= survey.MOST_NODES and not control.stopped:
        points, others = [*points, *survey.survey(problem)], ()
        best = min(points, key=lambda point: round(point.score, 2), default=winner.point)
        if adopt and best.score < winner.point.score - SAME_SCORE:
            winner = representative(problem, winner.graph.nodes, best, control)
    pool = [Change.of(point, winner.point) for point in points]
    tried: dict[tuple[int, int], list[Change]] = {}
    for _ in range(_MOST_ROUNDS if challenged else 0):
        waiting = [edge for edge in _challenges(winner) if edge[:2] not in tried]
        answers = challenge(problem, winner.point, waiting, seed, effort, sweeps, control)
        tried |= {edge[:2]: met for edge, met in zip(waiting, answers, strict=True) if met}
        if not adopt or control.cut_short:
            break
        old = winner.point
        better = merge(problem, old, [rival for met in tried.values() for rival in met])
        if better is old:
            break
        winner = representative(problem, winner.graph.nodes, better, control)
        # A rival that differs only far from the change stays as far behind the new winner.
        change = Change.of(old, winner.point)
        moved = change.nodes(old)
        for pair, met in list(tried.items()):
            if any(rival.parameters or moved & rival.nodes(old) for rival in met):
                pool += tried.pop(pair)
                if not moved.issuperset(pair) and min(r.excess for r in met) > _BEYOND_DOUBT:
                    tried[pair] = []
        pool = [change] + [
            Change(rival.excess + change.excess, np.setxor1d(rival.cells, change.cells))
            for rival in pool
        ]
    rivals = pool + [rival for met in tried.values() for rival in met]
    near = _near(problem, winner, rivals)
    behind, agreed = _other_chains(problem, winner.point, others, found.agreed)
    least = tabulate(winner.point, rivals + behind)
    classes = [(winner.members, 0.0)]
    for graph, excess in near[: max(2, 40 // problem.p) if tried and not control.cut_short else 0]:
        classes.append((equivalence_class(graph, problem.constraints), excess))
    for members, excess in classes:
        for matrix, present in zip(least, (members.directed, members.bidirected), strict=False):
            matrix[present] = np.minimum(matrix[present], excess)
    if adopt:
        least = np.maximum(least, 0.0)
    names = winner.graph.nodes
    margins = {
        (names[edge.left], names[edge.right]): _margin(least, edge, edge[:2] in tried)
        for edge in _challenges(winner)
    }
    return Assessment(winner, margins, near, agreed)


def _other_chains(
    problem: Problem, winner: Candidate, others: Sequence[Candidate], agreed: bool | None
) -> tuple[list[Change], bool | None]:
    """Return the other chains' graphs as rivals, and whether a second chain is near the winner.

    A difference within a small region of a large graph is searched well, and counts at its own
    excess. Beyond those, the second chain's lag is a measure of the search's own error, so that
    much is forgiven to each chain. Where they do not agree, any of their graphs might have won.
    """
    local: list[Change] = []
    wide = []
    for other in others:
        whole = Change.of(other, winner)
        regions = split(problem, other, winner) if problem.p > WHOLE else []
        small = [
            region
            for region in regions
            if len(region.nodes(winner)) <= min(WHOLE, problem.p / 4)
            and (
                region.excess > MARGIN
                or is_legal(problem.constraints, *winner._replace(uses=region.uses(winner)).edges)
            )
        ]
        counted = np.concatenate([whole.cells[:0], *(region.cells for region in small)])
        excess = whole.excess - sum(region.excess for region in small)
        wide.append(Change(excess, np.setdiff1d(whole.cells, counted)))
        local += small
    lag = max(0.0, min((rival.excess for rival in wide), default=0.0))
    agreed = agreed and bool(lag <= 2 * MARGIN)
    return local + [Change(r.excess - lag if agreed else 0.0, r.cells) for r in wide], agreed


def _challenges(winner: Winner) -> list[Challenge]:
    index, types = winner.graph.index, winner.members.edge_types
    return [
        Challenge(index(a), index(b), arrow == "<->", len(types(a, b)) == 1)
        for a, arrow, b in winner.graph.edges
    ]


def _margin(least: Floats, edge: Challenge, assessed: bool) -> Margin:
    a, b = edge.left, edge.right
    states = {NO_EDGE: least[2, a, b], "->": least[0, a, b], "<-": least[0, b, a]}
    states["<->"] = least[1, a, b]
    del states["<->" if edge.bidirected else "->"]
    met = [
        (state, float(excess) if abs(excess) > SETTLED else 0.0)
        for state, excess in states.items()
        if excess < math.inf
    ]
    return Margin(tuple(sorted(met, key=lambda item: round(item[1], 2))), assessed)


def _near(problem: Problem, winner: Winner, rivals: list[Change]) -> tuple[Near, ...]:
    """Return a graph for each score within `MARGIN`; graphs that tie are taken as equivalent."""
    near: list[Near] = []
    seen, graphs = [0.0], {winner.graph}
    for rival in sorted(rivals, key=lambda rival: rival.excess):
        if rival.excess > MARGIN or len(near) == _MOST_NEAR:
            break
        if all(abs(rival.excess - excess) > SAME_SCORE for excess in seen):
            point = winner.point._replace(uses=rival.uses(winner.point))
            if is_legal(problem.constraints, *point.edges):
                seen.append(rival.excess)
                if (graph := point.graph(winner.graph.nodes)) not in graphs:
                    graphs.add(graph)
                    near.append(Near(graph, float(rival.excess)))
    return tuple(near)
