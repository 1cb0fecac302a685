"""The test of equivalence on a large graph, made only where a candidate differs from the reference.

A region is a set of nodes that changed pairs and bidirected edges join. It is made of whole
districts in both graphs, so it has a factor of the likelihood to itself. An acyclic candidate is
equivalent if, for each region, the two graphs of only the edges into that region are. A region that
fails proves nothing by itself, so the failure is then sought in induced subgraphs, as usual.
"""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.sem.equivalence.algebra import Conflict, Reference


class Regions:
    """Tests candidates that keep the unshielded colliders. Arcs are as in `Solver`.

    `ends` has a row for each pair, and `delicate` marks those whose change needs the exact test.
    """

    def __init__(self, whole: Reference, ends: Ints, given: Bools, delicate: Bools) -> None:
        self._whole, self._ends, self._delicate = whole, ends, delicate
        self._given = given.reshape(-1, 2)
        self._passed: set[bytes] = set()
        self.spent = 0

    def conflict(self, arcs: Bools, directed: Bools, precedes: Bools) -> Conflict | None:
        """Answer as `Reference.conflict` does. `directed` is the matrix of the `arcs`."""
        p, ends, arcs = len(directed), self._ends, arcs.reshape(-1, 2)
        self.spent += p * p
        looped = np.arange(p)
        if precedes is directed:
            labels = _components(p, np.vstack([ends[arcs[:, 0]], ends[arcs[:, 1], ::-1]]), "strong")
            looped = np.flatnonzero(labels == np.bincount(labels).argmax())
        if cycle := self._whole.conflict(directed, precedes, nodes=looped, cycles_only=True):
            return cycle
        changed = np.logical_or(*(arcs != self._given).T)
        labels = _components(p, ends[changed | ~np.logical_or(*self._given.T)], "weak")
        # A pair's edge is into the region of its head, which is the same in both graphs.
        into = labels[np.where(self._given[:, 0], ends[:, 1], ends[:, 0])]
        for region in np.unique(into[changed & self._delicate]):
            pairs = np.flatnonzero(into == region)
            if (key := pairs.tobytes() + arcs[pairs].tobytes()) in self._passed:
                continue
            if not self._passes(pairs, arcs):
                near = self._whole.conflict(directed, precedes, nodes=np.unique(ends[pairs]))
                return near or self._whole.conflict(directed, precedes)
            self._passed.add(key)
        return None

    def _passes(self, pairs: Ints, arcs: Bools) -> bool:
        """Say whether the two graphs of only these pairs are equivalent."""
        nodes, places = np.unique(self._ends[pairs], return_inverse=True)
        a, b = places.reshape(-1, 2).T
        given, candidate, joined = np.zeros((3, len(nodes), len(nodes)), bool)
        given[a, b], given[b, a] = self._given[pairs].T
        candidate[a, b], candidate[b, a] = arcs[pairs].T
        joined[a, b] = joined[b, a] = True
        reference = Reference(given, joined & ~given & ~given.T)
        conflict = reference.conflict(candidate, candidate, minimal=False)
        self.spent += reference.spent
        return conflict is None


def _components(p: int, links: Ints, connection: str) -> Ints:
    matrix = coo_array((np.ones(len(links)), tuple(links.T)), shape=(p, p))
    labels: Ints = connected_components(matrix.tocsr(), connection=connection)[1]
    return labels
