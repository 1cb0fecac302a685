"""The DAGs of a class that obey prior knowledge. Sets of nodes are ints, as in `graphs.reach`."""

from operator import or_

from pyhybridadmg.arrays import Bools
from pyhybridadmg.discovery.ges.pattern import NEIGHBOUR, PARENT, Pattern
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.patterns import complete, extend
from pyhybridadmg.graphs.reach import members, row_sets, set_rows


class Rules:
    """Constraints, as they bear on equivalence classes of DAGs."""

    def __init__(self, constraints: Constraints, gains: Gains) -> None:
        self._gains = gains
        self._allowed = row_sets(constraints.directed.T)
        self._needed = constraints.directed & ~constraints.absent
        self._required = row_sets(self._needed.T)
        self._earlier = row_sets(constraints.later)

    def sparsest(self) -> Pattern:
        """Return the class of the DAG that has only the required edges."""
        parents, neighbours = self._class_of(self._required)
        return Pattern.of(set_rows(parents).T, set_rows(neighbours))

    def admit(self, graph: Pattern) -> bool:
        """Say whether some DAG of the class obeys the constraints."""
        return self.obedient(graph) is not None

    def obedient(self, graph: Pattern) -> list[int] | None:
        """Return the parents in a DAG of the class that obeys, if there is one."""
        if not graph.marks[self._needed].all():
            return None
        return self._member(*_relatives(graph), self._earlier)

    def narrowed(self, dag: list[int]) -> tuple[Bools, Bools]:
        """Return an obedient DAG's class, with each edge directed on which its obedient DAGs agree.

        A required edge that the data would drop directs no other but to avoid a cycle: the data
        cannot say whether it makes a collider.
        """
        dag = dag.copy()
        for b, required in enumerate(self._required):
            for a in members(required):
                if self._gains.toggling(b, dag[b])[a] > 0:
                    dag[b] ^= 1 << a
        parents, neighbours = self._class_of(dag)
        seen = list(map(or_, dag, self._required, strict=True))
        for b, loose in enumerate(neighbours):
            for a in members(loose & dag[b]):
                if not seen[a] >> b & 1:
                    earlier = self._earlier.copy()
                    earlier[a] |= 1 << b
                    other = self._member(parents, neighbours, earlier)
                    seen = list(map(or_, seen, other or dag, strict=True))
        arrows = set_rows(seen).T
        return arrows & ~arrows.T, arrows & arrows.T

    def _member(
        self, parents: list[int], neighbours: list[int], earlier: list[int]
    ) -> list[int] | None:
        """Return the parents in a DAG of the class that obeys, once it has the required edges.

        Each node is also made to come after those that `earlier` gives for it.
        """
        before = earlier.copy()
        for node, (allowed, required) in enumerate(zip(self._allowed, self._required, strict=True)):
            if parents[node] & ~allowed:
                return None
            for child in members(neighbours[node] & ~allowed):
                before[child] |= 1 << node
            before[node] |= required
        extension = extend(parents, neighbours, before=before)
        return extension[0] if extension else None

    def _class_of(self, dag: list[int]) -> tuple[list[int], list[int]]:
        completed = complete(dag, [0] * len(dag), self._gains.moments.kinds.tolist())
        assert completed is not None
        return completed


def any_member(graph: Pattern) -> list[int]:
    """Return the parents in a DAG of the class."""
    extension = extend(*_relatives(graph))
    assert extension is not None
    return extension[0]


def _relatives(graph: Pattern) -> tuple[list[int], list[int]]:
    return row_sets(graph.marks == PARENT), row_sets(graph.marks == NEIGHBOUR)
