"""The main job."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pyhybridadmg import backends
from pyhybridadmg.data.intake import Reading, load, require_full_rank
from pyhybridadmg.discovery import hybrid
from pyhybridadmg.discovery.assessment import MARGIN, Margin, Near, Winner, assess, representative
from pyhybridadmg.discovery.bows.check import find_bow
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.penalty import PenaltyLike
from pyhybridadmg.discovery.penalty import resolve as resolve_penalty
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.search import Searched, search
from pyhybridadmg.discovery.tempered.starts import from_fci
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike
from pyhybridadmg.graphs.knowledge import resolve as resolve_knowledge
from pyhybridadmg.results.result import Result
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.ricf import ricf
from pyhybridadmg.settings import require_between, require_choice, require_count

if TYPE_CHECKING:
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.marks import Edge
    from pyhybridadmg.protocols import Backend

Method = Literal["tempered", "hybrid", "greedy"]


def learn(
    data: Data,
    *,
    method: Method = "tempered",
    penalty: PenaltyLike = "auto",
    knowledge: KnowledgeLike = None,
    seed: int = 0,
    effort: float = 1.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    backend: backends.BackendLike = "native",
    margins: bool = True,
    **options: Any,
) -> Result:
    """Find the bow-free ADMG with the lowest BIC, fit it, and say what the data determine.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, a path or a `Covariance`.
    method
        ``"tempered"``, our own search; ``"hybrid"``, Turnbull's (2024); or ``"greedy"``, the hill
        climbing of Nowzohour et al. (2017).
    penalty
        What an edge costs: ``"bic"``, ``"ebic"``, or a multiple of BIC's ``log n``. ``"auto"`` is
        BIC, raised where rows are few for the number of variables. For ``"hybrid"`` it is BIC.
    knowledge
        A `Knowledge`, or the path of a Tetrad knowledge file.
    seed
        The same seed gives the same result, whatever `n_jobs` is.
    effort
        Scales the work of the tempered search and of the margins.
    time_limit
        Seconds after which to return the best graph so far. Ctrl-C does the same.
    n_jobs
        The number of threads. The default takes every core.
    progress
        Whether to show progress on standard error. The default does in a terminal or notebook.
    backend
        Where FCI runs, and the hybrid method's RICF: ``"native"``, ``"r"``, ``"auto"``, a `Mixed`
        or an object of your own.
    margins
        Whether to weigh each edge against the best graph without it, and to look for a bow.
    **options
        Options of `load`, such as ``n`` and ``exclude``; and the method's own, which are the
        fields of `HybridOptions` or `GreedyOptions`.

    Examples
    --------
    >>> from pyhybridadmg import ADMG, random_model
    >>> truth = ADMG.parse("a -> b -> c -> d; b <-> d")
    >>> result = learn(random_model(truth, seed=1).sample(5000))
    >>> result.graph == truth
    True
    """
    require_choice("method", method, ("tempered", "hybrid", "greedy"))
    require_count("seed", seed)
    require_between("effort", effort, 0, 1e6)
    control = Control(n_jobs=n_jobs, progress=progress, time_limit=time_limit, anytime=True)
    reading: Any = {key: options.pop(key) for key in Reading.__annotations__ if key in options}
    own_options = _method_options(method, options)
    dataset = load(data, **reading)
    require_full_rank(dataset)
    if isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.read(knowledge)
    constraints = resolve_knowledge(knowledge, dataset.names)
    plain = method == "hybrid" and isinstance(penalty, str) and penalty == "auto"
    cost = resolve_penalty("bic" if plain else penalty, dataset.n, dataset.p)
    halves = backends.resolve(backend)

    order = _canonical_order(dataset)
    ordered = dataset.select([dataset.names[i] for i in order])
    problem = Problem(
        ordered.correlation,
        Score.uniform(dataset.n, cost.per_edge),
        constraints and constraints.select(order),
    )
    with control:
        if method == "tempered":
            bounded = halves.fci is backends.NATIVE
            start = partial(from_fci, ordered, problem, halves.fci, bounded, control)
            found, notes = search(problem, start, seed, effort, control), tuple[str, ...]()
        else:
            found, notes = _published(ordered, problem, halves, own_options, seed, control)
        assessment = assess(
            problem,
            representative(problem, ordered.names, found.points[0], control),
            found,
            challenged=margins,
            adopt=method == "tempered",
            seed=seed,
            effort=effort,
            control=control,
        )
        fit = _fit(assessment.winner, dataset, halves)
        near = tuple(Near(g.reordered(dataset.names), excess) for g, excess in assessment.near)
        bow = None
        outdone = bool(near) and near[0].excess < -MARGIN
        if margins and not outdone and not control.stopped:
            members, graphs = assessment.winner.members, [graph for graph, _ in near]
            bow = find_bow(
                fit,
                cost.per_edge,
                knowledge=knowledge,
                members=members,
                near=graphs,
                control=control,
            )

    offset = fit.bic - dataset.n * fit.estimate.misfit - np.log(dataset.n) * len(fit.graph.edges)
    settings: dict[str, Any]
    settings = {"method": method, "penalty": penalty, "seed": int(seed), "effort": float(effort)}
    settings |= {"time_limit": time_limit, "backend": halves.name, "margins": bool(margins)}
    settings |= asdict(own_options) if own_options else {}
    return Result(
        fit,
        {name: v.item() if isinstance(v, np.generic) else v for name, v in settings.items()},
        cost,
        {(a, b): _oriented(assessment.margins, a, b) for a, _, b in fit.graph.edges},
        near=near,
        bow=bow,
        knowledge=knowledge,
        cut_short=control.cut_short,
        agreed=assessment.agreed,
        trace=tuple((sweeps, float(score + offset)) for sweeps, score in found.trace),
        notes=notes,
    )


def best_graph(data: Data, **options: Any) -> ADMG:
    """Return the graph of `learn`, without the margins or the check for a bow."""
    return learn(data, **{**options, "margins": False}).graph


def _canonical_order(dataset: Dataset) -> list[int]:
    """Order the variables by the data, so that a search cannot depend on how they were given."""
    strength = (dataset.correlation**2).sum(axis=0).round(5).tolist()
    return sorted(range(dataset.p), key=lambda i: (strength[i], dataset.names[i]))


def _method_options(method: Method, options: dict[str, Any]) -> Any:
    """Return the method's own settings, checked; the tempered search has none."""
    kind: type | None = hybrid.HybridOptions if method == "hybrid" else None
    if method == "greedy":
        from pyhybridadmg.discovery.greedy import GreedyOptions

        kind = GreedyOptions
    known = [field.name for field in fields(kind)] if kind else []
    if unknown := [name for name in options if name not in known]:
        offer = f" Its options are {', '.join(known)}." if known else ""
        raise SettingError(f"The {method} method has no option {unknown[0]!r}.{offer}")
    return kind and kind(**options)


def _published(
    dataset: Dataset, problem: Problem, halves: Backend, options: Any, seed: int, control: Control
) -> tuple[Searched, tuple[str, ...]]:
    """Run the hybrid or the greedy method, whichever the options are for."""
    constraints, penalty = problem.constraints, problem.score.directed
    if isinstance(options, hybrid.HybridOptions):
        graph, estimate, notes = hybrid.search(
            dataset,
            halves,
            options,
            constraints=constraints,
            penalty=penalty,
            seed=seed,
            control=control,
        )
    else:
        from pyhybridadmg.discovery import greedy

        graph, estimate, notes = greedy.search(
            dataset, constraints, seed, control, penalty, options
        )
    if not np.isfinite(estimate.misfit):
        estimate = ricf(problem.correlation, graph.directed, graph.bidirected)
    edges = graph.directed, graph.bidirected
    score = problem.score.of(estimate.misfit, *edges)
    return Searched([Candidate.of(*edges, estimate[:2], score)]), notes


def _fit(winner: Winner, dataset: Dataset, halves: Backend) -> Fit:
    """Return the winner's fit in the data's order: the backend's own, unless that is worse."""
    order = [winner.graph.index(name) for name in dataset.names]
    square, estimate = np.ix_(order, order), winner.estimate
    estimate = estimate._replace(weights=estimate.weights[square], errors=estimate.errors[square])
    graph = winner.graph.reordered(dataset.names)
    if halves.ricf is not backends.NATIVE:
        edges = graph.directed, graph.bidirected
        theirs = halves.ricf.ricf(dataset.correlation, *edges, start=estimate[:2])
        estimate = (
            theirs if theirs.converged and theirs.misfit < estimate.misfit + 1e-6 else estimate
        )
    return Fit(
        graph, dataset, estimate, searched=True, backend=halves.name, versions=halves.versions
    )


def _oriented(margins: Mapping[Edge, Margin], a: str, b: str) -> Margin:
    """Return the margin of an edge as read from `a` to `b`."""
    return margins[a, b] if (a, b) in margins else margins[b, a].mirrored()
