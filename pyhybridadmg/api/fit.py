"""Fitting a given graph."""

from __future__ import annotations

import inspect
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pyhybridadmg.backends import NATIVE, BackendLike, ricf_half
from pyhybridadmg.data.intake import load, require_full_rank
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.reading import read_graph
from pyhybridadmg.graphs.types import ADMG, AncestralGraph, PartlyDirectedGraph
from pyhybridadmg.protocols import name_of, versions_of
from pyhybridadmg.runtime.files import protect
from pyhybridadmg.sem.concentration import with_undirected
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.identification import instrumental_start, require_identified
from pyhybridadmg.sem.maximum import climb, maximise
from pyhybridadmg.sem.ricf import MAX_ITER, TOL
from pyhybridadmg.sem.simulation import Model
from pyhybridadmg.settings import require_between, require_count

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data, Reading
    from pyhybridadmg.formats.codings import Coding

_ONE_MEMBER = {"CPDAG": "to_dag", "PDAG": "to_dag", "PAG": "to_mag"}


def fit(
    graph: Graph | str | os.PathLike[str],
    data: Data,
    *,
    coding: Coding | None = None,
    backend: BackendLike = "native",
    start: Fit | Model | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    **reading: Unpack[Reading],
) -> Fit:
    """Fit a graph by maximum likelihood, as ggm's ``fitAncestralGraph`` does.

    Parameters
    ----------
    graph
        An `ADMG`, a `DAG`, an ancestral or undirected graph, or any text or file that
        `read_graph` takes, such as arrows or a lavaan model. It may have identified bows.
    data
        A table, a file or a `Covariance`. Columns that the graph does not name are left out.
    coding
        The coding of a matrix that does not show it.
    backend
        ``"native"``, ``"r"`` for ggm, ``"auto"``, or an object with a ``ricf`` method.
    start
        An earlier `Fit` or a `Model`, perhaps of another graph, to climb from. The default tries
        several starts and keeps the highest maximum.
    max_iter
        The most sweeps over the nodes from one start. A fit that needs more is not `converged`.
    tol
        The fit has converged when sweeps lower ``deviance / n`` by less than this.
    **reading
        Options for `load`, such as ``n`` and ``missing``.

    Examples
    --------
    >>> from pyhybridadmg import Covariance
    >>> matrix = [[1.0, 0.5, 0.3], [0.5, 1.0, 0.5], [0.3, 0.5, 1.0]]
    >>> chain = fit("X1 -> X2 -> X3", Covariance(matrix, n=100))
    >>> print(f"{chain.coefficients.loc['X1', 'X2']:.2f}, {chain.deviance:.3f} on {chain.df} df")
    0.50, 0.445 on 1 df
    """
    graph = _checked(read_model(graph, coding) if isinstance(graph, str | os.PathLike) else graph)
    require_count("max_iter", max_iter, 1, 10**9)
    require_between("tol", tol)
    half = ricf_half(backend)
    reading["columns"] = reading.get("columns") or graph.nodes
    dataset = load(data, **reading).select(graph.nodes)
    require_full_rank(dataset)

    problem = dataset.correlation, graph.directed, graph.bidirected
    limits: dict[str, Any] = {"max_iter": int(max_iter), "tol": float(tol)}
    undirected = bool(graph.undirected.any())
    first = None if start is None else _rescaled(start, dataset)
    if half is NATIVE and first is None:
        estimate = maximise(*problem, n=dataset.n, **limits)
    elif half is NATIVE:
        estimate = climb(*problem, start=first, **limits)
    else:
        if first is None and (graph.directed & graph.bidirected).any():
            first = instrumental_start(*problem)
        if undirected and "undirected" in inspect.signature(half.ricf).parameters:
            limits["undirected"], undirected = graph.undirected, False
        estimate = half.ricf(*problem, start=first, **limits)
    if undirected:
        estimate = with_undirected(estimate, dataset.correlation, graph.undirected, **limits)
    return Fit(graph, dataset, estimate, backend=name_of(half), versions=versions_of(half))


def read_model(source: str | os.PathLike[str], coding: Coding | None = None) -> Graph:
    """Read a graph to fit, in which ``--`` is the undirected edge of an ancestral graph."""
    if isinstance(source, str) and source.isidentifier() and not Path(source).exists():
        return ADMG([source])
    protect(source)
    graph = read_graph(source, coding=coding)
    if not isinstance(graph, PartlyDirectedGraph):
        return graph
    try:  # A CPDAG that is also ancestral is the same model.
        return AncestralGraph(graph.nodes, graph.edges)
    except GraphError as error:
        raise GraphError(f"{error} {_stands_for_many(type(graph).__name__)}") from None


def _stands_for_many(kind: str) -> str:
    return (
        f"A {kind} stands for many graphs, each with its own estimates. "
        f"Fit one of them, such as graph.{_ONE_MEMBER[kind]}()."
    )


def _checked(graph: object) -> Graph:
    """Return a graph that stands for one identified model, or say why this does not."""
    kind = type(graph).__name__
    if not isinstance(graph, Graph):
        raise GraphError(
            f"fit takes a graph and then the data, as in fit('a -> b <-> c', frame), not a {kind}. "
            "ADMG.from_amat reads an adjacency matrix."
        )
    if kind in _ONE_MEMBER:
        raise GraphError(_stands_for_many(kind))
    if not graph.nodes:
        raise GraphError("The graph has no nodes.")
    if isinstance(graph, ADMG):
        require_identified(graph)
    return graph


def _rescaled(start: object, dataset: Dataset) -> tuple[Floats, Floats]:
    """Return a start's ``(B, Ω)`` on the correlation scale; a node that it lacks starts alone."""
    if not isinstance(start, Fit | Model):
        raise SettingError(f"start must be a Fit or a Model, not a {type(start).__name__}.")
    if not set(start.graph.nodes) & set(dataset.names):
        raise SettingError("start has none of the graph's nodes.")
    names, scale = list(dataset.names), dataset.scale
    weights, errors = (
        matrix.reindex(index=names, columns=names).to_numpy()
        for matrix in (start.coefficients, start.error_covariance)
    )
    errors = errors / np.outer(scale, scale)
    return (
        np.nan_to_num(weights * scale[:, None] / scale),
        np.where(np.isnan(errors), np.eye(len(names)), errors),
    )
