"""Time skeleton, pc, fci and rfci against pcalg and causal-learn, on the same data in one run.

    python benchmarks/constraint.py fci --sizes 20,30
    python benchmarks/constraint.py skeleton --sizes 100 --degree 2

Times are CPU seconds on one thread, with start-up and compilation left out on both sides. Ours and
pcalg's start from the correlation matrix; against causal-learn, both start from the rows.
causal-learn runs in the Python that $CAUSAL_LEARN_PYTHON names.
"""

import os
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import click
import numpy as np

import pyhybridadmg as ha

DRIVERS = Path(__file__).parent / "drivers"


def peer_seconds(*command):
    """Run a driver, and return the time that it prints last."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{command[1]} failed:\n{done.stderr[-1000:]}")
    return float(done.stdout.split()[-1])


def ours(search, data, alpha, m_max):
    """Return our result and its least time."""

    def run():
        return getattr(ha, search)(data, alpha, m_max=m_max, n_jobs=1, progress=False)

    return run(), min(timeit.repeat(run, timer=time.process_time, number=1, repeat=7))


def against_pcalg(search, frame, alpha, m_max, folder):
    """Return a line that compares us with pcalg."""
    data = ha.Covariance(frame.corr(), len(frame))
    result, seconds = ours(search, data, alpha, m_max)
    matrix, answer = folder / "correlation.csv", folder / "answer.csv"
    np.savetxt(matrix, data.matrix, delimiter=",")
    limit = "Inf" if m_max is None else m_max
    driver = DRIVERS / "pcalg_searches.R"
    theirs = peer_seconds("Rscript", driver, matrix, data.n, search, alpha, limit, answer)
    amat = result.graph.to_amat("pag" if "fci" in search else "cpdag")
    same = np.array_equal(amat, np.loadtxt(answer, delimiter=","))
    tests = sum(result.n_tests) + sum(result.n_tests_pdsep)
    return f"{compared('pcalg', seconds, theirs)}  {tests:,} tests, same graph: {same}"


def against_causal_learn(python, frame, alpha, m_max, folder):
    """Return a line that compares our FCI with causal-learn's."""
    _, seconds = ours("fci", frame, alpha, m_max)
    np.save(rows := folder / "rows.npy", frame)
    depth = -1 if m_max is None else m_max
    theirs = peer_seconds(python, DRIVERS / "causal_learn_fci.py", rows, alpha, depth)
    return compared("causal-learn", seconds, theirs)


def compared(peer, seconds, theirs):
    """Format two times and their ratio."""
    return f"ours {seconds * 1e3:7.1f} ms  {peer:12} {theirs:7.3f} s {theirs / seconds:7,.1f}x"


@click.command(help=__doc__)
@click.argument("search", type=click.Choice(["skeleton", "pc", "fci", "rfci"]))
@click.option("--sizes", default="20,30", help="The numbers of variables.")
@click.option("--degree", type=float, help="Use a random DAG of this mean degree, not the study's.")
@click.option("--n", default=10_000, help="The number of rows.")
@click.option("--alpha", default=0.05)
@click.option("--m-max", default=4, help="-1 for no limit.")
@click.option("--graphs", default=3, help="The graphs of each size.")
@click.option("--seed", default=100)
def main(search, sizes, degree, n, alpha, m_max, graphs, seed):
    """Print a line for each graph and peer."""
    m_max = None if m_max < 0 else m_max
    python = os.environ.get("CAUSAL_LEARN_PYTHON") if search == "fci" else None
    for p in map(int, sizes.split(",")):
        for draw in range(seed, seed + graphs):
            if degree is None:
                frame = ha.simulate(p, n, seed=draw).data
            else:
                frame = ha.random_dag(p, degree / (p - 1), seed=draw).sample(n, seed=draw)
            with tempfile.TemporaryDirectory() as folder:
                problem = frame, alpha, m_max, Path(folder)
                click.echo(f"p = {p:<4}{against_pcalg(search, *problem)}")
                if python:
                    click.echo(f"p = {p:<4}{against_causal_learn(python, *problem)}")


if __name__ == "__main__":
    main()
