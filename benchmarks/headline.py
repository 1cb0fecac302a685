"""The time of `learn` on the problems that matter most, beside FLOP where that applies.

``FLOP_PYTHON`` names a Python that has ``flopsearch``. With --data, a folder of data sets, it also
times the real tables. Seconds are medians of wall time on every core, but where CPU time is named.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import click
import datasets
import numpy as np
import pandas as pd
import problems
import worlds
from peers import DRIVERS

import pyhybridadmg as ha

ROWS = 2_000
SMALL_WORLDS = {name: worlds.WORLDS[name] for name in ("dag", "pairs", "hidden", "factor")}
SMALL_WORLDS |= {name: worlds.TABLES[name] for name in ("skewed", "likert", "binary", "serial")}


def timed(data, **options):
    """Return a result of `learn`, its wall seconds and its CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = ha.learn(data, progress=False, **options)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def flop(frame, restarts):
    """Return FLOP's CPDAG and its seconds, on one core."""
    with tempfile.TemporaryDirectory() as folder:
        rows, found = Path(folder, "rows.npy"), Path(folder, "found.npy")
        np.save(rows, frame.to_numpy())
        command = [
            os.environ["FLOP_PYTHON"],
            DRIVERS / "flop_search.py",
            rows,
            str(restarts),
            found,
        ]
        seconds, matrix = float(subprocess.check_output(command)), np.load(found)
    return ha.CPDAG.from_matrices(list(frame), matrix == 1, undirected=matrix == 2), seconds


def small_worlds(rng):
    """Yield a row for each world of 16 variables."""
    for name, world in SMALL_WORLDS.items():
        frames = [world(16, ROWS, rng).data for _ in range(9)]
        yield {
            "world": name,
            "graph alone, CPU": np.median([timed(f, margins=False, n_jobs=1)[2] for f in frames]),
            "whole call": np.median([timed(frame)[1] for frame in frames]),
        }


def beside_flop(rng):
    """Yield a row for each size of DAG: the time and the wrong pairs of the graph alone."""
    for p, graphs in (16, 9), (100, 5), (500, 2):
        rows = []
        for truth in (worlds.dag(p, ROWS, rng) for _ in range(graphs)):
            result, seconds, _ = timed(truth.data, margins=False)
            row = {"seconds": seconds, "errors": ha.compare(result.graph, truth.graph).class_shd}
            cpdag = ha.DAG(truth.graph.nodes, truth.graph.edges).to_cpdag()
            for restarts in (0, 20) if "FLOP_PYTHON" in os.environ else ():
                found, theirs = flop(truth.data, restarts)
                row[f"over FLOP with {restarts}"] = seconds / theirs
                row[f"its errors with {restarts}"] = ha.shd(found, cpdag)
            rows.append(row)
        yield {"p": p, **pd.DataFrame(rows).median()}


def large(rng):
    """Yield a row for each large problem: the whole call."""
    for p in 100, 500, 1000:
        yield {
            "problem": f"sparse ADMG, p = {p}",
            "seconds": timed(problems.scaled(p, ROWS, rng).data)[1],
        }


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=2027)
def main(data, seed):
    """Print the tables."""
    rng = np.random.default_rng(seed)
    for world in worlds.factor, worlds.likert:  # Compiles.
        timed(world(16, 300, rng).data)
    timed(worlds.dag(140, 300, rng).data, effort=0.05)
    tables = datasets.tables(data, 30) if data else {}
    real = ({"table": name, "seconds": timed(table)[1]} for name, table in tables.items())
    for rows in small_worlds(rng), real, beside_flop(rng), large(rng):
        click.echo(pd.DataFrame(rows).round(3).to_string(index=False) + "\n")


if __name__ == "__main__":
    main()
