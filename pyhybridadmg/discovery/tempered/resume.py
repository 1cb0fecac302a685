"""Going on from a good graph, after the score or the knowledge has changed a little."""

import numpy as np

from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.changes import merge, split
from pyhybridadmg.discovery.tempered.improvement import Job
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.tuning import TUNING
from pyhybridadmg.runtime.control import Control


def resume(
    problem: Problem, start: Candidate, seed: int, effort: float, control: Control
) -> Candidate:
    """Return the best graph that two chains reach in a short time from `start`, which is scored."""
    scheduler = Scheduler.of(problem, start.adjacent.sum() / 2 / problem.p)
    job = Job(problem, scheduler, control, lambda _: None)
    is_small = problem.p <= TUNING.unsplit_up_to

    def improved(number: int) -> Candidate:
        rng = np.random.default_rng([seed, 4, number])
        chain = job.chain(start, rng)
        chain.improve(effort * (max(scheduler.sweeps / 2, 100) if is_small else TUNING.part_epoch))
        return chain.best()[0]

    best, other = sorted(control.map(improved, range(2)), key=lambda found: round(found.score, 2))
    return best if control.stopped else merge(problem, best, split(problem, other, best))
