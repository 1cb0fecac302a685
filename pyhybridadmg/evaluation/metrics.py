"""How near an estimated graph is to the true one (Turnbull 2024, section 4.1.1)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.distance import over_observed
from pyhybridadmg.graphs.knowledge import KnowledgeLike
from pyhybridadmg.graphs.types import (
    ADMG,
    DAG,
    PAG,
    AcyclicGraph,
    AncestralGraph,
    PartlyDirectedGraph,
)
from pyhybridadmg.marks import Edge
from pyhybridadmg.sem.equivalence.classes import equivalence_class, mirror, write_types
from pyhybridadmg.sem.equivalence.comparison import aligned

type Level = Literal["admg", "pag", "cpdag"]
type Types = Mapping[Edge, frozenset[str]]

_LEVELS = {"admg": "classes of bow-free graphs", "pag": "PAGs", "cpdag": "CPDAGs"}
_SHOWN = 40


class HasGraph(Protocol):
    """The result of a search."""

    @property
    def graph(self) -> Graph:
        """What it found."""


class Difference(NamedTuple):
    """A pair on which two classes differ, with its edge types in each. No edge is the empty set."""

    left: str
    right: str
    estimate: frozenset[str]
    truth: frozenset[str]


class Tally(NamedTuple):
    """The pairs that either graph joins. A ratio with nothing to count is 1: nothing is wrong."""

    correct: int
    """Both have the same edge types: the thesis's TP."""
    mistyped: int
    """Both have an edge, but its types differ: R."""
    extra: int
    """Only the estimate has an edge: FP."""
    missing: int
    """Only the truth has an edge: FN."""

    @classmethod
    def of(cls, estimate: Types, truth: Types) -> Tally:
        """Count the pairs of two graphs or classes."""
        shared = estimate.keys() & truth.keys()
        same = sum(estimate[pair] == truth[pair] for pair in shared)
        return cls(same, len(shared) - same, len(estimate) - len(shared), len(truth) - len(shared))

    @property
    def precision(self) -> float:
        """The share of the estimate's edges that are correct."""
        return _share(self.correct, self.mistyped + self.extra)

    @property
    def recall(self) -> float:
        """The share of the truth's edges that the estimate has correct."""
        return _share(self.correct, self.mistyped + self.missing)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _share(2 * self.correct, self.errors + self.mistyped)

    @property
    def errors(self) -> int:
        """How many pairs differ."""
        return self.mistyped + self.extra + self.missing


@dataclass(frozen=True, repr=False)
class Comparison:
    """The scores of an estimate against the truth. `compare` makes one."""

    level: Level
    """The kind of class that was compared."""
    classes: Tally
    """The counts over the two classes."""
    exact: Tally
    """The counts over the graphs as given, or over the classes if either was given as a class."""
    differences: tuple[Difference, ...]
    complete: bool
    """Whether both classes were worked out in full."""
    notes: tuple[str, ...]

    @property
    def f1(self) -> float:
        """The class-aware F1, which is 1 exactly when every pair can take the same types."""
        return self.classes.f1

    @property
    def precision(self) -> float:
        """The class-aware precision."""
        return self.classes.precision

    @property
    def recall(self) -> float:
        """The class-aware recall."""
        return self.classes.recall

    @property
    def shd(self) -> int:
        """The structural Hamming distance: how many pairs differ in `exact`."""
        return self.exact.errors

    @property
    def class_shd(self) -> int:
        """How many pairs differ between the classes."""
        return self.classes.errors

    @property
    def exact_f1(self) -> float:
        """The F1 of `exact`, in which an equivalent graph can lose points."""
        return self.exact.f1

    @property
    def adjacencies(self) -> Tally:
        """The counts over the classes when the types of edges are ignored."""
        correct, mistyped, extra, missing = self.classes
        return Tally(correct + mistyped, 0, extra, missing)

    @property
    def adjacency_f1(self) -> float:
        """The F1 of `adjacencies`."""
        return self.adjacencies.f1

    def to_dict(self) -> dict[str, object]:
        """Return everything as plain values, for JSON."""
        scores = ("level", "f1", "precision", "recall", "shd", "class_shd", "exact_f1")
        return {
            **{name: getattr(self, name) for name in scores},
            "adjacency_f1": self.adjacency_f1,
            "adjacency_precision": self.adjacencies.precision,
            "adjacency_recall": self.adjacencies.recall,
            **self.classes._asdict(),
            "differences": [
                {"left": a, "right": b, "estimate": sorted(estimate), "truth": sorted(truth)}
                for a, b, estimate, truth in self.differences
            ],
            "complete": self.complete,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        lines = [f"Compared as {_LEVELS[self.level]}", f"{'':12}    F1  precision  recall  errors"]
        rows = {
            "class-aware": self.classes,
            "adjacencies": self.adjacencies,
            "as given": self.exact,
        }
        for name, t in rows.items():
            lines.append(f"{name:12}{t.f1:6.3f}{t.precision:11.3f}{t.recall:8.3f}{t.errors:8}")
        counts = ", ".join(f"{count} {kind}" for kind, count in self.classes._asdict().items())
        lines.append(f"SHD {self.shd}. Edges of the class: {counts}.")
        for a, b, estimate, truth in self.differences[:_SHOWN]:
            found, true = write_types(a, estimate, b), write_types(a, truth, b)
            if estimate and truth:
                lines.append(f"  mistyped  {found}  (truth: {true})")
            else:
                lines.append(f"  extra     {found}" if estimate else f"  missing   {true}")
        if len(self.differences) > _SHOWN:
            lines.append(f"  and {len(self.differences) - _SHOWN:,} more")
        return "\n".join([*lines, *self.notes])


def compare(
    estimate: Graph | HasGraph | str,
    truth: Graph | HasGraph | str,
    knowledge: KnowledgeLike = None,
) -> Comparison:
    """Score an estimate against the truth, without charging for what no data could decide.

    Each pair has the set of edge types that it takes across a graph's class, and is correct when
    the two sets are equal. Nodes are matched by name. The classes are the finest that both graphs
    define: PAGs if either is a PAG or a MAG or has a bow; else classes of bow-free graphs if
    either is an ADMG; else CPDAGs. A graph with hidden nodes counts as its projection.

    Parameters
    ----------
    estimate, truth
        A graph, the result of a search, or an ADMG as arrow text.
    knowledge
        Narrows both classes of bow-free graphs.

    Examples
    --------
    >>> compare("a <- b -> c", "a -> b -> c").f1
    1.0
    >>> compare("a -> b <- c", "a -> b -> c")
    Compared as classes of bow-free graphs
                    F1  precision  recall  errors
    class-aware  0.000      0.000   0.000       2
    adjacencies  1.000      1.000   1.000       0
    as given     0.500      0.500   0.500       1
    SHD 1. Edges of the class: 0 correct, 2 mistyped, 0 extra, 0 missing.
      mistyped  a -> or <-> b  (truth: a -> or <- or <-> b)
      mistyped  b <- or <-> c  (truth: b -> or <- or <-> c)
    """
    truth = _graph_of(truth)
    graphs = {"estimate": aligned(_graph_of(estimate), truth), "truth": truth}
    level, notes = _level(graphs.values()), list[str]()
    if knowledge is not None and level != "admg":
        raise GraphError(f"Knowledge narrows only {_LEVELS['admg']}, not {_LEVELS[level]}.")
    found, true = (_class_of(*item, level, knowledge, notes.append) for item in graphs.items())
    classes = exact = Tally.of(found.types, true.types)
    if all(isinstance(graph, AcyclicGraph) for graph in graphs.values()):
        exact = Tally.of(*map(_types_in, graphs.values()))
    pairs = sorted(found.types.keys() | true.types.keys(), key=lambda e: [*map(truth.index, e)])
    sides = (
        Difference(a, b, found.types.get((a, b), frozenset()), true.types.get((a, b), frozenset()))
        for a, b in pairs
    )
    differences = tuple(pair for pair in sides if pair.estimate != pair.truth)
    complete = found.complete and true.complete
    return Comparison(level, classes, exact, differences, complete, tuple(notes))


class _Class(NamedTuple):
    types: Types
    complete: bool = True


def _level(graphs: Iterable[Graph]) -> Level:
    level: Level = "cpdag"
    for graph in graphs:
        if isinstance(graph, PAG | AncestralGraph) or (isinstance(graph, ADMG) and graph.bows):
            return "pag"
        if isinstance(graph, ADMG):
            level = "admg"
    return level


def _class_of(
    role: str, graph: Graph, level: Level, knowledge: KnowledgeLike, note: Callable[[str], None]
) -> _Class:
    if isinstance(graph, PartlyDirectedGraph) and level != "cpdag":
        try:
            graph = graph.to_dag()
        except GraphError:
            note(f"The {role} stands for no DAG, so its marks were taken as they are.")
    if not isinstance(graph, AcyclicGraph):
        either = {"admg": {"->", "<-", "<->"}, "pag": {"o-o"}, "cpdag": {"--"}}[level]
        types = _types_in(graph)
        if not isinstance(graph, PAG):
            types = {pair: frozenset(either) if "--" in t else t for pair, t in types.items()}
        return _Class(types)
    if isinstance(graph, ADMG) and graph.bows:
        a, b = map(quote, graph.bows[0])
        note(f"The {role} has both {a} -> {b} and {a} <-> {b}, so it is in no bow-free class.")
    if isinstance(graph, DAG) and level == "cpdag":
        return _Class(_types_in(graph.to_cpdag()))
    if level == "pag":
        return _Class(_types_in(graph.to_pag()))
    found = equivalence_class(graph, knowledge)
    if not found.complete:
        note(f"The class of the {role} was too hard to finish, so some types may be lacking.")
    return _Class(found.types, found.complete)


def _types_in(graph: Graph) -> Types:
    types: dict[Edge, frozenset[str]] = {}
    for a, arrow, b in graph.edges:
        if graph.index(a) > graph.index(b):
            a, arrow, b = b, mirror(arrow), a
        types[a, b] = types.get((a, b), frozenset()) | {arrow}
    return types


def _graph_of(value: Graph | HasGraph | str) -> Graph:
    graph = ADMG.parse(value) if isinstance(value, str) else getattr(value, "graph", value)
    if not isinstance(graph, Graph):
        raise GraphError(
            f"Expected a graph, a result or arrow text, not a {type(value).__name__}. "
            "Read a matrix with ADMG.from_amat(matrix, coding)."
        )
    return over_observed(graph)


def _share(right: int, wrong: int) -> float:
    return right / (right + wrong) if wrong else 1.0
