"""A module for each family of formats, which both writes and reads it."""

from typing import NamedTuple

from pyhybridadmg.graphs.marks import Link


class Parsed(NamedTuple):
    """What a file says of a graph."""

    nodes: list[str]
    links: list[Link]
    kind: str | None = None
    """The name of the graph's type, if the file gives it."""
