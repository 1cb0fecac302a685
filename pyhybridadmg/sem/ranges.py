"""How far total effects vary among graphs that fit alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.reach import closures, row_sets, set_rows
from pyhybridadmg.sem.districts import MANY_NODES, districts, parts
from pyhybridadmg.sem.equivalence import EquivalenceClass
from pyhybridadmg.sem.equivalence.comparison import aligned
from pyhybridadmg.sem.information import Information
from pyhybridadmg.sem.maximum import climb
from pyhybridadmg.sem.products import total_effects
from pyhybridadmg.sem.ricf import closed_form, ricf

if TYPE_CHECKING:
    from pyhybridadmg.data.dataset import Dataset


class Span(NamedTuple):
    """The extremes of each total effect over some graphs, on the correlation scale."""

    low: Floats
    high: Floats
    least: Floats
    """The smallest absolute value."""
    exact: Bools
    """Where no graph that was left out could widen the range."""
    graphs: int
    """How many graphs were visited."""

    @classmethod
    def of(cls, total: Floats, p: int) -> Span:
        """Return the span of one graph's total effects among its `p` observed nodes."""
        total = total[:p, :p]
        return cls(total, total, np.abs(total), np.ones(total.shape, bool), 1)

    def join(self, other: Span) -> Span:
        """Return the span over the graphs of both."""
        return Span(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.minimum(self.least, other.least),
            self.exact & other.exact,
            self.graphs + other.graphs,
        )


def graph_limit(p: int, effort: float) -> int:
    """Return how many graphs a range may visit: a few seconds' worth."""
    return max(1, round(effort * min(5_000, max(50, 3_000_000 // p**2))))


def over_class(graph: Graph, fitted: Information, members: EquivalenceClass, limit: int) -> Span:
    """Return the span over at most `limit` members of a fitted graph's class.

    All members imply the same covariance at their maxima, so the closed form gives each one's
    weights without a fit. Those that show each edge's every type come first.
    """
    p = len(graph.observed)
    span, seen = Span.of(fitted.total, p), {graph.directed_edges}
    for member in chain(members.each_witness(), members.members()):
        member = aligned(member, graph)
        if member.directed_edges in seen:
            continue
        if span.graphs >= limit:
            return span._replace(exact=_invariant(members, graph.nodes)[:p, :p])
        seen.add(member.directed_edges)
        span = span.join(Span.of(total_effects(_weights(member, graph, fitted)), p))
    return span


def over_graphs(span: Span, data: Dataset, graphs: Iterable[Graph]) -> Span:
    """Widen a span by the effects in other graphs, which have the data's nodes in their order."""
    for graph in graphs:
        problem = data.correlation, graph.directed, graph.bidirected
        fitted = climb(*problem, tol=1e-9) if graph.hidden else ricf(*problem, max_iter=100)
        span = span.join(Span.of(total_effects(fitted.weights), data.p))
    return span


def _weights(member: Graph, graph: Graph, fitted: Information) -> Floats:
    """Return the weights with which an equivalent graph implies the same covariance."""
    if len(graph.nodes) <= MANY_NODES or graph.hidden:  # An improper Σ cannot be cut in parts.
        return closed_form(fitted.implied, member.directed)[0]
    changed = (member.directed != graph.directed) | (member.bidirected != graph.bidirected)
    weights = fitted.weights.copy()
    for part in parts(member.directed, member.bidirected, np.asarray(changed.any(axis=0))):
        part.paste(closed_form(part.isolated(fitted.implied), part.directed)[0], weights)
    return weights


def _invariant(members: EquivalenceClass, nodes: Sequence[str]) -> Bools:
    """Return the effects that are sure to be the same in every member.

    A district's weights depend only on the covariance and the arrowheads at its nodes. So an
    effect is fixed unless some member has a path for it through a district whose arrowheads vary.
    """
    index = {name: i for i, name in enumerate(nodes)}
    directed, bidirected = np.zeros((2, len(nodes), len(nodes)), bool)
    varying = np.zeros(len(nodes), bool)
    unsettled = members.unsettled
    for pair, found in members.types.items():
        a, b = map(index.__getitem__, pair)
        types = found | unsettled.get(pair, frozenset())
        directed[a, b], directed[b, a] = "->" in types, "<-" in types
        bidirected[a, b] = bidirected[b, a] = "<->" in types
        varying[[a, b]] |= len(types) > 1
    labels = districts(bidirected)
    unsure = np.isin(labels, labels[varying])
    below = set_rows(closures(row_sets(directed))).astype(np.float32)
    return np.asarray(below @ directed[:, unsure] @ below[unsure] == 0)
