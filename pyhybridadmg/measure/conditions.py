"""An experiment's rows, judged within their conditions, so that its effects are not faults."""

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.data.findings import Sampling
from pyhybridadmg.measure import outliers
from pyhybridadmg.measure.design import centred
from pyhybridadmg.measure.sample import Sample


def groups(sampling: Sampling) -> list[Ints]:
    """Return the rows of each condition, in the order of the labels."""
    assert sampling.conditions is not None
    numbers = pd.factorize(sampling.conditions, sort=True)[0]
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])


def within(rows: Floats, sampling: Sampling) -> Floats:
    """Take out the differences between the conditions' means."""
    assert sampling.conditions is not None
    by_condition = sampling._replace(clusters=pd.factorize(sampling.conditions)[0])
    return centred(rows, by_condition, np.zeros(rows.shape[1], bool))


def typical(rows: Floats, sampling: Sampling) -> Sample:
    """Return the largest condition in which every column varies, or all rows if none is ample."""
    for group in sorted(groups(sampling), key=len, reverse=True):
        if (sample := Sample.of(rows[group])).is_ample and sample.levels.min() > 1:
            return sample
    return Sample.of(rows)


def find_junk(rows: Floats, sampling: Sampling) -> Ints | None:
    """Return the rows that are junk in their own condition; None if none has rows enough."""
    found = []
    for group in groups(sampling):
        own = rows[group]
        own = own[:, np.fmax.reduce(own) > np.fmin.reduce(own)]
        if (sample := Sample.of(own)).is_ample:
            found.append(group[outliers.find_junk(own, sample)])
    return np.concatenate(found) if found else None
