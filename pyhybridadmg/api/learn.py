"""The main job."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pyhybridadmg import backends
from pyhybridadmg.api.experiments import declare, settings_of, without_contexts
from pyhybridadmg.data.intake import require_full_rank
from pyhybridadmg.discovery.best import representative, rescored
from pyhybridadmg.discovery.experiments.contexts import contexts_of
from pyhybridadmg.discovery.factors.search import MOST_FACTORS, with_factors
from pyhybridadmg.discovery.nearly_empty import fullest_first
from pyhybridadmg.discovery.penalty import PenaltyLike
from pyhybridadmg.discovery.published import method_options, published
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.task import Best, Factors, Task
from pyhybridadmg.discovery.tempered.sweeps import SAME_SCORE
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike, resolve
from pyhybridadmg.measure.loading import Reading, load_with
from pyhybridadmg.measure.options import Options
from pyhybridadmg.posterior.bow import likely_bow
from pyhybridadmg.posterior.margins import Margin, margins_of
from pyhybridadmg.posterior.near import Near, near_best
from pyhybridadmg.posterior.sampling import sample
from pyhybridadmg.results.knowledge_effect import KnowledgeEffect
from pyhybridadmg.results.result import Result
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.equivalence import equivalence_class
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.settings import require_between, require_choice, require_count

if TYPE_CHECKING:
    from pyhybridadmg.api.targets import Targets
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.discovery.best import Method
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.posterior.draws import Draws


def learn(
    data: Data,
    *,
    method: Literal["tempered", "hybrid", "greedy"] = "tempered",
    penalty: PenaltyLike = "auto",
    knowledge: KnowledgeLike = None,
    seed: int = 0,
    effort: float = 1.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    backend: backends.BackendLike = "native",
    margins: bool = True,
    factors: Factors = "auto",
    environment: str | None = None,
    targets: Targets | None = None,
    other_targets: bool = True,
    **options: Any,
) -> Result:
    """Find the best bow-free ADMG, fit it, and give the probability of each edge and cause.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, a path or a `Covariance`.
    method
        ``"tempered"``, our own search; ``"hybrid"``, Turnbull's (2024); or ``"greedy"``, the hill
        climbing of Nowzohour et al. (2017).
    penalty
        What an edge costs: ``"bic"``, ``"ebic"``, or a multiple of BIC's ``log n``. ``"auto"`` is
        BIC with a prior on the kinds of edge, learned from the data. For ``"hybrid"`` it is BIC.
    knowledge
        A `Knowledge`, or the path of a Tetrad knowledge file.
    seed
        The same seed gives the same result, whatever `n_jobs` is.
    effort
        Scales the work of the tempered search and the number of draws.
    time_limit
        Seconds after which to return the best graph so far. Ctrl-C does the same.
    n_jobs
        The number of threads. The default takes every core.
    progress
        Whether to show progress on standard error. The default does in a terminal or notebook.
    backend
        Where the hybrid method's FCI and RICF run, and the final graph is refitted: ``"native"``,
        ``"r"``, ``"auto"``, a `Mixed` or an object of your own.
    margins
        Whether to draw graphs, for the probabilities, and to find what the knowledge decided.
    factors
        How many hidden factors the graph has. ``"auto"`` finds out. Other methods have none.
    environment
        The column that says which condition of an experiment each row is from.
    targets
        The variables on which some conditions are known to act. ``[]`` marks a control.
    other_targets
        Whether to look for targets beyond those.
    **options
        Options of `load`, such as ``exclude``, ``cluster`` and ``plain``; and the method's own,
        which are the fields of `HybridOptions` or `GreedyOptions`.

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
    own = method_options(method, options)
    search = published(own) if own else with_factors

    if isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.read(knowledge)
    with control.lent():
        dataset = load_for(method, knowledge, data, reading, environment)
    require_full_rank(dataset)
    contexts = None
    if environment is not None:
        contexts = contexts_of(dataset, declare(dataset, method, targets, other_targets))
        dataset = contexts.within
    elif targets is not None:
        raise SettingError("targets needs environment (--environment), the column of conditions.")
    task = Task.of(dataset, knowledge, penalty, seed, effort, backends.resolve(backend), control)
    task = replace(task, factors=_factors(factors, method, dataset))
    settings: dict[str, Any]
    settings = {"method": method, "penalty": penalty, "seed": int(seed), "effort": float(effort)}
    settings |= {"time_limit": time_limit, "backend": task.backend.name, "margins": bool(margins)}
    settings |= {"factors": factors}
    settings |= asdict(own) if own else {}

    with control, control.lent():
        if contexts:
            settings |= {"environment": environment, "margins": True} | settings_of(contexts)
            best, contexts = contexts.search(search, task)
            joint, _ = _weighed(best, None, contexts.joint, settings, None)
            result = without_contexts(joint, contexts, knowledge)
        else:
            best = fullest_first(search, task)
            result, best = _weighed(best, task if own else None, dataset, settings, knowledge)
            if margins and knowledge is not None and not control.stopped:
                effect = _knowledge_effect(search, task, best)
                effect = effect and effect.reordered(dataset.names)
                result = replace(result, knowledge_effect=effect)
    return replace(result, cut_short=control.cut_short)


def _weighed(
    best: Best,
    afresh: Task | None,
    dataset: Dataset,
    settings: dict[str, Any],
    knowledge: KnowledgeLike,
) -> tuple[Result, Best]:
    """Draw graphs, if the settings ask for them. A published method's draws start `afresh`."""
    draws = None
    if settings["margins"] and not best.task.control.stopped:
        draws = sample(fullest_first(with_factors, afresh) if afresh else best)
    if draws and not afresh:
        best = _improved(best, draws)
    result = _result(best, dataset, settings, knowledge)
    return _with_draws(result, best, draws) if draws else result, best


def load_for(
    method: str,
    knowledge: KnowledgeLike,
    data: Data,
    reading: Reading,
    environment: str | None = None,
    progress: bool | None = None,
) -> Dataset:
    """Load data as `learn` does. The published methods take it as given."""
    defaults = Options(plain=method != "tempered", environment=environment)
    if isinstance(knowledge, Knowledge):
        defaults = replace(defaults, assigned=knowledge.randomized, named=knowledge.names)
    return load_with(defaults, data, reading, progress)


def best_graph(data: Data, **options: Any) -> ADMG:
    """Return the graph of `learn`, without the draws."""
    return learn(data, **{**options, "margins": False}).graph


def _factors(factors: Factors, method: str, dataset: Dataset) -> Factors:
    """Check the number of factors. The thesis's plain model has none, unless it is given."""
    if isinstance(factors, str) and factors == "auto":
        return 0 if dataset.plain else factors
    require_count("factors", factors, 0, MOST_FACTORS)
    if factors and method != "tempered":
        raise SettingError(f"The {method} method has no factors. Leave out one of the two options.")
    return factors


def _improved(best: Best, draws: Draws) -> Best:
    """Return the best graph, now that the draws have had their chance to find a better one."""
    if (
        not best.task.hidden
        and draws.scores(best.task.score(best.penalty)).min() < best.candidate.score - SAME_SCORE
    ):
        for found in near_best(best, draws)[:1]:
            if found.score < best.candidate.score:
                better = representative(best.task, found, best.penalty, best.searched)
                return better._replace(notes=best.notes, core=best.core, others=best.others)
    return best


def _result(
    best: Best, dataset: Dataset, settings: dict[str, Any], knowledge: KnowledgeLike
) -> Result:
    """Return the result without draws, in the data's order."""
    graph, backend = best.graph.reordered(dataset.names), best.task.backend
    estimate = best.estimate.reordered([*map(best.graph.index, graph.nodes)])
    if backend.ricf is not backends.NATIVE and not graph.hidden:
        edges = graph.directed, graph.bidirected
        theirs = backend.ricf.ricf(dataset.correlation, *edges, start=estimate[:2])
        if theirs.converged and theirs.misfit < estimate.misfit + 1e-6:
            estimate = theirs
    result = Result(
        Fit(
            graph, dataset, estimate, searched=True, backend=backend.name, versions=backend.versions
        ),
        {name: v.item() if isinstance(v, np.generic) else v for name, v in settings.items()},
        best.penalty,
        {(a, b): Margin() for a, _, b in graph.edges},
        knowledge=knowledge,
        agreed=best.searched.agreed,
        notes=best.notes,
    )
    # The search's prices may not be the last, so its scores are given as distances from its best.
    offset = result.score - best.searched.points[0].score
    return replace(result, trace=tuple((at, float(s + offset)) for at, s in best.searched.trace))


def _with_draws(result: Result, best: Best, draws: Draws) -> Result:
    """Add all that comes from the draws."""
    names, draws = result.graph.observed, draws.select(best.graph.observed)
    near = tuple(
        Near(found.graph(best.graph.nodes).reordered(names), found.score - best.candidate.score)
        for found in near_best(best, draws)
    )
    bow, draws = likely_bow(best, draws, result.fit), draws.select(names)
    margins = margins_of(result.graph, draws, result.all_knowledge)
    return replace(result, margins=margins, near=near, bow=bow, draws=draws)


def _knowledge_effect(search: Method, task: Task, best: Best) -> KnowledgeEffect | None:
    """Search again without the knowledge, and compare."""
    implied = resolve(with_design(None, task.data, confounded=True), task.data.names)
    nothing = implied or Constraints.none(task.data.p)
    free = fullest_first(search, replace(task, constraints=nothing, with_bows=nothing))
    if task.control.cut_short:
        return None
    without = rescored(free.candidate, task, free.penalty, best.penalty)
    cost = best.candidate.score - without.score
    if task.learns_prior:  # The prior does not speak of a required pair, so BIC prices its edge.
        p, required = task.data.p, ~task.constraints.absent
        prices, bic = task.score(best.penalty), Score.uniform(task.data.n, math.log(task.data.n))
        for sign, graph in (-1, best.candidate), (1, without):
            edges = [matrix[:p, :p] & required for matrix in graph.edges]
            cost += sign * (prices.prices(*edges) - bic.prices(*edges))
    # At no cost, this graph was open to that search too, so the data alone would take its class.
    members = equivalence_class(best.graph, nothing) if cost <= 0 else free.members
    effect = KnowledgeEffect.between_classes(best.members, members, max(cost, 0.0))
    if not best.graph.hidden or cost <= 0:
        return effect
    # Two searches for factors differ by chance too, so only edges at the named variables are sure
    # to be the knowledge's doing.
    differing = np.any(
        [mine != other for mine, other in zip(task.constraints, nothing, strict=True)], axis=0
    )
    counts = differing.sum(axis=0) + differing.sum(axis=1)
    return effect.at(
        {
            name
            for name, count in zip(task.data.names, counts, strict=True)
            if 2 * count > counts.max()
        }
    )
