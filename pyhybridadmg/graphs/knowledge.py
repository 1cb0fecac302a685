"""What the user knows before seeing the data."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Self

import numpy as np

from pyhybridadmg.data.messages import listed, require_names
from pyhybridadmg.errors import DataError, GraphError, KnowledgeError
from pyhybridadmg.formats.arrows import parse, write, write_link
from pyhybridadmg.graphs import knowledge_file
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Link
from pyhybridadmg.runtime.files import protect

type Edges = str | Graph | Iterable[str | Sequence[str]] | None
type Names = str | Iterable[str] | None

ROLES: Final = ("exogenous", "randomized", "outcomes")


@dataclass(frozen=True, init=False, repr=False)
class Knowledge:
    """Tiers, edges and the roles of variables, by name. Contradictions are refused at once.

    Edges are arrow text, or a list of such texts, of pairs ``(cause, effect)`` or of triples such
    as ``("a", "<->", "b")``.

    Parameters
    ----------
    tiers
        Groups of names, earliest first. No variable causes one in an earlier tier, even by way of
        variables that have no tier. Any two may still be confounded.
    forbidden
        ``a -> b`` forbids that edge and leaves ``b -> a`` and ``a <-> b`` open. ``a <-> b`` does
        likewise. ``a -- b`` forbids an edge of any type.
    required
        ``a -> b`` or ``a <-> b``.
    exogenous
        Variables that nothing in the table causes, such as age. They may still be confounded.
    randomized
        Variables that nothing causes, hidden or not, such as an assigned treatment.
    outcomes
        Variables that cause nothing in the table.

    Examples
    --------
    >>> known = Knowledge(tiers=[["age"], ["bmi", "bp"]], forbidden="age <-> bp")
    >>> known.allows(ADMG.parse("age -> bmi <-> bp")), known.allows(ADMG.parse("bmi -> age; bp"))
    (True, False)
    """

    tiers: tuple[tuple[str, ...], ...]
    forbidden: tuple[Link, ...]
    required: tuple[Link, ...]
    exogenous: tuple[str, ...]
    randomized: tuple[str, ...]
    outcomes: tuple[str, ...]

    def __init__(
        self,
        tiers: Iterable[str | Iterable[str]] | None = None,
        forbidden: Edges = None,
        required: Edges = None,
        *,
        exogenous: Names = None,
        randomized: Names = None,
        outcomes: Names = None,
    ) -> None:
        vars(self)["tiers"] = _tiers(tiers)
        vars(self)["forbidden"] = _links("forbidden", forbidden, ("->", "<->", "--"))
        vars(self)["required"] = _links("required", required, ("->", "<->"))
        for role, names in zip(ROLES, (exogenous, randomized, outcomes), strict=True):
            vars(self)[role] = () if names is None else _group(names)
        self._check()

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a knowledge file in Tetrad's format."""
        protect(path)
        try:
            return cls(*knowledge_file.read(path))
        except KnowledgeError as error:
            raise KnowledgeError(f"In the knowledge file {path}: {error}") from None

    @property
    def names(self) -> tuple[str, ...]:
        """Every variable that is mentioned."""
        ends = (end for link in self.forbidden + self.required for end in (link.left, link.right))
        groups = *self.tiers, ends, *self.roles.values()
        return tuple(dict.fromkeys(name for group in groups for name in group))

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The variables of each role that has any."""
        return {role: names for role in ROLES if (names := getattr(self, role))}

    def constraints(self, names: Sequence[str], *, bows: bool = False) -> Constraints:
        """Return the states left open to each pair of `names`, which must hold all of ours.

        With `bows`, a required ``a -> b`` leaves ``a <-> b`` open beside it.
        """
        index = {name: i for i, name in enumerate(names)}
        try:
            require_names(self.names, names)
        except DataError as error:
            raise KnowledgeError(f"The knowledge does not match. {error}") from None
        directed, bidirected, absent, later = allowed = Constraints.none(len(index))
        rank = np.full(len(index), np.nan)
        for level, tier in enumerate(self.tiers):
            rank[[index[name] for name in tier]] = level
        later |= rank[:, None] > rank
        directed &= ~later
        directed[:, [index[name] for name in self.exogenous + self.randomized]] = False
        directed[[index[name] for name in self.outcomes]] = False
        for name in self.randomized:
            bidirected[index[name]] = bidirected[:, index[name]] = False
        for left, arrow, right in self.forbidden:
            a, b = index[left], index[right]
            directed[a, b] &= arrow == "<->"
            directed[b, a] &= arrow != "--"
            bidirected[a, b] = bidirected[b, a] = bidirected[a, b] and arrow == "->"
        for left, arrow, right in self.required:
            a, b = index[left], index[right]
            directed[a, b], directed[b, a] = arrow == "->", False
            bidirected[a, b] = bidirected[b, a] = arrow == "<->" or (bows and bidirected[a, b])
            absent[a, b] = absent[b, a] = False
        return allowed

    def in_effect(self) -> Knowledge | None:
        """Return this without a lone tier, which orders nothing; None if nothing else is left."""
        tiers = self.tiers if len(self.tiers) > 1 else ()
        if not (tiers or self.forbidden or self.required or self.roles):
            return None
        return (
            self
            if tiers == self.tiers
            else Knowledge(tiers, self.forbidden, self.required, **self.roles)
        )

    def allows(self, graph: ADMG) -> bool:
        """Say whether a graph of ``->`` and ``<->`` edges obeys all of this.

        Hidden nodes count by their projection, so two children of one have a ``<->``.
        """
        if not set(graph.arrows) <= {"->", "<->", "--"} or graph.undirected_edges:
            raise GraphError("Only a graph of -> and <-> edges can be checked against knowledge.")
        graph = graph.projection()
        admitted = self.constraints(graph.nodes, bows=True).admit(graph.directed, graph.bidirected)
        return admitted and set(self.required) <= {_normal(*link) for link in graph.edges}

    def to_dict(self) -> dict[str, list[Any]]:
        """Return plain lists, from which ``Knowledge(**it)`` makes this again."""
        nested = {field: getattr(self, field) for field in ("tiers", "forbidden", "required")}
        lists = {field: [list(item) for item in items] for field, items in nested.items()}
        return {**lists, **{role: list(names) for role, names in self.roles.items()}}

    def __repr__(self) -> str:
        parts = [f"tiers={[list(tier) for tier in self.tiers]}"] if self.tiers else []
        for field, links in ("forbidden", self.forbidden), ("required", self.required):
            if links:
                parts.append(f"{field}={write((), links)!r}")
        parts += [f"{role}={list(names)}" for role, names in self.roles.items()]
        return f"Knowledge({', '.join(parts)})"

    def _check(self) -> None:
        banned = set(self.forbidden)
        for link in self.required:
            for clash in banned & {link, _normal(link.left, "--", link.right)}:
                raise KnowledgeError(
                    f"{write_link(link)} is required, but {write_link(clash)} is forbidden."
                )
            self._check_roles(link)
        try:
            graph = ADMG(self.names, self.required)
        except GraphError as error:
            raise KnowledgeError(f"The required edges cannot all hold. {error}") from None
        for a, b in graph.bows:
            raise KnowledgeError(
                f"Both {write_link(Link(a, '->', b))} and {write_link(Link(a, '<->', b))}"
                " are required, but the graphs that are searched have one edge to a pair."
            )
        rank = {name: level for level, tier in enumerate(self.tiers) for name in tier}
        for effect, level in rank.items():
            for cause in graph.ancestors(effect):
                if rank.get(cause, level) > level:
                    raise KnowledgeError(
                        f"The required edges make {cause!r} a cause of {effect!r}, which is in an "
                        "earlier tier."
                    )

    def _check_roles(self, required: Link) -> None:
        left, arrow, right = required
        clashes = [(left, "outcomes"), (right, "exogenous"), (right, "randomized")]
        if arrow == "<->":  # The arms of one experiment do share a cause: the draw.
            both = left in self.randomized and right in self.randomized
            clashes = [] if both else [(left, "randomized"), (right, "randomized")]
        for name, role in clashes:
            if name in getattr(self, role):
                raise KnowledgeError(
                    f"{write_link(required)} is required, but {role} has {name!r}."
                )


type KnowledgeLike = Knowledge | Constraints | str | os.PathLike[str] | None


def resolve(knowledge: KnowledgeLike, names: Sequence[str]) -> Constraints | None:
    """Turn a ``knowledge=`` argument, which may be a file's path, into constraints on `names`."""
    if knowledge is None or isinstance(knowledge, Constraints):
        return knowledge
    if isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.read(knowledge)
    if not isinstance(knowledge, Knowledge):
        raise KnowledgeError(
            f"knowledge must be a Knowledge or a file's path, not a {type(knowledge).__name__}."
        )
    constraints = knowledge.constraints(names)
    if knowledge.in_effect() is not knowledge:
        raise KnowledgeError(_no_effect(knowledge, names))
    return constraints


def _no_effect(knowledge: Knowledge, names: Sequence[str]) -> str:
    """Return why knowledge constrains nothing, and how to say what was probably meant."""
    if not knowledge.tiers:
        return (
            "The knowledge is empty, so it constrains nothing. Give it tiers, forbidden edges or "
            "required edges, or leave it out (knowledge=None)."
        )
    fault = "One tier constrains nothing, since tiers order variables only against other tiers."
    tier = [name for name in names if name in knowledge.tiers[0]]
    if not (rest := [name for name in names if name not in knowledge.tiers[0]]):
        return (
            f"{fault} To put the columns in order, give each its own: "
            f"tiers={[[name] for name in tier]}, or in a file a numbered line for each."
        )
    return (
        f"{fault} To put {listed(tier)} first, use tiers={[tier, rest]}; to put "
        f"{'it' if len(tier) == 1 else 'them'} last, swap the two lists. In a file, list the "
        "other variables on a line of their own under addtemporal."
    )


def _tiers(tiers: Iterable[str | Iterable[str]] | None) -> tuple[tuple[str, ...], ...]:
    if tiers is None:
        return ()
    # Iterating over a mapping or a table would give its keys, and over a set no order at all.
    if isinstance(tiers, str | set | frozenset) or hasattr(tiers, "keys") or not _is_many(tiers):
        raise KnowledgeError("tiers must be a list of lists of names, such as [['a'], ['b', 'c']].")
    groups = tuple(map(_group, tiers))
    for name, count in Counter(name for tier in groups for name in tier).items():
        if count > 1:
            raise KnowledgeError(f"{name!r} is in more than one tier.")
    return tuple(filter(None, groups))


def _group(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(str, names)))) if _is_many(names) else (str(names),)


def _links(field: str, edges: Edges, arrows: tuple[str, ...]) -> tuple[Link, ...]:
    if edges is None:
        return ()
    if isinstance(edges, Graph):
        edges = edges.edges
    links = set()
    for item in edges if _is_many(edges) else [edges]:
        for link in _read(field, item):
            if link.left == link.right:
                raise KnowledgeError(f"{field} has {write_link(link)}, which is a loop.")
            if link.arrow not in arrows:
                raise KnowledgeError(
                    f"{field} has {write_link(link)}, but takes only {', '.join(arrows)}."
                )
            links.add(_normal(*link))
    return tuple(sorted(links))


def _read(field: str, item: object) -> list[Link]:
    if isinstance(item, str):
        try:
            names, links, *_ = parse(item)
        except GraphError as error:
            raise KnowledgeError(f"{field}: {error}") from None
        for lone in sorted(set(names) - {end for a, _, b in links for end in (a, b)}):
            raise KnowledgeError(f"{field} has {lone!r}, which is no edge such as 'a -> b'.")
        return list(links)
    match [*map(str, item)] if isinstance(item, tuple | list | np.ndarray) else None:
        case [cause, effect] | [cause, "->", effect] | [effect, "<-", cause]:
            return [Link(cause, "->", effect)]
        case [left, arrow, right]:
            return [Link(left, arrow, right)]
    raise KnowledgeError(f"{field} has {item!r}, which is no edge such as 'a -> b' or ('a', 'b').")


def _normal(left: str, arrow: str, right: str) -> Link:
    return Link(left, arrow, right) if arrow == "->" or left < right else Link(right, arrow, left)


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)
