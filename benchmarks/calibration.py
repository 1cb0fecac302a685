"""How often the claims of `learn` are true, beside a bootstrap of `learn` and one of FCI.

Each SETTING is world,p,n,graphs, with a world from ``worlds.py`` or the name of a network in
--data. With none, it runs those of docs/benchmarks/probabilities.md.
"""

import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import click
import datasets
import numpy as np
import pandas as pd
import worlds
from matplotlib.figure import Figure
from problems import Setting

import pyhybridadmg as ha
from pyhybridadmg.marks import HEAD, TAIL

MAIN = ["dag,16,2000,50", "pairs,16,2000,50", "hidden,16,2000,50"]
STUDY = ["study,10,10000,50", "study,20,10000,50", "study,30,10000,20"]
FACTORS = ["factor,16,2000,50"]
SIZES = ["pairs,16,100,50", "pairs,16,100000,50", "pairs,5,2000,200", "pairs,100,2000,10"]
NETWORKS = ["ecoli70,37,2000,20", "magic-niab,35,2000,20", "magic-irri,51,2000,10"]
BANDS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
CLAIMS = ["->", "<->", "adjacent", "causes"]
RESAMPLES = 20
PEER_GRAPHS = 20


def learned(truth, **options):
    """Return `learn`'s probabilities, graph and intervals."""
    result = ha.learn(truth.data, progress=False, **options)
    names = list(truth.graph.nodes)
    answer = {claim: result.probabilities(claim).loc[names, names].to_numpy() for claim in CLAIMS}
    return answer | {"result": result}


def bootstrapped(truth, search):
    """Return the share of resamples in which a search makes each claim."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        shares.append(search(truth.data.iloc[rng.integers(len(truth.data), size=len(truth.data))]))
    return {claim: np.mean([each[claim] for each in shares], axis=0) for claim in shares[0]}


def best_graph(rows):
    """Return the claims of the best graph."""
    return claims_of(ha.learn(rows, margins=False, effort=0.2, plain=True, progress=False).graph)


def fci(rows):
    """Return the definite claims of FCI."""
    marks = ha.fci(rows, alpha=0.01, m_max=4, selection_bias=False).graph.to_amat("pag").to_numpy()
    arrows = (marks == HEAD) & (marks.T == TAIL)
    arcs = (marks == HEAD) & (marks.T == HEAD)
    return {"->": arrows, "<->": arcs, "adjacent": marks > 0, "causes": paths(arrows)}


PEERS = {
    "bootstrapped learn": partial(bootstrapped, search=best_graph),
    "bootstrapped FCI": partial(bootstrapped, search=fci),
}


def paths(directed):
    """Return the pairs that a directed path joins."""
    reach = np.linalg.matrix_power(np.eye(len(directed), dtype=bool) | directed, len(directed))
    return reach & ~np.eye(len(directed), dtype=bool)


def claims_of(graph):
    """Return where each claim holds in a graph."""
    matrices = graph.directed, graph.bidirected, graph.adjacent, paths(graph.directed)
    return dict(zip(CLAIMS, matrices, strict=True))


def f1(estimate, truth):
    """Return the F1 of typed edges, in which an equivalent graph loses points."""
    right = (estimate.directed & truth.directed).sum()
    right += (estimate.bidirected & truth.bidirected).sum() / 2
    return 2 * right / max(len(estimate.edges) + len(truth.edges), 1)


def of_result(result, truth):
    """Judge the graph and the intervals."""
    graph = result.graph.projection().reordered(truth.graph.nodes)
    measures = {"F1": f1(graph, truth.graph), "factors": len(result.graph.hidden)}
    if not truth.graph.bows and not result.graph.hidden:
        measures["F1 of the class"] = ha.compare(graph, truth.graph).f1
        best = ha.equivalence_class(truth.graph).representative
        measures["F1 of the true class's graph"] = f1(best, truth.graph)
    table, names = result.effects().table().set_index(["cause", "effect"]), np.array(graph.nodes)
    a, b = np.nonzero(np.abs(truth.effects) > 0.1)
    bounds = table[["low", "high"]].reindex(zip(names[a], names[b], strict=True), fill_value=0.0)
    low, high = bounds.to_numpy().T
    covered = (low <= truth.effects[a, b]) & (truth.effects[a, b] <= high)
    return measures | {"effects": len(a), "covered": covered.sum(), "width": (high - low).sum()}


def measure(setting, family, method, seed):
    """Return a row for each graph, and a row for each claim about each pair."""
    graphs, claims = [], []
    for number in range(setting.graphs):
        truth = setting.case(seed, number, family)
        began = time.process_time()
        answer = method(truth)
        row = {"CPU seconds": time.process_time() - began}
        graphs.append(row | (of_result(answer["result"], truth) if "result" in answer else {}))
        pairs = ~np.eye(len(truth.graph.nodes), dtype=bool)
        for claim, true in claims_of(truth.graph).items():
            columns = {"claim": claim, "probability": answer[claim][pairs], "true": true[pairs]}
            claims.append(pd.DataFrame(columns))
    return pd.DataFrame(graphs), pd.concat(claims)


def summary(graphs, claims):
    """Return the figures of one setting."""
    figures = {}
    for claim, name in ("->", "arrows"), ("causes", "causes"):
        rows = claims[claims["claim"] == claim]
        sure = rows["probability"] > 0.9
        figures[f"sure {name} true"] = rows["true"][sure].mean()
        figures[f"true {name} sure"] = sure[rows["true"]].mean()
    figures |= graphs.filter(like="F1").mean().to_dict()
    if "effects" in graphs:
        figures["cover"] = graphs["covered"].sum() / graphs["effects"].sum()
        figures["width"] = graphs["width"].sum() / graphs["effects"].sum()
        figures["with a factor"] = (graphs["factors"] > 0).mean()
    return figures | {"CPU seconds": graphs["CPU seconds"].median()}


def bands(claims):
    """Return the mean probability, the share that is true and the count, in each band."""
    labels = [f"{low}-{high}" for low, high in pairwise(BANDS)]
    band = pd.cut(claims["probability"], BANDS, labels=labels, include_lowest=True)
    return claims.groupby(band.rename("band"), observed=True).agg(
        probability=("probability", "mean"), true=("true", "mean"), count=("true", "size")
    )


def plot(curves, path):
    """Draw each method's calibration curves, for bands with 30 claims or more."""
    methods = list(dict.fromkeys(method for _, method in curves))
    figure = Figure(figsize=(3.6 * len(methods) + 1.8, 3.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(methods), squeeze=False)[0], methods, strict=True):
        axes.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="0.92")
        for (setting, method), table in curves.items():
            if method == name:
                shown = table[table["count"] >= 30]
                axes.plot(shown["probability"], shown["true"], "o-", markersize=3, label=setting)
        axes.set(title=name, xlabel="probability", ylabel="share true", xlim=(0, 1), ylim=(0, 1))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right", fontsize=8)
    figure.savefig(path, metadata={"Date": None})


def seeds_on_tables(folder, seeds=3):
    """Return, for each real table, the arrows that are sure with one seed and not with another."""
    rows = {}
    for name, data in datasets.tables(folder, most=40).items():
        found = [ha.learn(data, seed=seed, progress=False) for seed in range(seeds)]
        arrows = np.array([result.probabilities("->") for result in found])
        sure = arrows.max(axis=0) > 0.9
        rows[name] = {"sure": sure.sum(), "under 0.7": (sure & (arrows.min(axis=0) < 0.7)).sum()}
    return pd.DataFrame(rows).T


@click.command(help=__doc__)
@click.argument("settings", nargs=-1)
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Networks and tables.")
@click.option("--peers/--no-peers", default=True, help="Run the peers, at 16 variables.")
@click.option("--plot", "picture", type=click.Path(path_type=Path), help="Draw the calibration.")
@click.option("--seed", default=2027)
def main(settings, data, peers, picture, seed):
    """Print the tables."""
    networks = datasets.networks(data) if data else {}
    family = worlds.WORLDS | {name: partial(worlds.network, net) for name, net in networks.items()}
    ha.learn(ha.simulate(5, 100).data).effects()  # Compiles.
    figures, curves = {}, {}
    for text in settings or [*MAIN, *FACTORS, *SIZES, *NETWORKS * bool(data), *STUDY]:
        methods = {"learn": learned} | (PEERS if peers and text in MAIN else {})
        for name, method in methods.items():
            setting = Setting.parse(text)
            setting = setting._replace(graphs=PEER_GRAPHS) if name in PEERS else setting
            graphs, claims = measure(setting, family, method, seed)
            figures[text, name] = summary(graphs, claims)
            curves[text, name] = bands(claims[claims["claim"] != "causes"])
            click.echo(
                f"{text} {name}: {pd.Series(figures[text, name]).round(3).to_dict()}", err=True
            )
    click.echo(pd.DataFrame(figures).T.round(3).to_string(na_rep=""))
    click.echo("\nThe share of claims about edges that are true, less their probability")
    gaps = {key: (t["true"] - t["probability"])[t["count"] >= 30] for key, t in curves.items()}
    click.echo(pd.DataFrame(gaps).T.round(2).to_string(na_rep=""))
    if picture:
        plot(curves, picture)
    if data and not settings:
        click.echo(f"\n{seeds_on_tables(data).to_string()}")


if __name__ == "__main__":
    main()
