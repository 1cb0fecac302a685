"""The best of many climbs."""

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.candidate import Candidate, is_legal
from pyhybridadmg.discovery.greedy.climb import Climber, GreedyOptions
from pyhybridadmg.discovery.greedy.moves import legal_changes
from pyhybridadmg.discovery.outcome import Outcome
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.neighbours import changed
from pyhybridadmg.sem.ricf import ricf
from pyhybridadmg.sem.simulation import uniform_matrices


def search(
    dataset: Dataset,
    constraints: Constraints | None,
    seed: int,
    control: Control,
    penalty: float,
    options: GreedyOptions,
) -> Outcome:
    """Climb from the sparsest allowed graph and from random ones. `penalty` is an edge's cost."""
    allowed = constraints or Constraints.none(dataset.p)

    def climb(number: int) -> Candidate | None:
        if number and control.stopped:
            return None
        rng = np.random.default_rng([seed, number]) if number else None
        start = _start(allowed, options.max_in_degree, rng)
        climber = Climber(
            dataset, start, allowed, Score.uniform(dataset.n, penalty), options, control
        )
        while climber.step():
            pass
        advance(1)
        parameters = climber.weights, climber.errors
        return Candidate.of(climber.directed, climber.bidirected, parameters, climber.score)

    with control.bar("Climbing", options.restarts + 1) as advance:
        optima = list(filter(None, control.map(climb, range(options.restarts + 1))))
    best = min(optima, key=lambda optimum: optimum.score)
    reached = sum(optimum.score - best.score < 0.01 for optimum in optima)
    return Outcome(
        best.graph(dataset.names),
        ricf(dataset.correlation, *best.edges, start=best.parameters),
        (f"{reached} of {len(optima)} climbs reached this score.",),
    )


def _start(
    allowed: Constraints, cap: int | None, rng: np.random.Generator | None
) -> tuple[Bools, Bools]:
    """Return the required edges and, given `rng`, all that can join them from a uniform graph."""
    directed, bidirected = allowed.directed & ~allowed.absent, allowed.bidirected & ~allowed.absent
    if rng is None:
        return directed, bidirected
    p = len(directed)
    drawn = uniform_matrices(p, p if cap is None else min(cap, p), rng)
    if is_legal(allowed, *drawn):
        return drawn
    wanted = np.stack([np.zeros_like(directed), *drawn], axis=-1)
    while True:
        moves = legal_changes(directed, bidirected, allowed, cap)
        if not len(moves := moves[wanted[*moves.T]]):
            return directed, bidirected
        directed, bidirected = changed(directed, bidirected, rng.choice(moves))
