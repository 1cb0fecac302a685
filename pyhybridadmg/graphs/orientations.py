"""The ways to direct the ``--`` edges of a partly directed graph that stands for some DAG.

A graph is each node's parents and neighbours, as in `patterns`. A component is a set of nodes
that ``--`` edges connect. Once Meek's rules have nothing to add, each ``--`` edge can go either
way, and each component is directed independently of the rest.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.meek import apply_meek_rules
from pyhybridadmg.graphs.patterns import extend
from pyhybridadmg.graphs.reach import closure, members, set_rows, spread, transposed
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.marks import HEAD, TAIL

MAX_WAYS: Final = 2**16


class Orientation(NamedTuple):
    """A partly directed graph."""

    parents: list[int]
    neighbours: list[int]

    def closed(self) -> Orientation:
        """Return the graph with every edge directed on which its DAGs agree."""
        everyone = (1 << len(self.parents)) - 1
        part = _Part(self, everyone)
        apply_meek_rules(part.sketch, fourth=True)
        return part.written(part.sketch)

    def dag(self) -> list[int]:
        """Return the parents in one of its DAGs."""
        extension = extend(*self)
        assert extension is not None
        return extension[0]

    def around(self, nodes: int) -> Iterator[Orientation]:
        """Yield a closed graph for each choice of parents for `nodes`, given a closed one."""
        if not spread(nodes, self.neighbours):
            yield self
            return
        part = _Part(self, closure(nodes, self.neighbours))
        wanted = [part.nodes.index(node) for node in members(nodes)]
        stack, count = [part.sketch], 0
        while stack:
            sketch = stack.pop()
            edges = ((a, b) for a in wanted for b in members(sketch.undecided(a)))
            if (edge := next(edges, None)) is None:
                _require_few(count := count + 1)
                yield part.written(sketch)
                continue
            for branch, (a, b) in (sketch.copy(), edge[::-1]), (sketch, edge):
                branch.orient(a, b, TAIL, HEAD)
                apply_meek_rules(branch, fourth=True)
                stack.append(branch)

    def local_parents(self, node: int) -> list[int]:
        """Return the sets of parents that make no new collider at `node`.

        In a CPDAG these are its parents in some DAG (Maathuis, Kalisch and Bühlmann 2009).
        """

        def adjacent(a: int, b: int) -> int:
            return (self.parents[a] | self.neighbours[a]) >> b & 1 or self.parents[b] >> a & 1

        found = [self.parents[node]]
        for a in members(self.neighbours[node]):
            found += [
                given | 1 << a for given in found if all(adjacent(a, b) for b in members(given))
            ]
            _require_few(len(found))
        return found


class _Part:
    """The subgraph on some whole components, as a `Sketch`. No rule reaches into it or out."""

    def __init__(self, graph: Orientation, inside: int) -> None:
        self.graph, self.inside, self.nodes = graph, inside, list(members(inside))
        parents, neighbours = (set_rows(sets)[self.nodes][:, self.nodes] for sets in graph)
        self.sketch = Sketch(parents | parents.T | neighbours)
        for b, a in zip(*parents.nonzero(), strict=True):
            self.sketch.orient(int(a), int(b), TAIL, HEAD)

    def written(self, sketch: Sketch) -> Orientation:
        """Return the whole graph, with this part as in `sketch`."""
        parents, neighbours = map(list, self.graph)
        places = [1 << node for node in self.nodes]
        for i, node in enumerate(self.nodes):
            parents[node] |= spread(sketch.parents(i), places)
            neighbours[node] = spread(sketch.undecided(i), places)
        return Orientation(parents, neighbours)


class DagCounter:
    """Counts the DAGs of closed graphs that share a skeleton.

    Each DAG of a component has one source, and that choice leaves smaller components (He, Jia
    and Yu 2015).
    """

    def __init__(self, graph: Orientation) -> None:
        sides = zip(graph.parents, transposed(graph.parents), graph.neighbours, strict=True)
        self._adjacent = [up | down | beside for up, down, beside in sides]
        self._known: dict[tuple[int, ...], int] = {}

    def __call__(self, graph: Orientation) -> int:
        """Return the number of DAGs."""
        loose = spread((1 << len(graph.parents)) - 1, graph.neighbours)
        parts = _components(loose, graph.neighbours)
        return math.prod(self._count(part, graph.parents) for part in parts)

    def _count(self, part: int, parents: Sequence[int]) -> int:
        nodes = list(members(part))
        inner = [parents[node] & part for node in nodes]
        is_clique = all(part & ~self._adjacent[node] == 1 << node for node in nodes)
        if is_clique and not any(inner):
            return math.factorial(len(nodes))
        if (key := (part, *inner)) not in self._known:
            _require_few(len(self._known))
            roots = [node for node, above in zip(nodes, inner, strict=True) if not above]
            self._known[key] = sum(self._from_root(root, part, parents) for root in roots)
        return self._known[key]

    def _from_root(self, root: int, part: int, parents: Sequence[int]) -> int:
        """Split the nodes into cells as a lexicographic search does. Edges point to later cells."""
        cells, count, left = [1 << root, part ^ 1 << root], 1, part
        while cells:
            cell = cells.pop(0)
            left ^= cell
            if spread(cell, parents) & left:
                return 0
            for node in members(cell):
                near = self._adjacent[node]
                cells = [half for later in cells for half in (later & near, later & ~near) if half]
            if cell & cell - 1:
                for smaller in _components(cell, self._adjacent):
                    count *= self._count(smaller, parents)
        return count


def _components(nodes: int, neighbours: Sequence[int]) -> Iterator[int]:
    while nodes:
        part = closure(nodes & -nodes, neighbours, nodes)
        yield part
        nodes ^= part


def _require_few(count: int) -> None:
    if count > MAX_WAYS:
        raise GraphError(
            f"The undirected edges leave more than {MAX_WAYS:,} cases to go through. Direct some "
            "of them with knowledge."
        )
