"""What the constraint-based searches ask of a test."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable


@runtime_checkable
class IndependenceTest(Protocol):
    """A test of conditional independence that holds its own data."""

    @property
    def names(self) -> tuple[str, ...]:
        """The variables. A call refers to them by position, from 0."""

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the p-value of "`x` is independent of `y` given these", or NaN if unknown."""
