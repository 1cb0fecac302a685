"""Fitting a given graph."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pyhybridadmg.backends import NATIVE, BackendLike, ricf_half
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.intake import NEEDS_ROWS, require_full_rank
from pyhybridadmg.errors import DataError, GraphError, SettingError
from pyhybridadmg.formats import sources
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.reading import graph_of
from pyhybridadmg.graphs.types import ADMG, AcyclicGraph, AncestralGraph, PartlyDirectedGraph
from pyhybridadmg.measure.loading import load_with
from pyhybridadmg.measure.options import Options
from pyhybridadmg.protocols import name_of, versions_of
from pyhybridadmg.runtime.files import protect
from pyhybridadmg.sem.concentration import with_undirected
from pyhybridadmg.sem.factors import unit_scaled
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.identification import (
    instrumental_start,
    require_identified,
    require_identified_margin,
)
from pyhybridadmg.sem.maximum import climb, maximise
from pyhybridadmg.sem.ricf import MAX_ITER, TOL
from pyhybridadmg.sem.simulation import Model
from pyhybridadmg.settings import require_between, require_count

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.formats.codings import Coding
    from pyhybridadmg.measure.loading import Reading

_ONE_MEMBER = {"CPDAG": "to_dag", "PDAG": "to_dag", "PAG": "to_mag"}


def fit(
    graph: Graph | str | os.PathLike[str],
    data: Data,
    *,
    coding: Coding | None = None,
    markers: Mapping[str, str] | None = None,
    backend: BackendLike = "native",
    start: Fit | Model | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    robust: bool = False,
    **reading: Unpack[Reading],
) -> Fit:
    """Fit a graph by maximum likelihood, as ggm's ``fitAncestralGraph`` and lavaan's ``sem`` do.

    Parameters
    ----------
    graph
        An `ADMG`, a `DAG`, an ancestral or undirected graph, or any text or file that
        `read_graph` takes, such as arrows or a lavaan model. It may have hidden nodes and bows, if
        it is identified.
    data
        A table, a file or a `Covariance`. Columns that the graph does not name are left out.
    coding
        The coding of a matrix that does not show it.
    markers
        For a hidden node, the child whose loading is fixed at 1, or the node itself to fix its
        error variance instead. The default is what a lavaan model says, or else the first child
        that has no other hidden parent.
    backend
        ``"native"``, ``"r"`` for ggm, ``"auto"``, or an object with a ``ricf`` method.
    start
        An earlier `Fit` or a `Model`, perhaps of another graph, to climb from. The default tries
        several starts and keeps the highest maximum.
    max_iter
        The most sweeps over the nodes from one start. A fit that needs more is not `converged`.
    tol
        The fit has converged when sweeps lower ``deviance / n`` by less than this.
    robust
        Whether to give sandwich standard errors, which do not assume normal errors. They are
        always given with ``cluster``, ``time``, ``lags`` or ``weights``.
    **reading
        Options for `load`, such as ``n`` and ``missing``. As in lavaan, the data are taken as
        given, and clusters change only the errors; ``plain=False`` and ``within=True`` do more.

    Examples
    --------
    >>> from pyhybridadmg import Covariance
    >>> matrix = [[1.0, 0.5, 0.3], [0.5, 1.0, 0.5], [0.3, 0.5, 1.0]]
    >>> chain = fit("X1 -> X2 -> X3", Covariance(matrix, n=100))
    >>> print(f"{chain.coefficients.loc['X1', 'X2']:.2f}, {chain.deviance:.3f} on {chain.df} df")
    0.50, 0.445 on 1 df
    """
    graph, stated = (
        read_model(graph, coding) if isinstance(graph, str | os.PathLike) else (graph, {})
    )
    graph = _checked(graph)
    markers = _markers(graph, stated, markers or {})
    marked = np.array([graph.index(markers[name]) for name in graph.hidden], dtype=np.int64)
    if graph.hidden and isinstance(graph, AcyclicGraph):
        require_identified_margin(graph, marked)
    if isinstance(graph, ADMG):
        require_identified(graph)
    require_count("max_iter", max_iter, 1, 10**9)
    require_between("tol", tol)
    half = ricf_half("native" if graph.hidden and backend == "auto" else backend)
    if graph.hidden and half is not NATIVE:
        raise SettingError("Only backend='native' fits a graph with hidden nodes.")
    dataset = load_for(graph, data, **reading).select(graph.observed)
    if robust and dataset.rows is None:
        raise DataError(NEEDS_ROWS)
    require_full_rank(dataset)

    problem = dataset.correlation, graph.directed, graph.bidirected
    limits: dict[str, Any] = {"max_iter": int(max_iter), "tol": float(tol)}
    undirected = bool(graph.undirected.any())
    first = None if start is None else _rescaled(start, graph, dataset)
    if half is NATIVE and first is None:
        estimate = maximise(*problem, n=dataset.n, **limits)
    elif half is NATIVE:
        estimate = climb(*problem, start=first, proper=False, **limits)
    else:
        if first is None and (graph.directed & graph.bidirected).any():
            first = instrumental_start(*problem)
        if undirected and "undirected" in inspect.signature(half.ricf).parameters:
            limits["undirected"], undirected = graph.undirected, False
        estimate = half.ricf(*problem, start=first, **limits)
    if undirected:
        estimate = with_undirected(estimate, dataset.correlation, graph.undirected, **limits)
    if graph.hidden:
        estimate = unit_scaled(estimate, dataset.p, marked)
    return Fit(
        graph,
        dataset,
        estimate,
        backend=name_of(half),
        versions=versions_of(half),
        markers=markers,
        robust=bool(robust),
    )


def load_for(graph: Graph, data: Data, **reading: Unpack[Reading]) -> Dataset:
    """Load the columns that a graph names, as `fit` reads them."""
    reading["columns"] = reading.get("columns") or graph.observed or None
    return load_with(Options(plain=True, within=False), data, reading)


def read_model(
    source: str | os.PathLike[str], coding: Coding | None = None
) -> tuple[Graph, Mapping[str, str]]:
    """Read a graph to fit, with any markers. ``--`` is an ancestral graph's undirected edge."""
    if isinstance(source, str) and source.isidentifier() and not Path(source).exists():
        return ADMG([source]), {}
    protect(source)
    view = sources.read(source, coding)
    graph = graph_of(view)
    if not isinstance(graph, PartlyDirectedGraph):
        return graph, view.markers
    try:  # A CPDAG that is also ancestral is the same model.
        return AncestralGraph(graph.nodes, graph.edges), {}
    except GraphError as error:
        raise GraphError(f"{error} {_stands_for_many(type(graph).__name__)}") from None


def _stands_for_many(kind: str) -> str:
    return (
        f"A {kind} stands for many graphs, each with its own estimates. "
        f"Fit one of them, such as graph.{_ONE_MEMBER[kind]}()."
    )


def _checked(graph: object) -> Graph:
    """Return a graph that stands for one model, or say why this does not."""
    kind = type(graph).__name__
    if not isinstance(graph, Graph):
        raise GraphError(
            f"fit takes a graph and then the data, as in fit('a -> b <-> c', frame), not a {kind}. "
            "ADMG.from_amat reads an adjacency matrix."
        )
    if kind in _ONE_MEMBER:
        raise GraphError(_stands_for_many(kind))
    if not graph.observed:
        raise GraphError(f"The graph has no {'observed ' * bool(graph.hidden)}nodes.")
    return graph


def _markers(graph: Graph, stated: Mapping[str, str], given: object) -> dict[str, str]:
    """Return the marker of each hidden node: the one given, the one stated, or the default."""
    if not isinstance(given, Mapping) or not set(given) <= set(graph.hidden):
        raise SettingError(
            f"markers must map hidden nodes to their children, not {given!r}. The hidden nodes are "
            f"{list(graph.hidden)}."
        )
    p, markers = len(graph.observed), {}
    rank = graph.directed[p:].sum(axis=0) > 1
    for name in graph.hidden:
        found = sorted(np.flatnonzero(graph.directed[graph.index(name)]), key=rank.__getitem__)
        allowed = [*(graph.nodes[child] for child in found), name]
        markers[name] = given.get(name, stated.get(name, allowed[0]))
        if markers[name] not in allowed:
            raise SettingError(f"The marker of {name!r} must be one of {allowed}.")
    return markers


def _rescaled(start: object, graph: Graph, dataset: Dataset) -> tuple[Floats, Floats]:
    """Return a start's ``(B, Ω)`` on the correlation scale; a node that it lacks starts alone."""
    if not isinstance(start, Fit | Model):
        raise SettingError(f"start must be a Fit or a Model, not a {type(start).__name__}.")
    if not set(start.graph.nodes) & set(dataset.names):
        raise SettingError("start has none of the graph's nodes.")
    for name in sorted(set(graph.hidden) - set(start.graph.nodes)):
        raise SettingError(f"start has no loadings for the hidden node {name!r}. Leave start out.")
    names, scale = list(graph.nodes), np.append(dataset.scale, np.ones(len(graph.hidden)))
    weights, errors = (
        matrix.reindex(index=names, columns=names).to_numpy()
        for matrix in (start.coefficients, start.error_covariance)
    )
    errors = errors / np.outer(scale, scale)
    return (
        np.nan_to_num(weights * scale[:, None] / scale),
        np.where(np.isnan(errors), np.eye(len(names)), errors),
    )
