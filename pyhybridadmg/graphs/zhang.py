"""Zhang's (2008) ten orientation rules, which turn a skeleton and its colliders into a PAG.

In the docstrings ``*`` is any mark. On a finite sample the rules can contradict each other, and
then their order decides the result; the rules and the edges are visited in pcalg's order.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, pairwise, product

from pyhybridadmg.arrays import Bools
from pyhybridadmg.graphs.paths import (
    Path,
    discriminating_path,
    uncovered_circle_path,
    uncovered_directed_path,
)
from pyhybridadmg.graphs.reach import closure, members, transposed
from pyhybridadmg.graphs.sketch import Separates, Sketch, pairs
from pyhybridadmg.marks import CIRCLE, HEAD, TAIL

ALL_RULES = (True,) * 10


class ZhangRules:
    """The rules, acting on one sketch. R4 uses no path through an `unsupported` edge."""

    stages: Sequence[Iterable[int]] = (range(1, 5), range(5, 8), range(8, 11))
    """Each group of rules runs until it changes nothing, before the next begins."""

    def __init__(
        self, sketch: Sketch, separates: Separates, unsupported: Bools | None = None
    ) -> None:
        self.sketch = sketch
        self.separates = separates
        self.unsupported = unsupported

    def orient_colliders(self) -> None:
        """Apply R0, which puts heads at the unshielded colliders."""
        for a, b in self.sketch.collider_edges(self.separates):
            self.sketch.put(a, b, HEAD)

    def apply(self, enabled: Sequence[bool] = ALL_RULES) -> None:
        """Run the enabled rules, of R1 to R10, until nothing changes."""
        for stage in self.stages:
            rules = [getattr(self, f"_rule_{number}") for number in stage if enabled[number - 1]]
            seen = -1
            while seen != self.sketch.changes:
                seen = self.sketch.changes
                for rule in rules:
                    rule()

    def find_discriminating_path(self, a: int, b: int, c: int) -> Path | None:
        """Return the path on which R4 acts."""
        return discriminating_path(self.sketch, a, b, c)

    def leads(self, a: int, first: int, b: int) -> bool:
        """Say whether an uncovered possibly directed path from `a` to `b` starts with `first`."""
        return first == b or uncovered_directed_path(self.sketch, a, first, b) is not None

    def _rule_1(self) -> None:
        """Orient an unshielded ``a *-> b o-* c`` as ``b -> c``, since it is no collider."""
        g = self.sketch
        for b, a in pairs(g.near[HEAD]):
            if g.near[CIRCLE][b]:
                for c in members(g.near[CIRCLE][b] & g.beyond(a, b)):
                    g.orient(b, c, TAIL, HEAD)

    def _rule_2(self) -> None:
        """Orient ``a *-> c`` beside ``a -> b *-> c`` or ``a *-> b -> c``, to stay ancestral."""
        g = self.sketch
        for c, a in pairs(g.near[CIRCLE]):
            if g.children(a) & g.near[HEAD][c] or g.far[HEAD][a] & g.parents(c):
                g.put(a, c, HEAD)

    def _rule_3(self) -> None:
        """Orient ``d *-> b`` given ``a *-> b <-* c`` and an unshielded ``a *-o d o-* c``."""
        g = self.sketch
        for d, b in pairs(g.far[CIRCLE]):
            ends = g.near[HEAD][b] & g.near[CIRCLE][d]
            if ends and any(ends & g.beyond(a, d) for a in members(ends)):
                g.put(d, b, HEAD)

    def _rule_4(self) -> None:
        """Make ``b`` a collider on a path that discriminates it, unless it separates the ends."""
        g = self.sketch
        for c, b in pairs(g.far[CIRCLE]):
            for a in members(g.far[HEAD][b] & g.parents(c)):
                if g.mark(c, b) == CIRCLE and (path := self.find_discriminating_path(a, b, c)):
                    if self.unsupported is not None and self.unsupported[path[:-1], path[1:]].any():
                        continue
                    separates = self.separates(path[0], b, c)
                    if separates:
                        g.orient(b, c, TAIL, HEAD)
                    elif separates is not None:
                        g.orient(b, c, HEAD, HEAD)
                        g.put(a, b, HEAD)

    def _rule_5(self) -> None:
        """Make an uncovered cycle of ``o-o`` edges ``--``, since only selection explains it."""
        g = self.sketch
        for b, a in pairs([g.undecided(node) for node in range(len(g.adjacent))]):
            after_a, before_b = g.undecided(a) & g.apart(b), g.undecided(b) & g.apart(a)
            for c, d in product(members(after_a), members(before_b)):
                if g.mark(a, b) == CIRCLE and (path := uncovered_circle_path(g, a, c, d, b)):
                    for one, other in pairwise((*path, a)):
                        g.orient(one, other, TAIL, TAIL)

    def _rule_6(self) -> None:
        """Orient ``a -- b o-* c`` as ``b --* c``, since no head meets a ``--`` edge."""
        g = self.sketch
        for c, b in pairs(g.far[CIRCLE]):
            if g.near[TAIL][b] & g.far[TAIL][b]:
                g.put(c, b, TAIL)

    def _rule_7(self) -> None:
        """Orient an unshielded ``a --o b o-* c`` as ``b --* c``: ``b`` leads to ``a`` or ``c``."""
        g = self.sketch
        for c, b in pairs(g.far[CIRCLE]):
            if g.far[TAIL][b] & g.near[CIRCLE][b] & g.beyond(c, b):
                g.put(c, b, TAIL)

    def _rule_8(self) -> None:
        """Orient ``a o-> c`` as ``a -> c`` beside ``a -> b -> c`` or ``a --o b -> c``."""
        g = self.sketch
        for c, a in self._half_directed():
            if g.near[TAIL][a] & ~g.far[TAIL][a] & g.parents(c):
                g.put(c, a, TAIL)

    def _rule_9(self) -> None:
        """Orient ``a o-> c`` as ``a -> c`` beside an uncovered possibly directed ``a, b, …, c``.

        ``b`` and ``c`` must be apart.
        """
        g = self.sketch
        upward = transposed([g.possible_children(node) for node in range(len(g.adjacent))])
        for c, a in self._half_directed():
            firsts = g.possible_children(a) & g.apart(c)
            if firsts:
                firsts &= closure(1 << c, upward, within=~(1 << a))
            if any(uncovered_directed_path(g, a, b, c) for b in members(firsts)):
                g.put(c, a, TAIL)

    def _rule_10(self) -> None:
        """Orient ``a o-> c`` as ``a -> c`` if ``a`` must cause one of two parents of ``c``."""
        for c, a in self._half_directed():
            if self.sketch.parents(c).bit_count() > 1 and self._causes_a_parent(a, c):
                self.sketch.put(c, a, TAIL)

    def _causes_a_parent(self, a: int, c: int) -> bool:
        """Say whether paths to two parents of `c` leave `a` through nodes that are apart."""
        g = self.sketch
        firsts = g.possible_children(a) & ~(1 << c)
        forks = [(x, y) for x in members(firsts) for y in members(firsts & g.beyond(x, a))]
        if not forks:
            return False
        leads = cache(self.leads)
        for b, d in combinations(members(g.parents(c)), 2):
            if firsts >> b & 1 and (firsts & g.apart(b)) >> d & 1:
                if not g.doubts((b, a, d)):
                    return True
            elif any(leads(a, x, b) and leads(a, y, d) for x, y in forks):
                return True
        return False

    def _half_directed(self) -> list[tuple[int, int]]:
        """List ``(c, a)`` for each edge ``a o-> c``."""
        heads, circles = self.sketch.near[HEAD], self.sketch.far[CIRCLE]
        return pairs([into & unsure for into, unsure in zip(heads, circles, strict=True)])
