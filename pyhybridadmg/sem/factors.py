"""Starting values and scales for a graph's hidden nodes, which follow its `p` observed ones."""

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.likelihood import is_positive_definite
from pyhybridadmg.sem.products import total_effects
from pyhybridadmg.sem.ricf import Estimate, closed_form

_RELIABILITY = 0.75
"""The share of a hidden node's variance that its children are first taken to measure."""


def component_start(
    correlation: Floats, directed: Bools, bidirected: Bools, rng: np.random.Generator | None = None
) -> tuple[Floats, Floats]:
    """Return ``(B, Ω)`` as if each hidden node were a noisy first component of its children.

    Given `rng`, the children get random weights in the component.
    """
    p, size = len(correlation), len(directed)
    joint = np.eye(size)
    joint[:p, :p] = correlation
    for node in (node for node in reversed(topological_order(directed)) if node >= p):
        (children,) = directed[node].nonzero()
        if len(children):
            among = joint[children[:, None], children]
            # A child that other hidden nodes share says less of this one.
            shares = 1 / directed[p:, children].sum(axis=0)
            if rng is not None:
                shares *= rng.exponential(size=len(children))
            mix = shares * np.linalg.eigh(among * shares * shares[:, None])[1][:, -1]
            row = np.sqrt(_RELIABILITY / (mix @ among @ mix)) * mix @ joint[children]
            joint[node], joint[:, node], joint[node, node] = row, row, 1.0
    weights, errors = closed_form(joint, directed)
    errors *= bidirected | np.eye(size, dtype=bool)
    return weights, shrunk(errors)


def shrunk(errors: Floats) -> Floats:
    """Return ``Ω`` with positive variances, and covariances small enough for it to be definite."""
    variances = np.where(np.diag(errors) > 0, np.diag(errors), 0.01)
    covariances = errors - np.diag(np.diag(errors))
    for share in 1.0, 0.9, 0.7, 0.4:
        if is_positive_definite(candidate := np.diag(variances) + share * covariances):
            return np.asarray(candidate)
    return np.diag(variances)


def strongest_children(weights: Floats, p: int) -> Ints:
    """Return for each hidden node the child with the largest loading, or itself if it has none."""
    loadings = np.abs(weights[p:])
    return np.where(loadings.any(axis=1), loadings.argmax(axis=1), np.arange(p, len(weights)))


def unit_scaled(estimate: Estimate, p: int, markers: Ints | None = None) -> Estimate:
    """Give each hidden node variance 1, or −1 if that is negative, and positive `markers`.

    `markers` has a child of each hidden node, whose loading it is that is made positive, or the
    node itself to have the first child serve.
    """
    weights, errors = estimate[:2]
    total = total_effects(weights)[:, p:]
    scale = np.ones(len(weights))
    scale[p:] = np.sqrt(np.abs((total * (errors @ total)).sum(axis=0)))
    if markers is not None:
        for node in (node for node in reversed(topological_order(weights != 0)) if node >= p):
            child = markers[node - p]
            child = np.argmax(weights[node] != 0) if child == node else child
            scale[node] *= -1 if weights[node, child] * scale[child] < 0 else 1
    return estimate._replace(
        weights=weights * scale[:, None] / scale + 0.0, errors=errors / scale / scale[:, None] + 0.0
    )
