"""What the draws say of each edge of one graph."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Edge
from pyhybridadmg.posterior.draws import Draws

SURE: Final = 0.9
"""A claim is determined when its probability is above this."""
NO_EDGE: Final = "none"
_WORTH_NAMING: Final = 0.05


class Margin(NamedTuple):
    """Twice the log odds of the claims that an edge makes. NaN means not assessed."""

    adjacency: float = math.nan
    """That the pair has an edge."""
    type: float = math.nan
    """That it has this edge."""
    others: tuple[tuple[str, float], ...] = ()
    """For each other state of the pair, an arrow or ``"none"``: this edge's odds against it."""
    alternatives: tuple[str, ...] = ()
    """The likelier of those states, if the edge is not determined."""


def margin_of(probability: float) -> float:
    """Return twice the log odds."""
    return 2 * math.log(probability / (1 - probability))


def margins_of(graph: ADMG, draws: Draws, knowledge: KnowledgeLike) -> Mapping[Edge, Margin]:
    """Return each edge's margins. Only a required edge has infinite ones."""
    arrows, arcs, bows = draws.edge_shares(graph)
    constraints = resolve(knowledge, graph.observed)
    least, margins = 0.5 / len(draws), {}
    for left, arrow, right in graph.edges:
        a, b = graph.index(left), graph.index(right)
        states = {"->": arrows[a, b], "<-": arrows[b, a], "<->": arcs[a, b]}
        states[NO_EDGE] = 1 - sum(states.values()) + bows[a, b] + bows[b, a]
        own = max(states.pop(arrow), least)
        if arrow == "->":
            states["<->"] -= bows[a, b] + bows[b, a]
        else:
            states["->"], states["<-"] = states["->"] - bows[a, b], states["<-"] - bows[b, a]
        met = sorted((s for s in states if states[s] > least), key=states.__getitem__, reverse=True)
        likely = [state for state in met if states[state] >= _WORTH_NAMING] or met[:1]
        claims = (min(max(share, least), 1 - least) for share in (1 - states[NO_EDGE], own))
        is_required = constraints and max(a, b) < draws.data.p and not constraints.absent[a, b]
        adjacency, type_ = [math.inf] * 2 if is_required else map(margin_of, claims)
        others = tuple((state, 2 * math.log(own / states[state])) for state in met)
        margins[left, right] = Margin(adjacency, type_, others, () if own > SURE else (*likely,))
    return margins
