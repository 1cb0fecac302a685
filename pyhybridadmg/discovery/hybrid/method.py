"""The hybrid method from end to end (Turnbull 2024, Algorithms 2 and 3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.discovery.hybrid.augmentation import Starts, pag_of, starting_mags
from pyhybridadmg.discovery.hybrid.scoring import Scorer
from pyhybridadmg.discovery.hybrid.steps import four_moves, greedy_add, greedy_remove
from pyhybridadmg.discovery.outcome import Outcome
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.protocols import Backend, FciBackend
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_count


@dataclass(frozen=True)
class HybridOptions:
    """The settings of the hybrid method."""

    alpha: float = 0.05
    """The level of FCI's tests. The thesis advises 0.01 to 0.1."""
    m_max: int | None = 4
    """The largest conditioning set. The thesis advises 4 to 7."""
    max_add: int | None = 500
    """The most edges that greedy add gives a start."""
    max_iter: int = 10
    """The most rounds of the four moves."""
    temperature: float = 0.0
    """The chance that a proposal is taken outright. At 0 the moves are greedy."""
    cooling: float = 0.5
    """The factor by which the temperature shrinks after each round."""
    exact_pid: bool = False
    """Whether to use pid itself, rather than the superset that the thesis uses."""

    def __post_init__(self) -> None:
        self.for_fci()
        require_count("max_iter", self.max_iter)
        if self.max_add is not None:
            require_count("max_add", self.max_add)
        for name in ("temperature", "cooling"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise SettingError(f"{name} must be from 0 to 1, not {value!r}.")

    def for_fci(self) -> Options:
        """Return FCI's share of the settings."""
        return Options(alpha=self.alpha, m_max=self.m_max, selection_bias=False)


def search(
    dataset: Dataset,
    backend: Backend,
    options: HybridOptions | None = None,
    *,
    constraints: Constraints | None = None,
    penalty: float | None = None,
    seed: int = 0,
    control: Control | None = None,
) -> Outcome:
    """Run `learn_mags`, then `learn_admg`, on data of full rank.

    `penalty` is the cost of an edge, ``log n`` by default. When `control` stops the job, the
    outcome is the best graph so far, or a rough one if FCI had not finished.
    """
    scorer = Scorer(
        dataset, backend.ricf, constraints=constraints, penalty=penalty, control=control
    )
    pag = pag_of(dataset, backend.fci, (options or HybridOptions()).for_fci(), scorer.control)
    if scorer.control.cut_short:
        from pyhybridadmg.discovery.hybrid.fallback import NOTE, fallback_graph

        graph = fallback_graph(pag, scorer)
        return Outcome(graph, scorer.fit(graph).estimate, (NOTE,))
    starts = starting_mags(pag, constraints, scorer.control)
    graph = learn_admg(starts.graphs, scorer, options, seed)
    return Outcome(graph, scorer.fit(graph).estimate, starts.repairs)


def learn_mags(
    dataset: Dataset,
    backend: FciBackend,
    options: HybridOptions | None = None,
    constraints: Constraints | None = None,
    control: Control | None = None,
) -> Starts:
    """Run FCI, and return the MAGs of its PAG (Algorithm 2).

    The `constraints` shape the MAGs, not FCI, so that every backend is asked the same question.
    """
    pag = pag_of(dataset, backend, (options or HybridOptions()).for_fci(), control)
    return starting_mags(pag, constraints)


def learn_admg(
    starts: Sequence[ADMG], scorer: Scorer, options: HybridOptions | None = None, seed: int = 0
) -> ADMG:
    """Run greedy add, the four moves and greedy remove from each start (Algorithm 3).

    Of the results that tie for the lowest score, the first with the fewest bidirected edges wins.
    """
    options = options or HybridOptions()
    found: list[ADMG] = []
    with scorer.control.bar("Hybrid search", len(starts)) as advance:
        for start, rng in zip(starts, np.random.default_rng(seed).spawn(len(starts)), strict=True):
            if found and scorer.control.stopped:
                break
            found.append(_from_start(start, scorer, options, rng))
            advance(1)
    found.sort(key=lambda graph: len(graph.bidirected_edges))
    return scorer.lowest([scorer.fit(graph) for graph in found]).graph


def _from_start(
    start: ADMG, scorer: Scorer, options: HybridOptions, rng: np.random.Generator
) -> ADMG:
    """Run the three steps; and again from their result, if greedy add ended on a stuck fit.

    Greedy add may then have missed edges that help, which show once the graph has been pruned.
    """
    while True:
        grown = greedy_add(start, scorer, options.max_add)
        moved = four_moves(
            grown,
            scorer,
            max_iter=options.max_iter,
            temperature=options.temperature,
            cooling=options.cooling,
            exact_pid=options.exact_pid,
            seed=rng,
        )
        pruned = greedy_remove(moved, scorer)
        gained = scorer.fit(pruned).score < scorer.fit(start).score - scorer.score.directed
        if not (gained and scorer.is_stuck(scorer.fit(grown))):
            return pruned
        start = pruned
