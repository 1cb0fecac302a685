"""The bow check: which graphs to look near, and how much better a bow must score."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.discovery.bows.result import TIE, Bow
from pyhybridadmg.discovery.bows.search import Point, Search
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike, resolve
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.identification import is_identified
from pyhybridadmg.sem.maximum import climb

_FEW_EDGES = 5
_CLOSER_FIT = 4.0
_REARRANGED = 6
_NEAR = 1
_DESCENTS = 2


def find_bow(
    fit: Fit,
    penalty: float,
    *,
    knowledge: KnowledgeLike = None,
    members: EquivalenceClass | None = None,
    near: Iterable[Graph] = (),
    control: Control | None = None,
) -> Bow | None:
    """Look near a bow-free graph for an identified graph with one bow that scores better.

    Parameters
    ----------
    fit
        The fit of the best bow-free graph that a search found.
    penalty
        The score's price for an edge: ``log n`` for BIC.
    knowledge
        What the graph with the bow must obey too.
    members
        The equivalence class of the fit's graph, if it is already known.
    near
        Bow-free graphs that score nearly as well, best first.
    control
        Once it is stopped, the check gives up. It returns a bow only if that was already confirmed.
    """
    graph = fit.graph
    members = equivalence_class(graph, knowledge) if members is None else members
    search = Search(fit.data.correlation, fit.n, penalty, *_limits(knowledge, graph.nodes), control)
    winner = search.point(_edges(graph), fit.estimate)
    others = chain(
        islice(_rearranged(graph, members), _REARRANGED),
        islice((_edges(each.reordered(graph.nodes)) for each in near if each != graph), _NEAR),
    )
    fitted = (
        search.fitted(edges, winner)
        for edges in others
        if search.is_legal(edges, 0) and not search.stopped
    )
    seeds = [
        point
        for base in chain([winner], fitted)
        if base.score < winner.score + penalty + TIE
        for point in search.with_a_bow(base)
        if _lead(point, winner) > -penalty and abs(point.score - winner.score) > TIE
    ]
    found = []
    for seed in _best_at_each(seeds, frozenset)[:_DESCENTS]:
        point = search.descend(seed, seed.bow)
        if _beats(point, winner):
            # What a bow-free graph can gain at the same two nodes is no evidence of a bow.
            rival = search.best_without_bow(winner, point)
            if _beats(point, rival) and not search.stopped:
                found += [point, *(each for each in search.reversed(point) if _beats(each, rival))]
    if not found:
        return None
    bows = [_report(fit, search, winner, point) for point in _best_at_each(found, tuple)]
    first = min((bow for bow in bows if bow.gain > bows[0].gain - TIE), key=_vagueness)
    return replace(first, alternatives=tuple(bow for bow in bows if bow is not first))


def _beats(point: Point, rival: Point) -> bool:
    return _lead(point, rival) > 0 and is_identified(*point.edges)


def _lead(point: Point, rival: Point) -> float:
    """Return how much better a graph with a bow scores than luck would explain.

    Each edge is a place where chance may favour a bow, so the margin grows with their number, as
    in extended BIC. Chance gives a closer fit much more often than it makes an edge needless.
    """
    margin = max(TIE, 2 * math.log(max(rival.size / _FEW_EDGES, 1)))
    if point.size >= rival.size:
        margin += min(2 * margin, _CLOSER_FIT)
    return rival.score - point.score - margin


def _best_at_each(points: list[Point], place: Callable[[tuple[int, int]], object]) -> list[Point]:
    """Return the best graph at each place for a bow, best first."""
    best: dict[object, Point] = {}
    for point in sorted(points, key=lambda point: point.score):
        best.setdefault(place(point.bow), point)
    return list(best.values())


def _vagueness(bow: Bow) -> float:
    """Return the effect's standard error without units. Strong instruments make it small."""
    cause, effect = map(bow.graph.index, bow.graph.bows[0])
    return float(np.nan_to_num(bow.fit.information.effect_errors(cause)[effect], nan=math.inf))


def _report(rival: Fit, search: Search, winner: Point, point: Point) -> Bow:
    point = search.with_fewer_confounders(point, TIE)
    estimate = climb(rival.data.correlation, *point.edges, start=point.estimate[:2])
    graph = ADMG.from_matrices(rival.graph.nodes, *point.edges)
    gain = winner.score - search.point(point.edges, estimate).score
    return Bow(Fit(graph, rival.data, estimate, searched=True), gain, rival)


def _rearranged(graph: Graph, members: EquivalenceClass) -> Iterator[Bools]:
    """Yield versions of a graph in which the two ends of an edge have like edges from others.

    That is the form in which a bow-free graph's imitation of a bow can be seen. The class may hold
    it when the graph itself does not. A bow's two edges can also nearly cancel, so a pair with no
    edge is given one if it shares most of its neighbours.
    """
    edges, order = _edges(graph), [members.representative.index(name) for name in graph.nodes]
    directed, bidirected = members.directed, members.bidirected
    if members.nodes != graph.nodes:
        directed, bidirected = directed[order][:, order], bidirected[order][:, order]
    heads = (directed | bidirected).astype(np.float32)
    shared, counts = heads.T @ heads, heads.sum(axis=0)
    alike = (shared > 1) & (graph.adjacent | (3 * shared > counts + counts[:, None]))
    for pair in np.argwhere(np.triu(alike, 1)):
        causes = directed[:, pair[0]] & directed[:, pair[1]]
        spouses = bidirected[:, pair[0]] & bidirected[:, pair[1]] & ~causes
        others, joined = np.flatnonzero(causes | spouses), graph.adjacent[*pair]
        if len(others) < 2:
            continue
        if not (joined and edges[:, others[:, None], pair].all(axis=2).any(axis=0).all()):
            changed = edges.copy()
            changed[1, pair, pair[::-1]] |= not joined
            for end in pair:
                changed[0, end, others] = False
                changed[:, others, end] = causes[others], spouses[others]
                changed[1, end, others] = spouses[others]
            yield changed


def _edges(graph: Graph) -> Bools:
    return np.stack([graph.directed, graph.bidirected])


def _limits(knowledge: KnowledgeLike, names: tuple[str, ...]) -> tuple[Constraints, Bools]:
    """Return what is allowed, and the edges that are required. Those may be half of a bow."""
    allowed = resolve(knowledge, names) or Constraints.none(len(names))
    required = np.stack([allowed.directed, allowed.bidirected]) & ~allowed.absent
    if isinstance(knowledge, Knowledge):
        allowed = Knowledge(knowledge.tiers, knowledge.forbidden).constraints(names)
    return allowed, required
