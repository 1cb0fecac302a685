"""Random problems for pcalg's methods for experiments, and how our answers compare."""

import numpy as np

from tests.pcalg import problems


def draw(count, seed):
    """Return `count` problems for each method."""
    rng = np.random.default_rng(seed)
    return [make(rng) for make in (with_contexts,) for _ in range(count)]


def with_contexts(rng):
    """Draw a problem for FCI-JCI. The data seldom obey its assumptions, which is the hard case."""
    problem = problems.search("fci", rng)
    while (p := len(problem["correlation"])) > 9:
        problem = problems.search("fci", rng)
    problem["options"] |= {
        "jci": str(rng.choice(["0", "1", "12", "123"], p=[0.04, 0.32, 0.32, 0.32])),
        "contextVars": rng.permutation(p)[: rng.integers(1, 4)].tolist(),
        "selectionBias": False,
    }
    return problem
