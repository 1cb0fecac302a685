"""pcalg's ``ida``, ``idaFast`` and ``jointIda``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, Unpack

import numpy as np

from pyhybridadmg.api.graph_data import as_graph, load_nodes
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.graphs.orientations import DagCounter, Orientation
from pyhybridadmg.graphs.questions import name_list
from pyhybridadmg.graphs.reach import bits, members, row_sets
from pyhybridadmg.graphs.types import ADMG, CPDAG, DAG, PartlyDirectedGraph
from pyhybridadmg.results.ida import Case, IdaResult
from pyhybridadmg.sem.ida import (
    by_modified_cholesky,
    by_recursive_regressions,
    optimal_set,
    regress,
)
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.graphs.questions import Names
    from pyhybridadmg.measure.loading import Reading

_TECHNIQUES: Final = {"RRC": by_recursive_regressions, "MCD": by_modified_cholesky}
_NO_CLASS: Final = (
    "No DAG has the graph's edges, as can happen when PC's tests contradict each other. The sets "
    "of parents are those that make no new collider at the cause, and none need be right."
)
_NO_SET: Final = "Where no adjustment set is valid the effect is NaN. joint_ida needs none."


def ida(
    data: Data,
    x: Names,
    y: Names,
    graph: object,
    method: Literal["local", "optimal", "global"] = "local",
    *,
    y_notparent: bool = False,
    **reading: Unpack[Reading],
) -> IdaResult:
    """Estimate the total effect of `x` on `y` in each DAG of a class, as pcalg's ``ida`` does.

    It assumes linear effects and no hidden confounder. The standard errors take the graph as known.

    Parameters
    ----------
    x, y
        A name or several. Several causes need ``method="optimal"``, or `joint_ida`.
    graph
        A `CPDAG`, a `PDAG` or a `DAG`; a result that has one; or what `read_graph` takes.
    method
        ``"local"`` adjusts for each possible set of parents of `x`. ``"global"`` also counts the
        DAGs that have each set. ``"optimal"`` adjusts for the set with the least variance.
    y_notparent
        Whether to take any edge between a single `x` and a single `y` as ``x -> y``.

    Examples
    --------
    >>> from pyhybridadmg import Covariance
    >>> chain = Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=100)
    >>> ida(chain, "X2", "X3", "X1 -- X2 -- X3").effects
    array([0.5, 0.5, 0. ])
    """
    require_choice("method", method, ("local", "optimal", "global"))
    asked = _Question.of(data, x, y, graph, reading)
    if len(asked.xs) > 1 and method != "optimal":
        raise SettingError("Several causes need method='optimal' (--method optimal), or joint_ida.")
    if y_notparent and (method == "optimal" or len(asked.ys) > 1):
        raise SettingError("y_notparent is for a single outcome, and not for method='optimal'.")
    notes: list[str] = []
    if method == "optimal":
        cases = list(_optimal_cases(asked))
        notes += [_NO_SET] * any(np.isnan(case.effects).any() for case in cases)
    else:
        counted = _counted(asked) if method == "global" else dict.fromkeys(_local(asked, notes))
        if y_notparent:
            counted = _without_parent(counted, asked)
        elif method == "local" and all(
            given & bits(asked.ys) == bits(asked.ys) for given in counted
        ):
            counted = {min(counted): None}  # As in pcalg, a certain parent gets one zero.
        cases = [
            Case((asked.names(given),), *asked.regression(asked.ys, given), dags=dags)
            for given, dags in counted.items()
        ]
    return asked.result(method, cases, notes)


def joint_ida(
    data: Data,
    x: Names,
    y: Names,
    graph: object,
    technique: Literal["RRC", "MCD"] = "RRC",
    **reading: Unpack[Reading],
) -> IdaResult:
    """Estimate the effect of each of `x` while the others are held, as pcalg's ``jointIda`` does.

    There is a case for each choice of parents for all the causes that some DAG of the class has.
    `technique` is ``"RRC"``, for recursive regressions, or ``"MCD"``, for a modified Cholesky
    decomposition. The other arguments are those of `ida`.
    """
    require_choice("technique", technique, _TECHNIQUES)
    asked = _Question.of(data, x, y, graph, reading)
    cases = []
    for directed in asked.orientation().around(bits(asked.xs)):
        parents = [directed.parents[cause] for cause in asked.xs]
        effects = _TECHNIQUES[technique](asked.data.correlation, asked.xs, asked.ys, parents)
        cases.append(Case(tuple(map(asked.names, parents)), effects * asked.units(asked.ys)))
    return asked.result(technique, cases, [])


class _Question(NamedTuple):
    """Checked arguments. The data has the graph's nodes, in their order."""

    data: Dataset
    graph: Graph
    x: str | tuple[str, ...]
    y: str | tuple[str, ...]
    xs: list[int]
    ys: list[int]

    @classmethod
    def of(cls, data: Data, x: Names, y: Names, source: object, reading: Reading) -> _Question:
        graph = as_graph(source)
        if isinstance(graph, DAG | ADMG) and graph.hidden:
            graph = graph.projection()
        is_dag = isinstance(graph, DAG | ADMG) and not graph.bidirected_edges
        if not (is_dag or isinstance(graph, PartlyDirectedGraph)):
            raise GraphError(
                f"IDA needs a DAG or a class of DAGs, with no hidden confounder, but this "
                f"{type(graph).__name__} allows some. Use adjustment_sets, or fit and its effects."
            )
        x, y = (names if isinstance(names, str) else tuple(name_list(names)) for names in (x, y))
        xs, ys = ([*map(graph.index, name_list(names))] for names in (x, y))
        if not xs or not ys or len({*xs, *ys}) < len(xs) + len(ys):
            raise SettingError("Name at least one cause and one outcome, and none twice.")
        return cls(load_nodes(data, graph, reading), graph, x, y, xs, ys)

    def orientation(self) -> Orientation:
        if isinstance(self.graph, PartlyDirectedGraph):
            return self.graph.orientation
        return Orientation(self.graph.causes.parents, [0] * self.data.p)

    def names(self, nodes: int) -> tuple[str, ...]:
        return tuple(self.graph.nodes[i] for i in members(nodes))

    def units(self, ys: Sequence[int]) -> Floats:
        return self.data.scale[ys, None] / self.data.scale[self.xs]

    def regression(self, ys: Sequence[int], given: int) -> tuple[Floats, Floats]:
        """Return effects and standard errors, on the data's own scale."""
        effects, variances = regress(self.data.correlation, self.xs, ys, given)
        freedom, units = self.data.n - 1 - len(self.xs) - given.bit_count(), self.units(ys)
        return effects * units, np.sqrt(variances / (freedom if freedom > 0 else np.nan)) * units

    def result(self, method: str, cases: Iterable[Case], notes: list[str]) -> IdaResult:
        every = (*self.data.notes, *notes)
        return IdaResult(method, self.x, self.y, tuple(cases), self.data.n, every, self.data.checks)


def _local(asked: _Question, notes: list[str]) -> list[int]:
    """Return the possible sets of parents of a single cause."""
    graph, (x,) = asked.graph, asked.xs
    try:
        closed = asked.orientation()
    except GraphError:
        notes.append(_NO_CLASS)
        loose = row_sets(graph.undirected | graph.bidirected)
        return Orientation(row_sets(graph.directed.T), loose).local_parents(x)
    if isinstance(graph, CPDAG):
        return closed.local_parents(x)
    return [directed.parents[x] for directed in closed.around(1 << x)]


def _counted(asked: _Question) -> dict[int, int | None]:
    """Return the number of DAGs with each set of parents of a single cause."""
    closed, (x,) = asked.orientation(), asked.xs
    count = DagCounter(closed)
    return {directed.parents[x]: count(directed) for directed in closed.around(1 << x)}


def _without_parent(counted: dict[int, int | None], asked: _Question) -> dict[int, int | None]:
    """Keep the sets that lack the outcome. If the graph has ``y -> x``, take it out of each."""
    outcome = 1 << asked.ys[0]
    kept = {given: dags for given, dags in counted.items() if not given & outcome}
    return kept or {given ^ outcome: dags for given, dags in counted.items()}


def _optimal_cases(asked: _Question) -> Iterator[Case]:
    causes = bits(asked.xs)
    for directed in asked.orientation().around(causes):
        effects, se = np.full((2, len(asked.ys), len(asked.xs)), np.nan)
        sets = [optimal_set(directed, causes, 1 << y) for y in asked.ys]
        for i, (y, given) in enumerate(zip(asked.ys, sets, strict=True)):
            if given is not None:
                effects[i : i + 1], se[i : i + 1] = asked.regression([y], given)
        parents = tuple(asked.names(directed.parents[x]) for x in asked.xs)
        used = (
            None if z in (None, 1 << y) else asked.names(z or 0)
            for y, z in zip(asked.ys, sets, strict=True)
        )
        yield Case(parents, effects, se, tuple(used))
