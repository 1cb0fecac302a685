"""Where the boxes, curves and labels of a picture go, in points.

Graphviz's ``dot``, which pygraphviz carries as a library, layers the nodes and routes the edges
around them; where the nodes' positions are given, ``neato`` routes the edges. They see only numbers
and sizes, never a name. We then curve the bidirected edges and put each label on its edge.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, Literal, NamedTuple

import numpy as np
import pygraphviz

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.plots.placement import Positions, Tiers, causal_depths, centres, layers

Direction = Literal["down", "right"]

MAX_NODES: Final = 1_000
MAX_EDGES: Final = 1_000
MARK: Final = 7.0
"""The length of an arrowhead."""

_GAP: Final = 1.5
"""Between a box and the ends of its edges."""
_APART: Final = 22.0
"""Between two nodes without edges."""
_STEP: Final = 2.5
"""Between the points of a curve."""


class Wire(NamedTuple):
    """An edge to route, between two nodes given by position."""

    left: int
    right: int
    downhill: bool
    """Whether `right` belongs in a later layer."""
    curved: bool
    label: tuple[float, float] | None
    """The width and height of its label."""


class Geometry(NamedTuple):
    """A finished layout. A box is a row of x, y, half its width and half its height."""

    boxes: Floats
    curves: list[Floats]
    """For each wire, evenly spaced points from its left node to its right."""
    labels: dict[int, Floats]
    """The box of each wire that has a label."""

    def bounds(self) -> tuple[Floats, Floats]:
        """Return the lower left and upper right corners of everything."""
        boxes = np.vstack([self.boxes, *self.labels.values()])
        points = np.vstack([boxes[:, :2] - boxes[:, 2:], boxes[:, :2] + boxes[:, 2:], *self.curves])
        return points.min(axis=0), points.max(axis=0)


def arrange(
    names: Sequence[str],
    sizes: Floats,
    ovals: Bools,
    wires: Sequence[Wire],
    direction: Direction,
    layout: Tiers | Positions,
) -> Geometry:
    """Lay out nodes of these widths and heights, spreading them until nothing is hidden.

    The nodes that are `ovals` fill their boxes only in part, so their curves go on to meet them.
    """
    if direction not in ("down", "right"):
        raise SettingError(f"direction must be 'down' or 'right', not {direction!r}.")
    if not 0 < len(sizes) <= MAX_NODES or len(wires) > MAX_EDGES:
        raise GraphError(
            f"A picture can hold 1 to {MAX_NODES:,} nodes and {MAX_EDGES:,} edges, and this graph "
            f"has {len(sizes):,} and {len(wires):,}. Export it as DOT or as an edge table."
        )
    ends = np.array([wire[:2] for wire in wires], dtype=int).ravel()
    sizes = sizes.copy()
    across = int(direction == "right")
    crowd = 0.9 * MARK * np.bincount(ends, minlength=len(sizes))
    if isinstance(layout, Mapping):
        sizes[:, 0] = np.maximum(sizes[:, 0], crowd / 2)
        points = centres(names, sizes, layout)
        attempts = (_neato(sizes, wires, points * 1.2**power) for power in range(8))
    else:
        sizes[:, across] = np.maximum(sizes[:, across], crowd)
        arrows = [(wire.left, wire.right) for wire in wires if wire.downhill]
        ranks = layers(names, arrows, layout) if layout else None
        attempts = (_dot(sizes, wires, direction, ranks, *spacing) for spacing in _spacings())
    for boxes, curves in attempts:
        curves = [
            _bent(curve, boxes, boxes[[wire.left, wire.right]]) if wire.curved else curve
            for wire, curve in zip(wires, curves, strict=True)
        ]
        if any(_hidden(curve, boxes) for curve in curves):
            continue
        _part_ends(wires, curves, boxes)
        if (labels := _place_labels(wires, curves, boxes)) is not None:
            for k, wire in enumerate(wires):
                for node in wire[:2]:
                    if ovals[node]:
                        curves[k] = _to_oval(curves[k], boxes[node])
                    curves[k] = curves[k][::-1]
            return Geometry(boxes, curves, labels)
    raise GraphError("The graph is too dense to draw clearly. Try it without weights.")


def _to_oval(curve: Floats, box: Floats) -> Floats:
    """Lengthen a curve at its start, from the rim of a box to that of the oval inside it."""
    centre, radii = box[:2], box[2:] + _GAP
    start, heading = (curve[0] - centre) / radii, (curve[0] - curve[2]) / radii
    heading /= np.hypot(*heading)
    reach = (start @ heading) ** 2 - start @ start + 1
    if reach > 0.05 and start @ heading < 0:
        tip = start - (start @ heading + np.sqrt(reach)) * heading
    else:  # Going straight on would miss the oval, or only graze it.
        tip = start / np.hypot(*start)
    return _evened(np.vstack([centre + tip * radii, curve]))


def _spacings() -> Iterator[tuple[float, bool]]:
    """Yield the spacings to try, and whether an edge may join two nodes of one layer."""
    yield from [(1.0, True), (1.25, True)]
    yield from ((1.25**power, False) for power in range(7))


def _dot(
    sizes: Floats,
    wires: Sequence[Wire],
    direction: Direction,
    ranks: Sequence[int] | None,
    spread: float,
    level: bool,
) -> tuple[Floats, list[Floats]]:
    """Put the nodes in layers, which are their `ranks` if those are given."""
    labelled = any(wire.label for wire in wires)
    sideways, small = direction == "right", len(wires) <= 12
    effort = {"nslimit": 2, "nslimit1": 2, "mclimit": 0.3} if len(wires) > 150 else {}
    depths = ranks or causal_depths(len(sizes), (wire[:2] for wire in wires if wire.downhill))
    # Edges into a wide layer run nearly along it, unless the layers are further apart.
    widest = max(Counter(depths[w.right] for w in wires if w.downhill).values(), default=0)
    apart = max(labelled * (0.4 if sideways else 0.16), 0 if small else 0.24)
    graph = _boxes(
        sizes,
        rankdir="LR" if sideways else "TB",
        nodesep=spread * (0.5 if small else 0.28 if labelled else 0.34),
        ranksep=spread * max(0.42 + apart, min(widest / 22, 1.8) * (max(depths) < 6)),
        **({} if ranks else {"pack": 20}),
        **effort,
    )
    routes = []
    for key, (a, b, downhill, curved, _) in enumerate(wires):
        flip = (bool(ranks) or not downhill) and (depths[a], a) > (depths[b], b)
        routes.append((b, a, flip) if flip else (a, b, flip))
        length = abs(depths[a] - depths[b]) if ranks else int(not (level and curved))
        weight = 2 if curved == small else 1
        graph.add_edge(*routes[-1][:2], key=key, dir="none", minlen=length, weight=weight)
    # A chain of unseen points, one in each layer, holds the layers in order.
    for rank in sorted(set(ranks or ())):
        graph.add_node(anchor := f"rank{rank}", shape="point", width=0, style="invis")
        members = [node for node, depth in enumerate(depths) if depth == rank]
        graph.add_subgraph([anchor, *members], rank="same")
        if rank:
            graph.add_edge(f"rank{rank - 1}", anchor, style="invis")
    graph.layout("dot")
    boxes, curves = _read(graph, sizes, routes)
    lone = np.setdiff1d(range(len(sizes)), [wire[:2] for wire in wires])
    if wires and not ranks:
        _line_up(boxes, lone, curves)
    return boxes, curves


def _line_up(boxes: Floats, lone: Ints, curves: Sequence[Floats]) -> None:
    """Move the nodes without edges, which ``dot`` scatters, to rows below the rest."""
    low, high = Geometry(np.delete(boxes, lone, axis=0), [*curves], {}).bounds()
    height = 2 * boxes[lone, 3].max(initial=0) + _APART
    width = max(high[0] - low[0], 300, (2 * boxes[lone, 2].sum() * height) ** 0.5)
    x, y = 0.0, low[1] - _APART - height / 2
    for node in lone:
        if x and x + 2 * boxes[node, 2] > width:
            x, y = 0.0, y - height
        boxes[node, :2] = low[0] + x + boxes[node, 2], y
        x += 2 * boxes[node, 2] + _APART


def _neato(sizes: Floats, wires: Sequence[Wire], points: Floats) -> tuple[Floats, list[Floats]]:
    """Route the edges around nodes that stay at their `points`."""
    graph = _boxes(sizes, splines=True, esep="+7", sep="+8", nodesep=0.2, overlap=True)
    for node, (x, y) in enumerate(points / 72):
        graph.get_node(node).attr["pos"] = f"{x},{y}!"
    for key, wire in enumerate(wires):
        graph.add_edge(wire.left, wire.right, key=key, dir="none")
    graph.layout("neato")
    boxes, curves = _read(graph, sizes, [(wire.left, wire.right, False) for wire in wires])
    shift = points[0] - boxes[0, :2]
    return np.hstack([points, sizes / 2]), [curve + shift for curve in curves]


def _boxes(sizes: Floats, **attributes: object) -> pygraphviz.AGraph:
    graph = pygraphviz.AGraph(directed=True, strict=False, **attributes)
    for node, (width, height) in enumerate((sizes + 2 * _GAP) / 72):
        graph.add_node(node, shape="box", label="", fixedsize=True, width=width, height=height)
    return graph


def _read(
    graph: pygraphviz.AGraph, sizes: Floats, routes: Sequence[tuple[int, int, bool]]
) -> tuple[Floats, list[Floats]]:
    """Return the boxes and curves of a layout. A route has two nodes, and says if it is flipped."""
    points = [graph.get_node(node).attr["pos"].rstrip("!").split(",") for node in range(len(sizes))]
    curves = []
    for key, (a, b, flip) in enumerate(routes):
        spline = graph.get_edge(a, b, key=key).attr["pos"] or ",".join(points[a])
        curve = _sampled(np.array([point.split(",") for point in spline.split()], dtype=float))
        curves.append(curve[::-1] if flip else curve)
    graph.close()
    return np.hstack([np.array(points, dtype=float), sizes / 2]), curves


def _sampled(controls: Floats) -> Floats:
    """Return points along a chain of cubic Bézier curves."""
    t = np.linspace(0, 1, 49)[1:, None]
    basis = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    pieces = (basis @ controls[i : i + 4] for i in range(0, len(controls) - 3, 3))
    return _evened(np.vstack([controls[:1], *pieces]))


def _evened(points: Floats, step: float = _STEP) -> Floats:
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    stops = np.linspace(0, along[-1], int(along[-1] / step) + 2)
    return np.column_stack([np.interp(stops, along, axis) for axis in points.T])


def _inside(points: Floats, boxes: Floats, margin: float | Floats = 0) -> Bools:
    """Return the matrix that says which points are in which boxes."""
    reach = boxes[:, 2:] + margin
    x, y = (np.abs(points[:, k, None] - boxes[:, k]) < reach[:, k] for k in (0, 1))
    return np.asarray(x & y)


def _hidden(curve: Floats, boxes: Floats) -> bool:
    """Say whether a curve passes behind a box, or has no room for its marks."""
    boxes = _near(curve, boxes, 1)
    return len(curve) < 2 * MARK / _STEP + 2 or bool(_inside(curve[1:-1], boxes, 0.5).any())


def _near(points: Floats, boxes: Floats, margin: float | Floats) -> Floats:
    """Return the boxes that come within a margin of the rectangle around some points."""
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    overlaps = (boxes[:, :2] + boxes[:, 2:] > low) & (boxes[:, :2] - boxes[:, 2:] < high)
    return boxes.compress(overlaps.all(axis=1), axis=0)


def _bent(curve: Floats, boxes: Floats, ends: Floats) -> Floats:
    """Arch a curve that is nearly straight, as far as the boxes around it allow."""
    chord = curve[-1] - curve[0]
    length = max(float(np.hypot(*chord)), 1e-9)
    if length < 52 and np.abs(ends[0, :2] - ends[1, :2]).min() < 1:
        return _bridge(ends)
    normal = np.array([-chord[1], chord[0]]) / length
    sag = (curve - curve[0]) @ normal
    if np.abs(sag).max() > min(0.12 * length, 16):
        return curve
    t = np.linspace(0, 1, len(curve))[:, None]
    outwards = (
        sag.sum()
        if np.abs(sag).max() > 1
        else normal @ (curve.mean(axis=0) - boxes[:, :2].mean(axis=0))
    )
    if abs(chord[1]) < 1:
        outwards = normal[1]
    for height in np.outer([1, 0.6, 0.3], [1, -1]).flat:
        lift = np.copysign(min(0.22 * length, 20), outwards) * height
        bent = _evened(curve + 4 * t * (1 - t) * lift * normal)
        if not _hidden(bent, boxes) and not _inside(bent[4:-4], _near(bent, boxes, 5), 4).any():
            return bent
    return curve


def _bridge(ends: Floats) -> Floats:
    """Return an arch from corner to corner of two boxes that stand too close for a plain curve."""
    apart = ends[1, :2] - ends[0, :2]
    along = np.round(apart / np.hypot(*apart))
    up = np.abs(along[::-1])
    start, stop = (
        box[:2] + side * along * (box[2:] - 8) + up * (box[2:] + _GAP)
        for box, side in zip(ends, (1, -1), strict=True)
    )
    rise = max(start @ up, stop @ up) + 24
    lifted = [point + up * (rise - point @ up) for point in (start, stop)]
    return _sampled(np.array([start, lifted[0] + 4 * along, lifted[1] - 4 * along, stop]))


def _part_ends(wires: Sequence[Wire], curves: list[Floats], boxes: Floats) -> None:
    """Slide the ends of the curves around each box, so that their marks do not overlap."""
    meeting = defaultdict(list)
    for k, wire in enumerate(wires):
        meeting[wire.left].append((k, 1))
        meeting[wire.right].append((k, -1))
    for node, ends in meeting.items():
        tips = np.array([curves[k][::way][0] for k, way in ends])
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
        rim = _evened(boxes[node, :2] + corners * (boxes[node, 2:] + _GAP), 0.5)[:-1]
        places = np.linalg.norm(tips[:, None] - rim, axis=2).argmin(axis=1)
        order = np.argsort(places, kind="stable")
        moved = places[order].astype(float)
        for _ in range(40):
            squeeze = np.maximum(2 * MARK - np.diff(moved, append=moved[0] + len(rim)), 0) / 2
            if not squeeze.any():
                break
            moved += np.roll(squeeze, 1) - squeeze
        for i, place in zip(order, moved.round().astype(int) % len(rim), strict=True):
            if place != places[i]:
                k, way = ends[i]
                fade = np.maximum(1 - np.arange(len(curves[k])) / min(len(curves[k]) - 1, 30), 0)
                slid = curves[k] + (fade[:, None] ** 2 * (rim[place] - tips[i]))[::way]
                curves[k] = curves[k] if _hidden(slid, boxes) else slid


def _place_labels(
    wires: Sequence[Wire], curves: list[Floats], boxes: Floats
) -> dict[int, Floats] | None:
    """Put each label on its curve, clear of boxes, marks and labels, and of other curves if it can.

    Return None if one does not fit.
    """
    wanted = sorted((k for k, wire in enumerate(wires) if wire.label), key=lambda k: len(curves[k]))
    if not wanted:
        return {}
    tips = [[*curve[end], MARK / 2, MARK / 2] for curve in curves for end in (2, -3)]
    taken, points = np.vstack([boxes, tips]), np.vstack(curves)
    owner = np.repeat(np.arange(len(curves)), [len(curve) for curve in curves])
    by_x = np.argsort(points[:, 0])
    (x, y), owner = np.ascontiguousarray(points[by_x].T), owner[by_x]
    labels = {}
    for k in wanted:
        half = np.array(wires[k].label) / 2
        spots = curves[k][:: 1 + len(curves[k]) // 80]
        spots = spots[np.argsort(np.abs(np.linspace(-1, 1, len(spots))), kind="stable")]
        fewest = np.inf
        for spot in spots[~_inside(spots, _near(spots, taken, half + 1), half + 0.5).any(axis=1)]:
            strip = slice(*np.searchsorted(x, spot[0] + np.array([-1, 1]) * (half[0] + 1.5)))
            covered = np.sum((np.abs(y[strip] - spot[1]) < half[1] + 1.5) & (owner[strip] != k))
            if covered < fewest:
                fewest, labels[k] = covered, np.concatenate([spot, half])
            if not covered:
                break
        if k not in labels:
            return None
        taken = np.vstack([taken, labels[k]])
    return labels
