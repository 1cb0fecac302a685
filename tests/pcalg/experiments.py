"""Random problems for pcalg's methods for experiments, and how our answers compare."""

import numpy as np
import pandas as pd

import pyhybridadmg as ha
from tests.pcalg import problems


def draw(count, seed):
    """Return `count` problems for each method."""
    rng = np.random.default_rng(seed)
    return [make(rng) for make in (with_contexts, with_targets) for _ in range(count)]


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


def with_targets(rng):
    """Draw a problem for GIES. It holds the seed of its rows, which would be long to store."""
    p = int(rng.integers(4, 13))
    sizes = rng.choice([1, 1, 2, 3], rng.integers(1, 6))
    targets = {tuple(sorted(rng.permutation(p)[:size].tolist())) for size in sizes}
    if rng.random() < 0.8 or set.intersection(*map(set, targets)):
        targets.add(())
    options = {"intercept": bool(rng.random() < 0.5)}
    if rng.random() < 0.2:
        options["phase"] = ["forward", "backward"]
    if rng.random() < 0.2:
        options["max_degree"] = int(rng.integers(2, 4))
    if rng.random() < 0.2:
        options["penalty"] = round(rng.uniform(2, 12), 1)
    if rng.random() < 0.2:
        gaps = np.triu(rng.random((p, p)) < 0.2, 1)
        options["fixed_gaps"] = (gaps | gaps.T).tolist()
    return {
        "call": "gies",
        "p": p,
        "each": int(rng.choice([30, 100, 400])),
        "targets": [{"nodes": list(nodes)} for nodes in sorted(targets)],
        "seed": int(rng.integers(2**31)),
        "options": options,
    }


def rows_of(problem):
    """Return a problem's table, with its conditions numbered from 0 in the last column."""
    p, each = problem["p"], problem["each"]
    random = np.random.RandomState(problem["seed"])  # Its stream is the same in every release.
    weights = np.triu(random.rand(p, p) < problem.get("degree", 3) / p, 1) * random.randn(p, p)
    order = random.permutation(p)
    weights = weights[np.ix_(order, order)].clip(-1, 1)
    means, blocks = random.randn(p) * problem["options"]["intercept"], []
    for number, target in enumerate(problem["targets"]):
        cut, errors = weights.copy(), random.randn(each, p) + means
        cut[:, target["nodes"]] = 0
        errors[:, target["nodes"]] += 2
        blocks.append(np.c_[errors @ np.linalg.inv(np.eye(p) - cut), np.full(each, number)])
    return pd.DataFrame(np.vstack(blocks), columns=[*(f"X{i + 1}" for i in range(p)), "condition"])


def gies(problem, rows):
    targets = {c: rows.columns[t["nodes"]] for c, t in enumerate(problem["targets"])}
    return ha.gies(rows, "condition", targets, **problem["options"])


def compare_gies(record, answer):
    graph = gies(record, rows_of(record)).graph
    return {"marks": np.array_equal(graph.to_amat("cpdag"), answer["amat"])}


def as_sent(problem):
    """Add what R needs, and a record need not keep."""
    if problem["call"] != "gies":
        return problem
    return {**problem, "rows": rows_of(problem).to_numpy().tolist()}
