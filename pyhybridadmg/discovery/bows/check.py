"""The bow check: which graphs to look near, and how much better a bow must score."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.discovery.bows.result import Bow
from pyhybridadmg.discovery.bows.search import Point, Search
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike, resolve
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.sem.equivalence import EquivalenceClass, equivalence_class
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.identification import is_identified
from pyhybridadmg.sem.ricf import ricf

MARGIN = 2.0
"""How much better a graph with a bow must score to be reported."""
_REARRANGED = 6
_NEAR = 1
_DESCENTS = 2
_REACH = 1.0
_TIE = 0.05


def find_bow(
    fit: Fit,
    penalty: float,
    *,
    knowledge: KnowledgeLike = None,
    members: EquivalenceClass | None = None,
    near: Iterable[Graph] = (),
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
    """
    graph = fit.graph
    members = equivalence_class(graph, knowledge) if members is None else members
    search = Search(fit.data.correlation, fit.n, penalty, *_limits(knowledge, graph.nodes))
    winner = search.point(_edges(graph), fit.estimate)
    others = chain(
        islice(_rearranged(graph, members), _REARRANGED),
        islice((_edges(each.reordered(graph.nodes)) for each in near if each != graph), _NEAR),
    )
    bases = [winner, *(search.fitted(edges) for edges in others if search.is_legal(edges, 0))]
    seeds = [
        point
        for base in bases
        if base.score < winner.score + penalty + _TIE
        for point in search.with_a_bow(base)
        if point.score < winner.score + _REACH * penalty and abs(point.score - winner.score) > _TIE
    ]
    found = []
    for seed in _best_at_each_bow(seeds)[:_DESCENTS]:
        point = search.descend(seed, seed.bow)
        if point.score < winner.score - MARGIN and is_identified(*point.edges):
            # What a bow-free graph can gain at the same two nodes is no evidence of a bow.
            bar = search.best_without_bow(winner, point) - MARGIN
            if point.score < bar:
                pair = [point, *search.reversed(point)]
                found += [each for each in pair if each.score < bar and is_identified(*each.edges)]
    if not found:
        return None
    first, *rest = (_report(fit, search, winner, point) for point in _best_at_each_bow(found))
    return Bow(first.fit, first.gain, fit, tuple(rest))


def _best_at_each_bow(points: list[Point]) -> list[Point]:
    """Sort by score. Of graphs that tie, the one that needs the weakest confounding comes first."""
    lowest = min((point.score for point in points), default=0.0)

    def rank(point: Point) -> tuple[float, float]:
        (a, b), errors = point.bow, point.estimate.errors
        return max(point.score, lowest + _TIE), errors[a, b] ** 2 / (errors[a, a] * errors[b, b])

    best: dict[tuple[int, int], Point] = {}
    for point in sorted(points, key=rank):
        best.setdefault(point.bow, point)
    return list(best.values())


def _report(rival: Fit, search: Search, winner: Point, point: Point) -> Bow:
    estimate = ricf(rival.data.correlation, *point.edges, start=point.estimate[:2])
    graph = ADMG.from_matrices(rival.graph.nodes, *point.edges)
    gain = winner.score - search.point(point.edges, estimate).score
    return Bow(Fit(graph, rival.data, estimate, searched=True), gain, rival)


def _rearranged(graph: Graph, members: EquivalenceClass) -> Iterator[Bools]:
    """Yield versions of a graph in which the two ends of an edge have like edges from others.

    That is the form in which a bow-free graph's imitation of a bow can be seen. The class may hold
    it when the graph itself does not.
    """
    edges, order = _edges(graph), [members.representative.index(name) for name in graph.nodes]
    directed, bidirected = (
        each[order][:, order] for each in (members.directed, members.bidirected)
    )
    either = (directed | bidirected).astype(np.float32)
    shared = (either.T @ either > 1) & (either + either.T > 0)
    for pair in np.argwhere(np.triu(shared)):
        causes = directed[:, pair].all(axis=1)
        spouses = bidirected[:, pair].all(axis=1) & ~causes
        others = np.flatnonzero(causes | spouses)
        if len(others) > 1 and not edges[:, others[:, None], pair].all(axis=2).any(axis=0).all():
            changed = edges.copy()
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
