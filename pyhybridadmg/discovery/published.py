"""The published score searches, as methods of `learn`."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from pyhybridadmg.discovery import hybrid
from pyhybridadmg.discovery.best import Method, representative
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.penalty import resolve
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.discovery.tempered.search import Searched
from pyhybridadmg.errors import SettingError
from pyhybridadmg.sem.ricf import ricf


def method_options(method: str, options: dict[str, Any]) -> Any:
    """Return a method's own settings, checked; the tempered search has none."""
    kind: type | None = hybrid.HybridOptions if method == "hybrid" else None
    if method == "greedy":
        from pyhybridadmg.discovery.greedy import GreedyOptions

        kind = GreedyOptions
    known = [field.name for field in fields(kind)] if kind else []
    if unknown := [name for name in options if name not in known]:
        offer = f" Its options are {', '.join(known)}." if known else ""
        raise SettingError(f"The {method} method has no option {unknown[0]!r}.{offer}")
    return kind and kind(**options)


def published(options: Any) -> Method:
    """Return the hybrid or the greedy method, whichever the options are for."""
    return partial(_search, options)


def _search(options: Any, task: Task) -> Best:
    data, constraints, control = task.data, task.constraints, task.control
    is_hybrid = isinstance(options, hybrid.HybridOptions)
    penalty = resolve("bic" if is_hybrid and task.learns_prior else task.penalty, data.n, data.p)
    if is_hybrid:
        graph, estimate, notes = hybrid.search(
            data,
            task.backend,
            options,
            constraints=constraints,
            penalty=penalty.per_edge,
            seed=task.seed,
            control=control,
        )
    else:
        from pyhybridadmg.discovery import greedy

        graph, estimate, notes = greedy.search(
            data, constraints, task.seed, control, penalty.per_edge, options
        )
    edges = graph.directed, graph.bidirected
    if not np.isfinite(estimate.misfit):
        estimate = ricf(data.correlation, *edges)
    found = Candidate.of(*edges, estimate[:2], penalty.score(data.n).of(estimate.misfit, *edges))
    return representative(task, found, penalty, Searched([found]))._replace(notes=notes)
