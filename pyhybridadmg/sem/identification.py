"""Whether the data determine the parameters of a graph with bows, and a consistent first guess.

A bow-free graph is always identified, at all but a null set of parameters. With bows we apply the
half-trek criterion (Foygel, Draisma and Drton 2012) to each district with its parents. It finds an
order in which each node has enough instruments for its parents: variables that are uncorrelated
with its error, or errors already worked out that are.

With hidden nodes we ask that the information have full rank at a random point. That shows that
no nearby values fit as well, which is the test that lavaan makes at the estimate.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.graphs.reach import Families, bits, closure, members
from pyhybridadmg.graphs.types import ADMG, AcyclicGraph
from pyhybridadmg.marks import Link
from pyhybridadmg.sem.districts import Part, parts
from pyhybridadmg.sem.hidden_information import HiddenInformation
from pyhybridadmg.sem.information import WEIGHT, Information


class _Step(NamedTuple):
    """A node, and the instruments for its parents."""

    node: int
    variables: list[int]
    errors: list[int]


def is_identified(directed: Bools, bidirected: Bools) -> bool:
    """Say whether the half-trek criterion shows that one set of parameters fits a covariance.

    Examples
    --------
    >>> for arrows in ("z -> x -> y; x <-> y", "x -> y; x <-> y"):
    ...     graph = ADMG.parse(arrows)
    ...     print(is_identified(graph.directed, graph.bidirected))
    True
    False
    """
    return not _unsolved(directed, bidirected)


def require_identified(graph: ADMG) -> None:
    """Raise `GraphError`, naming the bows at fault, unless `is_identified` holds."""
    unsolved = _unsolved(graph.directed, graph.bidirected)
    if not unsolved:
        return
    free = _free_weights(graph)
    bows = [(a, b) for a, b in graph.bows if graph.index(b) in unsolved]
    bows = [bow for bow in bows if bow in free] or bows or list(graph.bows)
    named = ", ".join(f"{quote(a)} -> {quote(b)} with {quote(a)} <-> {quote(b)}" for a, b in bows)
    fault = (
        "The graph is not identified: many values fit any data equally well at"
        if free
        else "The graph cannot be shown to be identified: a few values may fit equally well at"
    )
    cause, effect = map(quote, bows[0])
    raise GraphError(
        f"{fault} the bow{'s' * (len(bows) > 1)} {named}. Remove an edge of the pair, or add an "
        f"instrument: a cause of {cause} with no other connection to {effect}."
    )


def require_identified_margin(graph: AcyclicGraph, markers: Ints) -> None:
    """Raise `GraphError`, naming the parameters at fault, if hidden nodes leave some free."""
    information = HiddenInformation(
        graph.directed, graph.bidirected, *_random_point(graph), 1, markers
    )
    try:
        kind, left, right = information.parameters.at(np.isnan(information.standard_errors))
    except GraphError:  # Too large for standard errors, as the fit will say.
        return
    if len(kind):
        free = [
            write_link(Link(graph.nodes[a], "->" if k == WEIGHT else "<->", graph.nodes[b]))
            for k, a, b in zip(kind, left, right, strict=True)
        ]
        raise GraphError(
            f"The model is not identified: many values fit any data equally well at {listed(free)}."
            " A hidden node needs three children of its own, or two and an edge to another node. "
            "Add children, remove edges, or fit graph.projection(), which has no hidden nodes."
        )


def instrumental_start(
    correlation: Floats, directed: Bools, bidirected: Bools
) -> tuple[Floats, Floats]:
    """Return ``(B, Ω)`` of an identified graph by two-stage least squares.

    RICF cannot start a bow from zero weights: the cause and its error are then one variable.
    """
    weights = np.zeros_like(correlation)
    for part in parts(directed, bidirected, np.asarray(directed.any(axis=0)), width=1):
        covariance = part.isolated(correlation)
        identity = np.eye(len(part.nodes))
        errors = identity.copy()
        for node, variables, known in _steps(part):
            parents = np.flatnonzero(part.directed[:, node])
            instruments = np.vstack([identity[variables], errors[known]])
            crossed = instruments @ covariance
            first_stage = np.linalg.lstsq(crossed @ instruments.T, crossed[:, parents])[0].T
            fitted = first_stage @ crossed
            errors[node, parents] = -np.linalg.lstsq(fitted[:, parents], fitted[:, node])[0]
        part.paste((identity - errors).T, weights)
    unmixing = np.eye(len(weights)) - weights.T
    kept = bidirected | np.eye(len(weights), dtype=bool)
    return weights, unmixing @ correlation @ unmixing.T * kept


def _unsolved(directed: Bools, bidirected: Bools) -> set[int]:
    """Return the nodes for whose parents the criterion finds too few instruments."""
    unsolved: set[int] = set()
    heads = np.asarray((directed & bidirected).any(axis=0))
    for part in parts(directed, bidirected, heads, width=1) if heads.any() else ():
        waiting = np.asarray(part.directed.any(axis=0))
        waiting[[step.node for step in _steps(part)]] = False
        unsolved.update(part.nodes[waiting].tolist())
    return unsolved


def _steps(part: Part) -> Iterator[_Step]:
    """Yield the nodes with parents, in an order in which each has instruments, while any does."""
    families = Families.of(part.directed, part.bidirected)
    everyone = (1 << len(part.nodes)) - 1
    waiting = bits(np.flatnonzero(part.directed.any(axis=0)))
    before = None
    while waiting != before:
        before = waiting
        for node in members(before):
            parents, entangled = families.parents[node], families.spouses[node] | 1 << node
            reached = closure(entangled, families.children)
            allowed = everyone & ~entangled & ~(reached & waiting)
            if not parents & ~allowed:
                allowed = parents
            elif not _has_half_treks(families, allowed, parents):
                continue
            waiting ^= 1 << node
            yield _Step(node, list(members(allowed & ~reached)), list(members(allowed & reached)))


def _has_half_treks(families: Families, sources: int, targets: int) -> bool:
    """Say whether half-treks from distinct sources reach all the targets without meeting.

    They do when every ancestor of a target can be matched with its own supplier: a source that is
    the node or its spouse, a parent that passes a trek on, or itself if no trek uses it.
    """
    import networkx as nx

    nodes = list(members(closure(targets, families.parents)))
    offers = nx.Graph()
    offers.add_nodes_from(nodes)
    for node in nodes:
        itself = 1 << node
        for source in members((families.spouses[node] | itself) & sources):
            offers.add_edge(node, ("source", source))
        for passer in members((families.parents[node] | itself) & ~targets):
            offers.add_edge(node, ("passer", passer))
    return len(nx.bipartite.hopcroft_karp_matching(offers, nodes)) == 2 * len(nodes)


def _random_point(graph: AcyclicGraph) -> tuple[Floats, Floats]:
    """Return a ``B`` and an ``Ω`` that are well scaled, and in no special position."""
    rng, p = np.random.default_rng(0), len(graph.nodes)
    weights, errors = rng.uniform(0.5, 1, (2, p, p)) * rng.choice([-1, 1], (2, p, p))
    weights *= graph.directed / np.sqrt(1 + graph.directed.sum(axis=0))
    errors = np.triu(errors * graph.bidirected)
    errors += errors.T
    errors += np.diag(np.abs(errors).sum(axis=0) + 0.5)
    return weights, errors


def _free_weights(graph: ADMG) -> set[tuple[str, str]]:
    """Return the edges whose weights can move without changing ``Σ``, at a random point."""
    information = Information(graph.directed, graph.bidirected, *_random_point(graph), 1)
    labels = information.district[information.parameters.right]
    free = set()
    for label in {information.district[graph.index(head)] for _, head in graph.bows}:
        here = information.parameters.at(labels == label)
        values, vectors = np.linalg.eigh(information.between(here, here))
        moves = np.abs(vectors[:, values < 1e-13 * values[-1]]).max(axis=1, initial=0) > 1e-6
        _, left, right = here.at(moves & (here.kind == WEIGHT))
        free |= {(graph.nodes[a], graph.nodes[b]) for a, b in zip(left, right, strict=True)}
    return free
