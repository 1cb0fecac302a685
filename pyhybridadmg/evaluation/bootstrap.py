"""How often each edge comes back when the search is repeated on resampled data."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.api.learn import learn, load_for
from pyhybridadmg.data.dataset import Covariance, Dataset
from pyhybridadmg.data.intake import Data, require_full_rank
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.evaluation import mirrors
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike, resolve
from pyhybridadmg.marks import Edge
from pyhybridadmg.measure.loading import Reading, load, load_as_given
from pyhybridadmg.results.bootstrap import Bootstrap, Failure
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.runtime.executors import ExecutorLike, as_finished
from pyhybridadmg.settings import require_count

MAX_REPLICATES = 100_000
_SMALL_EFFORT = 0.2
"""On few variables most of a search's work goes to near ties, which resampling reshuffles."""
_QUEUED_CELLS = 50_000_000


def bootstrap(
    data: Data,
    replicates: int = 200,
    executor: ExecutorLike = None,
    *,
    knowledge: KnowledgeLike = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Bootstrap:
    """Repeat `learn` on resamples, and count how often each adjacency and edge type comes back.

    Rows, or whole clusters or stretches of time, are drawn with replacement.
    Given only a covariance matrix, each resample is that of
    ``n`` Gaussian rows drawn from it. Ctrl-C returns the replicates done so far, if there are any.

    Parameters
    ----------
    data
        Anything that `load` takes.
    replicates
        How many resamples to draw.
    executor
        Where to run the searches: any `concurrent.futures.Executor` or a Dask client, which is left
        open. The default is `n_jobs` threads. The result is the same for all.
    seed
        Fixes the resamples and the searches.
    **options
        Those of `learn`, such as `method`, `penalty` and `effort`, and those of `load`. Up to 15
        variables `effort` defaults to 0.2. With ``method="pc"``, ``"fci"``, ``"rfci"`` or
        ``"ges"``, that function is repeated in place of `learn`, and takes its own options.

    Examples
    --------
    >>> from pyhybridadmg import ADMG, random_model
    >>> rows = random_model(ADMG.parse("a -> b"), seed=3).sample(500)
    >>> found = bootstrap(rows, replicates=10)
    >>> found.frequency("a", "b"), round(found.frequency("a", "b", "<->"), 2)
    (1.0, 0.33)
    """
    require_count("replicates", replicates, 1, MAX_REPLICATES)
    require_count("seed", seed)
    if options.get("environment") is not None:
        raise SettingError("An experiment is not resampled. Use the probabilities of learn.")
    reading: Any = {key: options.pop(key) for key in Reading.__annotations__ if key in options}
    if isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.read(knowledge)
    if (method := options.get("method", "tempered")) in mirrors.MIRRORS:
        mirrors.check_options(options)
        dataset, is_mirror = load_as_given(data, progress, **reading), True
        del options["method"]
        search = partial(_mirror, method, {**options, "knowledge": knowledge})
    else:
        dataset, is_mirror = load_for(method, knowledge, data, reading, progress=progress), False
        knowledge = with_design(knowledge, dataset, confounded=True)
        if dataset.p <= TUNING.exact_up_to:
            options.setdefault("effort", _SMALL_EFFORT)
        search = partial(_search, resolve(knowledge, dataset.names), options)
    # Independence tests need no likelihood, and each uses the rows that have its own variables.
    by_tests = is_mirror and method != "ges" and dataset.rows is not None
    if not by_tests:
        require_full_rank(dataset)
    counts: Counter[tuple[Edge, frozenset[str]]] = Counter()
    flaws: Counter[str] = Counter()
    failures: list[Failure] = []
    searched, cut_short = 0, None
    try:
        with ExitStack() as stack:
            control = stack.enter_context(Control(n_jobs=n_jobs, progress=progress))
            advance = stack.enter_context(control.bar("Bootstrap", replicates))
            if executor is None and control.n_jobs > 1:
                executor = ThreadPoolExecutor(control.n_jobs, initializer=control.adopt)
                # On an error the threads see `control` stop, so there is no need to wait.
                stack.callback(executor.shutdown, wait=False)
            batch = max(control.n_jobs, _QUEUED_CELLS // dataset.p**2)
            for start in range(0, replicates, batch):
                numbers = range(replicates)[start : start + batch]
                tasks = _tasks(dataset, seed, numbers, failures.append, by_tests)
                with closing(as_finished(search, tasks, executor)) as finished:
                    for _, (types, flaw) in finished:
                        # One assignment, so that Ctrl-C cannot count half of a replicate.
                        counts, searched = counts + Counter(types.items()), searched + 1
                        flaws.update(flaw)
                        advance(1)
    except KeyboardInterrupt:
        if not searched:
            raise
        cut_short = "interrupted"
    if not searched:
        raise DataError(f"No resample could be searched. In the first: {failures[0].reason}")
    notes = [f"In {times:,} of the replicates {flaw}." for flaw, times in sorted(flaws.items())]
    if dataset.rows is None:
        notes.append("There were no rows, so each resample is a Gaussian draw from the matrix.")
    if failures:
        notes.append(
            f"{len(failures):,} of {searched + len(failures):,} resamples could not be searched, "
            f"so the shares are of the other {searched:,}. In the first: {failures[0].reason}"
        )
    if cut_short:
        notes.append(
            f"CUT SHORT ({cut_short}): {searched:,} of {replicates:,} replicates are done."
        )
    ranked = _ranked(counts, dataset.names)
    return Bootstrap(
        dataset.names, searched, int(seed), ranked, tuple(failures), tuple(notes), cut_short
    )


class _Task(NamedTuple):
    resample: Dataset
    seed: int


def _tasks(
    dataset: Dataset, seed: int, numbers: range, report: Callable[[Failure], None], by_tests: bool
) -> Iterator[_Task]:
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        try:
            resample = _resample(dataset, rng)
            if not by_tests:
                require_full_rank(resample)
        except DataError as error:
            report(Failure(number, str(error)))
        else:
            if not (by_tests and resample.has_gaps):  # The moments are all that a worker needs.
                resample = replace(resample, rows=None)
            yield _Task(resample, int(rng.integers(2**31)))


def _resample(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Draw rows again or, given only a matrix, a Gaussian sample of the same size."""
    names, n, p = list(dataset.names), dataset.n, dataset.p
    if dataset.rows is None:
        # Bartlett's decomposition of a Wishart matrix, which costs the same for any n.
        factor = np.tril(rng.standard_normal((p, p)), -1)
        factor += np.diag(np.sqrt(rng.chisquare(n - 1 - np.arange(p))))
        factor = np.linalg.cholesky(dataset.correlation) @ factor * dataset.scale[:, None]
        return load(Covariance(pd.DataFrame(factor @ factor.T / (n - 1), names, names), n))
    return dataset.resample(rng)


def _mirror(
    method: str, options: Mapping[str, Any], task: _Task
) -> tuple[dict[Edge, frozenset[str]], list[str]]:
    return mirrors.types_found(method, options, task.resample)


def _search(
    constraints: Constraints | None, options: Mapping[str, Any], task: _Task
) -> tuple[dict[Edge, frozenset[str]], list[str]]:
    """Return the types in the best class of one resample, and what was left undone."""
    quietly = {"n_jobs": 1, "progress": False, "margins": False}
    result = learn(task.resample, **{**options, **quietly}, knowledge=constraints, seed=task.seed)
    if result.cut_short == "interrupted":
        raise KeyboardInterrupt  # The search took Ctrl-C for itself, but it was meant for us.
    flaws = {
        "the search reached its time limit": result.cut_short,
        "the class was too hard to finish": not result.equivalence_class.complete,
    }
    return result.equivalence_class.observed_types, [flaw for flaw, seen in flaws.items() if seen]


def _ranked(
    counts: Counter[tuple[Edge, frozenset[str]]], names: tuple[str, ...]
) -> tuple[tuple[Edge, frozenset[str], int], ...]:
    """Put the most frequent pairs first, in an order that the workers' pace cannot change."""
    index = {name: i for i, name in enumerate(names)}
    adjacent: Counter[Edge] = Counter()
    for (pair, _), times in counts.items():
        adjacent[pair] += times
    rows = [(pair, types, times) for (pair, types), times in counts.items()]
    rows.sort(key=lambda r: (-adjacent[r[0]], [index[name] for name in r[0]], sorted(r[1])))
    return tuple(rows)
