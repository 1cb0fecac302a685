"""What a score search is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.graphs.knowledge import resolve as resolve_knowledge

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.discovery.candidate import Candidate
    from pyhybridadmg.discovery.penalty import Penalty, PenaltyLike
    from pyhybridadmg.discovery.tempered.search import Searched
    from pyhybridadmg.graphs.knowledge import KnowledgeLike
    from pyhybridadmg.graphs.types import ADMG
    from pyhybridadmg.protocols import Backend
    from pyhybridadmg.runtime.control import Control
    from pyhybridadmg.sem.equivalence import EquivalenceClass
    from pyhybridadmg.sem.ricf import Estimate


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


class Best(NamedTuple):
    """The best graph found, as its class's representative, on the task's nodes in their order."""

    task: Task
    graph: ADMG
    estimate: Estimate
    members: EquivalenceClass
    candidate: Candidate
    """The same graph, scored under `penalty`."""
    penalty: Penalty
    searched: Searched
    notes: tuple[str, ...] = ()
    core: Best | None = None
    """The graph that was found first without some nearly empty columns, and then held fixed."""
