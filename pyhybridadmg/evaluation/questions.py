"""The questions about a graph that `crosscheck` puts to both backends. Nodes are positions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

import numpy as np

from pyhybridadmg.api.ida import ida, joint_ida
from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.formats.arrows import quote, write_set
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.reach import members

type Question = tuple[list[int], int]
"""Some causes, and an outcome."""

_MOST: Final = 12


def sample(graph: Graph, *, joint: bool) -> list[Question]:
    """Return a few outcomes, each with one possible cause or, if `joint`, two."""
    rng, asked = np.random.default_rng(0), []
    for y in rng.permutation(len(graph.observed)).tolist():
        causes = [*members(graph.causes.ancestors(1 << y) ^ 1 << y)]
        if len(causes) > joint:
            asked.append((rng.choice(causes, 1 + joint, replace=False).tolist(), y))
    return asked[:_MOST]


def adjustment_differences(
    graph: Graph, asked: Sequence[Question], ask: Callable[[Graph, int, int, Bools], bool]
) -> tuple[int, list[str]]:
    """Return how many sets were checked, and a line for each on which the verdicts differ."""
    count, lines = 0, []
    for (i,), j in asked:
        x, y = graph.nodes[i], graph.nodes[j]
        parents = tuple(a for a, b in graph.directed_edges if b == x and a != y)
        rest = tuple(name for name in graph.observed if name not in (x, y))
        least = next(graph.adjustment_sets(x, y), ())
        for given in dict.fromkeys([(), parents, least, least[1:], rest]):
            theirs, count = ask(graph, i, j, np.isin(graph.nodes, given)), count + 1
            if theirs != graph.is_adjustment_set(x, y, given):
                ours = graph.adjustment_fault(x, y, given) or "It is valid."
                lines.append(f"{write_set(given)} for {quote(x)} on {quote(y)}. Native: {ours}")
    return count, lines


def effect_pairs(
    name: str,
    data: Dataset,
    graph: Graph,
    asked: Sequence[Question],
    ask: Callable[[Graph, Floats, Sequence[int], int], Floats],
) -> Iterator[tuple[tuple[str, ...], float, float]]:
    """Pair each standardised effect from either backend with the nearest from the other."""
    for xs, j in asked:
        x, y = [graph.nodes[i] for i in xs], graph.nodes[j]
        found = ida(data, x, y, graph) if name == "ida" else joint_ida(data, x, y, graph)
        ours = found.effects * data.scale[xs, None] / data.scale[j]
        theirs = ask(graph, data.correlation, xs, j)
        gaps = np.abs(ours[:, :, None] - theirs[:, None, :])
        apart = gaps.max(axis=0)
        nearest = [*enumerate(apart.argmin(axis=1))]
        nearest += [(a, b) for b, a in enumerate(apart.argmin(axis=0))]
        for a, b in nearest:
            i = int(gaps[:, a, b].argmax())
            yield (x[i], y), float(ours[i, a]), float(theirs[i, b])
