"""The path searches behind Zhang's rules. Each is breadth first, in the order of the nodes."""

from collections import deque
from collections.abc import Callable

from pyhybridadmg.graphs.reach import members
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.marks import HEAD

Path = tuple[int, ...]


def discriminating_path(sketch: Sketch, a: int, b: int, c: int) -> Path | None:
    """Return a shortest path ``start, …, a, b, c`` that discriminates `b`.

    Its ends are apart, and each node before `b` is a collider on it and a parent of `c`.
    """
    parents, heads = sketch.parents(c), sketch.near[HEAD]
    seen = 1 << a | 1 << b | 1 << c
    queue: deque[Path] = deque([(a, b, c)])
    while queue:
        path = queue.popleft()
        into = heads[path[0]] & ~seen
        for start in members(into & sketch.apart(c)):
            return (start, *path)
        colliders = into & parents & sketch.far[HEAD][path[0]]
        queue.extend((node, *path) for node in members(colliders))
        seen |= colliders
    return None


def uncovered_circle_path(sketch: Sketch, a: int, c: int, d: int, b: int) -> Path | None:
    """Return a path ``a, c, …, d, b`` of ``o-o`` edges with every triple on it unshielded."""
    if sketch.undecided(c) >> d & 1:
        return (a, c, d, b) if _holds(sketch, (a, c, d, b)) else None
    return _search(sketch, (a, c), (d, b), sketch.undecided, sketch.undecided(c))


def uncovered_directed_path(sketch: Sketch, a: int, b: int, c: int) -> Path | None:
    """Return a possibly directed path ``a, b, …, c`` with every triple on it unshielded."""
    onward = sketch.possible_children
    if onward(b) >> c & 1 and _holds(sketch, (a, b, c)):
        return a, b, c
    return _search(sketch, (a, b), (c,), onward, onward(b) & sketch.apart(a))


def _search(
    sketch: Sketch, start: Path, end: Path, onward: Callable[[int], int], first: int
) -> Path | None:
    """Join `start` to `end` by steps along `onward`, the first of them to a node in `first`.

    As in pcalg, a path grows only to nodes that no path has yet been continued from, and stops at
    the first node that has a step to `end`. Paths that share their last edge, and are alike in
    being uncovered or not, share their future, so one stands for all and the work is polynomial.
    """
    done = sum(1 << node for node in {*start, *end})
    queue = deque([(start, True, first)])
    queued: dict[tuple[int, bool], int] = {}
    while queue:
        path, uncovered, steps = queue.popleft()
        last = path[-1]
        done |= 1 << last
        if path is not start and steps >> end[0] & 1:
            if uncovered and _holds(sketch, path + end):
                return path + end
            continue
        unshielded = sketch.beyond(path[-2], last) if uncovered else 0
        for node in members(steps & ~done):
            state = node, bool(unshielded >> node & 1)
            if not queued.get(state, 0) >> last & 1:
                queued[state] = queued.get(state, 0) | 1 << last
                queue.append(((*path, node), state[1], onward(node)))
    return None


def _holds(sketch: Sketch, path: Path) -> bool:
    """Say whether a path is uncovered, with no ambiguous triple up to the edge that closes it."""
    covered = any(sketch.adjacent[a] >> c & 1 for a, c in zip(path, path[2:], strict=False))
    return not covered and not sketch.doubts(path + path[:1])
