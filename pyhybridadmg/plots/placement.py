"""What the user says of where nodes go: tiers, or positions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

import networkx as nx
import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import SettingError

type Tiers = Sequence[Sequence[str]]
type Positions = Mapping[str, Sequence[float]]

_CLEARANCE: Final = 20.0
"""The least room between two boxes, in points, which an edge and its marks need."""
_ROOMY: Final = 44.0
"""The room that is made between the nearest boxes, where positions are not in points."""


def causal_depths(count: int, arrows: Iterable[tuple[int, int]]) -> list[int]:
    """Return the length of the longest directed path into each node. A cycle counts as a node."""
    causal = nx.DiGraph(arrows)
    causal.add_nodes_from(range(count))
    blocks = nx.condensation(causal)
    depth = {b: i for i, layer in enumerate(nx.topological_generations(blocks)) for b in layer}
    return [depth[blocks.graph["mapping"][node]] for node in range(count)]


def layers(names: Sequence[str], arrows: Sequence[tuple[int, int]], tiers: Tiers) -> list[int]:
    """Return each node's layer: tier after tier, and within a tier causes before effects.

    A node without a tier joins the latest of its ancestors, or else its earliest descendant.
    """
    level = {name: k for k, tier in enumerate(tiers) for name in tier}
    given = {node: level[name] for node, name in enumerate(names) if name in level}
    causal, tier = nx.DiGraph(arrows), dict(given)
    causal.add_nodes_from(range(len(names)))
    for node in set(causal) - set(given):
        above = [given[other] for other in nx.ancestors(causal, node) & given.keys()]
        below = [given[other] for other in nx.descendants(causal, node) & given.keys()]
        tier[node] = max(above, default=min(below, default=len(tiers) - 1))
    depths = causal_depths(len(names), ((a, b) for a, b in arrows if tier[a] == tier[b]))
    keys = [(tier[node], depth) for node, depth in enumerate(depths)]
    rank = {key: k for k, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]


def centres(names: Sequence[str], sizes: Floats, positions: Positions) -> Floats:
    """Return the positions in points, scaled if need be so that the boxes stand clear.

    Nodes without a position go in a row above the others.
    """
    placed = np.array([name in positions for name in names])
    known = [name for name in names if name in positions]
    if not known:
        raise SettingError(f"The layout has a position for none of {listed(names)}.")
    points = np.zeros((len(names), 2))
    points[placed] = _scaled(known, _points(known, positions), sizes[placed])
    if not placed.all():
        widths = sizes[~placed, 0] + _ROOMY
        middle = points[placed, 0].mean() - widths.sum() / 2
        points[~placed, 0] = middle + widths.cumsum() - widths / 2
        points[~placed, 1] = points[placed, 1].max() + sizes[:, 1].max() + _ROOMY
    return points


def _points(names: Sequence[str], positions: Positions) -> Floats:
    points = np.zeros((len(names), 2))
    for point, name in zip(points, names, strict=True):
        try:
            x, y = map(float, positions[name])
        except TypeError, ValueError:
            x = y = np.nan
        if not np.isfinite([x, y]).all():
            raise SettingError(
                f"The position of {name!r} must be two numbers, not {positions[name]!r}."
            )
        point[:] = x, y
    return points


def _scaled(names: Sequence[str], points: Floats, sizes: Floats) -> Floats:
    if len(points) < 2:
        return points
    a, b = np.triu_indices(len(points), 1)
    apart, touching = np.abs(points[a] - points[b]), (sizes[a] + sizes[b]) / 2
    gaps = apart.max(axis=1)
    if gaps.min() <= np.ptp(points, axis=0).max() / 500:
        pair = listed([names[a[gaps.argmin()]], names[b[gaps.argmin()]]])
        raise SettingError(f"The layout puts {pair} at the same place, or nearly so.")

    def needed(room: float) -> float:
        with np.errstate(divide="ignore"):
            return float(((touching + room) / apart).min(axis=1).max())

    is_in_points = 0.1 < needed(0) < 2
    return points * (max(needed(_CLEARANCE), 1) if is_in_points else needed(_ROOMY))
