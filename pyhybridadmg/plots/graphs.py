"""Pictures of graphs."""

import re
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from pyhybridadmg.errors import SettingError
from pyhybridadmg.formats import tikz
from pyhybridadmg.formats.tables import for_spreadsheet, positions_to_csv
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS, Link
from pyhybridadmg.plots.canvas import Picture, render, saved
from pyhybridadmg.plots.drawing import (
    BLUE,
    DASHED,
    DOTTED,
    GREY,
    INK,
    ORANGE,
    RED,
    KeyEntry,
    Pen,
    Scene,
)
from pyhybridadmg.plots.geometry import Direction
from pyhybridadmg.plots.placement import Positions, Tiers
from pyhybridadmg.runtime.files import FilePath


class Diagram:
    """A view, laid out in layers, by tiers or at given positions."""

    def __init__(
        self,
        view: View,
        direction: Direction = "down",
        title: str | None = None,
        layout: Tiers | Positions = (),
    ) -> None:
        labels = {link: re.sub(r"-(?=\d)", "−", text) for link, text in view.labels.items()}
        pens = {e: _styled(Pen(RED if e.arrow == "<->" else INK), view, e) for e in view.edges}
        self.scene = Scene([view], labels, direction, _key(view), [title] if title else [], layout)
        self._drawing = self.scene.drawing(view, pens, title)

    def figure(self, ax: Axes | None = None) -> Figure:
        """Draw it, on some axes or on a figure of its own size."""
        return self.scene.draw(ax, self._drawing).figure.figure

    def tikz(self) -> str:
        """Return it as a ``tikzpicture``."""
        return tikz.write(self._drawing)

    def content(self, format: str, figure: Figure | None = None) -> str | bytes:
        """Return a file in one of `DRAWINGS`. A picture is of `figure`, if it is drawn already."""
        if format == "layout":
            return for_spreadsheet(positions_to_csv(self.scene.positions))
        return self.tikz() if format == "tikz" else render(figure or self.figure(), format)


def draw_difference(
    views: Sequence[View],
    path: FilePath | None,
    titles: Sequence[str],
    direction: Direction,
    layout: Tiers | Positions,
) -> Figure:
    """Draw two views on one layout, with the edges that differ in colour."""
    if isinstance(titles, str) or len(titles) != 2:
        raise SettingError(f"titles must be two strings, not {titles!r}.")
    same, changed, only = Pen(GREY), Pen(ORANGE, 1.7), Pen(BLUE, 1.7)
    key = [
        KeyEntry("in both", "--", same),
        KeyEntry("another type in the other", "--", changed),
        KeyEntry("only in this one", "--", only),
    ]
    key += dict.fromkeys(entry for view in views for entry in _key(view) if entry.arrow == "--")
    scene = Scene(views, {}, direction, key, titles, layout)
    picture = Picture(figsize=((2 * scene.width + 24) / 72, scene.height / 72))
    share = scene.width / (2 * scene.width + 24)
    for side, (view, other) in enumerate(zip(views, views[::-1], strict=True)):
        theirs = _by_marks(other)
        pairs = {frozenset((link.left, link.right)) for link in other.edges}
        pens = {}
        for ends, link in _by_marks(view).items():
            pen = same if ends in theirs else changed if {link.left, link.right} in pairs else only
            pens[link] = _styled(pen, view, link)
        ax = picture.add_axes((side * (1 - share), 0, share, 1))
        scene.draw(ax, scene.drawing(view, pens, titles[side]))
    return saved(picture, path)


def _styled(pen: Pen, view: View, link: Link) -> Pen:
    dashes = DOTTED if link in view.dotted else DASHED if link in view.dashed else ()
    return _faded(pen._replace(dashes=dashes), view.strengths.get(link, 1.0))


def _faded(pen: Pen, strength: float) -> Pen:
    """Thin a pen and mix it with white. An edge of no strength can still be seen."""
    share = 0.35 + 0.65 * strength
    red, green, blue = (1 - share * (1 - channel) for channel in to_rgb(pen.colour))
    return pen._replace(colour=to_hex((red, green, blue)), width=pen.width * share)


def _key(view: View) -> list[KeyEntry]:
    """Return a row for each style that the view both uses and explains, then its notes."""
    samples = {
        "<->": (any(link.arrow == "<->" for link in view.edges), "<->", Pen(RED)),
        "dashed": (set(view.dashed) - set(view.dotted), "--", Pen(dashes=DASHED)),
        "dotted": (view.dotted, "--", Pen(dashes=DOTTED)),
        "strengths": (min(view.strengths.values(), default=1) < 0.9, "--", _faded(Pen(), 0.2)),
        "labels": (view.labels, None, Pen()),
    }
    return [
        KeyEntry(view.key[style], arrow, pen)
        for style, (used, arrow, pen) in samples.items()
        if used and style in view.key
    ] + [KeyEntry(note) for note in view.notes]


def _by_marks(view: View) -> Mapping[frozenset[tuple[str, int]], Link]:
    return {frozenset(zip(e[::2], ARROWS[e.arrow], strict=True)): e for e in view.edges}
