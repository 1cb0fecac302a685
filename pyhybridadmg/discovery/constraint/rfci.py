"""Really fast causal inference (Colombo, Maathuis, Kalisch and Richardson 2012).

It skips Possible-D-SEP. Instead, before it orients a collider or a discriminating path, it checks
that the edges there survive conditioning on the set that separates the ends.
"""

from collections.abc import Iterable
from itertools import combinations, pairwise

from pyhybridadmg.discovery.constraint.colliders import Triple, judge_triples
from pyhybridadmg.discovery.constraint.options import DEFAULTS, Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.search import Search, Source, searching
from pyhybridadmg.discovery.constraint.skeleton import find_skeleton
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.paths import Path, uncovered_directed_path
from pyhybridadmg.graphs.reach import members
from pyhybridadmg.graphs.types import PAG
from pyhybridadmg.graphs.zhang import ZhangRules
from pyhybridadmg.marks import HEAD
from pyhybridadmg.runtime.control import Control


def rfci(
    source: Source,
    options: Options = DEFAULTS,
    constraints: Constraints | None = None,
    control: Control | None = None,
) -> ConstraintResult:
    """Find the skeleton and orient it, removing the edges that fail a check on the way."""
    with searching(source, options, constraints, control) as search:
        find_skeleton(search)
        rules = _CheckedRules(search)
        rules.orient_colliders()
        rules.apply(options.rules)
    return search.result("rfci", PAG.from_marks(search.names, rules.sketch.marks()), rules.sketch)


class _CheckedRules(ZhangRules):
    """Zhang's rules, with RFCI's checks before R0 and R4."""

    stages = (range(1, 11),)

    def __init__(self, search: Search) -> None:
        super().__init__(search.sketch(), search.separates, search.options.unsupported)
        self.search = search
        self.cautious = search.options.conservative or search.options.maj_rule

    def orient_colliders(self) -> None:
        triples = self._check_triples(self.sketch.unshielded_triples())
        if self.cautious:
            majority = self.search.options.maj_rule
            judge_triples(self.search, self.sketch, triples, majority=majority, need_evidence=False)
        self._orient_triples(triples)

    def find_discriminating_path(self, a: int, b: int, c: int) -> Path | None:
        g = self.sketch
        while g.mark(a, b) and g.mark(a, c) and g.mark(b, c):
            path = super().find_discriminating_path(a, b, c)
            if path is None or not self._break_path(path):
                return path
        return None

    def leads(self, a: int, first: int, b: int) -> bool:
        # pcalg's rfci, unlike its fci, does not count a single edge as a path here.
        return uncovered_directed_path(self.sketch, a, first, b) is not None

    def _check_triples(self, unshielded: Iterable[Triple]) -> list[Triple]:
        """Return the triples whose edges pass the check, and those that the removals expose."""
        g = self.sketch
        triples = list(unshielded)
        place = {triple: i for i, triple in enumerate(triples)}
        broken: set[int | None] = set()
        for i, (a, b, c) in enumerate(triples.copy()):
            given = [node for node in self.search.separating_set(a, c) if node != b]
            if i in broken or not given:
                continue
            others = ~(1 << a | 1 << b | 1 << c)
            for end in a, c:
                if not (self._independent(end, b, given) and self._remove(end, b, given)):
                    continue
                broken.add(i)
                for middle in members(self._unoriented(end) & self._unoriented(b) & others):
                    place.setdefault(_triple(end, middle, b), len(triples))
                    triples.append(_triple(end, middle, b))
                for middle, outer in (end, b), (b, end):
                    for node in members(self._unoriented(middle) & g.apart(outer) & others):
                        broken.add(place.get(_triple(node, middle, outer)))
        return [triple for i, triple in enumerate(triples) if i not in broken]

    def _unoriented(self, node: int) -> int:
        """Return the neighbours to revisit after a removal; knowledge's marks excuse none."""
        g = self.sketch
        return g.undecided(node) if self.search.constraints is None else g.adjacent[node]

    def _orient_triples(self, triples: list[Triple]) -> None:
        g = self.sketch
        for a, b, c in triples:
            ends = 1 << a | 1 << c
            intact = not ends & ~g.adjacent[b]
            if intact and not g.doubts((a, b, c)) and self.separates(a, b, c) is False:
                for end in members(ends & ~g.near[HEAD][b]):
                    g.put(end, b, HEAD)

    def _break_path(self, path: Path) -> bool:
        """Remove the first edge of a discriminating path that fails the check, if one does.

        As in pcalg, the check covers the edges among the first two nodes and the last two.
        """
        g = self.sketch
        separating = self.search.separating_set(path[0], path[-1])
        for x, y in pairwise(path[:2] + path[-2:]):
            given = [node for node in separating if node not in (x, y)]
            if g.mark(x, y) and self._remove(x, y, given):
                middles = members(g.adjacent[x] & g.adjacent[y])
                triples = self._check_triples(_triple(x, middle, y) for middle in middles)
                if self.cautious and g.ambiguous:
                    judge_triples(self.search, g, triples, majority=False, need_evidence=True)
                self._orient_triples(triples)
                return True
        return False

    def _remove(self, x: int, y: int, pool: list[int]) -> bool:
        """Remove an edge if part of `pool` separates its ends, and record the smallest part."""
        search = self.search
        for size in range(1, len(pool) + 1):
            for given in combinations(pool, size):
                if self._independent(x, y, given):
                    self._note_if_fixed(x, y)
                    self.sketch.remove(x, y)
                    search.to_test[x, y] = search.to_test[y, x] = False
                    search.separators[x, y] = search.separators[y, x] = given
                    return True
        return False

    def _independent(self, x: int, y: int, given: Iterable[int]) -> bool:
        constraints = self.search.constraints
        required = constraints is not None and not constraints.absent[x, y]
        return not required and self.search.tester.independent(x, y, list(given))

    def _note_if_fixed(self, x: int, y: int) -> None:
        fixed, names = self.search.options.fixed_edges, self.search.names
        if fixed is not None and fixed[x, y] and self.sketch.mark(x, y):
            self.search.notes.append(
                f"RFCI removed the fixed edge between {names[x]} and {names[y]}, as pcalg's does: "
                "fixed_edges binds only the skeleton. An edge required by knowledge always stays."
            )


def _triple(end: int, middle: int, other: int) -> Triple:
    return min(end, other), middle, max(end, other)
