"""The neighbours of a bow-free graph."""

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.constraints import Constraints


def legal_changes(
    directed: Bools, bidirected: Bools, constraints: Constraints, max_in_degree: int | None = None
) -> Ints:
    """Return each change to one pair that leaves the graph `is_legal`, all at once.

    A row ``(a, b, kind)`` gives the pair no edge, ``a -> b`` or ``a <-> b``. `max_in_degree` caps
    the arrowheads at a node, bidirected ones too.
    """
    heads = directed | bidirected
    room = heads | (heads.sum(axis=0) < (len(heads) if max_in_degree is None else max_in_degree))
    onward = directed | constraints.later.T
    detour = _product(_product(onward, onward), reachable(onward))
    upper = ~np.tri(len(heads), dtype=bool)
    kinds, a, b = np.nonzero(
        [
            constraints.absent & (heads | heads.T) & upper,
            constraints.directed & ~directed & ~detour.T & room,
            constraints.bidirected & ~bidirected & room & room.T & upper,
        ]
    )
    return np.column_stack([a, b, kinds])


def price_changes(score: Score, directed: Bools, bidirected: Bools, changes: Ints) -> Floats:
    """Return what each of some `legal_changes` adds to the price of the edges."""
    a, b, kind = changes.T
    before = (directed[a, b] | directed[b, a]) * score.directed + bidirected[
        a, b
    ] * score.bidirected
    return np.asarray(np.array([0.0, score.directed, score.bidirected])[kind] - before)


def reachable(edges: Bools) -> Bools:
    """Return the matrix in which ``[a, b]`` says that zero or more steps lead from a to b."""
    reach = edges | np.eye(len(edges), dtype=bool)
    for _ in range((len(edges) - 1).bit_length()):
        reach = _product(reach, reach)
    return reach


def _product(left: Bools, right: Bools) -> Bools:
    product: Bools = np.matmul(left, right, dtype=np.float32) > 0
    return product
