"""Recovery of hidden factors and of the edges beside them, by `learn`, `lrps_ges` and FCI.

With --tables, a folder that has ``holzinger``, ``bfi`` and ``light-tunnel``, it also runs on those.
"""

import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
import worlds
from calibration import f1
from problems import Setting

import pyhybridadmg as ha

SETTINGS = ["factor,16,2000,50", "pervasive,50,2000,10", "pervasive,200,2000,3"]
LIGHT_SENSORS = ["current", "ir_1", "vis_1", "ir_2", "vis_2", "ir_3", "vis_3"]


def timed(function, *arguments, **options):
    """Return a call's result, and its CPU seconds."""
    began = time.process_time()
    return function(*arguments, progress=False, **options), time.process_time() - began


def direct_f1(adjacent, truth):
    """Return the F1 of the pairs that have a direct effect, whichever way it points."""
    true = truth.graph.directed | truth.graph.directed.T
    return 2 * (adjacent & true).sum() / max(adjacent.sum() + true.sum(), 1)


def recovery(truth):
    """Yield each method's scores on one table."""
    p = truth.data.shape[1]
    result, seconds = timed(ha.learn, truth.data)
    arrows = result.graph.directed[:p, :p]
    yield {
        "method": "learn",
        "direct effects F1": direct_f1(arrows | arrows.T, truth),
        "projection F1": f1(result.graph.projection(), truth.graph),
        "factors": len(result.graph.hidden),
        "CPU seconds": seconds,
    }
    result, seconds = timed(ha.lrps_ges, truth.data)
    scores = {"direct effects F1": direct_f1(result.graph.adjacent, truth)}
    yield {"method": "lrps_ges", **scores, "CPU seconds": seconds}
    if p <= 16:  # With more, factors leave FCI too dense a skeleton to finish.
        result, seconds = timed(ha.fci, truth.data, alpha=0.01, m_max=4, selection_bias=False)
        graph = result.graph
        scores = {"direct effects F1": direct_f1(graph.adjacent & ~graph.bidirected, truth)}
        yield {
            "method": "FCI",
            **scores,
            "projection F1": f1(graph, truth.graph),
            "CPU seconds": seconds,
        }


def questionnaire(p, factors, n, rng):
    """Draw items that each measure one of some equally correlated factors."""
    correlation, loadings = rng.uniform(0, 0.5), rng.uniform(0.5, 0.85, p)
    scores = rng.multivariate_normal(
        np.zeros(factors), correlation + (1 - correlation) * np.eye(factors), n
    )
    noise = rng.standard_normal((n, p)) * np.sqrt(1 - loadings**2)
    return scores[:, np.arange(p) % factors] * loadings + noise


def pure_items(p, factors, n, rng):
    """Return what `learn` says of a questionnaire."""
    result, seconds = timed(ha.learn, questionnaire(p, factors, n, rng))
    return {
        "setting": f"{p} items, {factors} factors, n = {n}",
        "right number": len(result.graph.hidden) == factors,
        "at most two edges": result.graph.adjacent[:p, :p].sum() <= 4,
        "no sure arrow": result.probabilities("->").max().max() <= 0.9,
        "CPU seconds": seconds,
    }


def real_tables(folder):
    """Yield a line on each table."""
    holzinger = pd.read_csv(folder / "holzinger/data.csv").filter(regex=r"^x\d")
    bfi = pd.read_csv(folder / "bfi/data.csv").filter(regex=r"^[ACENO]\d").dropna()
    for name, frame, size in ("holzinger", holzinger, 3), ("bfi", bfi, 5):
        data, groups = ha.load(frame), np.reshape(list(frame), (-1, size))
        textbook = "; ".join(f"f{i} =~ {' + '.join(group)}" for i, group in enumerate(groups))
        for penalty in "auto", "bic":
            found, flat = (
                ha.learn(data, factors=k, penalty=penalty, margins=False) for k in ("auto", 0)
            )
            yield (
                f"{name}, {penalty}: {len(found.graph.hidden)} factors, BIC {found.bic:,.1f}; "
                f"without factors {flat.bic:,.1f}; the textbook's {ha.fit(textbook, data).bic:,.1f}"
            )
    tunnel = pd.read_csv(folder / "light-tunnel/data.csv").drop(columns="red")
    inputs = [name for name in tunnel if name[:2] in ("gr", "bl", "po", "l_")]
    graph = ha.learn(tunnel, knowledge=ha.Knowledge(randomized=inputs), margins=False).graph
    children = [{b for a, b in graph.directed_edges if a == h} for h in graph.hidden]
    most = max((len(each & set(LIGHT_SENSORS)) for each in children), default=0)
    yield f"light-tunnel without red: {len(children)} factors, one behind {most} of the 7 sensors"


@click.command(help=__doc__)
@click.option("--tables", type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=2027)
def main(tables, seed):
    """Print the tables."""
    rng = np.random.default_rng(seed)
    ha.learn(questionnaire(6, 1, 200, rng))  # Compiles.
    for line in real_tables(tables) if tables else ():
        click.echo(line)
    sizes = [(6 * factors, factors, 1000) for factors in range(1, 6)] * 10 + [(40, 5, 5000)] * 3
    rows = pd.DataFrame([pure_items(*size, rng) for size in sizes])
    click.echo(rows.groupby("setting", sort=False).mean().round(2).to_string())
    for setting in map(Setting.parse, SETTINGS):
        cases = (setting.case(seed, number, worlds.WORLDS) for number in range(setting.graphs))
        rows = pd.DataFrame([row for truth in cases for row in recovery(truth)])
        click.echo(f"\n{setting}\n{rows.groupby('method', sort=False).mean().round(2).to_string()}")


if __name__ == "__main__":
    main()
