"""Finding a member of a class with given edges, or proving that there is none.

Members share a skeleton, so a member is a choice of arcs: variable ``k`` says that the ``k``-th
ordered pair is ``a -> b``, and a pair with neither arc is bidirected. A SAT solver starts with
the rules that are cheap to state: knowledge, and the unshielded colliders. Each of its answers
goes to the exact test, and a failure comes back as one more clause. Every clause holds in every
member, so "no answer" is a proof.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from pysat.card import ITotalizer
from pysat.solvers import Minisat22

from pyhybridadmg.arrays import Bools
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.reach import bits, closure, members, row_sets
from pyhybridadmg.sem.districts import MANY_NODES
from pyhybridadmg.sem.equivalence.algebra import Conflict, Reference

_COST_OF_ANSWER = 10_000
_COST_OF_ARC = 30
_CONFLICTS_PER_ANSWER = 20_000
_ALWAYS_AFFORDABLE = 20_000_000
"""So much work takes a fraction of a second, and is done even after a request to stop."""


class OutOfBudgetError(Exception):
    """The search was stopped with its question open."""


class Solver:
    """The members of one graph's class. A member is a Boolean array over the arcs.

    Pair ``i`` of `pairs` has arcs ``2 i`` (forwards) and ``2 i + 1`` (backwards). An arc's
    variable is its index plus one.
    """

    pairs: list[tuple[int, int]]
    given: Bools
    """The graph's own arcs."""
    delicate: Bools
    """The pairs whose change needs the exact test."""
    budget: float
    """The work, roughly in multiplications, past which `find` raises `OutOfBudgetError`."""
    stop: Callable[[], bool] | None = None
    """Says when the caller has run out of time."""

    def __init__(
        self, directed: Bools, bidirected: Bools, constraints: Constraints | None, budget: float
    ) -> None:
        adjacent = directed | directed.T | bidirected
        ends = np.argwhere(np.triu(adjacent))
        self.pairs = [(a, b) for a, b in ends.tolist()]
        self._arcs = ends.ravel(), ends[:, ::-1].ravel()
        self.given = directed[self._arcs]
        self.budget = budget
        self._spent = 0
        self._variables: dict[tuple[int, int], int] = {}
        for i, (a, b) in enumerate(self.pairs):
            self._variables[a, b], self._variables[b, a] = 2 * i + 1, 2 * i + 2
        self._top = len(self.given)
        self._neighbours = row_sets(adjacent)
        self._reference = Reference(directed, bidirected)
        self._earlier = None if constraints is None else np.array(constraints.later.T, order="C")
        self.delicate = self._delicate_pairs()
        self._regions = None
        if len(directed) > MANY_NODES:
            from pyhybridadmg.sem.equivalence.regions import Regions

            self._regions = Regions(self._reference, ends, self.given, self.delicate)
        self._fenced: set[tuple[int, int]] = set()
        self._clauses = [self._collider_clauses(row_sets(directed.T | bidirected))]
        if constraints is not None:
            self._clauses.append(self._knowledge_clauses(constraints, adjacent))

    @cached_property
    def _sat(self) -> Minisat22:
        """The SAT solver, made when first needed: a hub has a clause for each two neighbours."""
        sat = Minisat22()
        sat.append_formula([-arc, -arc - 1] for arc in range(1, len(self.given), 2))
        for clauses in self._clauses:
            sat.append_formula(clauses)
        sat.set_phases(_literals_of(self.given))
        return sat

    @property
    def stopped(self) -> bool:
        """Whether to give up for lack of time. One more exact test can cost ``p³``."""
        costly = self.spent + len(self._neighbours) ** 3 > _ALWAYS_AFFORDABLE
        return costly and self.stop is not None and self.stop()

    @staticmethod
    def literals(pair: int, kind: int) -> list[int]:
        """Return the assumptions that make a pair forwards (0), backwards (1) or bidirected (2)."""
        return [2 * pair + kind + 1] if kind < 2 else [-2 * pair - 1, -2 * pair - 2]

    @property
    def spent(self) -> int:
        """The work so far."""
        return self._spent + self._reference.spent + (self._regions.spent if self._regions else 0)

    def prefer(self, arcs: Bools) -> None:
        """Make later answers stay near these arcs."""
        self._sat.set_phases(_literals_of(arcs))

    def require(self, literals: Sequence[int]) -> None:
        """Narrow the class for good."""
        for literal in literals:
            self._sat.add_clause([literal])

    def find(self, literals: Sequence[int] = ()) -> Bools | None:
        """Return a member that meets these assumptions, or None if there is none."""
        while True:
            self._sat.conf_budget(_CONFLICTS_PER_ANSWER if self.budget < math.inf else -1)
            answer = self._sat.solve_limited(literals, expect_interrupt=True)
            if answer is False:
                return None
            self._spent += _COST_OF_ANSWER + _COST_OF_ARC * len(self.given)
            if answer is None or self.spent > self.budget or self.stopped:
                raise OutOfBudgetError
            arcs = np.array((self._sat.get_model() or [])[: len(self.given)]) > 0
            directed = np.zeros((len(self._neighbours),) * 2, dtype=bool)
            directed[self._arcs] = arcs
            precedes = directed if self._earlier is None else directed | self._earlier
            if self._regions:
                conflict = self._regions.conflict(arcs, directed, precedes)
            else:
                same = not (arcs != self.given).reshape(-1, 2)[self.delicate].any()
                conflict = self._reference.conflict(directed, precedes, cycles_only=same)
            if conflict is None:
                return arcs
            self._sat.append_formula(self._clauses_against(conflict, directed))

    def require_fewest_bidirected(self, pairs: Sequence[int]) -> Bools:
        """Narrow the class to the members with the fewest of these bidirected, and return one.

        This is core-guided MaxSAT: wish for every pair to be directed, and whenever some wishes
        cannot all be met, replace them with the wish that only one more of them fails.
        """
        wishes: dict[int, list[int]] = {}  # Each wish, with the weaker ones to fall back on.
        for pair in pairs:
            self._top += 1
            self._sat.add_clause([-self._top, 2 * pair + 1, 2 * pair + 2])
            wishes[self._top] = []
        while (member := self.find(list(wishes))) is None:
            core = self._sat.get_core()
            fallbacks = [wishes.pop(wish) for wish in core]
            with ITotalizer([-wish for wish in core], len(core), self._top) as failures:
                self._sat.append_formula(failures.cnf.clauses)
                self._top = max(self._top, failures.top_id)
                fallbacks.append([-more for more in failures.rhs[1:]])
            wishes |= {weaker[0]: weaker[1:] for weaker in fallbacks if weaker}
        self.require(list(wishes))
        return member

    def _delicate_pairs(self) -> Bools:
        """Find the pairs in a triangle, but not in a component where every pair is adjacent.

        Graphs with the same colliders are equivalent (Nowzohour et al. 2017), and a complete
        component imposes no constraint.
        """
        around = self._neighbours
        closed = [others | 1 << a for a, others in enumerate(around)]
        whole = [all(closed[b] == own for b in members(own)) for own in closed]
        return np.array([around[a] & around[b] and not whole[a] for a, b in self.pairs], dtype=bool)

    def _collider_clauses(self, heads: list[int]) -> Iterator[list[int]]:
        """Keep each unshielded triple ``a, b, c`` a collider, or not one."""
        variables, neighbours = self._variables, self._neighbours
        for b, around in enumerate(neighbours):
            far = {a: around & ~neighbours[a] & ~(1 << a) for a in members(around)}
            colliding = bits(a for a in members(heads[b]) if far[a] & heads[b])
            for a, others in far.items():
                if colliding >> a & 1:
                    yield [-variables[b, a]]
                elif others & colliding:
                    yield [variables[b, a]]
                else:
                    yield from (
                        [variables[b, a], variables[b, c]] for c in members(others) if c > a
                    )

    def _knowledge_clauses(self, constraints: Constraints, adjacent: Bools) -> Iterator[list[int]]:
        if not (adjacent | constraints.absent).all():
            yield []
        for arc in np.flatnonzero(~constraints.directed[self._arcs]).tolist():
            yield [-1 - arc]
        for pair in np.flatnonzero(~constraints.bidirected[self._arcs][::2]).tolist():
            yield [2 * pair + 1, 2 * pair + 2]

    def _clauses_against(self, conflict: Conflict, directed: Bools) -> list[list[int]]:
        """Return clauses that forbid what the failure depends on."""
        variables, inside = self._variables, bits(conflict.nodes)
        arcs = [(a, b) for b in conflict.nodes for a in members(self._neighbours[b] & inside)]
        if conflict.pair is not None:
            # A residual depends only on who the parents of its node's ancestors are.
            ancestors = closure(bits(conflict.pair), row_sets(directed.T), inside)
            arcs = [(a, b) for a, b in arcs if ancestors >> b & 1]
            return [[-variables[arc] if directed[arc] else variables[arc] for arc in arcs]]
        cycle = [arc for arc in arcs if directed[arc]]
        # The same arcs would soon close other cycles, so forbid their triangles too.
        fresh = [arc for arc in cycle if arc not in self._fenced]
        self._fenced.update(fresh)
        return [[-variables[arc] for arc in cycle]] + [
            [-variables[a, b], -variables[b, c], -variables[c, a]]
            for a, b in fresh
            for c in members(self._neighbours[a] & self._neighbours[b])
        ]


def _literals_of(arcs: Bools) -> list[int]:
    variables = np.arange(1, len(arcs) + 1)
    literals: list[int] = np.where(arcs, variables, -variables).tolist()
    return literals
