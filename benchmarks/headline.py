"""The time of `learn` on the problems that matter most, beside the peers that are installed.

``FLOP_PYTHON`` names a Python that has ``flopsearch``; ``peers.py`` says how Tetrad and Turnbull's
code are found. Seconds are medians of wall time on every core, but where CPU time is named. A ratio
is our time over the peer's. A PART is one of the tables; with none, all are printed.
"""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import click
import datasets
import numpy as np
import pandas as pd
import peers
import problems
import worlds

import pyhybridadmg as ha

ROWS = 2_000
SMALL_WORLDS = {name: worlds.WORLDS[name] for name in ("dag", "pairs", "hidden", "factor")}
SMALL_WORLDS |= {name: worlds.TABLES[name] for name in list(worlds.TABLES)[:9]}
SMALL_GRAPHS = 12
STUDY = (10, 100, 10), (20, 50, 2), (30, 20, 0)
"""The variables, the graphs, and how many of those Turnbull's code gets."""
DESIGNS = {
    "sachs-conditions": {"environment": "condition"},
    "star": {
        "cluster": "schoolidk",
        "scales": dict.fromkeys(["stark", "ethnicity", "schoolk"], "nominal"),
    },
    "two-level": {"cluster": "cluster"},
    "us-macro": {"exclude": "inflation", "lags": 1},
}
"""What a user would declare of each real table."""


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
        driver = peers.DRIVERS / "flop_search.py"
        command = [os.environ["FLOP_PYTHON"], driver, rows, str(restarts), found]
        seconds, matrix = float(subprocess.check_output(command)), np.load(found)
    return ha.CPDAG.from_matrices(list(frame), matrix == 1, undirected=matrix == 2), seconds


def small(rng, _):
    """Yield a row for each world of 16 variables. FCIT has a coarse clock, so take means."""
    drawn = {
        name: [world(16, ROWS, rng).data for _ in range(SMALL_GRAPHS)]
        for name, world in SMALL_WORLDS.items()
    }
    every = [frame for frames in drawn.values() for frame in frames]
    runs = peers.fcit(every) if peers.installed("fcit") else []
    theirs = np.reshape([run.seconds for run in runs], (len(drawn), -1))
    for (name, frames), fcit in zip(drawn.items(), theirs, strict=True):
        alone = [timed(frame, margins=False, n_jobs=1)[2] for frame in frames]
        yield {
            "world": name,
            "graph alone, CPU": np.median(alone),
            "whole call": np.median([timed(frame)[1] for frame in frames]),
        } | ({"FCIT, CPU": fcit.mean(), "ratio": np.mean(alone) / fcit.mean()} if runs else {})


def dags(rng, _):
    """Yield a row for each size of DAG: the time and the wrong pairs of the graph alone."""
    for p, graphs in (16, 9), (100, 9), (500, 3):
        rows = []
        for truth in (worlds.dag(p, ROWS, rng) for _ in range(graphs)):
            result, seconds, _ = timed(truth.data, margins=False)
            row = {"seconds": seconds, "errors": ha.compare(result.graph, truth.graph).class_shd}
            cpdag = ha.DAG(truth.graph.nodes, truth.graph.edges).to_cpdag()
            for restarts in (0, 20) if "FLOP_PYTHON" in os.environ else ():
                found, theirs = flop(truth.data, restarts)
                row[f"ratio to FLOP with {restarts}"] = seconds / theirs
                row[f"its errors with {restarts}"] = ha.shd(found, cpdag)
            rows.append(row)
        yield {"p": p, **pd.DataFrame(rows).median()}


def large(rng, _):
    """Yield a row for each large or awkward problem: the whole call."""

    def sparse(p):
        return problems.scaled(p, ROWS, rng).data, None

    def half_missing():
        frame = sparse(100)[0]
        return frame.mask(rng.random(frame.shape) < 0.5), None

    def district(*, is_true):
        names = [f"X{i + 1}" for i in range(200)]
        graph = ha.ADMG(names, [(a, "<->", b) for a, b in itertools.pairwise(names)])
        frame = ha.random_model(graph, seed=rng).sample(ROWS, rng) if is_true else sparse(200)[0]
        return frame, ha.Knowledge(required=graph.edges)

    for name, graphs, draw in (
        ("sparse ADMG, p = 100", 5, lambda: sparse(100)),
        ("sparse ADMG, p = 500", 3, lambda: sparse(500)),
        ("sparse ADMG, p = 1,000", 1, lambda: sparse(1000)),
        ("p = 100, half missing", 3, half_missing),
        ("200 nodes rightly required in one district", 3, lambda: district(is_true=True)),
        ("the same, wrongly required", 1, lambda: district(is_true=False)),
    ):
        cases = (draw() for _ in range(graphs))
        seconds = [timed(frame, knowledge=knowledge)[1] for frame, knowledge in cases]
        yield {"problem": name, "graphs": graphs, "seconds": np.median(seconds)}


def real(_, shared):
    """Yield a row for each real table of up to 30 columns: the whole call."""
    if not shared:
        return
    cases = [(name, table, {}) for name, table in datasets.tables(shared / "data", 30).items()]
    for file in sorted(shared.glob("tables/*/data.csv")):
        cases.append((file.parent.name, file, DESIGNS.get(file.parent.name, {})))
    for name, table, options in cases:
        result, seconds, _ = timed(table, **options)
        yield {"table": name, "variables": len(result.graph.observed), "seconds": seconds}


def study(rng, _):
    """Yield a row for each size of the thesis's graphs: the graph alone, judged by plain BIC."""
    for p, graphs, theirs in STUDY:
        cases, reached, seconds = [problems.study(p, 10_000, rng) for _ in range(graphs)], 0, []
        for case in cases:
            result, wall, _ = timed(case.data, plain=True, margins=False)
            reached += problems.gap(result.fit, case) <= 2
            seconds.append(wall)
        row = {"p": p, "graphs": graphs, "reached": reached, "seconds": np.median(seconds)}
        if theirs and peers.installed("turnbull"):
            slower = [peers.turnbull(case.data).seconds for case in cases[:theirs]]
            row["times Turnbull's speed"] = np.median(np.divide(slower, seconds[:theirs]))
        yield row


PARTS = {part.__name__: part for part in (small, real, dags, large, study)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)), metavar="[PART]...")
@click.option(
    "--shared",
    type=click.Path(exists=True, path_type=Path),
    help="A folder with the real tables, in data/ and tables/.",
)
@click.option("--seed", default=2028)
def main(parts, shared, seed):
    """Print the tables."""
    rng = np.random.default_rng(seed)
    for world in worlds.factor, worlds.likert, problems.study:  # Compiles.
        timed(world(16, 300, rng).data)
    timed(worlds.dag(140, 300, rng).data, effort=0.05)
    for number, (name, part) in enumerate(PARTS.items()):
        if name in parts or not parts:
            table = pd.DataFrame(part(np.random.default_rng([seed, number]), shared))
            click.echo(f"{name}\n{table.round(3).to_string(index=False, na_rep='')}\n")


if __name__ == "__main__":
    main()
