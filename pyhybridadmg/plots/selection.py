"""The part of a graph that a picture shows. A note in the key says what was left out."""

from collections.abc import Collection, Iterable, Sequence

import networkx as nx

from pyhybridadmg.data.messages import listed, require_names
from pyhybridadmg.errors import DataError, GraphError, SettingError
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import ARROWS, HEAD, Link
from pyhybridadmg.settings import require_between, require_count


def select(
    view: View,
    min_probability: float | None = None,
    around: str | Iterable[str] | None = None,
    steps: int = 1,
    paths: Sequence[str] | None = None,
) -> View:
    """Apply the filters of `Graph.plot`, in this order."""
    require_count("steps", steps)
    if view.free:
        edges = [link for link in view.edges if link not in view.free]
        note = "not shown: correlations among earlier periods, or among a column's levels"
        view = _part(view, view.nodes, edges, note)
    if min_probability is not None:
        view = _above(view, min_probability)
    if around is not None:
        names = [around] if isinstance(around, str) else around
        view = _around(view, _known(view, "around", names), steps)
    if paths is not None:
        if isinstance(paths, str) or len(ends := _known(view, "paths", paths)) != 2:
            raise SettingError(f"paths must name a cause and an effect, not {paths!r}.")
        view = _paths(view, *ends)
    return view


def _known(view: View, option: str, names: Iterable[str]) -> list[str]:
    if not isinstance(names, Iterable) or not (given := list(dict.fromkeys(map(str, names)))):
        raise SettingError(f"{option} must name nodes, not {names!r}.")
    try:
        require_names(given, view.nodes)
    except DataError as error:
        raise GraphError(f"{option} does not match the graph. {error}") from None
    return given


def _above(view: View, least: float) -> View:
    if least != 0:
        require_between("min_probability", least, 0, 1)
    if set(view.edges) - set(view.strengths):
        raise SettingError("min_probability needs probabilities, which only a result of learn has.")
    edges = [link for link in view.edges if view.strengths[link] > least]
    note = f"only edges with a probability above {least:g}: {len(edges):,} of {len(view.edges):,}"
    return _part(view, view.nodes, edges, note)


def _around(view: View, names: Sequence[str], steps: int) -> View:
    skeleton = nx.Graph((link.left, link.right) for link in view.edges)
    skeleton.add_nodes_from(names)
    near = nx.multi_source_dijkstra_path_length(skeleton, set(names), cutoff=steps)
    note = f"only nodes within {steps} edge{'s' * (steps != 1)} of {listed(names, 3)}"
    return _part(view, near, view.edges, note)


def _paths(view: View, cause: str, effect: str) -> View:
    """Keep the paths that may be directed, and the hidden causes that their nodes share."""
    forwards = nx.DiGraph()
    forwards.add_nodes_from((cause, effect))
    for link in view.edges:
        for (a, b), mark in zip((link[::2], link[::-2]), ARROWS[link.arrow], strict=True):
            if mark != HEAD and a != effect and b != cause:
                forwards.add_edge(a, b)
    inner = nx.descendants(forwards, cause) & nx.ancestors(forwards, effect)
    # An undirected edge can lead to a dead end, which is on no cycle through both ends.
    closed = nx.Graph(forwards.subgraph({cause, effect, *inner}))
    closed.add_edge(cause, effect)
    (nodes,) = (block for block in nx.biconnected_components(closed) if {cause, effect} <= block)
    steps = set(forwards.subgraph(nodes).edges)
    kept = {e for e in view.edges if e[::2] in steps and e.arrow != "<->"}
    kept |= {e for e in view.edges if e[::-2] in steps and ARROWS[e.arrow][1] != HEAD}
    found = "only the paths" if kept else "this graph has no directed path"
    note = f"{found} from {listed([cause])} to {listed([effect])}"

    loadings = [e for e in view.edges if e.left in view.hidden and e.right in nodes]
    factors = [link.left for link in loadings if link.arrow == "->"]
    joined = [e for e in view.edges if e.arrow == "<->" and {*e[::2]} <= {*factors}]
    shared = {h for h in factors if factors.count(h) > 1} | {h for e in joined for h in e[::2]}
    kept |= {*loadings, *(link for link in view.edges if link.arrow == "<->")}
    return _part(view, nodes | shared, [e for e in view.edges if e in kept], note)


def _part(view: View, nodes: Collection[str], edges: Iterable[Link], note: str) -> View:
    names = set(nodes)
    links = [link for link in edges if link.left in names and link.right in names]
    kept = set(links)
    return view._replace(
        nodes=[name for name in view.nodes if name in names],
        edges=links,
        labels={link: text for link, text in view.labels.items() if link in kept},
        strengths={link: value for link, value in view.strengths.items() if link in kept},
        dashed=kept.intersection(view.dashed),
        dotted=kept.intersection(view.dotted),
        notes=(*view.notes, note),
    )
