"""Turning a layout into matplotlib's lines, marks and text."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Ellipse, FancyBboxPatch, Rectangle

from pyhybridadmg.arrays import Floats
from pyhybridadmg.formats.tikz import Caption, Drawing, Node, Stroke
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS, CIRCLE, HEAD, Link
from pyhybridadmg.plots.canvas import Label, axes_in_points, measure, wrapped
from pyhybridadmg.plots.geometry import MARK, Direction, Wire, arrange
from pyhybridadmg.plots.placement import Positions, Tiers

INK: Final = "#22272e"
RED: Final = "#b5412a"
BLUE: Final = "#1767b0"
ORANGE: Final = "#d98a00"
GREY: Final = "#98a0a8"
DASHED: Final = (4.0, 2.2)
DOTTED: Final = (1.0, 1.8)

NAME_SIZE: Final = 10.0
SMALL_SIZE: Final = 7.5
MARGIN: Final = 6.0

_KEY_ROW: Final = 13.0
_KEY_LINE: Final = 26.0
_TITLE_ROW: Final = 22.0
_RING: Final = np.exp(2j * np.pi * np.arange(20) / 20).view(float).reshape(-1, 2)


class Pen(NamedTuple):
    """How an edge is drawn."""

    colour: str = INK
    width: float = 1.0
    dashes: tuple[float, ...] = ()


class KeyEntry(NamedTuple):
    """A row of the key: a sample edge, if there is an arrow, and its meaning."""

    meaning: str
    arrow: str | None = None
    pen: Pen = Pen()


class Scene:
    """One layout, on which several graphs can be drawn with their nodes in the same places."""

    def __init__(
        self,
        graphs: Sequence[View],
        labels: Mapping[Link, str],
        direction: Direction,
        key: Sequence[KeyEntry] = (),
        titles: Sequence[str] = (),
        layout: Tiers | Positions = (),
    ) -> None:
        names = dict.fromkeys(name for graph in graphs for name in graph.nodes)
        self._node = {name: i for i, name in enumerate(names)}
        self._texts = [wrapped(name) for name in names]
        self._labels, self._key = labels, key
        wires: dict[tuple[frozenset[str], bool], Wire] = {}
        for link in (link for graph in graphs for link in graph.edges):
            room = measure(labels[link], SMALL_SIZE) if link in labels else None
            wire = Wire(
                self._node[link.left],
                self._node[link.right],
                downhill=link.arrow in ("->", "o->", "--o"),
                curved=link.arrow == "<->",
                label=room and (room[0] + 3, room[1]),
            )
            wires.setdefault(_slot(link), wire)
        self._wires = {slot: (k, wire) for k, (slot, wire) in enumerate(wires.items())}
        sizes = np.array([measure(text, NAME_SIZE) for text in self._texts]).reshape(-1, 2)
        hidden = {name for graph in graphs for name in graph.hidden}
        ovals = np.array([name in hidden for name in names], dtype=bool)
        sizes = np.maximum(sizes + np.array([14, 8]), 24)
        sizes[ovals] *= 1.3
        self._geometry = arrange([*names], sizes, ovals, [*wires.values()], direction, layout)

        low, high = self._geometry.bounds()
        widths = [high[0] - low[0], *(measure(title, NAME_SIZE + 1)[0] for title in titles)]
        self._key_width = max(
            (measure(e.meaning, SMALL_SIZE)[0] + _KEY_LINE + 6 for e in key), default=0
        )
        self._middle, self._top, self._bottom = (low[0] + high[0]) / 2, high[1], low[1]
        self._head = MARGIN + _TITLE_ROW * bool(titles)
        foot = MARGIN + _KEY_ROW * (len(key) + 0.6) * bool(key)
        self.width = max(*widths, self._key_width) + 2 * MARGIN
        self.height = high[1] - low[1] + self._head + foot

    @property
    def positions(self) -> dict[str, tuple[float, float]]:
        """The centre of each node, in points."""
        points = self._geometry.boxes[:, :2].round(1).tolist()
        return {name: (x, y) for name, (x, y) in zip(self._node, points, strict=True)}

    def drawing(self, graph: View, pens: Mapping[Link, Pen], title: str | None) -> Drawing:
        """Return one of the graphs, with the key, as shapes."""
        boxes, index = self._geometry.boxes, {name: i for i, name in enumerate(graph.nodes)}
        nodes = [
            Node(self._texts[self._node[name]], boxes[self._node[name]], name in graph.hidden)
            for name in graph.nodes
        ]
        strokes = []
        for link in graph.edges:
            k, wire = self._wires[_slot(link)]
            curve = self._geometry.curves[k][:: 1 if wire.left == self._node[link.left] else -1]
            label = (self._labels[link], self._geometry.labels[k]) if link in self._labels else None
            ends = index[link.left], index[link.right]
            strokes.append(Stroke(curve, link.arrow, *pens[link], ends, label))
        above = self._top + _TITLE_ROW * 0.7
        captions = [Caption(title, self._middle, above, is_title=True)] if title else []
        left = self._middle - self._key_width / 2
        for row, (meaning, arrow, pen) in enumerate(self._key):
            y = self._bottom - _KEY_ROW * (row + 1.2)
            if arrow:
                sample = np.linspace([left, y], [left + _KEY_LINE, y], 12)
                strokes.append(Stroke(sample, arrow, *pen))
            captions.append(Caption(meaning, left + _KEY_LINE + 6, y))
        return Drawing(nodes, strokes, captions)

    def draw(self, ax: Axes | None, drawing: Drawing) -> Axes:
        """Draw on some axes, or on new ones. Text and lines shrink with axes that are too small."""
        right, top = self._middle + self.width / 2, self._top + self._head
        ax = axes_in_points(ax, (right - self.width, top - self.height), (right, top))
        for stroke in drawing.strokes:
            if stroke.label:
                text, (x, y, w, h) = stroke.label
                ax.add_artist(
                    Rectangle((x - w, y - h), 2 * w, 2 * h, color="white", lw=0, zorder=3)
                )
                ax.add_artist(Label(x, y, text, SMALL_SIZE, color=stroke.colour, zorder=4))
        ax.apply_aspect()
        scale = ax.bbox.width / ax.figure.dpi * 72 / self.width
        for text, (x, y, w, h), hidden in drawing.nodes:
            shape = "round,pad=0,rounding_size=4"
            box = (
                Ellipse((x, y), 2 * w, 2 * h, fc="white")
                if hidden
                else FancyBboxPatch((x - w, y - h), 2 * w, 2 * h, shape, fc="#f3f5f7")
            )
            box.set(ec=INK, lw=0.7 * scale)
            ax.add_artist(box)
            ax.add_artist(Label(x, y, text, NAME_SIZE, color=INK, va="center"))
        for text, x, y, is_title in drawing.captions:
            size, side = (NAME_SIZE + 1, "center") if is_title else (SMALL_SIZE, "left")
            ax.add_artist(Label(x, y, text, size, ha=side, color=INK))
        _stroke(ax, drawing.strokes, scale)
        return ax


def _slot(link: Link) -> tuple[frozenset[str], bool]:
    """Edges of a pair share a route across graphs, except that ``<->`` has a curved one."""
    return frozenset((link.left, link.right)), link.arrow == "<->"


def _stroke(ax: Axes, strokes: Sequence[Stroke], scale: float) -> None:
    lines, marks, faces, rims = [], [], [], []
    for stroke in strokes:
        curve = stroke.curve
        for mark in ARROWS[stroke.arrow]:
            if mark in (HEAD, CIRCLE):
                curve, shape = _marked(curve, mark)
                marks.append(shape)
                faces.append(stroke.colour if mark == HEAD else "white")
                rims.append(stroke.colour)
            curve = curve[::-1]
        lines.append(curve)
    if strokes:
        edges = LineCollection(
            lines,
            colors=[stroke.colour for stroke in strokes],
            linewidths=[stroke.width * scale for stroke in strokes],
            linestyles=[(0, s.dashes) if s.dashes else "solid" for s in strokes],
            gid="edges",
        )
        ends = PolyCollection(
            marks, facecolors=faces, edgecolors=rims, linewidths=0.8 * scale, zorder=2.5
        )
        for artist in (edges, ends):
            ax.add_collection(artist, autolim=False)
            artist.set_clip_on(False)


def _marked(curve: Floats, mark: int) -> tuple[Floats, Floats]:
    """Return the curve shortened at its start, and the outline of the mark that goes there."""
    length = MARK if mark == HEAD else 0.75 * MARK
    tip = curve[0]
    rest = curve[np.argmax(np.hypot(*(curve - tip).T) >= length) :]
    along = (rest[0] - tip) * length / np.hypot(*(rest[0] - tip))
    if mark == HEAD:
        across = 0.33 * np.array([-along[1], along[0]])
        shape = tip + np.array([along / 10, along + across, along - across])
    else:
        shape = tip + along / 2 + _RING * length / 2
    return np.vstack([tip + along, rest]), shape
