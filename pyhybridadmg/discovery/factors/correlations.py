"""The step for the factors' own covariance ``Φ``, which the node update leaves as it is.

Given everything else, the data speak of ``Φ`` only through the factors' least-squares scores. With
``M = Λᵀ K Λ``, the model gives those the covariance ``M⁻¹``, and moves it one for one with ``Φ``.
So the best ``Φ`` is the present one, plus the scores' observed covariance, less ``M⁻¹``.
"""

import numpy as np

from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.moves import Workspace
from pyhybridadmg.sem.update import bidirected_of, directed_of


def update_correlations(
    workspace: Workspace, score: Score, rng: np.random.Generator | None = None
) -> None:
    """Choose which factors correlate, fit them, and rescale the loadings to unit variances.

    The choice is drawn if there is an `rng`. The state must be fresh from `rebuild`, and needs
    another afterwards.
    """
    state = workspace.state
    if state.observed == len(state.uses):
        return
    width, loadings = state.sample.shape[1], directed_of(state.values)[state.observed :]
    alive = np.flatnonzero(np.count_nonzero(loadings, axis=1) > 1)
    if not len(alive):
        return
    nodes = state.observed + alive
    square = np.ix_(nodes, nodes)
    old = bidirected_of(state.values)[square]
    modelled, observed = (state.pseudo[nodes][:, nodes + block * width] for block in (2, 1))
    if not is_regular(modelled, 1e-6):
        return
    # `pseudo` has the covariances of Φ Λᵀ Z, so the scores are these times it.
    to_scores = old @ np.linalg.inv(modelled)
    scores = to_scores @ observed @ to_scores.T
    new = old + scores - to_scores @ old
    gains = score.n * new**2 / (np.outer(np.diag(scores), np.diag(scores)) + scores**2)
    noise = 0.0 if rng is None else 2 * rng.logistic(size=new.shape)
    joined = np.triu(gains + noise > score.loading, 1)
    joined = (joined | joined.T | ~workspace.rules.optional[square]) & bidirected_of(
        workspace.rules.allowed
    )[square]
    new = np.triu(new * joined) + np.triu(new * joined).T + np.diag(np.diag(new))
    if is_regular(new, 0.01):
        scale = np.sqrt(np.diag(new))
        loadings[alive] *= scale[:, None]
        bidirected_of(state.values)[square] = new / np.outer(scale, scale)
        bidirected_of(state.uses)[square] = joined
