"""A picture that is already laid out, as TikZ in which nodes can be moved and renamed."""

import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.marks import ARROWS, CIRCLE, HEAD, TAIL

_HEAD: Final = r"""% Needs \usepackage{tikz}.
\usetikzlibrary{arrows.meta, shapes.geometric}
\begin{tikzpicture}[
  x=1pt, y=1pt, font=\sffamily\fontsize{10}{12}\selectfont,
  observed/.style={draw, rounded corners=4pt, fill=black!4, align=center, inner sep=1pt},
  hidden/.style={draw, ellipse, align=center, inner sep=0pt},
  note/.style={font=\sffamily\fontsize{8}{9}\selectfont, inner sep=1pt},
  estimate/.style={note, fill=white},
  head/.tip={Stealth[length=7pt, width=5pt, inset=0pt]},
  ring/.tip={Circle[length=5pt, open]},
  link/.style={shorten <=1pt, shorten >=1pt},
]"""
_TIPS: Final = {TAIL: "", HEAD: "{head}", CIRCLE: "{ring}"}
_SPELT: Final = {
    **{c: "\\" + c for c in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "…": r"\dots{}",
}
_TOLERANCE: Final = 2.0
"""How far, in points, a curve may stray from its layout."""


class Node(NamedTuple):
    """A node's text, and its box: x, y, half its width and half its height."""

    text: str
    box: Floats
    hidden: bool


class Stroke(NamedTuple):
    """An edge, or a sample of one in the key."""

    curve: Floats
    arrow: str
    colour: str
    width: float
    dashes: tuple[float, ...]
    ends: tuple[int, int] | None = None
    """The positions of its two nodes in their list."""
    label: tuple[str, Floats] | None = None
    """A text, and its box, which is on the curve."""


class Caption(NamedTuple):
    """A line of the key, which starts at its point; or a title, which is centred there."""

    text: str
    x: float
    y: float
    is_title: bool = False


class Drawing(NamedTuple):
    """All that a picture of a graph holds."""

    nodes: Sequence[Node]
    strokes: Sequence[Stroke]
    captions: Sequence[Caption]


def write(drawing: Drawing) -> str:
    """Return a ``tikzpicture``, to ``input`` in a LaTeX document."""
    lines = [_HEAD]
    for k, (text, box, hidden) in enumerate(drawing.nodes, 1):
        shape = "hidden" if hidden else "observed"
        size = f"minimum width={2 * box[2]:.0f}pt, minimum height={2 * box[3]:.0f}pt"
        lines.append(f"\\node[{shape}, {size}] (n{k}) at {_point(box)} {{{_text(text)}}};")
    lines += [_edge(stroke, drawing.nodes) for stroke in drawing.strokes]
    for text, x, y, is_title in drawing.captions:
        style = "" if is_title else "[note, anchor=west]"
        lines.append(f"\\node{style} at {_point(np.array([x, y]))} {{{_text(text)}}};")
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def _text(text: str) -> str:
    """Return text that TeX prints as it stands, with no ligatures of dashes or quotes."""
    lines = (
        "".join(_SPELT.get(c, c) if c.isprintable() else " " for c in line)
        for line in text.split("\n")
    )
    return r"\\{}".join(re.sub(r"([-',])(?=\1)", r"\1{}", line) for line in lines)


def _point(point: Floats) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"


def _edge(stroke: Stroke, nodes: Sequence[Node]) -> str:
    red, green, blue = bytes.fromhex(stroke.colour[1:])
    style = ["link", "-".join(_TIPS[mark] for mark in ARROWS[stroke.arrow])]
    style += [f"color={{rgb,255:red,{red};green,{green};blue,{blue}}}"]
    style += [f"line width={stroke.width:.2f}pt"]
    if stroke.dashes:
        style.append("dash pattern=on {:g}pt off {:g}pt".format(*stroke.dashes))
    return f"\\draw[{', '.join(style)}] {_path(stroke, nodes)};"


def _path(stroke: Stroke, nodes: Sequence[Node]) -> str:
    """Return a straight line between two nodes if that is near enough, or else Bézier curves."""
    curve = stroke.curve
    if not stroke.ends:
        return f"{_point(curve[0])} -- {_point(curve[-1])}"
    a, b = (nodes[end].box[:2] for end in stroke.ends)
    normal = np.array([b[1] - a[1], a[0] - b[0]]) / np.hypot(*(b - a))
    is_straight = np.abs((curve - a) @ normal).max() < 2 * _TOLERANCE
    parts = [(curve, None)] if is_straight else list(_cubics(curve))
    joins = [
        "--" if controls is None else ".. controls {} and {} ..".format(*map(_point, controls))
        for _, controls in parts
    ]
    if stroke.label:
        text, box = stroke.label
        distances = [np.hypot(*(points - box[:2]).T) for points, _ in parts]
        k = int(np.argmin([each.min() for each in distances]))
        share = distances[k].argmin() / (len(distances[k]) - 1)
        joins[k] += f" node[estimate, pos={share:.2f}] {{{_text(text)}}}"
    first, last = (f"(n{end + 1})" for end in stroke.ends)
    stops = [*(_point(points[-1]) for points, _ in parts[:-1]), last]
    return " ".join([first, *map("{} {}".format, joins, stops, strict=True)])


def _cubics(curve: Floats) -> Iterator[tuple[Floats, Floats | None]]:
    """Yield stretches of a curve, each with the two controls of a Bézier curve that fits it."""
    t = np.linspace(0, 1, len(curve))[:, None]
    rest = curve - (1 - t) ** 3 * curve[0] - t**3 * curve[-1]
    basis = np.hstack([3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t)])
    controls = np.linalg.lstsq(basis, rest)[0]
    if len(curve) < 12 or np.abs(basis @ controls - rest).max() < _TOLERANCE:
        yield curve, controls if len(curve) > 3 else None
    else:
        yield from _cubics(curve[: len(curve) // 2 + 1])
        yield from _cubics(curve[len(curve) // 2 :])
