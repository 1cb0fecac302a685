"""A result's heat map, and the picture of an effect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

import numpy as np
import pandas as pd
lazy import networkx as nx

from pyhybridadmg.formats.view import View
from pyhybridadmg.plots.drawing import BLUE, INK, RED
from pyhybridadmg.plots.effects import draw_effect
from pyhybridadmg.plots.heatmaps import Panel
from pyhybridadmg.sem.effects import probability_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyhybridadmg.results.result import Result
    from pyhybridadmg.runtime.files import FilePath

_MOST_EDGES: Final = 60
_FEW_EDGES: Final = 30
_MOST_PER_NODE: Final = 1.75
_MEANINGS: Final = {
    "->": ("The row is a direct cause of the column", BLUE),
    "<-": ("The column is a direct cause of the row", BLUE),
    "causes": ("The row causes the column, by any path", BLUE),
    "<->": ("They have a hidden common cause", RED),
    "bow": ("A direct cause, and a hidden common one", RED),
    "adjacent": ("They have an edge of any type", INK),
}


def is_tangle(view: View) -> bool:
    """Say whether a graph has too many edges to follow: in all, or for the nodes that they join."""
    edges, joined = len(view.edges), {end for link in view.edges for end in link[::2]}
    return edges > _MOST_EDGES or edges > max(_FEW_EDGES, _MOST_PER_NODE * len(joined))


def panels(result: Result, nodes: Sequence[str], claim: str | None) -> list[Panel]:
    """Return a claim's probabilities among some nodes, or else those of both types of edge."""
    graph, shown = result.graph, set(nodes)
    observed = [name for name in _ordered(result) if name in shown]
    if claim is not None:
        table = result.probabilities(claim).loc[observed, observed]  # type: ignore[arg-type]
        return [Panel(table, *_MEANINGS[claim])]
    names, rows = [*graph.nodes], [name for name in graph.hidden if name in shown] + observed
    arrows, arcs = (pd.DataFrame(result._edge_claims[c], names, names) for c in ("->", "<->"))
    arcs = arcs.copy()
    for a, b in result._free_pairs:
        arcs.loc[a, b] = arcs.loc[b, a] = np.nan
    meaning, colour = _MEANINGS["<->"]
    causes, blue = _MEANINGS["->"]
    return [
        Panel(
            arrows.loc[rows, observed],
            causes + ", or a factor that it loads on" * bool(graph.hidden),
            blue,
        ),
        Panel(
            arcs.loc[rows, rows], meaning + ", besides these factors" * bool(graph.hidden), colour
        ),
    ]


def _ordered(result: Result) -> list[str]:
    """Group the variables by their strongest factor; or else put causes just before effects."""
    graph, p = result.graph, result.fit.data.p
    if graph.hidden:
        loadings = np.abs(result.fit.estimate.weights[p:, :p])
        factor = np.where(loadings.any(axis=0), loadings.argmax(axis=0), len(loadings))
        return [graph.nodes[i] for i in np.argsort(factor, kind="stable")]
    skeleton, causes = nx.Graph(graph.adjacent), nx.DiGraph()
    causes.add_nodes_from(nx.utils.reverse_cuthill_mckee_ordering(skeleton))
    causes.add_edges_from(np.argwhere(graph.directed.T).tolist())
    tier = {name: k for k, names in enumerate(result._tiers) for name in names}
    names = [graph.nodes[i] for i in nx.dfs_postorder_nodes(causes)]
    names.sort(key=lambda name: not graph.adjacent[graph.index(name)].any())
    return sorted(names, key=tier.__getitem__) if len(tier) == p else names


def effect_picture(
    result: Result, cause: str, effect: str, path: FilePath | None, ax: Axes | None
) -> Figure:
    """Draw the distribution of a total effect."""
    found = result.effect(cause, effect)
    chance = probability_text(found.probability)
    title = f"Total effect of {found.cause} on {found.effect} (probability {chance})"
    values = result.effect_draws(cause, effect)["total"].to_numpy()
    texts = title, found.units, f"{found.level:.0%} interval"
    return draw_effect(values, (found.low, found.high), found.estimate, texts, path, ax)
