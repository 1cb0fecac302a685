"""A dataset whose correlations and n are not simply those of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.dataset import Dataset, from_rows
from pyhybridadmg.data.findings import Sampling
from pyhybridadmg.measure import latent
from pyhybridadmg.measure.design import centred


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Measured(Dataset):
    """It remembers how it was estimated, so that a part or a resample is estimated likewise."""

    series: Floats
    """The Hermite series of each variable's scores."""
    of_clusters: Bools | None
    """If the rows are centred within clusters, which variables are constant there."""
    inflation: float
    """The design effect: what dependence and shared tails divide `n` by."""

    @property
    def counts(self) -> Ints:
        """The number of values in each column. A cluster's own variable has one for each."""
        counts = super().counts
        if self.of_clusters is None or self.sampling.clusters is None:
            return counts
        return np.where(
            self.of_clusters, np.minimum(counts, self.sampling.clusters.max() + 1), counts
        )

    def _estimate(self, names: Sequence[str], rows: Floats, sampling: Sampling) -> Dataset:
        keep = self.positions(names)
        of_clusters = None if self.of_clusters is None else self.of_clusters[keep]
        return estimate(names, rows, sampling, self.series[keep], of_clusters, self.inflation)

    def select(self, names: Sequence[str]) -> Dataset:
        """Keep these variables, in this order."""
        if tuple(names) == self.names:
            return self
        as_rows = self.of_clusters is None and (self.series[:, 0] == 1).all()
        if self.rows is not None and len(names) < self.p and (self.has_gaps or not as_rows):
            return self.subset(names)
        keep, chosen = self.positions(names), super().select(names)
        assert isinstance(chosen, Measured)
        of_clusters = None if self.of_clusters is None else self.of_clusters[keep]
        return replace(chosen, series=self.series[keep], of_clusters=of_clusters)

    def inflated(self, inflation: float) -> Measured:
        """Return the same, with `n` divided by a further design effect."""
        n = max(round(self.n / inflation), min(self.n, self.p + 4))
        worth = self.worth / inflation
        return replace(self, n=n, worth=worth, inflation=self.inflation * inflation)


def estimate(
    names: Sequence[str],
    rows: Floats,
    sampling: Sampling,
    series: Floats,
    of_clusters: Bools | None,
    inflation: float = 1.0,
) -> Measured:
    """Reduce scored rows to correlations, and the independent normal rows that they are worth."""
    worth, clusters, weights = 1.0, sampling.clusters, sampling.weights
    if weights is not None:
        worth = float(weights.sum() ** 2 / (weights @ weights)) / len(rows)  # Kish's.
    if of_clusters is not None and clusters is not None:
        rows, count = centred(rows, sampling, of_clusters), int(clusters.max()) + 1
        worth *= 1 - (count - 1) / len(rows)
        if of_clusters.any():
            worth = min(worth, count / len(rows))
    plain = from_rows(names, rows, weights)
    correlation, scale = plain.correlation, plain.scale
    if (cut := series[:, 0] < 1).any():
        correlation = latent.repair(latent.latent_correlation(correlation, series), correlation)
        scale = np.where(cut, scale * series[:, 0], scale)
        if len(names) > 1:
            given = correlation if plain.n > 2 * len(names) else np.eye(len(names))
            worth *= float(latent.partial_correlations(given, series)[1].mean())
    found = Measured(
        plain.names,
        max(round(plain.n * worth), min(plain.n, plain.p + 4)),
        correlation,
        scale,
        plain.mean,
        plain.rows,
        plain.notes,
        plain.missing_cells,
        sampling=sampling,
        worth=worth,
        series=series,
        of_clusters=of_clusters,
        inflation=1.0,
    )
    return found.inflated(inflation)
