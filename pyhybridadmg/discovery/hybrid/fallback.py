"""A graph to return when the job is stopped before FCI has finished.

What FCI leaves then is mostly edges that it had no time to test, up to the complete graph.
"""

from typing import Final

import numpy as np

from pyhybridadmg.discovery.ges.score import Gains, Moments
from pyhybridadmg.discovery.greedy.moves import reachable
from pyhybridadmg.discovery.hybrid.augmentation import arrowhead_augmentation
from pyhybridadmg.discovery.hybrid.scoring import Scorer
from pyhybridadmg.graphs.reach import bits
from pyhybridadmg.graphs.types import ADMG, PAG

NOTE: Final = (
    "FCI did not finish, so the graph is a rough one: a sparse DAG of the strongest edges or, if "
    "it scores better, a MAG of FCI's partial answer."
)

_SPARSE: Final = 4
"""The most edges for each node in a partial answer that is worth fitting."""
_ADDED: Final = 2
_MOST_ADDED: Final = 1_000


def fallback_graph(pag: PAG, scorer: Scorer) -> ADMG:
    """Return a sparse graph that obeys the constraints, with little further work."""
    names, p = pag.nodes, len(pag.nodes)
    least = arrowhead_augmentation(PAG(names), names[0], scorer.constraints).graphs[0]
    graphs = [_grown(least, scorer)]
    if len(pag.edges) <= min(_SPARSE * p, p * (p - 1) // 4):
        graphs += arrowhead_augmentation(pag, names[0], scorer.constraints).graphs
    return scorer.lowest([scorer.fit(graph) for graph in graphs]).graph


def _grown(graph: ADMG, scorer: Scorer) -> ADMG:
    """Add directed edges, each time the one that most improves its head's regression."""
    data, allowed, directed = scorer.dataset, scorer.constraints, graph.directed.copy()
    gains = Gains(Moments.of(data.correlation, data.n), scorer.score.directed)
    reaches = reachable(directed | allowed.later.T)
    table = np.zeros((data.p, data.p))  # [head, tail]

    def price(head: int) -> None:
        is_open = allowed.directed[:, head] & ~directed[:, head] & ~graph.adjacent[head]
        gain = gains.toggling(head, bits(np.flatnonzero(directed[:, head])))
        table[head] = np.where(is_open & ~reaches[head] & (gain > 0), gain, 0)

    for head in range(data.p):
        price(head)
    for _ in range(min(_ADDED * data.p, _MOST_ADDED)):
        head, tail = divmod(int(table.argmax()), data.p)
        if not table[head, tail]:
            break
        directed[tail, head], above = True, np.flatnonzero(reaches[:, tail])
        reaches[above] |= reaches[head]
        table[above] *= ~reaches[above]
        price(head)
    return ADMG.from_matrices(graph.nodes, directed, graph.bidirected)
