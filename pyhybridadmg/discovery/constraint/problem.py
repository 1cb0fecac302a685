"""One search with all its inputs, which can be run again on other columns or in another order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.fci import fci
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.discovery.constraint.pc import pc
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.rfci import rfci
from pyhybridadmg.discovery.constraint.search import Source
from pyhybridadmg.discovery.constraint.skeleton import skeleton
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.runtime.control import Control

_METHODS: Final[dict[str, Callable[..., ConstraintResult]]] = {
    search.__name__: search for search in (skeleton, pc, fci, rfci)
}


@dataclass(frozen=True, eq=False)
class Problem:
    """The name of a search, and its arguments."""

    method: str
    source: Source
    options: Options
    constraints: Constraints | None

    def solve(self, control: Control | None = None) -> ConstraintResult:
        """Run the native search."""
        return _METHODS[self.method](self.source, self.options, self.constraints, control)

    def select(self, columns: Sequence[int]) -> Self:
        """Return the problem on these columns of its data, in this order."""
        assert isinstance(self.source, Dataset)
        return replace(
            self,
            source=self.source.select([self.source.names[j] for j in columns]),
            options=self.options.select(columns),
            constraints=self.constraints and self.constraints.select(columns),
        )
