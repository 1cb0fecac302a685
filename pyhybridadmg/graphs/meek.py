"""Meek's (1995) orientation rules, for graphs without hidden confounders.

An undirected edge is ``o-o`` in the sketch. Each rule yields the edges ``a -> b`` that it forces.
On a finite sample the rules can contradict each other, and then their order decides the result:
edges are visited by their second node and then their first, as in pcalg.
"""

from collections.abc import Iterator

from pyhybridadmg.graphs.reach import members
from pyhybridadmg.graphs.sketch import Sketch, pairs
from pyhybridadmg.marks import HEAD, TAIL

Forced = Iterator[tuple[int, int]]


def apply_meek_rules(sketch: Sketch, *, fourth: bool = False, mark_conflicts: bool = False) -> None:
    """Apply the rules until nothing changes.

    The `fourth` is needed only with prior knowledge. With `mark_conflicts`, a rule reads the graph
    as it was when the rule began, and an edge forced both ways becomes ``<->``.
    """
    rules = [_no_new_collider, _no_cycle, _two_chains, *[_long_chain] * fourth]
    seen = -1
    while seen != sketch.changes:
        seen = sketch.changes
        for rule in rules:
            for a, b in rule(sketch.copy() if mark_conflicts else sketch):
                direct(sketch, a, b, mark_conflicts=mark_conflicts)


def direct(sketch: Sketch, a: int, b: int, *, mark_conflicts: bool) -> None:
    """Make an edge ``a -> b``. A head already at `a` is overwritten, or kept as a conflict."""
    conflict = mark_conflicts and sketch.mark(b, a) == HEAD
    sketch.orient(a, b, HEAD if conflict else TAIL, HEAD)


def _no_new_collider(sketch: Sketch) -> Forced:
    """R1: ``a -> b -- c`` with ``a`` and ``c`` apart gives ``b -> c``."""
    nodes = range(len(sketch.adjacent))
    for b, a in pairs([sketch.parents(b) if sketch.undecided(b) else 0 for b in nodes]):
        for c in members(sketch.undecided(b) & sketch.beyond(a, b)):
            yield b, c


def _no_cycle(sketch: Sketch) -> Forced:
    """R2: ``a -> c -> b`` gives ``a -> b``."""
    for b, a in _undirected(sketch):
        if sketch.children(a) & sketch.parents(b):
            yield a, b


def _two_chains(sketch: Sketch) -> Forced:
    """R3: ``a -- c -> b`` and ``a -- d -> b`` with ``c`` and ``d`` apart give ``a -> b``."""
    for b, a in _undirected(sketch):
        middles = sketch.undecided(a) & sketch.parents(b)
        if any(middles & sketch.beyond(c, a) for c in members(middles)):
            yield a, b


def _long_chain(sketch: Sketch) -> Forced:
    """R4: ``a -- c -> d -> b`` with ``c`` and ``b`` apart gives ``a -> b``."""
    for b, a in _undirected(sketch):
        starts = sketch.undecided(a) & sketch.beyond(b, a)
        if any(sketch.children(c) & sketch.parents(b) for c in members(starts)):
            yield a, b


def _undirected(sketch: Sketch) -> list[tuple[int, int]]:
    return pairs([sketch.undecided(node) for node in range(len(sketch.adjacent))])
