"""Figures that notebooks show and that save safely, and text that stays text."""

import io
import re
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Final

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pyhybridadmg.runtime.endings import PICTURES, format_of
from pyhybridadmg.runtime.files import FilePath, write_file

_FONT: Final = "DejaVu Sans"
_LINE_HEIGHT: Final = 1.25
_MAX_PIXELS: Final = 40e6


class Picture(Figure):
    """A matplotlib figure that needs no pyplot: a notebook shows it inline."""

    def show(self, warn: bool = True) -> None:
        """Open the picture in a window."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_svg_(self) -> str:
        return to_svg(self)

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=110)


class Label(Text):
    """Centred text, never read as mathematics, whose size is in the units of the axes."""

    def __init__(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        style = {"ha": "center", "va": "center_baseline", "family": families(text)} | style
        super().__init__(
            x, y, text, size=size, parse_math=False, usetex=False, clip_on=False, **style
        )
        self._units = size

    def draw(self, renderer: RendererBase) -> None:
        """Draw at the scale that the axes have now."""
        pixels = self.get_transform().get_affine().get_matrix()[0, 0]
        self.get_fontproperties().set_size(self._units * pixels / renderer.points_to_pixels(1))
        super().draw(renderer)


def axes_in_points(ax: Axes | None, low: Sequence[float], high: Sequence[float]) -> Axes:
    """Return bare axes between two corners. Unless they are given, their unit is the point."""
    if ax is None:
        inches = (high[0] - low[0]) / 72, (high[1] - low[1]) / 72
        ax = Picture(figsize=inches).add_axes((0, 0, 1, 1))
    ax.set_axis_off()
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    return ax


def saved(figure: Figure, path: FilePath | None) -> Figure:
    """Return a figure. Given a path, first write it as SVG, PDF or PNG, by the name's ending."""
    if path is not None:
        write_file(path, render(figure, format_of(path, PICTURES)))
    return figure


def render(figure: Figure, format: str, dpi: float = 300) -> bytes:
    """Return the bytes of a file. Text stays text, and equal pictures give equal bytes."""
    dpi = min(dpi, (_MAX_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    out = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0", "pdf.fonttype": 42}):
        figure.savefig(out, format=format, dpi=dpi, metadata=undated)
    return out.getvalue()


def to_svg(figure: Figure) -> str:
    """Return the ``<svg>`` element, to put in a page."""
    text = render(figure, "svg").decode()
    return re.sub(r"(?s)<metadata>.*?</metadata>", "", text[text.index("<svg") :], count=1)


def shortened(name: str, most: int = 36) -> str:
    """Return a name on one line, without its middle if it is long."""
    text = "".join(c if c.isprintable() else " " for c in name)
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def wrapped(name: str, width: int = 16) -> str:
    """Break a long name into lines of like length, at spaces, underscores and dots if it can."""
    text = shortened(name, 200)
    if len(text) <= width + 2:
        return text
    width = max(width, int(2.2 * len(text) ** 0.5))
    lines = [""]
    for word in re.findall(r"[^ _./-]*[ _./-]*", text):
        for piece in textwrap.wrap(word, width + 4, drop_whitespace=False):
            if lines[-1] and len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def measure(text: str, size: float) -> tuple[float, float]:
    """Return the width and height of a `Label`."""
    font = font_manager.FontProperties(family=families(text), size=size)
    lines = text.split("\n")
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return max(widths), _LINE_HEIGHT * size * len(lines)


def families(text: str) -> list[str]:
    """Return our font, then installed ones for the letters that it lacks, such as Chinese."""
    extra = (_family_with(c) for c in sorted(set(text)) if not c.isascii())
    return [*dict.fromkeys([_FONT, *filter(None, extra)]), "sans-serif"]


@cache
def _family_with(letter: str) -> str | None:
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    ]
    for font in sorted(
        fonts, key=lambda f: (f.name != _FONT, "Sans" not in f.name, "Mono" in f.name, f.name)
    ):
        if Path(font.fname).exists() and font_manager.get_font(font.fname).get_char_index(
            ord(letter)
        ):
            return str(font.name)
    return None
