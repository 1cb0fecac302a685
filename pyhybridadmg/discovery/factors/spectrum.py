"""What the eigenvalues say of the number of factors, before any search."""

from typing import Final, NamedTuple, Self

import numpy as np

from pyhybridadmg.data.dataset import Dataset

_UNEXPLAINED: Final = 0.11
"""Simulated questionnaires leave less of their dependence, and nearly all sparse graphs more."""


class Spectrum(NamedTuple):
    """The numbers of factors that are worth a try."""

    most: int
    """The eigenvalues above 1, if there are three columns for each."""
    elbow: int
    """The number after which the eigenvalues fall the most."""
    is_pure: bool
    """Whether `most` factors leave little for edges to explain, as in a questionnaire."""

    @classmethod
    def of(cls, data: Dataset, limit: int) -> Self:
        """Judge some data, for at most `limit` factors."""
        values = np.linalg.eigvalsh(data.correlation)[::-1]
        most = max(min(limit, data.p // 3, int((values > 1).sum())), 1)
        elbow = 1 + int(np.argmax(values[:most] / values[1 : most + 1]))
        # With each column in units of what the others leave of it, the rest would be about equal.
        scale = np.sqrt(np.diag(np.linalg.inv(data.correlation)))
        rest = np.linalg.eigvalsh(data.correlation * np.outer(scale, scale))[:-most]
        deviance = data.n * np.log(rest.mean() / rest).sum() - len(rest) * (len(rest) - 1) / 2
        return cls(most, elbow, bool(deviance < -_UNEXPLAINED * data.n * np.log(values).sum()))
