"""The checks on input that GES, GIES, LRpS and LiNGAM share."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.coverage import nearly_empty
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.intake import Data
from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import DataError, KnowledgeError, SettingError
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.marks import Link
from pyhybridadmg.measure.loading import Reading, load_with
from pyhybridadmg.measure.options import Options
from pyhybridadmg.settings import require_between


def load_plain(
    learner: Callable[..., object],
    data: Data,
    reading: Reading,
    progress: bool | None,
    environment: str | None = None,
) -> Dataset:
    """Load the columns as given, and name the learner's options if one is unknown."""
    own = list(inspect.signature(learner).parameters)[1:-1]
    for name in reading.keys() - Reading.__annotations__:
        known = ", ".join([*own, *Reading.__annotations__])
        raise SettingError(f"{learner.__name__} has no option {name!r}. Its options are {known}.")
    return load_with(Options(plain=True, environment=environment), data, reading, progress)


def without_nearly_empty(
    dataset: Dataset, constraints: Constraints | None
) -> tuple[Dataset, Constraints | None]:
    """Leave out the nearly empty columns, since these methods have one sample size for all."""
    sparse = nearly_empty(dataset)
    kept = np.flatnonzero(~sparse).tolist()
    if not sparse.any() or len(kept) < 2:
        return dataset, constraints
    names = listed(dataset.names[j] for j in np.flatnonzero(sparse))
    remedy = "missing='drop' (--missing drop) keeps every column, on the complete rows."
    if constraints is not None and not constraints.absent[sparse].all():
        raise KnowledgeError(
            f"This method leaves out what is nearly empty, here {names}, but the knowledge "
            f"requires an edge there. {remedy}"
        )
    note = (
        f"Left out as nearly empty: {names}, with at most {dataset.counts[sparse].max():,} values "
        f"where the fullest column has {dataset.counts.max():,}. {remedy}"
    )
    rest = dataset.select([dataset.names[j] for j in kept])
    return replace(rest, notes=(*rest.notes, note)), constraints and constraints.select(kept)


def dag_constraints(
    knowledge: KnowledgeLike,
    dataset: Dataset,
    gaps: Bools | None = None,
    max_degree: int | None = None,
) -> Constraints | None:
    """Resolve knowledge, and refuse required edges that no DAG within the limits could have."""
    names = dataset.names
    if (constraints := resolve(with_design(knowledge, dataset, confounded=False), names)) is None:
        return None
    required = ~constraints.absent
    for a, b in np.argwhere(required & constraints.bidirected).tolist():
        raise KnowledgeError(
            f"{write_link(Link(names[a], '<->', names[b]))} is required, but this method's graphs "
            "have no bidirected edges. Use learn or fci."
        )
    for a, b in np.argwhere(required & (False if gaps is None else gaps)).tolist():
        raise KnowledgeError(
            f"An edge between {names[a]!r} and {names[b]!r} is required, but is in fixed_gaps."
        )
    degrees = required.sum(axis=0)
    if max_degree is not None and degrees.max() > max_degree:
        raise KnowledgeError(
            f"{names[int(degrees.argmax())]!r} has {degrees.max()} required edges, but "
            f"max_degree is {max_degree}."
        )
    return constraints


def several(values: object) -> tuple[Any, ...]:
    """Return one value, or each of many, as a tuple."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    return tuple(values)


def edge_penalty(penalty: float | None, dataset: Dataset) -> float:
    """Return the price of an edge, which by default is BIC's."""
    if penalty is None:
        return math.log(dataset.n)
    require_between("penalty", penalty)
    return float(penalty)


def require_size(method: str, dataset: Dataset, most: int) -> None:
    """Refuse more than `most` variables."""
    if dataset.p > most:
        raise DataError(f"{method} takes at most {most:,} variables, not {dataset.p:,}.")
