"""A graph as plain values."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from pyhybridadmg.marks import Link


class View(NamedTuple):
    """What a text says of a graph, or is to say. Nothing has checked it."""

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
