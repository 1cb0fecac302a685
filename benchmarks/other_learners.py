"""Check GES, LiNGAM, LRpS, the hill climbing and the kernel test against their peers.

Usage: ``python benchmarks/other_learners.py [NAME ...] [--seed N]``, where a name is ges, lingam,
lrps, greedy, kci or kci-level.
Times are CPU seconds of the public call, after a first call. Run it with ``OMP_NUM_THREADS=1``.

``ges`` and ``lingam`` need R with pcalg. The others find their peer by an environment variable:
``LRPSADMM`` and ``GREEDY_BAPS`` name checkouts of ``benjaminfrot/lrpsadmm`` and
``cnowzohour/greedyBAPs``, and ``CAUSAL_LEARN_PYTHON`` an interpreter that has causal-learn.
``GMG_CSV``, if set, names the rows of pcalg's ``gmG8``.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import peers

import pyhybridadmg as ha
from pyhybridadmg.api.learn import best_graph


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    """Return a call's value and its CPU seconds."""
    began = time.process_time()
    return function(*args, **options), time.process_time() - began


def ask(method: str, tables: list[pd.DataFrame], *more: str) -> list[tuple[np.ndarray, float]]:
    """Return R's matrix and CPU seconds for each table."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{k:04}.csv") for k in range(len(tables))]
        for table, file in zip(tables, files, strict=True):
            table.to_csv(file, index=False)
        subprocess.run(
            ["Rscript", peers.DRIVERS / "other_learners.R", method, folder, *more], check=True
        )
        return [
            (pd.read_csv(f"{file}.answer").to_numpy(), float(Path(f"{file}.seconds").read_text()))
            for file in files
        ]


def dag_sample(
    rng: np.random.Generator, p: int, n: int, degree: float, noise: str = "normal"
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the edges of a random DAG, and rows from it."""
    edges = np.triu(rng.random((p, p)) < degree / (p - 1), 1)
    order = rng.permutation(p)
    weights = (edges * rng.uniform(0.2, 1, (p, p)) * rng.choice([-1, 1], (p, p)))[order][:, order]
    rows = getattr(rng, noise)(size=(n, p)) @ np.linalg.inv(np.eye(p) - weights)
    return weights != 0, pd.DataFrame(rows).add_prefix("V")


def ges(seed: int) -> None:
    """Count the CPDAGs that equal pcalg's, and compare the times."""
    rng = np.random.default_rng(seed)
    groups = {
        "p = 4 to 20": [
            dag_sample(rng, rng.integers(4, 21), rng.choice([50, 200, 2000]), rng.uniform(1, 5))[1]
            for _ in range(200)
        ],
        "p = 100, degree 2": [dag_sample(rng, 100, 1000, 2)[1] for _ in range(4)],
        "p = 100, degree 4": [dag_sample(rng, 100, 1000, 4)[1] for _ in range(4)],
    }
    if gmg := os.environ.get("GMG_CSV"):
        groups["gmG"] = [pd.read_csv(gmg)]
    ha.ges(groups["p = 4 to 20"][0])
    answers = iter(ask("ges", [rows for tables in groups.values() for rows in tables]))
    for name, tables in groups.items():
        same, ours, theirs = 0, 0.0, 0.0
        for rows, (expected, their_seconds) in zip(tables, answers, strict=False):
            result, seconds = timed(ha.ges, rows)
            same += np.array_equal(result.graph.directed | result.graph.undirected, expected)
            ours, theirs = ours + seconds, theirs + their_seconds
        report(f"ges, {name}: {same} of {len(tables)} equal", ours, theirs, len(tables))


def lingam(seed: int) -> None:
    """Count the orders that agree with pcalg's, on complete DAGs, and with the truth."""
    rng = np.random.default_rng(seed)
    noises = ["uniform", "laplace", "exponential"] * 10
    groups = {
        "complete, p = 3 to 7": [dag_sample(rng, rng.integers(3, 8), 5000, 9, e) for e in noises],
        "sparse, p = 20": [dag_sample(rng, 20, 5000, 3, noise) for noise in noises[:9]],
    }
    ha.lingam(groups["sparse, p = 20"][0][1])
    answers = iter(ask("lingam", [rows for group in groups.values() for _, rows in group]))
    for name, problems in groups.items():
        counts, ours, theirs = np.zeros(4, int), 0.0, 0.0
        for (edges, rows), (weights, their_seconds) in zip(problems, answers, strict=False):
            result, seconds = timed(ha.lingam, rows)
            order = rows.columns.get_indexer(result.order)
            counts += [
                not np.tril(weights[order][:, order]).any(),
                not np.tril(edges[order][:, order]).any(),
                (result.graph.directed != edges).sum(),
                ((weights != 0) != edges).sum(),
            ]
            ours, theirs = ours + seconds, theirs + their_seconds
        found = "{} fit pcalg's DAG, {} the true one; wrong entries {} (pcalg {})".format(*counts)
        report(f"lingam, {name}: of {len(problems)} orders, {found}", ours, theirs, len(problems))


def lrps(seed: int) -> None:
    """Find the largest difference from the authors' solver, run to a tight tolerance."""
    rng = np.random.default_rng(seed)
    tables, results = [], []
    for _ in range(20):
        p = rng.integers(5, 31)
        rows = dag_sample(rng, p, 500, 2)[1] + rng.normal(size=(500, 2)) @ rng.normal(size=(2, p))
        penalty, gamma = rng.uniform(0.05, 0.5), rng.uniform(0.1, 0.4)
        tables.append(rows.corr())
        tables[-1].loc["penalties"] = np.resize([penalty * gamma, penalty * (1 - gamma)], p)
        results.append(ha.lrps(rows, lambda_=penalty, gamma=gamma))
    worst = max(
        np.abs(np.vstack([result.sparse, result.low_rank]) - expected).max()
        for result, (expected, _) in zip(
            results, ask("lrps", tables, os.environ["LRPSADMM"]), strict=True
        )
    )
    ranks = [result.rank for result in results]
    print(f"lrps, 20 problems of rank {min(ranks)} to {max(ranks)}: differ by at most {worst:.1e}")


def greedy(seed: int, graphs: int = 6, starts: int = 3) -> None:
    """Compare scores under greedyBAPs's penalty, twice BIC's, from as many starts."""
    options = {"method": "greedy", "penalty": 2, "restarts": starts - 1, "n_jobs": 1}
    best_graph(ha.simulate(5, 100).data, **options)
    gaps, ours, theirs = [], 0.0, 0.0
    for number in range(seed, seed + graphs):
        truth = ha.simulate(10, 10_000, seed=number)
        before = os.times().children_user
        peer = peers.greedy_baps(truth.data, random_starts=starts, seed=number, cap=3600).graph
        theirs += os.times().children_user - before
        graph, seconds = timed(best_graph, truth.data, **options)
        ours += seconds
        scores = [
            ha.fit(each, truth.data).bic + np.log(10_000) * len(each.edges)
            for each in (graph, peer, truth.graph)
        ]
        gaps.append(np.subtract(scores[:2], scores[2]))
    medians = "median gap {:.0f} (greedyBAPs {:.0f})".format(*np.median(gaps, axis=0))
    lower = sum(mine <= other + 1e-3 for mine, other in gaps)
    report(f"greedy, p = 10: {medians}, as low on {lower} of {graphs}", ours, theirs, graphs)


def nonlinear(rng: np.random.Generator, n: int, given: int, link: float = 0) -> np.ndarray:
    """Return two columns that are nonlinear in the rest, with a link of no correlation."""
    causes = rng.uniform(-2, 2, (n, given)) if rng.integers(2) else rng.normal(size=(n, given))
    shapes = [np.cos, np.square, np.tanh, np.abs, lambda v: np.exp(v / 2)]
    errors = rng.standard_t(5, (2, n))
    errors[1] += link * np.abs(errors[0])
    signals = [sum(rng.choice(shapes)(cause) for cause in causes.T) for _ in range(2)]
    spread = 0.5 + 0.2 * np.tanh(causes.sum(axis=1))
    return np.column_stack(
        [*(signal + spread * errors[i] for i, signal in enumerate(signals)), causes]
    )


def kci(seed: int) -> None:
    """Time one test at n = 2,000, from the rows to the p-value."""
    rng = np.random.default_rng(seed)
    ha.KCI(nonlinear(rng, 100, 1))(0, 1, [2])
    python = os.environ.get("CAUSAL_LEARN_PYTHON", sys.executable)
    for given in 0, 1, 3:
        rows = nonlinear(rng, 2000, given)
        with tempfile.TemporaryDirectory() as folder:
            np.save(file := Path(folder, "rows.npy"), rows)
            command = [python, peers.DRIVERS / "causal_learn_kci.py", file]
            theirs = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        _, ours = timed(lambda table: ha.KCI(table)(0, 1, range(2, table.shape[1])), rows)
        report(f"kci, given {given}", ours, theirs, 1)


def kci_level(seed: int) -> None:
    """Give the share of rejections at 5%, without a link and with one, beside Fisher's z."""
    rng = np.random.default_rng(seed)
    for n, given in (200, 1), (200, 3), (2000, 1), (2000, 3):
        shares = []
        for link, count in (0, 400), (0.5, 50):
            samples = (nonlinear(rng, n, given, link) for _ in range(count))
            p_values = [
                [test(rows)(0, 1, range(2, 2 + given)) for test in (ha.KCI, ha.FisherZ)]
                for rows in samples
            ]
            shares += list(np.less(p_values, 0.05).mean(axis=0))
        layout = "level {:.3f} (Fisher z {:.3f}), power {:.2f} (Fisher z {:.2f})"
        print(f"kci, n = {n}, given {given}:", layout.format(*shares), flush=True)


def report(what: str, ours: float, theirs: float, count: int) -> None:
    """Print a finding with the mean times and their ratio."""
    times = f"{ours / count:.3g} s against {theirs / count:.3g} s, {theirs / ours:.3g} times"
    print(f"{what}; {times}", flush=True)


PARTS = {f.__name__.replace("_", "-"): f for f in (ges, lingam, lrps, greedy, kci, kci_level)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=100)
def main(parts: tuple[str, ...], seed: int) -> None:
    """Run the named parts, or all."""
    for name in parts or PARTS:
        PARTS[name](seed)


if __name__ == "__main__":
    main()
