"""The questions that every kind of graph answers, by the names of its nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.graphs.adjustment import KINDS, Adjustment, Kind
from pyhybridadmg.graphs.independences import implied
from pyhybridadmg.graphs.reach import bits, members, set_rows, spread, topological_order
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from pyhybridadmg.graphs.possible import Causes
    from pyhybridadmg.graphs.reach import Families
    from pyhybridadmg.marks import Link

type Names = str | Iterable[str]


def name_list(names: Names | None) -> list[str]:
    """Return a name, several or none as a list."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [] if names is None else [str(names)]
    return list(map(str, names))


class Independence(NamedTuple):
    """The statement that `a` and `b` are independent, given some other variables."""

    a: str
    b: str
    given: tuple[str, ...]

    def __str__(self) -> str:
        pair = f"{quote(self.a)} _||_ {quote(self.b)}"
        return f"{pair} | {', '.join(map(quote, self.given))}" if self.given else pair


class Questions:
    """A base for graphs. Wherever a method takes a node, it takes a name or several.

    A subclass gives `causes`, and `_member`: one graph of the class that it stands for.
    """

    nodes: tuple[str, ...]
    hidden: tuple[str, ...]
    edges: tuple[Link, ...]

    def index(self, name: str) -> int:
        """Return a node's position."""
        raise NotImplementedError

    def m_separated(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Say whether `given` blocks every path between `a` and `b`.

        In a CPDAG or a PAG that is so in every graph of the class, or in none.

        Examples
        --------
        >>> from pyhybridadmg import ADMG
        >>> graph = ADMG.parse("a -> b <-> c")
        >>> graph.m_separated("a", "c"), graph.m_separated("a", "c", given="b")
        (True, False)
        """
        first, second, blocked = self._disjoint_sets(a, b, given)
        return not self._member.m_connected(first, blocked) & second

    def possible_ancestors(self, node: Names) -> tuple[str, ...]:
        """Return `node` and the nodes that cause it in some graph of the class."""
        return self._names(self.causes.ancestors(self._bits(node)))

    def possible_descendants(self, node: Names) -> tuple[str, ...]:
        """Return `node` and the nodes that it causes in some graph of the class.

        Examples
        --------
        >>> from pyhybridadmg import CPDAG
        >>> CPDAG.parse("a -- b -> c <- d").possible_descendants("b")
        ('a', 'b', 'c')
        """
        return self._names(self.causes.descendants(self._bits(node)))

    def independences(self) -> Iterator[Independence]:
        """Yield one independence for each pair of observed nodes that some set separates.

        In a DAG the set is the parents of the later node. `local_tests` tests them on data.

        Examples
        --------
        >>> from pyhybridadmg import DAG
        >>> print(*DAG.parse("a -> b -> c").independences())
        a _||_ c | b
        """
        member, names, sets = self._over_observed()._member, self.nodes, {0: self.nodes[:0]}
        for a, b, given in implied(member, topological_order(set_rows(member.children))):
            if given not in sets:
                sets[given] = self._names(given)
            yield Independence(names[a], names[b], sets[given])

    def adjustment_sets(
        self, x: Names, y: Names, kind: Kind = "minimal"
    ) -> Iterator[tuple[str, ...]]:
        """Yield sets of covariates that give the total effect of `x` on `y` by adjustment.

        Each is valid in every graph of the class, and has no hidden node. They are found one at
        a time, since there can be very many. The empty tuple says that no covariate is needed.
        If nothing is yielded then no set is valid, and `adjustment_fault` says why.

        Parameters
        ----------
        kind
            ``"minimal"``: those of which no subset is valid. ``"all"``: every valid set.
            The others give one set. ``"optimal"``: that whose estimate has the least variance;
            with hidden confounders no set need be best for all weights, but if one is, this is.
            ``"canonical"``: all the possible ancestors of `x` and `y` that are not forbidden.
            ``"backdoor"``: the generalised back-door set of a single `x`; in a DAG, its parents.

        Examples
        --------
        >>> from pyhybridadmg import DAG
        >>> graph = DAG.parse("x <- u -> v -> y <- x; w -> y")
        >>> list(graph.adjustment_sets("x", "y"))
        [('u',), ('v',)]
        >>> list(graph.adjustment_sets("x", "y", "optimal"))
        [('v', 'w')]
        """
        require_choice("kind", kind, KINDS)
        problem, _ = self._adjustment(x, y, ())
        if kind == "backdoor" and problem.x.bit_count() > 1:
            raise SettingError("A back-door set is for a single cause. Use kind='canonical'.")
        if kind == "optimal" and (apart := problem.y & ~problem.causes.descendants(problem.x)):
            raise GraphError(
                f"In this graph the effect on {self._names(apart)[0]!r} is zero, since no causal "
                "path leads there, so no set is optimal for it."
            )
        return map(self._names, problem.sets(kind))

    def is_adjustment_set(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Say whether adjusting for `given` gives the total effect of `x` on `y`."""
        problem, covariates = self._adjustment(x, y, given)
        return problem.is_valid(covariates)

    def adjustment_fault(self, x: Names, y: Names, given: Names | None = None) -> str | None:
        """Say why `given` is no adjustment set or, without one, why there is none; else None.

        Examples
        --------
        >>> from pyhybridadmg import DAG
        >>> DAG.parse("x -> m -> y").adjustment_fault("x", "y", ["m"])
        'These may lie on a causal path, or be caused by a node that does: m.'
        """
        problem, covariates = self._adjustment(x, y, name_list(given))
        if problem.doubtful_edge:
            ends = {self.nodes[end] for end in problem.doubtful_edge}
            link = next(link for link in self.edges if {link.left, link.right} == ends)
            doubt = "hide a confounder" if link.arrow == "->" else "be causal or not"
            return f"No set is valid: a path starts with {write_link(link)}, which may {doubt}."
        if reverse := self._names(problem.y & spread(problem.x, problem.causes.parents)):
            return f"No set is valid: {quote(reverse[0])} is the cause, and not the effect."
        if next(problem.sets("canonical"), None) is None:
            return "No set is valid: none blocks all the paths that are not causal."
        if forbidden := self._names(covariates & problem.forbidden):
            listed = ", ".join(map(quote, forbidden))
            return f"These may lie on a causal path, or be caused by a node that does: {listed}."
        if given is None or problem.is_valid(covariates):
            return None
        return "The set leaves open, or opens, a path that is not causal."

    def regression_sets(self, x: Names, y: Names, given: Names) -> list[int]:
        """Check the causes, outcomes and covariates of a regression. Return them as bit sets."""
        sets = self._disjoint_sets(x, y, given)
        if not sets[0] or not sets[1]:
            raise SettingError("Name at least one cause and one outcome.")
        for name in self._names(sum(sets) & self._bits(self.hidden)):
            raise GraphError(f"{name!r} is hidden, so no regression can use it.")
        return sets

    def _disjoint_sets(self, *groups: Names) -> list[int]:
        """Return each group of names as a bit set, and refuse a name that is in two."""
        sets, seen = list(map(self._bits, groups)), 0
        for nodes in sets:
            if shared := nodes & seen:
                raise GraphError(f"{self._names(shared)[0]!r} is in more than one of the sets.")
            seen |= nodes
        return sets

    @cached_property
    def causes(self) -> Causes:
        """What may cause what, as bit sets over the positions of the nodes."""
        self._refuse()

    @cached_property
    def _member(self) -> Families:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise GraphError(f"The edges of this {type(self).__name__} say nothing about causes.")

    def _over_observed(self) -> Questions:
        """Return the graph with its hidden nodes projected out. The others keep their places."""
        return self

    def _adjustment(self, x: Names, y: Names, given: Names) -> tuple[Adjustment, int]:
        first, second, covariates = self.regression_sets(x, y, given)
        graph = self._over_observed()
        if graph.causes.has_selection:
            raise GraphError(
                "The graph has a -- or --o edge that stands for selection, and the adjustment "
                "criterion assumes none. If -- stands for an unknown direction, write a CPDAG."
            )
        return Adjustment(graph.causes, graph._member, first, second), covariates

    def _names(self, nodes: int) -> tuple[str, ...]:
        return tuple(self.nodes[i] for i in members(nodes))

    def _bits(self, names: Names) -> int:
        return bits(map(self.index, name_list(names)))
