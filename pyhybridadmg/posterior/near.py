"""The best few bow-free graphs among the draws and those that the search met."""

from itertools import chain
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.task import Best
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.posterior.draws import Draws
from pyhybridadmg.sem.ricf import ricf

NEAR: Final = 8.0
"""A graph is near the best if its score is at most so much higher."""
_MOST: Final = 20


class Near(NamedTuple):
    """A graph of another class that scores nearly as well."""

    graph: ADMG
    excess: float


def near_best(best: Best, draws: Draws) -> list[Candidate]:
    """Return one fitted graph for each score within `NEAR` of the best's, or below it, best first.

    There are none beside a graph with factors. Graphs that tie are
    taken as equivalent. The nodes of `draws` must be in the order of `best`'s.
    """
    if best.task.hidden:
        return []
    score, nodes = best.task.score(best.penalty), np.arange(draws.data.p)
    scores = draws.scores_like(score, 0)
    scores[draws.entries[0][draws.bows]] = np.inf
    distinct = np.unique(scores.round(2), return_index=True)[1]
    close = distinct[scores[distinct] < best.candidate.score + NEAR][: 2 * _MOST].tolist()
    lowest = best.searched.points[0].score
    searched = [one for one in best.searched.points if one.score < lowest + NEAR][:_MOST]
    found, seen = [], [best.candidate.score]
    others = map(draws.candidate, close)
    for drawn in chain(searched, (one.select(nodes) if draws.hidden else one for one in others)):
        if best.core and not best.task.constraints.admit(*drawn.edges):
            continue
        fitted = ricf(draws.data.correlation, *drawn.edges, start=drawn.parameters, max_iter=30)
        total = score.of(fitted.misfit, *drawn.edges)
        is_same = np.array_equal(drawn.uses, best.candidate.uses)
        is_new = not is_same and all(abs(total - other) > SAME_SCORE for other in seen)
        if is_new and total < best.candidate.score + NEAR:
            seen.append(total)
            found.append(Candidate.of(*drawn.edges, fitted[:2], total))
    return sorted(found, key=lambda candidate: candidate.score)[:_MOST]
