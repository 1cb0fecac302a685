"""How `learn` does on tables with skew, ratings, junk rows, clusters or time.

Each WORLD is one of ``worlds.TABLES``; by default all are run. With --tables it also checks what is
known for certain of some real tables.
"""

import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
import worlds
from calibration import f1, paths

import pyhybridadmg as ha

FCIT = {"skewed": 0.88, "likert": 0.97, "binary": 0.90, "outliers": 0.56}
"""The adjacency F1 of Tetrad 7.6.8's FCIT (SEM BIC, penalty 2), on 8 other graphs a world."""
DECLARED = {"clustered": {"cluster": "site"}, "serial": {"lags": 1}, "survey": {"cluster": "site"}}


def judge(truth, **options):
    """Return the counts and scores of one table. Only the present period's edges are judged."""
    data, names, true = truth.data, list(truth.graph.nodes), truth.graph
    if "cluster" in options:
        data = data.assign(site=worlds.sites_of(len(data)))
    began = time.process_time()
    result = ha.learn(data, n_jobs=1, progress=False, na_values=[], **options)
    seconds = time.process_time() - began
    graph = ha.ADMG(names, [e for e in result.graph.edges if {e.left, e.right} <= {*names}])
    ours, theirs = graph.to_mag().adjacent, true.to_mag().adjacent
    row = {
        "F1": f1(graph, true),
        "class F1": ha.compare(graph, true).f1,
        "adjacency F1": 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()),
        "n": result.n,
        "CPU seconds": seconds,
    }
    for claim, holds in ("->", true.directed), ("causes", paths(true.directed)):
        sure = result.probabilities(claim).loc[names, names].to_numpy() > 0.9
        row |= {
            f"sure {claim}": sure.sum(),
            f"true {claim}": holds.sum(),
            claim: (sure & holds).sum(),
        }
    return row


def figures(world, graphs, p, n, seed, **options):
    """Return the figures of one world. Those of claims are shares of all its graphs' claims."""
    draws = (np.random.default_rng([seed, number]) for number in range(graphs))
    rows = pd.DataFrame(judge(worlds.TABLES[world](p, n, rng), **options) for rng in draws)
    totals, found = rows.sum(), rows.filter(like="F1").mean().to_dict()
    for claim in "->", "causes":
        found[f"sure {claim} true"] = totals[claim] / max(totals[f"sure {claim}"], 1)
        found[f"true {claim} sure"] = totals[claim] / totals[f"true {claim}"]
    return found | rows[["n", "CPU seconds"]].median().to_dict()


def sure_claims(result):
    """Return the edges and the causes with a probability above 0.9."""
    claims = {claim: result.probabilities(claim).stack() for claim in ("->", "<->", "causes")}
    return {(a, claim, b) for claim, each in claims.items() for a, b in each.index[each > 0.9]}


def real_tables(folder, seed):
    """Yield a line on each thing that is known for certain."""

    def learn(name, **options):
        return ha.learn(folder / name / "data.csv", seed=seed, progress=False, **options)

    for name in "bfi", "holzinger":
        claims = sure_claims(learn(name))
        given = {"age", "ageyr", "agemo", "sex", "gender"}
        false = sorted(c for c in claims if c[1] == "causes" and c[2] in given)
        yield f"{name}: {len(claims)} sure claims; sure causes of age or sex: {false}"

    star = pd.read_csv(folder / "star" / "data.csv")
    nominal = dict.fromkeys(["stark", "ethnicity", "schoolk"], "nominal")
    result = learn(
        "star", cluster="schoolidk", scales=nominal, knowledge=ha.Knowledge(randomized="stark")
    )
    for score in "readk", "mathk":
        rows = star.dropna(subset=score)
        terms = pd.get_dummies(rows[["stark", "schoolidk"]].astype(str), dtype=float)
        terms = terms.drop(columns="stark_regular")
        slope = np.linalg.lstsq(terms, rows[score])[0][terms.columns.get_loc("stark_small")]
        effect = result.effect("stark=small", score)
        yield f"star, {score}: {effect.low:.2f} to {effect.high:.2f}; regression {slope:.2f}"

    for name, unaware, aware in (
        ("us-macro", {"exclude": "inflation"}, {"exclude": "inflation", "lags": 1}),
        ("two-level", {"exclude": "cluster"}, {"cluster": "cluster"}),
    ):
        claims, declared = sure_claims(learn(name, **unaware)), learn(name, **aware)
        lost = sorted((a, c, b) for a, c, b in claims if declared.probability(a, b, c) < 0.5)
        yield f"{name}: {len(claims)} sure claims; under 0.5 once declared: {lost}"

    columns = pd.read_csv(folder / "light-tunnel" / "data.csv", nrows=0).columns
    lights, inputs = ["red", "green", "blue"], [*columns[columns.str.match("pol_|l_")]]
    result = learn("light-tunnel", knowledge=ha.Knowledge(randomized=lights + inputs))
    sensors = columns[columns.str.match("current|ir_|vis_")]
    sure = result.probabilities("causes").loc[lights, sensors].to_numpy() > 0.9
    yield f"light-tunnel: {sure.sum()} of the lights' {sure.size} effects are sure"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[WORLD]...", type=click.Choice(list(worlds.TABLES)))
@click.option("--graphs", default=50)
@click.option("--variables", "p", default=16)
@click.option("--rows", "n", default=2000)
@click.option("--plain", is_flag=True, help="Also run with plain=True.")
@click.option("--tables", type=click.Path(exists=True, path_type=Path), help="The real tables.")
@click.option("--seed", default=2027)
def main(names, graphs, p, n, plain, tables, seed):
    """Print the table."""
    ha.learn(ha.simulate(5, 100).data)  # Compiles.
    table = {}
    for world in (names or worlds.TABLES) if graphs else ():
        ways = {
            "default": {},
            "declared": DECLARED.get(world),
            "plain": {"plain": True} if plain else None,
        }
        for way, options in ways.items():
            if options is not None:
                row = figures(world, graphs, p, n, seed, **options)
                table[world, way] = row | {"FCIT's adjacency F1": FCIT.get(world)}
                click.echo(f"{world} {way}: {pd.Series(row).round(3).to_dict()}", err=True)
    if table:
        click.echo(pd.DataFrame(table, dtype=float).T.round(3).to_string(na_rep=""))
    for line in real_tables(tables, seed) if tables else ():
        click.echo(line)


if __name__ == "__main__":
    main()
