"""Measure how often `learn` reports a bow, on data with one and without, and what the check costs.

Usage: ``python benchmarks/bows.py [instrument] [alarms] [power] [--seed N] [--count N]``.
"""

import time
from itertools import product

import click
import numpy as np
import pandas as pd

import pyhybridadmg as ha
from pyhybridadmg.discovery.bows.check import find_bow
from pyhybridadmg.sem.identification import is_identified


def instrumental_rows(n: int, rng: np.random.Generator | int, bias: float = -1.5) -> pd.DataFrame:
    """Draw from ``z1 -> x <- z2; x -> y; x <-> y``, in which the effect of x on y is 0.5.

    With the default `bias`, the hidden cause almost cancels the correlation of x and y.
    """
    z1, z2, hidden, u, v = np.random.default_rng(rng).standard_normal((5, n))
    x = 0.9 * z1 + 0.7 * z2 + hidden + u
    return pd.DataFrame({"z1": z1, "z2": z2, "x": x, "y": 0.5 * x + bias * hidden + v})


def with_a_bow(p: int, rng: np.random.Generator) -> ha.ADMG:
    """Draw a graph of in-degree 3, and confound one directed edge where that is identified."""
    while True:
        graph = ha.random_admg(p, max_in_degree=3, seed=rng)
        for a, b in rng.permutation(graph.directed_edges):
            bowed = ha.ADMG(graph.nodes, [*graph.edges, (a, "<->", b)])
            if is_identified(bowed.directed, bowed.bidirected):
                return bowed


def instrument(rng: np.random.Generator, count: int) -> None:
    """Count the runs that report the bow of the instrumental example."""
    for bias, n in product((1.0, -1.5), (500, 2_000, 10_000)):
        bows = [ha.learn(instrumental_rows(n, rng, bias), n_jobs=1).bow for _ in range(count)]
        found = [bow.estimate for bow in bows if bow and (bow.cause, bow.effect) == ("x", "y")]
        print(
            f"bias {bias:+}, n = {n:,}: x -> y with x <-> y in {len(found)} of {count} runs, "
            f"effect {np.mean(found):.3f} ({min(found):.2f} to {max(found):.2f})"
        )


def alarms(rng: np.random.Generator, count: int) -> None:
    """Count the bows reported on bow-free data, and time the check against the whole of `learn`."""
    settings = [(5, 2, 10_000), (10, 3, 100), (10, 3, 1_000), (10, 3, 10_000)]
    for p, in_degree, n in [*settings, (20, 6, 10_000), (50, 3, 2_000)]:
        runs, wrong, whole, check = count if p <= 10 else count // 10, 0, 0.0, 0.0
        for _ in range(runs):
            rows = ha.simulate(p, n, max_in_degree=in_degree, seed=rng).data
            began = time.process_time()
            result = ha.learn(rows, n_jobs=1)
            whole += time.process_time() - began
            members, near = result.equivalence_class, [graph for graph, _ in result.near]
            began = time.process_time()
            find_bow(result.fit, result.penalty.per_edge, members=members, near=near)
            check += time.process_time() - began
            wrong += result.bow is not None
        print(
            f"p = {p}, in-degree {in_degree}, n = {n:,}: a bow in {wrong} of {runs} runs; "
            f"the check takes {check / runs * 1e3:.1f} ms, {check / whole:.0%} of learn"
        )


def power(rng: np.random.Generator, count: int) -> None:
    """Count the random bows that are found, among those that BIC could reveal."""
    for p in (6, 10):
        visible = right = other = 0
        for _ in range(count):
            graph = with_a_bow(p, rng)
            rows = ha.random_model(graph, seed=rng).sample(10_000, rng)
            result = ha.learn(rows, n_jobs=1)
            if ha.fit(graph, rows).bic < result.fit.bic - 2:
                pairs = [set(fit.graph.bows[0]) for fit in result.bow.fits] if result.bow else []
                visible, right = visible + 1, right + (set(graph.bows[0]) in pairs)
                other += bool(pairs) and set(graph.bows[0]) not in pairs
        print(
            f"p = {p}: the true graph beats the best bow-free one in {visible} of {count} runs; "
            f"its bow is reported in {right} of those, and only another in {other}"
        )


PARTS = {part.__name__: part for part in (instrument, alarms, power)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=0)
@click.option("--count", default=100)
def main(parts: tuple[str, ...], seed: int, count: int) -> None:
    """Run the chosen parts, or all."""
    ha.learn(instrumental_rows(10_000, 0))  # Loads the kernels.
    for part in parts or PARTS:
        PARTS[part](np.random.default_rng(seed), count)


if __name__ == "__main__":
    main()
