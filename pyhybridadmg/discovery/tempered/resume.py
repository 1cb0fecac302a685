"""Going on from a good graph, after the chains have pooled their gains or the score has changed."""

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import merge, split
from pyhybridadmg.discovery.tempered.improvement import Job
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.runtime.control import Control


def resume(
    problem: Problem, start: Candidate, searched: float, seed: int, effort: float, control: Control
) -> Candidate:
    """Return the best graph that two chains reach in a short time from `start`, which is scored.

    They work the longer, the more sweeps were `searched` to find it.
    """
    scheduler = Scheduler.of(problem, start.edge_count / problem.p)
    coverage = effort * TUNING.coverage[0], effort * TUNING.coverage[1]
    job = Job(problem, scheduler, control, lambda _: None, coverage)
    sweeps = float(np.clip(TUNING.resumed_share * searched, *TUNING.resumed))
    sweeps = max(sweeps, problem.p**2 / 8)
    sweeps = effort * (sweeps if problem.p <= TUNING.unsplit_up_to else TUNING.part_epoch)

    def improved(number: int) -> Candidate:
        rng = np.random.default_rng([seed, 4, number])
        chain = job.chain(start, rng)
        chain.improve(sweeps)
        return chain.best()[0]

    best, other = sorted(control.map(improved, range(2)), key=lambda found: round(found.score, 2))
    return best if control.stopped else merge(problem, best, split(problem, other, best))
