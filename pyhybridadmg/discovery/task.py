"""What a score search is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.graphs.knowledge import resolve as resolve_knowledge
from pyhybridadmg.sem.equivalence import equivalence_class

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyhybridadmg.arrays import Bools, Floats
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.discovery.candidate import Candidate
    from pyhybridadmg.discovery.penalty import Penalty, PenaltyLike
    from pyhybridadmg.discovery.score import Score
    from pyhybridadmg.discovery.tempered.search import Searched
    from pyhybridadmg.graphs.knowledge import KnowledgeLike
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.protocols import Backend
    from pyhybridadmg.runtime.control import Control
    from pyhybridadmg.sem.equivalence import EquivalenceClass
    from pyhybridadmg.sem.ricf import Estimate

type Factors = int | Literal["auto"]


@dataclass(frozen=True)
class Task:
    """The data, knowledge and settings of a search. `of` makes one."""

    data: Dataset
    constraints: Constraints
    with_bows: Constraints
    """The same for draws, in which a required ``a -> b`` may gain ``a <-> b``."""
    penalty: PenaltyLike
    seed: int
    effort: float
    backend: Backend
    control: Control
    factors: Factors = 0
    """How many factors to look for."""
    start: Candidate | None = None
    """A graph whose factors are to be kept, in place of that."""
    contexts: tuple[str, ...] = ()
    """The nodes that stand for an experiment's conditions."""

    @classmethod
    def of(
        cls,
        data: Dataset,
        knowledge: KnowledgeLike,
        penalty: PenaltyLike,
        seed: int,
        effort: float,
        backend: Backend,
        control: Control,
    ) -> Task:
        """Set a task, with the variables in the order of `select`."""
        knowledge = with_design(knowledge, data, confounded=True)
        constraints = resolve_knowledge(knowledge, data.names) or Constraints.none(data.p)
        with_bows = constraints
        if isinstance(knowledge, Knowledge):
            with_bows = knowledge.constraints(data.names, bows=True)
        task = cls(data, constraints, with_bows, penalty, seed, effort, backend, control)
        return task.select(data.names)

    @property
    def learns_prior(self) -> bool:
        """Whether the prices of edges come from the learned prior."""
        return isinstance(self.penalty, str) and self.penalty == "auto"

    @cached_property
    def variables(self) -> Bools:
        """Which of the data's nodes are no `contexts`."""
        return np.array([name not in self.contexts for name in self.data.names])

    @property
    def hidden(self) -> int:
        """How many factors the constraints have, after the observed nodes."""
        return len(self.constraints.absent) - self.data.p

    @property
    def hidden_names(self) -> tuple[str, ...]:
        """Their names: ``H1``, ``H2`` and so on, but for any that a column has."""
        names = (f"H{number}" for number in count(1))
        return tuple(islice((name for name in names if name not in self.data.names), self.hidden))

    def score(self, penalty: Penalty) -> Score:
        """Return the score of these data under a penalty."""
        return penalty.score(self.data.n, self.data.p)

    def with_factors(self, count: int, children: Sequence[int] = ()) -> Task:
        """Return the task of finding a graph with so many factors.

        Of two nodes that may not share a hidden cause, only one may be a child. That is never
        settled against those that are `children` already.
        """
        if count == self.hidden:
            return self
        p = self.data.p
        shared = self.with_bows.bidirected[:p, :p] | ~np.outer(self.variables, self.variables)
        may_load = _may_share(shared, children) & self.variables

        def extended(constraints: Constraints) -> Constraints:
            larger = Constraints.none(p + count)
            larger.directed[:, p:] = larger.bidirected[:p, p:] = larger.bidirected[p:, :p] = False
            larger.directed[p:, :p] = may_load
            for target, source in zip(larger, constraints, strict=True):
                target[:p, :p] = source[:p, :p]
            return larger

        return replace(
            self, constraints=extended(self.constraints), with_bows=extended(self.with_bows)
        )

    def select(self, names: Sequence[str]) -> Task:
        """Keep these variables, ordered by the data, so that their given order cannot matter."""
        data = self.data.select(names)
        strength = dict(zip(names, np.square(data.correlation).sum(axis=0).round(5), strict=True))
        ordered = sorted(names, key=lambda name: (strength[name], name))
        position = {name: i for i, name in enumerate(self.data.names)}
        order = [position[name] for name in ordered]
        return replace(
            self,
            data=data.select(ordered),
            constraints=self.constraints.select(order),
            with_bows=self.with_bows.select(order),
        )


def _may_share(bidirected: Bools, kept: Sequence[int]) -> Bools:
    """Return `kept` and many more nodes, of which any two may have a hidden common cause."""
    barred = ~bidirected & ~np.eye(len(bidirected), dtype=bool)
    allowed = ~barred[list(kept)].any(axis=0)
    barred &= np.outer(allowed, allowed)
    while barred.any():
        worst = barred.sum(axis=0).argmax()
        allowed[worst] = barred[worst] = barred[:, worst] = False
    return allowed


class Best(NamedTuple):
    """The best graph found, as its class's representative, on the task's nodes in their order."""

    task: Task
    graph: ADMG
    estimate: Estimate
    candidate: Candidate
    """The same graph, scored under `penalty`."""
    penalty: Penalty
    searched: Searched
    notes: tuple[str, ...] = ()
    core: Best | None = None
    """The graph that was found first without some nearly empty columns, and then held fixed."""
    others: tuple[tuple[Candidate, float], ...] = ()
    """Graphs with other numbers of factors, each with its excess in ``−2 log`` posterior."""
    scored: Scored | None = None
    """How it was found, if its factors' scores were taken as observed."""

    @property
    def members(self) -> EquivalenceClass:
        """The graph's class, within the task's constraints."""
        known, control = self.task.with_factors(0).constraints, self.task.control
        return equivalence_class(self.graph, known, stop=lambda: control.stopped)


class Scored(NamedTuple):
    """A search on partial correlations, given the factors' scores."""

    best: Best
    correlations: Floats
    """Of each factor with every node."""
