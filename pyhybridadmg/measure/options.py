"""The options that say how a table is to be measured."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from pyhybridadmg.data.messages import require_names
from pyhybridadmg.errors import SettingError
from pyhybridadmg.settings import require_choice, require_count

type Scales = str | Sequence[str] | Mapping[str, str | Sequence[object]] | None
type Outliers = Literal["drop", "keep"] | None
type Choice = str | tuple[str, ...]
"""The name of a scale, or a column's levels in order."""

CHOICES: Final = ("auto", "raw", "log", "ranks", "ordinal", "nominal")
_MAX_LAGS: Final = 100


@dataclass(frozen=True)
class Options:
    """The arguments of `load` that concern this stage, checked."""

    plain: bool = False
    scales: Scales = None
    outliers: Outliers = None
    cluster: str | None = None
    within: bool = True
    time: str | None = None
    lags: int | None = None
    weights: str | None = None
    environment: str | None = None
    """The column that says which condition of an experiment each row is from."""
    omitted: tuple[str, ...] = ()
    """Lags and levels that are to be left out."""
    assigned: tuple[str, ...] = ()
    """Columns that an experiment set, so that they act as they stand."""
    named: tuple[str, ...] = ()
    """Columns that the knowledge speaks of, so that they are variables whatever they look like."""

    def __post_init__(self) -> None:
        for name in ("plain", "within"):
            if not isinstance(value := getattr(self, name), bool):
                raise SettingError(f"{name} must be True or False, not {value!r}.")
        for name in ("cluster", "time", "weights", "environment"):
            if not isinstance(value := getattr(self, name), str | None):
                raise SettingError(f"{name} must name a column, not be a {type(value).__name__}.")
        if len(set(self.design_columns)) < len(self.design_columns):
            raise SettingError(
                "cluster, time, weights and environment must name different columns."
            )
        if self.outliers is not None:
            require_choice("outliers", self.outliers, ("drop", "keep"))
        if self.lags is not None:
            require_count("lags", self.lags, 0, _MAX_LAGS)

    @property
    def design_columns(self) -> list[str]:
        """The columns that describe the rows, and are no variables."""
        columns = self.cluster, self.time, self.weights, self.environment
        return [name for name in columns if name is not None]

    @property
    def is_timed(self) -> bool:
        """Whether the rows are declared to be a series in time."""
        return self.time is not None or self.lags is not None

    @property
    def lag_count(self) -> int:
        """How many earlier periods become variables."""
        return int(self.is_timed) if self.lags is None else int(self.lags)

    @property
    def drops_outliers(self) -> bool:
        """Whether junk rows are set aside."""
        return not self.plain if self.outliers is None else self.outliers == "drop"


def spell_scales(scales: Scales) -> list[str]:
    """Return the scales as the command line has them: ``SCALE`` or ``COLUMN=SCALE``.

    Examples
    --------
    >>> spell_scales({"pay": "log", "health": ["poor", "fair", "good"]})
    ['pay=log', 'health=poor|fair|good']
    """
    if isinstance(scales, Mapping):
        return [f"{name}={_spelt(choice)}" for name, choice in scales.items()]
    if isinstance(scales, str) or not isinstance(scales, Iterable):
        return [] if scales is None else [str(scales)]
    return list(map(str, scales))


def choices(scales: Scales, names: Sequence[str]) -> tuple[dict[str, Choice], str | None]:
    """Return the scales that were given for some columns, and the one given for all the others."""
    given: dict[str, Choice] = {}
    rest, known = None, set(names)
    for entry in spell_scales(scales):
        # Both a name and a level, such as ">=65", may hold the sign.
        signs = [i for i, letter in enumerate(entry) if letter == "="]
        if not signs:
            require_choice("A scale for every column", rest := entry, CHOICES[:-1])
            continue
        at = next((i for i in reversed(signs) if entry[:i] in known), signs[0])
        name, choice = entry[:at], entry[at + 1 :]
        require_names([name], names)
        levels = tuple(level.strip() for level in choice.split("|"))
        if len(set(levels)) < len(levels) or (len(levels) == 1 and choice not in CHOICES):
            raise SettingError(
                f"The scale of {name!r} must be one of {', '.join(map(repr, CHOICES))}, or its "
                f"levels in order, each once (on the command line, low|mid|high), not {choice!r}."
            )
        given[name] = levels if len(levels) > 1 else choice
    return given, rest


def _spelt(choice: object) -> str:
    if isinstance(choice, set | frozenset):
        raise SettingError("Give a column's levels as a list, since a set has no order.")
    if isinstance(choice, str) or not isinstance(choice, Iterable):
        return str(choice)
    return "|".join(map(label, choice))


def label(level: object) -> str:
    """Return a level as text, a whole number without its decimals."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
