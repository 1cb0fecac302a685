"""A graph as plain values."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from pyhybridadmg.marks import Link


class View(NamedTuple):
    """What a text or a picture says of a graph. Nothing has checked it."""

    nodes: Sequence[str]
    edges: Sequence[Link]
    kind: str | None = None
    """The name of the graph's type, such as ``"PAG"``, if it is known."""
    labels: Mapping[Link, str] = MappingProxyType({})
    dashed: Collection[Link] = ()
    weights: Mapping[Link, float] = MappingProxyType({})
    """Estimates on the data's scale, where ``a <-> a`` is a variance."""
    hidden: Collection[str] = ()
    """The nodes that are not observed."""
    selected: Collection[str] = ()
    """The nodes on whose values the sample was selected."""
    dotted: Collection[Link] = ()
    """Those of the `dashed` edges that a picture shows with dots."""
    strengths: Mapping[Link, float] = MappingProxyType({})
    """From 0 to 1, the default. A picture shows a weaker edge thinner and paler."""
    key: Mapping[str, str] = MappingProxyType({})
    """What ``"<->"``, ``"dashed"``, ``"dotted"``, ``"strengths"`` and ``"labels"`` mean."""
    markers: Mapping[str, str] = MappingProxyType({})
    """For a hidden node, the child whose loading is 1, or itself if its error variance is."""
    tiers: Sequence[Sequence[str]] = ()
    """Groups of nodes, earliest first, which a picture keeps in that order."""
    free: Collection[Link] = ()
    """The edges that claim nothing, which a picture leaves out."""
    notes: Sequence[str] = ()
    """Lines for a picture's key, on what it leaves out."""
