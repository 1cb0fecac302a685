"""Count false and true edges with values missing, against the same data complete.

Run it as ``python benchmarks/missing.py [--method pc|ges|learn] [--draws N] [--seed S]``.
``--method sure`` gives instead how often the sure claims of `learn` are true, with much missing.
"""

import time
from dataclasses import replace

import click
import numpy as np
import pandas as pd
import problems
import worlds
from calibration import claims_of

import pyhybridadmg as ha
from pyhybridadmg.arrays import Bools, Floats

METHODS = {
    "pc": lambda data: ha.pc(data, alpha=0.01),
    "ges": ha.ges,
    "learn": lambda data: ha.learn(data, margins=False),
}
CASES = [
    (6, 300, 0.05, "at random"),
    (6, 300, 0.30, "at random"),
    (10, 100, 0.10, "at random"),
    (10, 1000, 0.30, "at random"),
    (10, 1000, 0.20, "where X1 is high"),
    (10, 500, 0.70, "in one column"),
    (20, 500, 0.10, "at random"),
]
SURE_CASES = [
    (worlds.pairs, 100, 0.5),
    (problems.scaled, 100, 0.5),
    (worlds.pairs, 16, 0.5),
    (problems.scaled, 16, 0.3),
]


def gaps(rows: Floats, share: float, pattern: str, rng: np.random.Generator) -> Bools:
    """Return which cells to hide."""
    chance = np.full(rows.shape, share)
    if pattern == "in one column":
        chance[:, np.arange(rows.shape[1]) != rng.integers(rows.shape[1])] = 0
    elif pattern == "where X1 is high":
        chance *= 2 * (rows[:, :1] > 0)
        chance[:, 0] = 0
    return rng.random(rows.shape) < chance


def sure_claims(draws: int, rng: np.random.Generator) -> None:
    """Print the share of sure claims that are true, and of true ones that are sure."""
    ha.learn(np.where(np.eye(50, 5), np.nan, rng.standard_normal((50, 5))))  # Compiles.
    for family, p, share in SURE_CASES:
        counts, runs = np.zeros((2, 3)), []
        for _ in range(max(draws * 16 // p, 1)):
            case = family(p, 2000, rng)
            truth = claims_of(getattr(case, "model", case).graph)
            rows = case.data.mask(gaps(case.data, share, "at random", rng))
            began = time.process_time()
            data = ha.load(rows)
            loaded = time.process_time()
            result = ha.learn(data, n_jobs=1)
            runs.append((data.n, loaded - began, time.process_time() - began))
            for row, claim in zip(counts, ("->", "adjacent"), strict=True):
                sure = result.probabilities(claim).to_numpy() > 0.9
                row += (sure & truth[claim]).sum(), sure.sum(), truth[claim].sum()
        n, load, whole = np.median(runs, axis=0)
        shares = " | ".join(
            f"{right / sure:.1%} ({right / true:.0%})" for right, sure, true in counts
        )
        sizes = f"`{family.__name__}`, {p} | {share:.0%} | {len(runs)} | {n:.0f}"
        print(f"| {sizes} | {shares} | {load:.2f} | {whole:.1f} |")


@click.command()
@click.option("--method", type=click.Choice([*METHODS, "sure"]), default="learn")
@click.option("--draws", default=50)
@click.option("--seed", default=0)
def main(method: str, draws: int, seed: int) -> None:
    """Print the mean counts of false and of true adjacencies on random sparse DAGs."""
    rng = np.random.default_rng(seed)
    if method == "sure":
        sure_claims(draws, rng)
        return
    for p, n, share, pattern in CASES:
        counts = []
        for _ in range(draws):
            truth = np.triu(rng.random((p, p)) < 2 / (p - 1), 1)
            weights = truth * rng.uniform(0.3, 1, (p, p)) * rng.choice([-1, 1], (p, p))
            rows = rng.standard_normal((n, p)) @ np.linalg.inv(np.eye(p) - weights)
            hidden = np.where(gaps(rows, share, pattern, rng), np.nan, rows)
            em = ha.load(hidden)
            versions = {"complete": ha.load(rows), "em": em, "em, n = rows": replace(em, n=n)}
            if (~np.isnan(hidden).any(axis=1)).sum() > p + 3:
                versions["drop"] = ha.load(hidden, missing="drop")
            for name, data in versions.items():
                graph = METHODS[method](data).graph  # GES leaves out a nearly empty column.
                found = np.triu(
                    ha.ADMG(data.names, [(a, "<->", b) for a, _, b in graph.edges]).adjacent
                )
                counts.append((name, data.n, np.sum(found & ~truth), np.sum(found & truth)))
        table = pd.DataFrame(counts, columns=["data", "n", "false", "true"])
        print(f"p = {p}, {n} rows, {share:.0%} missing {pattern}")
        print(table.groupby("data", sort=False).mean().round(2).to_string(index_names=False))


if __name__ == "__main__":
    main()
