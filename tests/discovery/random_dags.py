"""Random linear models on DAGs."""

import numpy as np
import pandas as pd

from pyhybridadmg import DAG


def random_problem(seed, p=None, n=None, degree=None, noise="normal"):
    """Return a DAG, its weights and a sample. Sizes that are not given are drawn."""
    rng = np.random.default_rng(seed)
    p, n = p or rng.integers(4, 16), n or rng.choice([50, 200, 1000])
    present = np.triu(rng.random((p, p)) < (degree or rng.uniform(1, 5)) / (p - 1), 1)
    weights = present * rng.uniform(0.3, 1, (p, p)) * rng.choice([-1, 1], (p, p))
    order = rng.permutation(p)
    weights = weights[np.ix_(order, order)]
    errors = getattr(rng, noise)(size=(n, p))
    names = [f"V{i + 1}" for i in range(p)]
    rows = pd.DataFrame(errors @ np.linalg.inv(np.eye(p) - weights), columns=names)
    return DAG.from_matrices(names, weights != 0), weights, rows
