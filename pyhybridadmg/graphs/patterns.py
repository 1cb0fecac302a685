"""Between a DAG and its equivalence class, on the bit sets of `reach`.

A partly directed graph is two lists: each node's parents, and its neighbours along ``--`` edges.
"""

from collections.abc import Sequence

from pyhybridadmg.graphs.reach import members, transposed


def extend(
    parents: Sequence[int],
    neighbours: Sequence[int],
    root: int | None = None,
    before: Sequence[int] | None = None,
) -> tuple[list[int], list[int]] | None:
    """Direct the ``--`` edges without making a cycle or a new unshielded collider.

    Return the DAG's parent sets and a topological order, or None if there is no such DAG. Sinks
    are peeled off, lowest first (Dor and Tarsi 1992). `root` comes last, so it has no parent.
    In the order, each node follows those that `before` gives for it.
    """
    children = transposed(parents)
    adjacent = [a | b | c for a, b, c in zip(parents, children, neighbours, strict=True)]
    after = [0] * len(parents) if before is None else transposed(before)
    extended, order = list(parents), []
    kept = 0 if root is None else 1 << root
    left = (1 << len(parents)) - 1
    unchecked = left & ~kept
    while unchecked:
        node = next(members(unchecked))
        unchecked ^= 1 << node
        around, loose = adjacent[node] & left, neighbours[node] & left
        if not (children[node] | after[node]) & left and all(
            around & ~adjacent[other] == 1 << other for other in members(loose)
        ):
            extended[node] |= loose
            order.append(node)
            left ^= 1 << node
            unchecked |= (around | (before[node] & left if before else 0)) & ~kept
    return None if left != kept else (extended, [*members(kept), *reversed(order)])


def complete(
    parents: Sequence[int], neighbours: Sequence[int], kinds: Sequence[int] | None = None
) -> tuple[list[int], list[int]] | None:
    """Return the parents and neighbours in the CPDAG of a graph's extensions, if it has any.

    Whether the edges into a node are compelled follows from its latest parent (Chickering 1995).
    Nodes of the same `kinds` are targets of the same experiments. An edge between unlike nodes is
    compelled too, which gives the interventional essential graph (Hauser and Bühlmann 2012).
    """
    if (extension := extend(parents, neighbours)) is None:
        return None
    parents, order = extension
    rank = {node: i for i, node in enumerate(order)}
    compelled = list(parents)
    for node in order:
        if parents[node]:
            latest = max(members(parents[node]), key=rank.__getitem__)
            only_here = parents[node] & ~parents[latest] & ~(1 << latest)
            alike = kinds is None or kinds[latest] == kinds[node]
            if alike and not only_here and not compelled[latest] & ~parents[node]:
                compelled[node] = compelled[latest]
    loose = [every & ~fixed for every, fixed in zip(parents, compelled, strict=True)]
    return compelled, [up | down for up, down in zip(loose, transposed(loose), strict=True)]
