"""What `learn` gains from experiments, beside GIES and JCI-FCI.

Each SETTING is world,p,n,graphs, with a world from ``worlds.py``. A quarter of the nodes are each
the target of one condition, which has 15% of the rows. With no SETTING, it runs those of
docs/benchmarks/experiments.md.
"""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
import worlds
from calibration import f1
from problems import Setting

import pyhybridadmg as ha
from pyhybridadmg.marks import HEAD, TAIL

MAIN = ["pairs,16,2000,50", "hidden,16,2000,50"]
KINDS = ["shift", "variance", "cut"]
SHARE = 0.15
DRIVER = Path(__file__).parent / "drivers" / "pcalg_experiments.R"


def experiment(truth, kind, rng):
    """Return the rows of an experiment, sorted by condition, and each condition's target.

    A shift is one SD. A change of variance doubles the SD of the target's own error. A cut draws
    the target afresh, with its usual SD and one SD higher; a centred cut, at its usual mean. A
    batch has no one target: it moves every column by a normal amount, with an SD of 0.3.
    """
    (n, p), names = truth.data.shape, list(truth.data)
    chosen, size = rng.permutation(p)[: p // 4], round(SHARE * n)
    parts, targets = [], {}
    for target in [None, *chosen]:
        rows = n - size * len(chosen) if target is None else size
        weights, errors, means = truth.weights.copy(), truth.errors.copy(), np.zeros(p)
        if label := target is not None and f"at {names[target]}":
            targets[label] = [names[target]]
            means[target] = kind in ("shift", "cut")
            errors[target, target] *= 2 if kind == "variance" else 1
            if kind.endswith("cut"):
                weights[:, target], errors[target] = 0.0, np.arange(errors.shape[1]) == target
        noise = rng.standard_normal((rows, errors.shape[1])) @ errors.T + means
        values = noise @ np.linalg.inv(np.eye(p) - weights)
        values += rng.normal(0, 0.3, p) if kind == "batch" else 0.0
        parts.append(pd.DataFrame(values, columns=names).assign(condition=label or "control"))
    return pd.concat(parts, ignore_index=True), targets


def sure_arrows(result, graph):
    """Count the arrows with a probability above 0.9, and those of them that are true."""
    names = list(graph.nodes)
    sure = result.probabilities("->").loc[names, names].to_numpy() > 0.9
    return {"sure": sure.sum(), "sure and true": (sure & graph.directed).sum()}


def learned(data, truth, targets, /, **options):
    """Judge `learn`'s graph, sure arrows, intervals and targets."""
    began = time.process_time()
    result = ha.learn(data, progress=False, n_jobs=1, **options)
    row = {"CPU seconds": time.process_time() - began} | sure_arrows(result, truth.graph)
    row["F1"] = f1(result.graph.projection().reordered(truth.graph.nodes), truth.graph)
    table, names = result.effects(effort=0.3).table(), np.array(truth.graph.nodes)
    a, b = np.nonzero(np.abs(truth.effects) > 0.1)
    pairs = zip(names[a], names[b], strict=True)
    bounds = table.set_index(["cause", "effect"])[["low", "high"]].reindex(pairs, fill_value=0.0)
    covered = (bounds["low"] <= truth.effects[a, b]) & (truth.effects[a, b] <= bounds["high"])
    row |= {"effects": len(a), "covered": covered.sum()}
    if "environment" in options and "targets" not in options:
        found = result.targets > 0.5
        row["right targets"] = sum(found.loc[c, names].sum() for c, names in targets.items())
        row["targets"] = found.to_numpy().sum() + len(targets)
    return row


def marks_f1(graph, truth):
    """Return the F1 of typed edges, where an edge that leaves its type open gets its chance.

    That is a half for ``--`` or ``o->``, and a third for ``o-o``, if the true type is among them.
    """
    order = [graph.index(name) for name in truth.nodes]
    marks = graph.marks[np.ix_(order, order)]
    undirected = (marks == TAIL) & (marks.T == TAIL)
    head, tail = (marks > 0) & (marks != TAIL), (marks > 0) & (marks != HEAD)
    arrows, arcs = (head & tail.T) | undirected, head & head.T
    ways = np.maximum(1 * arrows + arrows.T + arcs, 1)
    right = ((arrows & truth.directed) / ways + (arcs & truth.bidirected) / ways / 2).sum()
    return 2 * right / max((marks > 0).sum() / 2 + len(truth.edges), 1)


def gies(data, targets):
    """Run GIES, which must be told the targets."""
    return ha.gies(data, "condition", targets, intercept=True, progress=False).graph


def jci_fci(data):
    """Run FCI with an indicator for each condition but the first."""
    labels = pd.Categorical(data["condition"], data["condition"].unique()).rename_categories(str)
    contexts = pd.get_dummies(labels, drop_first=True, dtype=float)
    joined = pd.concat([data.drop(columns="condition"), contexts], axis=1)
    options = {"alpha": 0.01, "selection_bias": False, "progress": False}
    return ha.fci(joined, jci="123", context_vars=list(contexts), **options).graph


def measure(setting, kinds, seed):
    """Return a row for each graph, kind of intervention and method."""
    rows = []
    for number in range(setting.graphs):
        truth = setting.case(seed, number, worlds.WORLDS)
        rows.append({"kind": "none", "method": "learn"} | learned(truth.data, truth, {}))
        for kind in kinds:
            data, targets = experiment(truth, kind, np.random.default_rng([seed, number, 1]))
            unknown = {"environment": "condition"}
            known = unknown | {"targets": targets, "other_targets": False}
            methods = {
                "learn, targets unknown": learned(data, truth, targets, **unknown),
                "learn, targets known": learned(data, truth, targets, **known),
                "GIES, targets known": {"F1": marks_f1(gies(data, targets), truth.graph)},
                "JCI-FCI, targets unknown": {"F1": marks_f1(jci_fci(data), truth.graph)},
            }
            rows += [{"kind": kind, "method": name} | row for name, row in methods.items()]
    return pd.DataFrame(rows)


def summary(rows):
    """Return the figures of one setting."""
    groups = rows.groupby(["kind", "method"], sort=False)
    total = groups.sum(min_count=1)
    figures = {
        "sure arrows true": total["sure and true"] / total["sure"],
        "times as many sure": total["sure and true"] / total["sure and true"].iloc[0],
        "F1 of targets": 2 * total["right targets"] / total["targets"],
        "F1": groups["F1"].mean(),
        "cover": total["covered"] / total["effects"],
        "CPU seconds": groups["CPU seconds"].median(),
    }
    return pd.DataFrame(figures).round(3)


def on_table(data, edges, targets):
    """Return how each method's edges compare with a table's known graph, and print `learn`'s."""
    names = [name for name in data if name != "condition"]
    truth = pd.crosstab(edges.iloc[:, 0], edges.iloc[:, 1]).reindex(names, columns=names)
    truth = truth.fillna(0).to_numpy(bool)
    graph, rows = ha.ADMG.from_matrices(names, truth, np.zeros_like(truth)), {}
    unknown = {"environment": "condition"}
    calls = {
        "targets unknown": unknown,
        "targets partly known": unknown | {"targets": targets},
        "targets known": unknown | {"targets": targets, "other_targets": False},
    }
    for name, options in calls.items() if targets else [("no experiment", {})]:
        result = ha.learn(data, progress=False, **options)
        click.echo(f"\n{name}: {result.determined}\n{result.interventions}", err=True)
        best = result.graph.projection().reordered(names)
        rows[f"learn, {name}"] = sure_arrows(result, graph) | {"F1": f1(best, graph)}
    if not targets:
        return pd.DataFrame(rows).T.round(2)
    # The peers read columns as given, so they get the logarithms where `learn` could take them.
    logged = data.assign(**np.log(data[names])) if (data[names] > 0).all(axis=None) else data
    rows["GIES"] = {"F1": marks_f1(gies(logged, targets), graph)}
    rows["JCI-FCI"] = {"F1": marks_f1(jci_fci(logged), graph)}
    return pd.DataFrame(rows).T.round(2)


def tables(folder):
    """Yield the name, rows, edges and targets of each experiment in a folder of tables."""
    for path in sorted(folder.glob("*/targets.csv")):
        data, edges, named = (
            pd.read_csv(path.with_name(f"{name}.csv"), dtype={"from": str, "to": str})
            for name in ("data", "edges", "targets")
        )
        groups = named.dropna(subset="target").groupby("condition")["target"]
        yield path.parent.name, data, edges, groups.agg(lambda t: [*map(str, t)]).to_dict()


@click.command(help=__doc__)
@click.argument("settings", nargs=-1)
@click.option("--kind", "kinds", multiple=True, type=click.Choice([*KINDS, "centred cut", "batch"]))
@click.option(
    "--tables",
    "folder",
    type=click.Path(exists=True, path_type=Path),
    help="Run instead on pcalg's data, and on folders with data.csv, edges.csv and targets.csv.",
)
@click.option("--seed", default=2027)
def main(settings, kinds, folder, seed):
    """Print the tables."""
    ha.learn(ha.simulate(5, 100).data).effects()  # Compiles.
    with TemporaryDirectory() as exported:
        if folder:
            subprocess.run(["Rscript", DRIVER, exported], check=True, capture_output=True)
        for name, *table in [*tables(Path(exported)), *tables(folder)] if folder else ():
            click.echo(f"\n{name}\n{on_table(*table).to_string(na_rep='')}")
    for text in settings or MAIN * (not folder):
        figures = summary(measure(Setting.parse(text), kinds or KINDS, seed))
        click.echo(f"\n{text}\n{figures.to_string(na_rep='')}")


if __name__ == "__main__":
    main()
