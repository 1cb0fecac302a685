"""What a constraint-based search returns."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.findings import Check, check_table
from pyhybridadmg.discovery.constraint.differences import KnowledgeEffect, OrderCheck, Versions
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.errors import BackendError, GraphError
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.outputs import Outputs
from pyhybridadmg.graphs.types import CPDAG, PAG, PDAG
from pyhybridadmg.marks import Edge


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the tests showed, by the positions of the nodes."""

    separators: Mapping[tuple[int, int], tuple[int, ...]]
    """Each separating set that is not empty, under either order of its pair or both."""
    p_max: Floats
    n_tests: tuple[int, ...]
    n_tests_pdsep: tuple[int, ...] = ()
    ambiguous: tuple[tuple[int, int, int], ...] = ()
    unseparated: frozenset[tuple[int, int]] = frozenset()
    """The pairs, in both orders, that were made gaps without a separating set."""


@dataclass(frozen=True, eq=False, repr=False)
class ConstraintResult(Outputs):
    """The graph that `skeleton`, `pc`, `fci` or `rfci` found, with the evidence for it."""

    method: str
    graph: Graph
    """An `UndirectedGraph`; from PC a `CPDAG`, or a `PDAG` if it is not one; or a `PAG`."""
    options: Options
    evidence: Evidence | None
    n: int | None
    """The sample size; None for a test that has none, such as an oracle."""
    backend: str = "native"
    versions: Mapping[str, str] = field(default_factory=dict)
    run_notes: tuple[str, ...] = ()
    """Those of the `notes` that reading and searching made."""
    cut_short: str | None = None
    """Why tests were left undone, such as ``"max_tests"``; None if none were."""
    used_knowledge: bool = False
    test: str = "FisherZ"
    source: Path | None = None
    """The file that held the data. No export overwrites it."""
    knowledge_effect: KnowledgeEffect | None = None
    check_order: Callable[[], OrderCheck] | None = None
    """Runs the search in other orders of the columns; None where that could show nothing."""
    core: ConstraintResult | None = None
    """If some columns are nearly empty, the result on the others."""
    data_checks: tuple[Check, ...] = ()

    def __post_init__(self) -> None:
        if self.method == "pc" and isinstance(self.graph, PDAG):
            with suppress(GraphError):
                vars(self)["graph"] = CPDAG(self.graph.nodes, self.graph.edges)

    @cached_property
    def valid(self) -> bool:
        """Whether the graph is a true CPDAG or PAG. Tests that contradict each other spoil that.

        Prior knowledge adds marks, so with it this says whether the graph narrows a true one.
        The edges of nearly empty columns, which are not oriented, do not count.
        """
        if self.core is not None:
            return self.core.valid
        graph = self.graph
        if isinstance(graph, PAG):
            informed = self.used_knowledge or self.options.jci != "0"
            return graph.narrows_a_class() if informed else graph.is_valid
        if isinstance(graph, PDAG) and self.used_knowledge:
            with suppress(GraphError):
                graph.to_dag()
                return True
        return not isinstance(graph, PDAG)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, and what the knowledge or the order of the columns decided."""
        return (
            *self.run_notes,
            *(self.knowledge_effect.notes() if self.knowledge_effect else ()),
            *(self._order_check.notes(self.method) if self._order_check else ()),
        )

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each assumption about the data: its verdict, the evidence and what was done."""
        return check_table(self.data_checks)

    @property
    def order_dependent(self) -> Versions:
        """The pairs whose edge changes with the order of the columns: this edge, then the others.

        None stands for no edge. The first use runs the search again, in up to 119 other orders.
        """
        return self._order_check.edges if self._order_check else {}

    @property
    def decided_by_knowledge(self) -> Versions:
        """The pairs whose edge the knowledge decided: this edge, then that of the data alone."""
        return (self.knowledge_effect and self.knowledge_effect.edges) or {}

    @property
    def overruled_triples(self) -> tuple[tuple[str, str, str], ...]:
        """The unshielded triples that the knowledge made colliders, or not, against the tests."""
        return tuple(self.knowledge_effect.overruled) if self.knowledge_effect else ()

    def separating_set(self, a: str, b: str) -> tuple[str, ...] | None:
        """Return the set that made `a` and `b` independent, or None if no test found one."""
        x, y = self.graph.index(a), self.graph.index(b)
        evidence = self._evidence
        if x == y or self.graph.adjacent[x, y] or (x, y) in evidence.unseparated:
            return None
        given = {*evidence.separators.get((x, y), ()), *evidence.separators.get((y, x), ())}
        return tuple(self.graph.nodes[node] for node in sorted(given))

    @property
    def separating_sets(self) -> dict[Edge, tuple[str, ...]]:
        """The separating set of each pair that has one, with the pair in the order of the nodes."""
        found = {pair: self.separating_set(*pair) for pair in self._pairs(~self.graph.adjacent)}
        return {pair: given for pair, given in found.items() if given is not None}

    @property
    def p_max(self) -> pd.DataFrame:
        """Each pair's largest p-value in the skeleton and Possible-D-SEP phases, or -inf."""
        p_max, names = self._evidence.p_max, list(self.graph.nodes)
        return pd.DataFrame(np.maximum(p_max, p_max.T), index=names, columns=names)

    @property
    def n_tests(self) -> tuple[int, ...]:
        """The number of the skeleton's tests, by the size of the conditioning set."""
        return self._evidence.n_tests

    @property
    def n_tests_pdsep(self) -> tuple[int, ...]:
        """The same for FCI's Possible-D-SEP phase."""
        return self._evidence.n_tests_pdsep

    @property
    def ambiguous_triples(self) -> tuple[tuple[str, str, str], ...]:
        """The unshielded triples whose middle node the tests called neither a collider nor not."""
        names = self.graph.nodes
        return tuple((names[a], names[b], names[c]) for a, b, c in self._evidence.ambiguous)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that the search read, with names for its variables and pairs."""
        settings: dict[str, Any] = {
            name: self._pairs(value) if isinstance(value, np.ndarray) else value
            for name, value in self.options.used_by(self.method).items()
        }
        if self.method == "fci" and (context := self.options.context_vars):
            settings["context_vars"] = tuple(self.graph.nodes[i] for i in context)
        return settings

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as ``--json`` prints it."""
        graph = self.graph
        summary = {
            "method": self.method,
            "graph_type": type(graph).__name__,
            "nodes": graph.nodes,
            "edges": [tuple(link) for link in graph.edges],
            "directed_edges": graph.directed_edges,
            "bidirected_edges": graph.bidirected_edges,
            "valid": self.valid,
            "n": self.n,
            "test": self.test,
            "settings": self.settings,
            "backend": self.backend,
            "versions": dict(self.versions),
            "cut_short": self.cut_short,
            "checks": [check._asdict() for check in self.data_checks],
            "notes": self.notes,
            "order_dependent": _records(self.order_dependent),
            "decided_by_knowledge": _records(self.decided_by_knowledge),
            "overruled_triples": self.overruled_triples,
        }
        if self.evidence is None:
            return summary
        return summary | {
            "separating_sets": [
                {"pair": pair, "given": given} for pair, given in self.separating_sets.items()
            ],
            "p_max": self.p_max.to_numpy().tolist(),
            "n_tests": self.n_tests,
            "n_tests_pdsep": self.n_tests_pdsep,
            "ambiguous_triples": self.ambiguous_triples,
        }

    @cached_property
    def _order_check(self) -> OrderCheck | None:
        return self.check_order() if self.check_order else None

    @property
    def _evidence(self) -> Evidence:
        if self.evidence is None:
            raise BackendError(f"The backend {self.backend!r} returned a graph but not its tests.")
        return self.evidence

    def _pairs(self, matrix: np.ndarray) -> list[Edge]:
        names = self.graph.nodes
        return [(names[a], names[b]) for a, b in np.argwhere(np.triu(matrix, 1)).tolist()]

    def __repr__(self) -> str:
        graph = self.graph
        facts = [f"{len(graph.nodes)} variables"]
        if self.n is not None:
            facts.append(f"n = {self.n:,}")
        facts.append(f"{self.test} at alpha = {self.options.alpha:g}")
        if self.evidence is not None:
            facts.append(f"{sum(self.n_tests) + sum(self.n_tests_pdsep):,} tests")
        if self.backend != "native":
            facts.append(f"backend {self.backend}")
        title = "Skeleton" if self.method == "skeleton" else self.method.upper()
        lines = [f"{title}: {', '.join(facts)}", ""]
        lines += [f"  {write_link(link)}" for link in graph.edges] or ["  (no edges)"]
        lone = [quote(graph.nodes[i]) for i in np.flatnonzero(~graph.adjacent.any(axis=0))]
        remarks = [f"No edge meets {', '.join(lone)}."] if lone and graph.edges else []
        remarks += self._remarks()
        return "\n".join([*lines, *([""] if remarks else []), *remarks])

    def _remarks(self) -> list[str]:
        remarks = []
        is_pag = isinstance(self.graph, PAG)
        if is_pag and self.graph.edges:
            remarks.append("An arrowhead: not a cause of the other end. A circle: undetermined.")
        if self.evidence is not None and self.evidence.ambiguous:
            remarks.append(f"Ambiguous triples, left unoriented: {len(self.evidence.ambiguous)}.")
        if not self.valid:
            members, kind = ("MAGs", "PAG") if is_pag else ("DAGs", "CPDAG")
            remarks.append(f"This is not a valid {kind}: no class of {members} has these marks.")
        if self.cut_short:
            remarks.append(f"Cut short ({self.cut_short}): edges that were not tested remain.")
        return [*remarks, *self.notes]


def _records(versions: Versions) -> list[dict[str, Any]]:
    return [
        {"pair": pair, "edges": [link and tuple(link) for link in links]}
        for pair, links in versions.items()
    ]
