"""How often each search reaches the true graph's score, and how long it takes.

A SETTING is family,p,n,graphs, such as study,10,10000,30, or the name of a group of them: small,
large or other. The peers run too where they are installed (see peers.py), on the first graphs.
"""

import time
from functools import partial
from itertools import islice

import click
import pandas as pd
import peers
import problems
from matplotlib.figure import Figure

import pyhybridadmg as ha

GROUPS = {
    "small": [f"study,{p},10000,{count}" for p, count in [(5, 100), (10, 100), (15, 30), (20, 30)]],
    "large": ["study,30,10000,10", "sparse,100,2000,10", "sparse,500,2000,1"],
    "other": [f"{family},30,2000,15" for family in list(problems.FAMILIES)[2:]],
}
PEERS = {
    "Turnbull's R code": ("turnbull", peers.turnbull),
    "greedyBAPs": ("greedy_baps", peers.greedy_baps),
}


@click.command(help=__doc__)
@click.argument("settings", nargs=-1, required=True)
@click.option("--method", "methods", multiple=True, default=["tempered"])
@click.option("--effort", "efforts", multiple=True, default=[1.0])
@click.option("--penalty", default="auto")
@click.option("--n-jobs", type=int)
@click.option("--peer-graphs", default=5, help="How many of each setting's graphs a peer gets.")
@click.option("--cap", default=300.0, help="The most seconds for a peer on one graph.")
@click.option("--seed", default=0)
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw each run's gap against time.")
def main(settings, methods, efforts, penalty, n_jobs, peer_graphs, cap, seed, plot):
    """Print a table with a row for each setting and search."""
    ours = {
        method if efforts == (1.0,) else f"{method}, effort {effort:g}": partial(
            ha.learn, method=method, effort=effort, penalty=penalty, n_jobs=n_jobs, progress=False
        )
        for method in methods
        for effort in (efforts if method == "tempered" else [1.0])
    }
    for search in ours.values():
        search(ha.simulate(6, 1000).data)  # Compile before timing.
    tables = []
    for setting in (one for name in settings for one in GROUPS.get(name, [name])):
        rows = [
            {"search": name, "graph": number, **run_ours(search, case)}
            for number, case in enumerate(problems.cases(setting, seed))
            for name, search in ours.items()
        ] + [
            {"search": name, "graph": number, **run_peer(partial(search, cap=cap), case)}
            for name, (key, search) in PEERS.items()
            if peers.installed(key)
            for number, case in islice(enumerate(problems.cases(setting, seed)), peer_graphs)
        ]
        tables.append(pd.DataFrame(rows).assign(setting=setting))
        print(f"{setting}\n{summary(tables[-1]).to_string(na_rep='-')}\n", flush=True)
    if plot:
        draw(tables).savefig(plot)


def run_ours(search, case):
    """Time the whole call, with its margins and its check for a bow."""
    began = time.perf_counter()
    result = search(case.data)
    seconds = time.perf_counter() - began
    truth = set(case.model.graph.edges)
    return {
        "seconds": seconds,
        "gap": problems.gap(result.fit, case, result.penalty.per_edge),
        "f1": ha.compare(result.graph, case.model.graph).f1,
        "edges": len(result.graph.edges),
        "determined": len(result.determined),
        "right": len(truth.intersection(result.determined)),
    }


def run_peer(search, case):
    """Score a peer's graph by our own fit of it. One stopped at the cap has no gap."""
    graph, seconds = search(case.data)
    if graph is None:
        return {"seconds": seconds}
    gap = problems.gap(ha.fit(graph, case.data), case)
    return {"seconds": seconds, "gap": gap, "f1": ha.compare(graph, case.model.graph).f1}


def summary(runs):
    """Return medians, and each search's time over the first's on the same graphs."""
    first = runs[runs["search"] == runs["search"].iloc[0]].set_index("graph")["seconds"]
    runs = runs.assign(ratio=runs["seconds"] / runs["graph"].map(first), reached=runs["gap"] <= 2)
    by_search = runs.groupby("search", sort=False)
    sums = by_search[["edges", "determined", "right"]].sum()
    columns = {
        "graphs": by_search.size(),
        "finished": by_search["gap"].count(),
        "reached": by_search["reached"].sum(),
        "median gap": by_search["gap"].median().round(1),
        "F1": by_search["f1"].mean().round(2),
        "seconds": by_search["seconds"].median().round(3),
        "time ratio": by_search["ratio"].median().round(1),
        "determined": (sums["determined"] / sums["edges"]).round(2),
        "of them true": (sums["right"] / sums["determined"]).round(3),
    }
    return pd.DataFrame(columns)


def draw(tables):
    """Return a panel for each setting, with a point for each finished run."""
    figure = Figure(figsize=(5.5 * len(tables), 4), layout="constrained")
    for axes, runs in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables, strict=True):
        for name, points in runs.groupby("search", sort=False):
            axes.scatter(points["seconds"], points["gap"], s=18, alpha=0.7, label=name)
        axes.axhline(2, color="grey", linewidth=0.8)
        axes.set(title=runs["setting"].iloc[0], xlabel="Seconds", xscale="log")
        axes.set_yscale("symlog", linthresh=10)
        axes.set_ylabel("Score, less the true graph's")
        axes.legend()
    return figure


if __name__ == "__main__":
    main()
