"""Time the questions about graphs, GIES, FCI-JCI and the bootstrap against pcalg.

    python benchmarks/questions.py --size 50
    python benchmarks/questions.py --size 1000 --no-peer

Times are CPU seconds on one thread, without start-up. A question's is the mean over some pairs of
a node and a possible descendant. "First" is on a new graph, so it includes checking the graph and
working out its tables. dagitty runs in the R that $DAGITTY_RSCRIPT names, if any.
"""

import json
import os
import tempfile
import time
import timeit
from itertools import islice

import click
import numpy as np
from constraint import DRIVERS, peer_seconds

import pyhybridadmg as ha

REPLICATES = 5
QUESTIONS = {
    "gac": lambda graph, data, x, other, y: graph.is_adjustment_set(x, y),
    "minimal": lambda graph, data, x, other, y: [*islice(graph.adjustment_sets(x, y), 1000)],
    "optimal": lambda graph, data, x, other, y: [*graph.adjustment_sets(x, y, "optimal")],
    "backdoor": lambda graph, data, x, other, y: [*graph.adjustment_sets(x, y, "backdoor")],
    "descendants": lambda graph, data, x, other, y: graph.possible_descendants(x),
    "ida": lambda graph, data, x, other, y: ha.ida(data, x, y, graph).effects,
    "ida_optimal": lambda graph, data, x, other, y: ha.ida(data, x, y, graph, "optimal").effects,
    "joint_ida": lambda graph, data, x, other, y: ha.joint_ida(data, [x, other], y, graph).effects,
}
ON_PAGS = ("gac", "minimal", "backdoor", "descendants")
SEARCHES = ("local_tests", "gies", "jci", *(f"bootstrap_{m}" for m in ("pc", "rfci", "fci", "ges")))


def seconds(run, repeat=3):
    """Return the least CPU time of a call."""
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=repeat))


def peer(job, **problem):
    """Return the seconds that R takes, or None if it has no such call."""
    script = os.environ.get("DAGITTY_RSCRIPT") if job == "minimal" else "Rscript"
    if not script or job == "local_tests":
        return None
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"job": job, "cap": 20, **problem}, file, default=np.ndarray.tolist)
        file.flush()
        return peer_seconds(script, DRIVERS / "pcalg_questions.R", file.name)


def report(label, ours, theirs, first=None):
    """Print one line."""
    line = f"{label:22}ours {ours * 1e3:10.3f} ms"
    line += f"  first {first * 1e3:8.2f} ms" if first else " " * 19
    if theirs:
        line += f"  R {theirs * 1e3:9.1f} ms {theirs / ours:9,.1f}x"
        line += f"  first {theirs / first:7,.1f}x" if first else ""
    click.echo(line)


def time_question(job, graph, rows, with_peer, rng):
    """Time one question on one graph."""
    causes = [x for x in graph.nodes if len(graph.possible_descendants(x)) > 1]
    asked = []
    for x in rng.choice(causes, 8).tolist():
        y = str(rng.choice([name for name in graph.possible_descendants(x) if name != x]))
        asked.append((x, str(rng.choice([name for name in causes if name not in (x, y)])), y))
    ask, data, kind = QUESTIONS[job], ha.load(rows, plain=True), type(graph)
    ours = seconds(lambda: [ask(graph, data, *nodes) for nodes in asked]) / len(asked)
    first = seconds(lambda: ask(kind(graph.nodes, graph.edges), data, *asked[0]))
    name = kind.__name__.lower()
    theirs = with_peer and peer(
        job,
        type=name,
        amat=graph.to_amat(name).to_numpy(),
        dagitty=graph.to_dagitty(),
        rows=data.rows,
        pairs=[[graph.index(node) + 1 for node in nodes] for nodes in asked],
    )
    report(f"{job}, {kind.__name__}", ours, theirs, first)


def experiment(model, n, rng):
    """Return rows, in half of which one of ten nodes is set; their conditions; and those nodes."""
    weights = model.coefficients.to_numpy()
    targets = rng.permutation(len(weights))[:10]
    conditions = np.r_[np.zeros(n // 2, int), np.arange(n // 2) % 10 + 1]
    rows = rng.standard_normal((len(conditions), len(weights)))
    for condition, cut in enumerate([[], *targets[:, None]]):
        here, kept = conditions == condition, weights.copy()
        kept[:, cut] = 0
        rows[np.ix_(here, cut)] += 2
        rows[here] = rows[here] @ np.linalg.inv(np.eye(len(kept)) - kept)
    return rows, conditions, targets


def time_search(job, model, rows, with_peer, rng):
    """Time one job that starts from rows."""
    rows, extra, quiet = rows.to_numpy(), {}, {"n_jobs": 1, "progress": False}
    method = job.removeprefix("bootstrap_")
    options = {"ges": {}, "fci": {"alpha": 0.01, "m_max": 3}}.get(method, {"alpha": 0.01})
    if job == "gies":
        rows, conditions, nodes = experiment(model, len(rows), rng)
        extra = {"conditions": conditions + 1, "targets": nodes + 1}
        table, column = np.c_[rows, conditions], f"X{rows.shape[1] + 1}"
        targets = {i + 1: f"X{node + 1}" for i, node in enumerate(nodes)}
    jci = {"m_max": 3, "jci": "123", "context_vars": [0, 1, 2], "selection_bias": False}
    run = {
        "local_tests": lambda: ha.local_tests(model.graph, rows, progress=False),
        "gies": lambda: ha.gies(table, column, targets, progress=False),
        "jci": lambda: ha.fci(rows, 0.01, **jci, **quiet),
    }.get(job, lambda: ha.bootstrap(rows, REPLICATES, method=method, **options, **quiet))
    ours = seconds(run, 3 if rows.shape[1] <= 200 else 1)
    problem = {"type": "", "amat": [[0]], "pairs": [[1, 1, 1]], "replicates": REPLICATES}
    report(job, ours, with_peer and peer(job, rows=rows, **problem, **extra))


@click.command(help=__doc__)
@click.option("--size", default=50, help="The number of variables.")
@click.option("--degree", default=3.0, help="The mean degree of the random DAG.")
@click.option("--n", default=2000, help="The number of rows.")
@click.option("--job", "jobs", type=click.Choice([*QUESTIONS, *SEARCHES]), multiple=True)
@click.option("--peer/--no-peer", "with_peer", default=True)
@click.option("--seed", default=100)
def main(size, degree, n, jobs, with_peer, seed):
    """Print a line for each job."""
    model = ha.random_dag(size, degree / (size - 1), seed=seed)
    rows = model.sample(n, seed=seed)
    larger = ha.random_dag(size + size // 10, degree / (size - 1), seed=seed).graph
    pag = larger.to_pag(hidden=larger.nodes[: size // 10])
    pag = ha.PAG.from_marks(model.graph.nodes, pag.marks)
    for job in jobs or [*QUESTIONS, *SEARCHES]:
        if job in SEARCHES:
            time_search(job, model, rows, with_peer, np.random.default_rng(seed))
            continue
        for graph in [model.graph.to_cpdag(), pag][: 1 + (job in ON_PAGS)]:
            time_question(job, graph, rows, with_peer, np.random.default_rng(seed))


if __name__ == "__main__":
    main()
