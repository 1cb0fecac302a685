"""Pictures of graphs."""

from collections.abc import Mapping, Sequence
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyhybridadmg.discovery.assessment import NO_EDGE
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.marks import ARROWS, Link
from pyhybridadmg.plots.canvas import Picture, save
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
from pyhybridadmg.results.subject import Subject
from pyhybridadmg.runtime.files import FilePath

Weights = Literal["standardized", "raw"] | bool | None


def plot(
    thing: object,
    path: FilePath | None = None,
    *,
    weights: Weights = "standardized",
    direction: Direction = "down",
    title: str | None = None,
    key: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a graph in layers, with causes before their effects.

    Parameters
    ----------
    thing
        A graph, a `Fit`, an `EquivalenceClass` or a result. An edge is dashed if the data do not
        determine its type, and dotted if they do not determine that it is there.
    path
        An SVG, PDF or PNG file to write.
    weights
        The numbers on the edges of a fit: ``"standardized"``, ``"raw"`` or None.
    direction
        Which way causes point: ``"down"`` or ``"right"``.
    key
        Whether to say, below the graph, what the dashes and numbers mean.
    ax
        Axes of your own to draw on. Their figure is then what is returned.
    """
    if weights not in ("standardized", "raw", True, False, None):
        raise SettingError(f"weights must be 'standardized', 'raw' or None, not {weights!r}.")
    subject = Subject.of(thing)
    graph, undetermined = subject.graph, subject.alternatives()
    values = subject.weights(standardized=weights != "raw") if weights else {}
    style = "{:.3g}" if weights == "raw" else "{:.2f}"
    labels = {e: style.format(values[e]).replace("-", "−") for e in graph.edges if e in values}
    pens = {
        e: Pen(RED if e.arrow == "<->" else INK, dashes=_dashes(undetermined.get(e)))
        for e in graph.edges
    }
    entries = []
    if subject.fit and graph.bidirected_edges:
        entries.append(KeyEntry("hidden common cause", "<->", Pen(RED)))
    for dashes, claim in ((DASHED, "type"), (DOTTED, "presence")):
        if any(pen.dashes == dashes for pen in pens.values()):
            entries.append(
                KeyEntry(f"{claim} not determined by the data", "--", Pen(dashes=dashes))
            )
    if labels:
        entries.append(
            KeyEntry(f"numbers: {'raw' if weights == 'raw' else 'standardized'} estimates")
        )
    scene = Scene([graph], labels, direction, entries if key else [], [title] if title else [])
    if ax is None:
        ax = Picture(figsize=(scene.width / 72, scene.height / 72)).add_axes((0, 0, 1, 1))
    scene.draw(ax, graph, pens, title)
    return _finished(ax, path, [subject])


def plot_difference(
    first: object,
    second: object,
    path: FilePath | None = None,
    *,
    titles: Sequence[str] = ("First", "Second"),
    direction: Direction = "down",
) -> Figure:
    """Draw two graphs side by side, with their nodes in the same places and differences in colour.

    Each is a graph or a result. Edges are compared as they stand; `compare` allows for classes.
    """
    if isinstance(titles, str) or len(titles) != 2:
        raise SettingError(f"titles must be two strings, not {titles!r}.")
    subjects = [Subject.of(first), Subject.of(second)]
    graphs = [subject.graph for subject in subjects]
    same, changed, only = Pen(GREY), Pen(ORANGE, 1.7), Pen(BLUE, 1.7)
    key = [
        KeyEntry("in both", "--", same),
        KeyEntry("another type in the other", "--", changed),
        KeyEntry("only in this one", "--", only),
    ]
    if any(subject.alternatives() for subject in subjects):
        key.append(KeyEntry("not determined by the data", "--", Pen(dashes=DASHED)))
    scene = Scene(graphs, {}, direction, key, titles)
    picture = Picture(figsize=((2 * scene.width + 24) / 72, scene.height / 72))
    share = scene.width / (2 * scene.width + 24)
    for side, (subject, other) in enumerate(zip(subjects, graphs[::-1], strict=True)):
        theirs, undetermined = _by_marks(other), subject.alternatives()
        pairs = {frozenset((link.left, link.right)) for link in other.edges}
        pens = {}
        for ends, link in _by_marks(subject.graph).items():
            pen = same if ends in theirs else changed if {link.left, link.right} in pairs else only
            pens[link] = pen._replace(dashes=_dashes(undetermined.get(link)))
        ax = picture.add_axes((side * (1 - share), 0, share, 1))
        scene.draw(ax, subject.graph, pens, titles[side])
    return _finished(ax, path, subjects)


def _dashes(alternatives: Sequence[str] | None) -> tuple[float, ...]:
    return () if not alternatives else DOTTED if NO_EDGE in alternatives else DASHED


def _by_marks(graph: Graph) -> Mapping[frozenset[tuple[str, int]], Link]:
    return {frozenset(zip(e[::2], ARROWS[e.arrow], strict=True)): e for e in graph.edges}


def _finished(ax: Axes, path: FilePath | None, subjects: Sequence[Subject]) -> Figure:
    figure = ax.figure.figure
    if path is not None:
        save(figure, path, [file for subject in subjects for file in subject.inputs])
    return figure
