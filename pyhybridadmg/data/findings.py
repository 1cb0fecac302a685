"""What a dataset records of how its table was measured."""

from collections.abc import Iterable, Sequence
from typing import Final, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyhybridadmg.arrays import Floats, Ints

type Scale = Literal["raw", "log", "ranks", "ordinal", "0/1", "nominal"]
type Verdict = Literal["holds", "mended", "fails", "not checked"]

NOTHING: Final = "Nothing."
AS_GIVEN: Final = "The model was used all the same."


class Variable(NamedTuple):
    """Where a variable comes from, and the scale on which it is modelled."""

    column: str
    scale: Scale = "raw"
    levels: tuple[str, ...] = ()
    """The labels behind the codes 0, 1 and so on, if the column held labels."""
    lag: int = 0

    @property
    def unit(self) -> str:
        """What an effect on the variable is counted in."""
        match self.scale, self.levels:
            case "log", _:
                return f"log({self.column})"
            case "ranks", _:
                return f"SD of the normal score of {self.column}"
            case "ordinal", _:
                return f"SD of the continuum behind {self.column}"
            case _, (_, high):
                return f"probability that {self.column} is {high}"
            case _, (_, _, *_):
                return f"level of {self.column}"
        return f"unit of {self.column}"

    @property
    def step(self) -> str:
        """The change in the variable whose effect is given."""
        if len(self.levels) == 2 and self.scale != "ordinal":
            return f"change of {self.column} from {self.levels[0]} to {self.levels[1]}"
        return self.unit


class Check(NamedTuple):
    """An assumption of the model, whether the data meet it, and what was done about that."""

    assumption: str
    verdict: Verdict
    evidence: str
    action: str = NOTHING


class Alternative(NamedTuple):
    """Another reading of the same table. A claim is sure only if it holds under each."""

    correlation: Floats
    share: float
    """Its sample size, as a share of the main reading's."""

    def at(self, keep: Sequence[int]) -> Alternative:
        """Return that of some variables."""
        return self._replace(correlation=self.correlation[np.ix_(keep, keep)])


class Sampling(NamedTuple):
    """How the rows were drawn, where that is not independently and with equal chances."""

    clusters: Ints | None = None
    """Each row's cluster, numbered from 0."""
    weights: Floats | None = None
    span: int = 0
    """For rows in the order of time, how many successive ones may be dependent."""
    conditions: NDArray[np.str_] | None = None
    """In an experiment, the label of each row's condition."""

    @property
    def is_simple(self) -> bool:
        """Whether there is nothing to allow for."""
        return self.clusters is None and self.weights is None and not self.span

    def at(self, rows: Ints) -> Sampling:
        """Return that of some rows."""
        return Sampling(
            None if self.clusters is None else pd.factorize(self.clusters[rows])[0],
            None if self.weights is None else self.weights[rows],
            self.span,
            None if self.conditions is None else self.conditions[rows],
        )

    def draw(self, n: int, rng: np.random.Generator) -> Ints:
        """Return a bootstrap resample of `n` rows, in which dependent ones stay together."""
        if self.clusters is not None:
            count = self.clusters.max() + 1
            times = np.bincount(rng.integers(count, size=count), minlength=count)
            return np.repeat(np.arange(n), times[self.clusters])
        span = max(self.span, 1)
        starts = np.sort(rng.integers(n, size=-(-n // span)))
        return (starts[:, None] + np.arange(span)).ravel()[:n] % n


def check_table(checks: Iterable[Check]) -> pd.DataFrame:
    """Return a row for each check."""
    return pd.DataFrame(list(checks), columns=list(Check._fields))


def check_notes(checks: Iterable[Check]) -> list[str]:
    """Return a sentence or two for each assumption that the data did not meet as they stood."""
    return [f"{c.evidence} {c.action}" for c in checks if c.verdict in ("mended", "fails")]
