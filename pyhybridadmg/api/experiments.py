"""The steps that `learn` adds for an experiment: from its arguments, and back to the variables."""

from dataclasses import replace
from itertools import compress
from typing import Any, cast

import numpy as np

from pyhybridadmg.api.targets import Experiment, Targets
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import check_notes
from pyhybridadmg.discovery.experiments.contexts import Contexts, Declared
from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.graphs.knowledge import KnowledgeLike
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.measure.design import condition_name
from pyhybridadmg.posterior.bow import Bow
from pyhybridadmg.posterior.margins import Margin, margins_of
from pyhybridadmg.posterior.near import Near
from pyhybridadmg.results.interventions import Interventions
from pyhybridadmg.results.result import Result
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.maximum import climb


def declare(data: Dataset, method: str, targets: Targets | None, others: bool) -> Declared:
    """Check the arguments that describe an experiment."""
    if method != "tempered":
        raise SettingError(f"The method {method!r} takes no environment. Use the default method.")
    if not isinstance(others, bool):
        raise SettingError(f"other_targets must be True or False, not {others!r}.")
    if data.sampling.conditions is None:
        raise DataError("environment needs the table itself, with its column of conditions.")
    for name in sorted({"cluster", "time", "lags"} & {*data.reading}):
        raise SettingError(f"environment cannot be combined with {name}.")
    labels, _, known = Experiment.of(data, {} if targets is None else targets)
    if len(labels) < 2:
        raise DataError(f"Every row has the condition {labels[0]!r}. Leave out environment.")
    if not (others or known.any()):
        raise SettingError("other_targets=False (--no-other-targets) needs targets (--target).")
    named = np.isin(labels, [condition_name(key) for key in targets or {}])
    return Declared(labels, known, named & ~known.any(axis=1), others)


def settings_of(contexts: Contexts) -> dict[str, Any]:
    """Return the arguments that would declare the same, but for those at their defaults."""
    declared, data = contexts.declared, contexts.within
    rows = zip(declared.labels, declared.known, declared.controls, strict=True)
    named = {c: [*compress(data.names, row)] for c, row, control in rows if control or row.any()}
    return ({"targets": named} if named else {}) | (
        {} if declared.others else {"other_targets": False}
    )


def without_contexts(joint: Result, contexts: Contexts, knowledge: KnowledgeLike) -> Result:
    """Return the result over the variables, given that over them and the conditions' nodes."""
    data, declared, check = contexts.within, contexts.declared, contexts.check()
    data = replace(data, checks=(*data.checks, check), notes=(*data.notes, *check_notes([check])))
    fit = _refitted(joint.fit, data)
    graph = cast(ADMG, fit.graph)
    near: dict[ADMG, float] = {}
    for other, excess in joint.near:
        near.setdefault(_among(other, data), excess)
    result = replace(
        joint,
        fit=fit,
        margins={(a, b): Margin() for a, _, b in graph.edges},
        near=tuple(Near(*pair) for pair in near.items() if pair[0] != graph),
        bow=joint.bow and _bow(joint.bow, fit),
        knowledge=knowledge,
    )
    offset = result.score - joint.score
    result = replace(result, trace=tuple((at, score + offset) for at, score in joint.trace))
    if joint.draws is None:
        return result
    draws, reference = joint.draws.leading(data), declared.labels[contexts.reference]
    found = Interventions(
        declared.labels,
        reference,
        declared.known,
        contexts.fixed,
        contexts.doubted,
        contexts.nodes,
        joint.draws,
    )
    margins = margins_of(graph, draws, result.all_knowledge)
    return replace(result, draws=draws, margins=margins, interventions=found)


def _among(graph: ADMG, data: Dataset) -> ADMG:
    nodes = [*data.names, *graph.hidden]
    square = np.ix_(*[[*map(graph.index, nodes)]] * 2)
    edges = graph.directed[square], graph.bidirected[square]
    return ADMG.from_matrices(nodes, *edges, hidden=graph.hidden)


def _refitted(fit: Fit, data: Dataset) -> Fit:
    """Fit the graph among the variables to their covariance within conditions."""
    graph = _among(cast(ADMG, fit.graph), data)
    weights, errors, *_ = fit.estimate.reordered([*map(fit.graph.index, graph.nodes)])
    ratio = np.concatenate([fit.data.scale[: data.p] / data.scale, np.ones(len(graph.hidden))])
    start = weights * ratio / ratio[:, None], errors * ratio * ratio[:, None]
    estimate = climb(data.correlation, graph.directed, graph.bidirected, start=start, max_iter=200)
    return replace(fit, graph=graph, data=data, estimate=estimate)


def _bow(bow: Bow, rival: Fit) -> Bow:
    others = tuple(_bow(other, rival) for other in bow.alternatives)
    return replace(bow, fit=_refitted(bow.fit, rival.data), rival=rival, alternatives=others)
