"""A dataset whose correlations and n are not simply those of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import MIN_ROWS, standardise
from pyhybridadmg.data.dataset import Dataset, from_rows
from pyhybridadmg.data.findings import Sampling
from pyhybridadmg.measure import latent
from pyhybridadmg.measure.design import centred


class Recipe(NamedTuple):
    """How scored rows become correlations."""

    series: Floats
    """The Hermite series of each variable's scores."""
    of_clusters: Bools | None = None
    """If the rows are to be centred within clusters, which variables are constant there."""
    panel_bias: Floats | None = None
    """The covariance that this centring takes from a panel, which is to be put back."""

    @property
    def is_plain(self) -> bool:
        """Whether it takes the rows' correlations as they are."""
        return self.of_clusters is None and bool((self.series[:, 0] == 1).all())

    def at(self, keep: Sequence[int]) -> Recipe:
        """Return that for some variables."""
        series, of_clusters, bias = self
        return Recipe(
            series[keep],
            None if of_clusters is None else of_clusters[keep],
            None if bias is None else bias[np.ix_(keep, keep)],
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Measured(Dataset):
    """It remembers how it was estimated, so that a part or a resample is estimated likewise."""

    recipe: Recipe
    inflation: float = 1.0
    """The design effect: what dependence and shared tails divide `n` by."""

    @property
    def counts(self) -> Ints:
        """The number of values in each column. A cluster's own variable has one for each."""
        counts, clusters, own = super().counts, self.sampling.clusters, self.recipe.of_clusters
        if own is None or clusters is None:
            return counts
        return np.where(own, np.minimum(counts, clusters.max() + 1), counts)

    def select(self, names: Sequence[str]) -> Dataset:
        """Keep these variables, in this order."""
        if tuple(names) == self.names:
            return self
        if (
            self.rows is not None
            and len(names) < self.p
            and (self.has_gaps or not self.recipe.is_plain)
        ):
            return self.subset(names)
        chosen = super().select(names)
        assert isinstance(chosen, Measured)
        return replace(chosen, recipe=self.recipe.at(self.positions(names)))

    def inflated(self, inflation: float) -> Measured:
        """Return the same, with `n` divided by a further design effect."""
        n, worth = _lowered(self, 1 / inflation), self.worth / inflation
        return replace(self, n=n, worth=worth, inflation=self.inflation * inflation)

    def _estimate(self, names: Sequence[str], rows: Floats, sampling: Sampling) -> Dataset:
        recipe = self.recipe.at(self.positions(names))
        return estimate(names, rows, sampling, recipe).inflated(self.inflation)


def estimate(names: Sequence[str], rows: Floats, sampling: Sampling, recipe: Recipe) -> Measured:
    """Reduce scored rows to correlations, and the independent normal rows that they are worth."""
    clusters, weights, worth = sampling.clusters, sampling.weights, 1.0
    series, of_clusters, bias = recipe
    if weights is not None:
        worth = float(weights.sum() ** 2 / (weights @ weights)) / len(rows)  # Kish's.
    if of_clusters is not None and clusters is not None:
        rows, count = centred(rows, sampling, of_clusters), int(clusters.max()) + 1
        # Each mean takes a row, and putting back a panel's bias costs about two more.
        worth *= (1 - (count - 1) / len(rows)) ** (1 if bias is None else 3)
        if of_clusters.any():
            worth = min(worth, count / len(rows))
    plain = from_rows(names, rows, weights)
    correlation, scale = plain.correlation, plain.scale
    if bias is not None:
        correlation, scale = standardise(plain.covariance + bias)
    if (cut := series[:, 0] < 1).any():
        correlation = latent.repair(latent.latent_correlation(correlation, series), correlation)
        scale = np.where(cut, scale * series[:, 0], scale)
        if len(names) > 1:
            given = correlation if plain.n > 2 * len(names) else np.eye(len(names))
            worth *= float(latent.partial_correlations(given, series)[1].mean())
    data = replace(plain, n=_lowered(plain, worth), correlation=correlation, scale=scale)
    return of_plain(replace(data, sampling=sampling, worth=worth), recipe)


def of_plain(data: Dataset, recipe: Recipe) -> Measured:
    """Return a dataset that remembers the recipe by which it was made."""
    return Measured(
        **{field.name: getattr(data, field.name) for field in fields(data)}, recipe=recipe
    )


def _lowered(data: Dataset, worth: float) -> int:
    """Return a share of `n`, but enough for a likelihood if there was enough."""
    least = data.p + MIN_ROWS if data.n > data.p else MIN_ROWS
    return max(round(data.n * worth), min(data.n, least))
