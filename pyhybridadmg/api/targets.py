"""The conditions of an experiment, and what each targets."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.messages import listed, require_names
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.questions import name_list
from pyhybridadmg.measure.design import condition_name

type Targets = Mapping[Any, str | Iterable[str]]


class Experiment(NamedTuple):
    """Which condition each row is from, and ``targeted[condition, node]``."""

    labels: tuple[str, ...]
    conditions: Ints
    targeted: Bools

    @classmethod
    def of(cls, data: Dataset, targets: Targets) -> Experiment:
        """Read the targets of the data's conditions. One that is not listed has none."""
        if not isinstance(targets, Mapping):
            raise SettingError(
                "targets must map conditions to the variables that they set, as in "
                "targets={'drug A': ['mek']}."
            )
        assert data.sampling.conditions is not None
        found, conditions = np.unique(data.sampling.conditions, return_inverse=True)
        labels = tuple(found.tolist())
        targeted = np.zeros((len(labels), data.p), bool)
        for key, value in targets.items():
            if (label := condition_name(key)) not in labels:
                raise SettingError(
                    f"No row that is in use has the condition {label!r}. The conditions are "
                    f"{listed(labels)}."
                )
            names = name_list(value)
            require_names(names, data.names)
            targeted[labels.index(label), data.positions(names)] = True
        return cls(labels, conditions, targeted)
