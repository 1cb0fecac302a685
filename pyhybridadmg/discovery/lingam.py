"""ICA-LiNGAM (Shimizu, Hoyer, Hyvärinen and Kerminen 2006).

If ``X = Bᵀ X + ε`` with independent, non-Gaussian errors, then independent component analysis
finds ``I − Bᵀ`` up to the order and scale of its rows. Everything here is on standardised data,
so the answer does not depend on the units.
"""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from pyhybridadmg.arrays import Floats
from pyhybridadmg.discovery.ges.score import Gains
from pyhybridadmg.graphs.reach import bits, members

_ICA_STEPS = 1_000
_ICA_TOL = 1e-8


def unmix(standardised: Floats, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Return ICA's estimate of ``B``, not yet acyclic, and whether ICA converged."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    p = standardised.shape[1]
    ica = FastICA(max_iter=_ICA_STEPS, tol=_ICA_TOL, w_init=rng.standard_normal((p, p)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        unmixing = ica.fit(standardised).components_
    _, rows = linear_sum_assignment(1 / np.maximum(np.abs(unmixing.T), 1e-100))
    unmixing = unmixing[rows]
    return np.eye(p) - unmixing.T / unmixing.diagonal(), bool(ica.n_iter_ < _ICA_STEPS)


def causal_order(weights: Floats) -> list[int]:
    """Return an order that makes the largest weight on a backward edge as small as it can be.

    Examples
    --------
    >>> causal_order(np.array([[0, 0.1, 0], [0.9, 0, 0.5], [0.7, 0, 0]]))
    [1, 2, 0]
    """
    size = np.abs(weights)
    order, left = [], list(range(len(weights)))
    while left:
        order.append(left.pop(int(size[np.ix_(left, left)].max(axis=0).argmin())))
    return order


def pruned_weights(correlation: Floats, n: int, order: list[int], penalty: float) -> Floats:
    """Regress each variable on those before it, and drop or restore causes while BIC falls."""
    gains = Gains(correlation, n, penalty)
    weights = np.zeros_like(correlation)
    for position, node in enumerate(order[1:], 1):
        earlier = order[:position]
        parents = bits(earlier)
        while (gain := gains.toggling(node, parents)[earlier]).max() > 1e-6:
            parents ^= 1 << earlier[gain.argmax()]
        kept = list(members(parents))
        weights[kept, node] = np.linalg.solve(
            correlation[np.ix_(kept, kept)], correlation[kept, node]
        )
    return weights


def normality(residuals: Floats) -> Floats:
    """Return each column's p-value in the Jarque–Bera test."""
    from scipy.stats import jarque_bera

    return np.asarray(jarque_bera(residuals, axis=0).pvalue, dtype=float)
