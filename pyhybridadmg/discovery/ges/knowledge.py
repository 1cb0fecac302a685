"""The DAGs of a class that obey prior knowledge. Sets of nodes are ints, as in `graphs.reach`."""

from operator import or_

from pyhybridadmg.discovery.ges.moves import Pattern
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.patterns import complete, extend
from pyhybridadmg.graphs.reach import members, row_sets, transposed


class Rules:
    """Constraints, as they bear on equivalence classes of DAGs.

    Attributes
    ----------
    allowed, required
        For each node, the parents that it may have and those that it must.
    """

    def __init__(self, constraints: Constraints, kinds: list[int] | None = None) -> None:
        self._kinds = kinds
        self.allowed = row_sets(constraints.directed.T)
        self.required = row_sets((constraints.directed & ~constraints.absent).T)
        self._earlier = row_sets(constraints.later)

    def sparsest(self) -> Pattern:
        """Return the class of the DAG that has only the required edges."""
        return _class_of(self.required, self._kinds)

    def admit(self, graph: Pattern) -> bool:
        """Say whether some DAG of the class obeys the constraints."""
        lacking = (own & ~there for own, there in zip(self.required, graph.adjacent, strict=True))
        return not any(lacking) and self.member(graph) is not None

    def member(self, graph: Pattern, earlier: list[int] | None = None) -> list[int] | None:
        """Return the parents in a DAG of the class that obeys, once it has the required edges.

        Each node is also made to come after those that `earlier` gives for it.
        """
        before = list(earlier or self._earlier)
        for node, (allowed, required) in enumerate(zip(self.allowed, self.required, strict=True)):
            if graph.parents[node] & ~allowed:
                return None
            for child in members(graph.neighbours[node] & ~allowed):
                before[child] |= 1 << node
            before[node] |= required
        extension = extend(graph.parents, graph.neighbours, before=before)
        return extension[0] if extension else None

    def narrowed(self, dag: list[int], gains: Gains) -> Pattern:
        """Return an obedient DAG's class, with each edge directed on which its obedient DAGs agree.

        A required edge that the data would drop directs no other but to avoid a cycle: the data
        cannot say whether it makes a collider.
        """
        dag = dag.copy()
        for b, required in enumerate(self.required):
            for a in members(required):
                if gains.toggling(b, dag[b])[a] > 0:
                    dag[b] ^= 1 << a
        graph = _class_of(dag, self._kinds)
        seen = list(map(or_, dag, self.required, strict=True))
        for b, loose in enumerate(graph.neighbours):
            for a in members(loose & dag[b]):
                if not seen[a] >> b & 1:
                    earlier = self._earlier.copy()
                    earlier[a] |= 1 << b
                    seen = list(map(or_, seen, self.member(graph, earlier) or dag, strict=True))
        neighbours = [up & down for up, down in zip(seen, transposed(seen), strict=True)]
        return Pattern.of(
            [up & ~both for up, both in zip(seen, neighbours, strict=True)], neighbours
        )


def _class_of(parents: list[int], kinds: list[int] | None) -> Pattern:
    completed = complete(parents, [0] * len(parents), kinds)
    assert completed is not None
    return Pattern.of(*completed)
