"""Running the study."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from pyhybridadmg.evaluation.study.design import FULL, METHODS, QUICK, Design, runs_of
from pyhybridadmg.evaluation.study.journal import Journal
from pyhybridadmg.evaluation.study.results import Study
from pyhybridadmg.evaluation.study.trial import perform
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.runtime.executors import ExecutorLike, as_finished
from pyhybridadmg.runtime.files import FilePath
from pyhybridadmg.settings import require_between, require_count


def study(
    folder: FilePath | None = None,
    *,
    quick: bool = False,
    methods: str | Sequence[str] = tuple(METHODS),
    p_values: Sequence[int] | None = None,
    n_values: Sequence[int] | None = None,
    graphs: int | None = None,
    fewer: Mapping[tuple[str, int], int] | None = None,
    seed: int = 0,
    time_limit: float | None = 600,
    executor: ExecutorLike = None,
    progress: bool | None = None,
) -> Study:
    """Run the two experiments of Turnbull (2024): varying p at n = 10,000, and n at p = 10.

    Parameters
    ----------
    folder
        Where each run is kept as it finishes. Runs that are there already are not repeated, and
        are all part of the result. With None, nothing is written.
    quick
        Default to 3 graphs at 4 settings, not 50 at 9. These are among the full study's runs.
    methods
        Any of ``"tempered"``, ``"hybrid"``, ``"greedy"`` and ``"lrps_ges"``.
    p_values, n_values, graphs
        The settings of each experiment, and the number of random graphs at each.
    fewer
        Smaller numbers of graphs where a method is slow, as in ``{("greedy", 30): 10}`` for p = 30.
    seed
        Fixes the graphs, the data and the searches.
    time_limit
        The seconds that one run may take.
    executor
        A `concurrent.futures.Executor` or a Dask ``Client``. Only the times depend on it.
    """
    require_count("seed", seed)
    if time_limit is not None:
        require_between("time_limit", time_limit)
    default = QUICK if quick else FULL
    design = Design(
        default.p_values if p_values is None else np.ravel(p_values).tolist(),
        default.n_values if n_values is None else np.ravel(n_values).tolist(),
        default.graphs if graphs is None else graphs,
    )
    runs = runs_of(design, [methods] if isinstance(methods, str) else methods, fewer or {})
    journal = None if folder is None else Journal(folder)
    if journal:
        journal.open({"seed": seed, "time_limit": time_limit})
    outcomes = journal.outcomes() if journal else {}
    left = [run for run in runs if run not in outcomes]
    finished = as_finished(partial(perform, seed=seed, time_limit=time_limit), left, executor)
    with (
        Control(n_jobs=1, progress=progress) as control,
        control.bar(f"Study, {len(left):,} runs", len(left)) as advance,
        closing(finished),
    ):
        for run, outcome in finished:
            if journal:
                journal.record(run, outcome)
            outcomes[run] = outcome
            advance(1)
    return Study(outcomes, seed, time_limit)
