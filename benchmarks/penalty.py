"""Recovery and held-out likelihood under each penalty.

A SETTING is family,p,n,graphs, such as sparse,30,100,10.
"""

import click
import pandas as pd
import problems

import pyhybridadmg as ha

SETTINGS = [
    *(f"study,10,{n},40" for n in (50, 200, 1000)),
    *(f"sparse,30,{n},8" for n in (50, 200, 1000)),
    *(f"weak,30,{n},8" for n in (200, 1000)),
    *(f"sparse,100,{n},2" for n in (150, 1000, 10000)),
]
NEW_ROWS = 10_000


@click.command(help=__doc__)
@click.argument("settings", nargs=-1)
@click.option("--penalty", "penalties", multiple=True, default=["bic", "auto", "ebic"])
@click.option("--effort", default=0.3)
@click.option("--seed", default=0)
def main(settings, penalties, effort, seed):
    """Print means over the graphs of each setting."""
    for setting in settings or SETTINGS:
        rows = [
            score(case, penalty, effort)
            for case in problems.cases(setting, seed)
            for penalty in penalties
        ]
        table = pd.DataFrame(rows).groupby("penalty", sort=False).mean().round(3)
        print(f"{setting}\n{table.to_string()}\n", flush=True)


def score(case, penalty, effort):
    """Learn, and judge the graph against the truth and on new rows."""
    result = ha.learn(case.data, penalty=penalty, effort=effort, margins=False, progress=False)
    truth, new = case.model.graph, case.model.sample(NEW_ROWS, seed=1)
    scores = ha.compare(result.graph, truth)
    lost = ha.fit(truth, case.data, start=case.model).loglik_of(new) - result.fit.loglik_of(new)
    return {
        "penalty": penalty,
        "per edge": result.penalty.per_edge,
        "edges / true": len(result.graph.edges) / len(truth.edges),
        "adjacency F1": scores.adjacency_f1,
        "F1": scores.f1,
        "loglik lost per row": lost / NEW_ROWS,
    }


if __name__ == "__main__":
    main()
