"""Check equivalence classes against brute force, and time them beside greedyBAPs."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import click
import numpy as np
import peers

import pyhybridadmg as ha
from pyhybridadmg.arrays import Bools
from pyhybridadmg.graphs.reach import topological_order
from pyhybridadmg.sem.ricf import ricf

ROWS = 10_000
TOLERANCE = 1e-4
"""Two graphs tie when their BICs are this close."""

Matrices = tuple[Bools, Bools]


@click.group()
def main() -> None:
    """Check or time equivalence classes."""


@main.command()
@click.option("--samples", default=100, help="Random graphs on 5 and on 6 nodes.")
@click.option("--seed", default=0)
def check(samples: int, seed: int) -> None:
    """Compare each class with the graphs whose RICF scores tie with it."""
    rng = np.random.default_rng(seed)
    pairs, checked, classes, wrong = list(combinations(range(4), 2)), 0, 0, 0
    for edges in range(len(pairs) + 1):
        rivals = [g for chosen in combinations(pairs, edges) for g in orientations(4, chosen)]
        left = [ha.ADMG.from_matrices("abcd", *matrices) for matrices in rivals]
        while left:
            members = ties(left[0], rivals, rng)
            wrong += sum(not agrees(member, members) for member in members)
            left = [graph for graph in left if graph not in members]
            checked, classes = checked + len(members), classes + 1
    print(f"p = 4: {wrong} of all {checked} graphs differ ({classes} classes)", flush=True)
    for p in (5, 6):
        wrong = 0
        for _ in range(samples):
            graph = ha.random_admg(p, max_in_degree=2, seed=rng)
            rivals = list(orientations(p, np.argwhere(np.triu(graph.adjacent)).tolist()))
            wrong += not agrees(graph, ties(graph, rivals, rng))
        print(f"p = {p}: {wrong} of {samples} graphs differ", flush=True)


@main.command("time")
@click.option("--graphs", default=20, help="Graphs of each size.")
@click.option("--peer-graphs", default=3, help="How many of them greedyBAPs runs, up to p = 30.")
@click.option("--cap", default=20.0, help="Seconds after which greedyBAPs is stopped.")
@click.option("--seed", default=100)
def time_(graphs: int, peer_graphs: int, cap: float, seed: int) -> None:
    """Time `equivalence_class`. The ratio is the median over the graphs that both ran."""
    ha.equivalence_class(ha.ADMG.parse("a -> b -> c"))
    print("    p  in-degree  median ms  worst ms  complete  greedyBAPs s  ratio")
    for p, degree in [(5, 2), (10, 3), (20, 6), (30, 9), (100, 3)]:
        ours, theirs, complete = [], [], 0
        for i in range(graphs):
            graph = ha.random_admg(p, max_in_degree=degree, seed=seed + i)
            began = time.perf_counter()
            complete += ha.equivalence_class(graph).complete
            ours.append(time.perf_counter() - began)
            if p <= 30 and i < peer_graphs and peers.installed("greedy_baps"):
                theirs.append(peer_seconds(graph, cap))
        line = f"{p:5}{degree:11}{1e3 * statistics.median(ours):11.1f}{1e3 * max(ours):10.1f}"
        line += f"{complete:7}/{len(ours):<2}"
        if theirs:
            ratio = statistics.median(a / b for a, b in zip(theirs, ours, strict=False))
            line += f"{statistics.median(theirs):14.2f}{ratio:7.0f}"
            line += f"  ({theirs.count(cap)} stopped at the cap)" * (cap in theirs)
        print(line, flush=True)


def orientations(p: int, pairs: Iterable[Iterable[int]]) -> Iterator[Matrices]:
    """Yield every bow-free graph on a skeleton."""
    pairs = list(pairs)
    for kinds in product(range(3), repeat=len(pairs)):
        directed, bidirected = np.zeros((2, p, p), dtype=bool)
        for (a, b), kind in zip(pairs, kinds, strict=True):
            directed[a, b], directed[b, a] = kind == 0, kind == 1
            bidirected[a, b] = bidirected[b, a] = kind == 2
        if len(topological_order(directed)) == p:
            yield directed, bidirected


def ties(graph: ha.ADMG, rivals: list[Matrices], rng: np.random.Generator) -> set[ha.ADMG]:
    """Return the rivals that tie with a graph on three samples from it, so not by chance."""
    for _ in range(3):
        # More noise keeps Ω far from singular, where RICF would not converge well.
        model = ha.random_model(graph, seed=rng)
        model = replace(model, error_covariance=model.error_covariance + np.eye(len(graph.nodes)))
        sample = ha.load(model.sample(ROWS, rng)).correlation
        own = ricf(sample, graph.directed, graph.bidirected).misfit
        rivals = [g for g in rivals if ROWS * abs(ricf(sample, *g).misfit - own) < TOLERANCE]
    return {ha.ADMG.from_matrices(graph.nodes, *matrices) for matrices in rivals}


def agrees(graph: ha.ADMG, members: set[ha.ADMG]) -> bool:
    """Say whether the class of a graph has these members, and their edge types."""
    found = ha.equivalence_class(graph)
    return (
        found.complete
        and set(found) == members
        and np.array_equal(found.directed, np.any([m.directed for m in members], axis=0))
        and np.array_equal(found.bidirected, np.any([m.bidirected for m in members], axis=0))
    )


def peer_seconds(graph: ha.ADMG, cap: float) -> float:
    """Return how long greedyBAPs takes to list the class, or the cap."""
    with tempfile.TemporaryDirectory() as folder:
        data, matrix = Path(folder, "data.csv"), Path(folder, "graph.csv")
        ha.random_model(graph).sample(ROWS).to_csv(data, index=False)
        graph.to_amat("ggm").to_csv(matrix, index=False)
        source = os.environ[peers.VARIABLES["greedy_baps"]]
        command = ["Rscript", peers.DRIVERS / "equivalents.R", source, data, matrix]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=cap + 1)
        except subprocess.TimeoutExpired:
            return cap
    if done.returncode:
        raise peers.PeerError(f"greedyBAPs failed:\n{done.stderr[-1000:]}")
    return min(cap, float(done.stdout.split()[-1]))


if __name__ == "__main__":
    main()
