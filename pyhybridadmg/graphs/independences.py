"""The independences that a graph implies. Sets of nodes are ints, as in `reach`."""

from collections.abc import Iterator, Sequence

from pyhybridadmg.graphs.reach import Families, closure, members
from pyhybridadmg.graphs.separators import blanket


def implied(graph: Families, order: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Yield ``a, b, given`` for each pair that some set separates, with ``a`` earlier in `order`.

    The set is the Markov blanket of ``b`` among the ancestors of the two: in a DAG, its parents.
    It holds ``a`` exactly when no set separates them. The order has causes before their effects,
    and begins with the nodes that have no parent.
    """
    earlier = 0
    for b in order:
        own = graph.anterior(1 << b)
        usual = blanket(graph, b, own)
        district = closure(1 << b, graph.spouses) & ~own
        for a in members(earlier & ~usual):
            given = usual
            if district & graph.ancestors[a]:
                given = blanket(graph, b, own | graph.anterior(1 << a))
            if not given >> a & 1:
                yield a, b, given
        earlier |= 1 << b
