"""Matrix algebra that costs what the edges cost, where a graph is large and sparse."""

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.districts import MANY_NODES


def total_effects(weights: Floats) -> Floats:
    """Return ``(I − B)⁻¹``, or a stack of them, with exact zeros where no directed path runs."""
    p = weights.shape[-1]
    total = np.eye(p)
    if p > MANY_NODES:
        if weights.ndim > 2:
            return np.array([*map(total_effects, weights)])
        directed = weights != 0
        for node in reversed(topological_order(directed)):
            (children,) = directed[node].nonzero()
            total[node] += weights[node, children] @ total[children]
        return total
    total, power = total + weights, weights @ weights
    for _ in range(p.bit_length()):  # (I + B)(I + B²)(I + B⁴)…, as B is nilpotent.
        if not power.any():
            break
        total, power = total + total @ power, power @ power
    return total


def times(sparse: Floats, dense: Floats) -> Floats:
    """Return the product of two square matrices, of which the first may be mostly zeros."""
    if len(sparse) <= 3 * MANY_NODES or 50 * np.count_nonzero(filled := sparse != 0) > filled.size:
        return sparse @ dense
    product, dense = np.empty(dense.shape), np.ascontiguousarray(dense)
    for row, used in enumerate(filled):
        (columns,) = used.nonzero()
        product[row] = sparse[row, columns] @ dense[columns]
    return product
