"""Recovery of published linear Gaussian networks with a fifth of their nodes hidden.

FOLDER has a folder for each network, with ``edges.csv`` (from, to, weight) and ``nodes.csv``
(name, variance). Every answer is scored as a PAG against the PAG of the true margin.
"""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

import pyhybridadmg as ha
from pyhybridadmg.marks import HEAD, TAIL

# With no cap on the conditioning sets, Possible-D-SEP takes minutes on ecoli70 at n = 5,000.
FCI = partial(ha.fci, m_max=4, selection_bias=False)
SEARCHES = {
    "learn": ha.learn,
    "fci, alpha 0.05": partial(FCI, alpha=0.05),
    "fci, alpha 0.01": partial(FCI, alpha=0.01),
    "fci, alpha 0.01, majority": partial(FCI, alpha=0.01, maj_rule=True),
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--network", "networks", multiple=True, default=["ecoli70", "magic-niab"])
@click.option("--n", "sizes", multiple=True, default=[500, 5000])
@click.option("--draws", default=10, help="Choices of hidden nodes, each with its own sample.")
@click.option("--seed", default=0)
def main(folder: Path, networks: list[str], sizes: list[int], draws: int, seed: int) -> None:
    """Print mean scores over the draws."""
    for network in networks:
        model = read_network(folder / network)
        for n in sizes:
            rng = np.random.default_rng([seed, n])
            rows = pd.DataFrame(row for _ in range(draws) for row in score(model, n, rng))
            by_search = rows.groupby("search", sort=False)
            table = by_search.mean().assign(
                seconds=by_search["seconds"].median(), se=by_search["PAG F1"].sem()
            )
            print(f"{network}, n = {n}\n{table.round(3).to_string()}\n", flush=True)


def read_network(folder: Path) -> ha.Model:
    """Return the model that a network's two tables describe."""
    edges = pd.read_csv(folder / "edges.csv")
    variance = pd.read_csv(folder / "nodes.csv", index_col="name")["variance"]
    names = list(variance.index)
    weights = edges.pivot_table("weight", "from", "to").reindex(index=names, columns=names)
    graph = ha.ADMG.from_matrices(names, weights.notna().to_numpy())
    return ha.Model(graph, weights.fillna(0.0), pd.DataFrame(np.diag(variance), names, names))


def score(model: ha.Model, n: int, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Hide some nodes, draw a sample, and yield each search's scores on it."""
    nodes = model.graph.nodes
    hidden = rng.choice(nodes, round(len(nodes) / 5), replace=False).tolist()
    truth = model.graph.to_pag(hidden)
    data = ha.load(model.sample(n, rng), columns=truth.nodes)
    for name, search in SEARCHES.items():
        began = time.process_time()
        graph = search(data, n_jobs=1).graph
        seconds = time.process_time() - began
        pag = graph.to_pag() if isinstance(graph, ha.ADMG) else graph
        scores = ha.compare(pag, truth)
        marks = np.isin(pag.marks, [HEAD, TAIL]), np.isin(truth.marks, [HEAD, TAIL])
        right = (marks[0] & (pag.marks == truth.marks)).sum()
        yield {
            "search": name,
            "adjacency precision": scores.adjacencies.precision,
            "adjacency recall": scores.adjacencies.recall,
            "adjacency F1": scores.adjacency_f1,
            "mark F1": 2 * right / (marks[0].sum() + marks[1].sum()),
            "PAG F1": scores.f1,
            "SHD": scores.shd,
            "seconds": seconds,
        }


if __name__ == "__main__":
    main()
