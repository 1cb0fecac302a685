"""One run: simulate, learn, and score."""

import math
import time
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.api.fit import fit
from pyhybridadmg.api.learn import learn
from pyhybridadmg.api.lrps import lrps_ges
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.evaluation.metrics import compare
from pyhybridadmg.evaluation.study.design import TEST_ROWS, Run
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.measure.loading import load_as_given
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.simulation import Model, random_admg, random_model, simulate


class Outcome(NamedTuple):
    """What came of a run. One that passed its time limit is scored on its best graph by then."""

    status: Literal["ok", "time limit", "failed"]
    bic_gap: float = math.nan
    """BIC, less that of the true graph."""
    test_loglik: float = math.nan
    """The mean log-likelihood of a new row."""
    test_loglik_gap: float = math.nan
    """The same, less that under the fit of the true graph."""
    f1: float = math.nan
    seconds: float = math.nan
    cpu_seconds: float = math.nan
    """The time on the processor, which other work on the machine does not lengthen as much."""
    graph: str = ""
    error: str = ""


def problem_of(run: Run, seed: int) -> tuple[Model, pd.DataFrame, pd.DataFrame, int]:
    """Return a run's true model, its rows to learn from and to test on, and its search's seed."""
    rng = np.random.default_rng([seed, run.p, run.replicate])
    model = random_model(random_admg(run.p, seed=rng, progress=False), seed=rng)
    rng = np.random.default_rng([seed, run.p, run.replicate, run.n])
    return model, model.sample(run.n, rng), model.sample(TEST_ROWS, rng), int(rng.integers(2**31))


def perform(run: Run, *, seed: int, time_limit: float | None) -> Outcome:
    """Do a run on this thread. An error in it becomes its outcome."""
    try:
        with Control(n_jobs=1, progress=False):
            return _perform(run, seed, time_limit)
    except Exception as error:
        return Outcome("failed", error=f"{type(error).__name__}: {error}")


def _perform(run: Run, seed: int, time_limit: float | None) -> Outcome:
    model, rows, new_rows, search_seed = problem_of(run, seed)
    data = load_as_given(rows)
    _warm_up(run.method)
    began, cpu_began = time.perf_counter(), time.thread_time()
    found, cut_short = _learn(run.method, data, search_seed, time_limit)
    seconds, cpu_seconds = time.perf_counter() - began, time.thread_time() - cpu_began
    # An unconverged fit of the true graph would flatter every method.
    fits = fit(model.graph, data, start=model), fit(model.graph, data)
    truth = min(fits, key=lambda fitted: fitted.bic)
    test_loglik = found.loglik_of(new_rows) / TEST_ROWS
    return Outcome(
        "time limit" if cut_short or seconds > (time_limit or math.inf) else "ok",
        bic_gap=found.bic - truth.bic,
        test_loglik=test_loglik,
        test_loglik_gap=test_loglik - truth.loglik_of(new_rows) / TEST_ROWS,
        f1=compare(found.graph, model.graph).f1,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        graph=str(found.graph),
    )


def _learn(method: str, data: Dataset, seed: int, time_limit: float | None) -> tuple[Fit, bool]:
    """Return the fit of the graph that a method finds, and whether time ran out."""
    if method == "lrps_ges":
        dag = lrps_ges(data, seed=seed, progress=False).graph.to_dag()
        return fit(ADMG(dag.nodes, dag.edges), data), False
    options: dict[str, Any] = {"method": method, "seed": seed, "time_limit": time_limit}
    result = learn(
        data, penalty="bic", factors=0, margins=False, n_jobs=1, progress=False, **options
    )
    if result.cut_short == "interrupted":
        raise KeyboardInterrupt
    return result.fit, result.cut_short is not None


@cache
def _warm_up(method: str) -> None:
    """Import and compile what a method needs, so that no run is charged for it."""
    _learn(method, load_as_given(simulate(p=5, n=1_000).data), 0, None)
