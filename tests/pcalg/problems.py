"""Random problems for pcalg, as plain values with R's argument names."""

from itertools import permutations

import numpy as np


def draw(count, seed):
    """Return `count` searches, and a quarter as many of each other kind of problem."""
    rng = np.random.default_rng(seed)
    calls = ["fci", "rfci", "pc", "fci", "rfci", "pc", "skeleton"]
    searches = [search(calls[i % len(calls)], rng) for i in range(count)]
    others = conversions, single_test, orientation
    return searches + [make(rng) for make in others for _ in range(count // 4)]


def random_dag(p, degree, rng):
    return np.triu(rng.random((p, p)) < degree / (p - 1), 1)


def sample(rng):
    """Draw from a DAG with hidden nodes, at times below a cycle such as selection makes."""
    p = int(rng.integers(4, 14))
    n = int(rng.choice([rng.integers(4, p + 1), 20, 50, 200, 1_000, 10_000, 10**6]))
    total = p + int(rng.integers(0, 5))
    weights = random_dag(total, rng.uniform(1.5, 4.5), rng) * rng.uniform(0.3, 1.2, (total, total))
    weights *= rng.choice([-1, 1], (total, total))
    errors, seen = np.eye(total), rng.permutation(total)
    if n >= 200 and rng.random() < 0.4:
        ring = int(rng.integers(4, min(p, 7) + 1))
        links = np.roll(np.eye(ring), 1, axis=1) * rng.uniform(0.3, 0.45, ring)
        errors[:ring, :ring] = np.linalg.inv(np.eye(ring) - links - links.T)
        weights[:ring, :ring] = 0
        seen = np.r_[:ring, seen[seen >= ring]]
    root = np.linalg.cholesky(errors).T @ np.linalg.inv(np.eye(total) - weights)
    root = root[:, rng.permutation(seen[:p])]
    if n > 10_000:
        return rounded(root.T @ root), n
    return rounded(np.cov(rng.standard_normal((n, total)) @ root, rowvar=False)), n


def rounded(covariance):
    scale = np.sqrt(np.diag(covariance))
    return (covariance / np.outer(scale, scale)).round(10).tolist()


def search(call, rng):
    correlation, n = sample(rng)
    p = len(correlation)
    options = {"alpha": float(rng.choice([0.001, 0.01, 0.05, 0.1, 0.3]))}

    def maybe(chance, name, value):
        if rng.random() < chance:
            options[name] = value

    order = str(rng.choice(["original", "stable.fast"] if n > p + 3 else ["original"]))
    maybe(0.4, "method" if call == "skeleton" else "skel.method", order)
    maybe(0.3, "m.max", int(rng.integers(0, 4)))
    fixed = np.triu(rng.choice(3, (p, p), p=[0.86, 0.08, 0.06]), 1)
    maybe(0.15, "fixedGaps", (fixed + fixed.T == 1).tolist())
    maybe(0.15, "fixedEdges", (fixed + fixed.T == 2).tolist())
    if call != "skeleton":
        maybe(0.5, str(rng.choice(["conservative", "maj.rule"])), True)
    if call == "pc":
        maybe(0.4, "solve.confl", True)
    if call in ("fci", "rfci"):
        maybe(0.2, "rules", (rng.random(10) < 0.75).tolist())
    if call == "fci":
        maybe(0.3, "type", "anytime" if "m.max" in options else "adaptive")
        maybe(0.2, "pdsep.max", int(rng.integers(1, 7)))
        maybe(0.2, "doPdsep", False)
        maybe(0.3, "selectionBias", False)
    return {"call": call, "correlation": correlation, "n": n, "options": options}


def conversions(rng):
    p = int(rng.integers(5, 11))
    dag = random_dag(p, rng.uniform(1.5, 4), rng)
    dag[0, -1] = True
    hidden = rng.permutation(p - 1)[: rng.integers(1, 3)]
    order = rng.permutation(p)
    other = random_dag(p, 2.5, rng) if rng.random() < 0.5 else dag
    pdag = (other | other.T & (rng.random((p, p)) < 0.6))[np.ix_(order, order)]
    return {
        "call": "conversions",
        "dag": dag.astype(int).tolist(),
        "pdag": pdag.astype(int).tolist(),
        "hidden": sorted(hidden.tolist()),
        "root": int(rng.integers(p - len(hidden))),
        "test": rng.permutation(p)[: rng.integers(2, 6)].tolist(),
    }


def orientation(rng):
    """Draw a skeleton and verdicts on its triples, some false, which set the rarer rules off."""
    p = int(rng.integers(7, 14))
    order = rng.permutation(p)
    dag = random_dag(p, rng.uniform(2, 4.5), rng)[np.ix_(order, order)]
    adjacent = dag | dag.T
    colliders = dag & (rng.random() < 0.7)
    separating, ambiguous = [], []
    for a, b, c in permutations(range(p), 3):
        if a < c and not adjacent[a, c] and (adjacent[a, b] or adjacent[b, c]):
            unshielded = adjacent[a, b] and adjacent[b, c]
            chance = 0.3 if not unshielded else 0.03 if colliders[[a, c], b].all() else 0.97
            separating += [[a, b, c]] * (rng.random() < chance)
            ambiguous += [[a, b, c]] * int(unshielded and rng.random() < 0.02)
    return {
        "call": "udag2pag",
        "adjacent": adjacent.astype(int).tolist(),
        "separating": separating,
        "ambiguous": ambiguous,
        "rules": (rng.random(10) < 0.9).tolist(),
    }


def single_test(rng):
    correlation, n = sample(rng)
    nodes = rng.permutation(len(correlation))[: rng.integers(2, 7)]
    block = np.array(correlation)[np.ix_(nodes, nodes)].tolist()
    return {"call": "gaussCItest", "correlation": block, "n": n, "test": list(range(len(nodes)))}
