"""Check `fit` against ggm and lavaan, and time it beside ggm.

Usage: ``python benchmarks/fit.py [ggm] [lavaan] [coverage] [speed] [--seed N]``.
"""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

import pyhybridadmg as ha

DRIVER = Path(__file__).parent / "drivers" / "fits.R"


class Problem(NamedTuple):
    """A graph, and a sample's covariance with divisor `n`."""

    graph: ha.Graph
    matrix: pd.DataFrame
    n: int

    @classmethod
    def of(cls, graph: ha.Graph, rows: pd.DataFrame) -> Problem:
        """Reduce rows to their covariance."""
        return cls(graph, rows.cov(ddof=0), len(rows))

    def fit(self) -> ha.Fit:
        """Fit it through the public call."""
        return ha.fit(self.graph, ha.Covariance(self.matrix, self.n, ddof=0))


def ask(peer: str, problems: list[Problem], tol: float) -> pd.DataFrame:
    """Return R's answers, indexed by problem. Those on which it fails or runs on are left out."""
    with tempfile.TemporaryDirectory() as folder:
        for k, problem in enumerate(problems, 1):
            problem.matrix.to_csv(Path(folder, f"{k}-matrix.csv"), index=False)
            problem.graph.to_amat("ggm").to_csv(Path(folder, f"{k}-graph.csv"), index=False)
        pd.DataFrame({"n": [each.n for each in problems]}).to_csv(Path(folder, "sizes.csv"))
        subprocess.run(["Rscript", DRIVER, peer, folder, str(tol)], check=True)
        return pd.read_csv(Path(folder, "answers.csv"), index_col="problem")


def with_undirected(graph: ha.ADMG, rng: np.random.Generator) -> ha.AncestralGraph:
    """Make an ancestral graph whose first few nodes are joined by undirected edges."""
    mag = graph.to_mag()
    first = np.isin(mag.nodes, mag.topological_order()[: len(mag.nodes) // 2 + 1])
    undirected = np.triu(rng.random(mag.directed.shape) < 0.6, 1) & first & first[:, None]
    bidirected = mag.bidirected & ~first & ~first[:, None]
    return ha.AncestralGraph.from_matrices(mag.nodes, mag.directed & ~first, bidirected, undirected)


def ggm(rng: np.random.Generator, count: int = 540) -> None:
    """Compare deviances on true graphs, wrong graphs and graphs with undirected edges."""
    problems, kinds = [], ["true", "wrong", "undirected"] * (count // 3)
    for kind in kinds:
        p, n = int(rng.integers(4, 13)), int(rng.choice([30, 100, 1_000, 10_000]))
        simulated = ha.simulate(p, n, seed=rng)
        graph: ha.Graph = ha.random_admg(p, seed=rng) if kind == "wrong" else simulated.graph
        if kind == "undirected":
            graph = with_undirected(simulated.graph, rng)
        problems.append(Problem.of(graph, simulated.data))
    theirs = ask("ggm", problems, 1e-10)["deviance"]
    excess = pd.Series({k: problems[k].fit().deviance for k in theirs.index}) - theirs
    verdict = np.select([excess > 1e-6, excess < -1e-6], ["ours worse", "ours better"], "equal")
    print(f"ggm converged on {len(theirs)} of {len(problems)} graphs. Deviances, to 1e-6:")
    print(pd.crosstab(np.array(kinds)[theirs.index], verdict, rownames=[None], colnames=[None]))
    print(f"Our largest excess: {excess.max():.1e}")


def lavaan_differences(problems: list[Problem]) -> pd.DataFrame:
    """Return the largest absolute differences on each problem that lavaan fits."""
    differences = {}
    for k, theirs in ask("lavaan", problems, 1e-10).groupby("problem"):
        fit = problems[k].fit()
        raw, standardized = fit.estimates(), fit.estimates(standardized=True)
        ours = pd.DataFrame(
            {
                "est": raw.estimate,
                "se": raw.se,
                "std": standardized.estimate,
                "std_se": standardized.se,
            }
        ).assign(loglik=fit.loglik)
        ours.index = [
            f"{b}~{a}" if arrow == "->" else "~~".join(sorted([a, b]))
            for a, arrow, b in raw[["left", "arrow", "right"]].to_numpy()
        ]
        theirs.index = [
            op.join([a, b] if op == "~" else sorted([a, b]))
            for a, op, b in theirs[["lhs", "op", "rhs"]].to_numpy()
        ]
        gaps = (ours - theirs[ours.columns]).abs()
        # lavaan gives 0 for a standardised error under the fourth root of machine epsilon.
        gaps.loc[(theirs.std_se == 0) & (gaps.std_se < np.finfo(float).eps ** 0.25), "std_se"] = 0
        differences[k] = gaps.max(skipna=False)
        differences[k]["shortfall"] = max(theirs.loglik.iloc[0] - fit.loglik, 0)
    return pd.DataFrame(differences).T


def lavaan(rng: np.random.Generator, count: int = 60) -> None:
    """Compare estimates and standard errors, raw and standardised."""
    simulated = [ha.simulate(int(rng.integers(4, 11)), 1_000, seed=rng) for _ in range(count)]
    differences = lavaan_differences([Problem.of(each.graph, each.data) for each in simulated])
    same = differences[differences.loglik < 1e-4]
    print(f"lavaan converged on {len(differences)} of {count} graphs, {len(same)} at our maximum.")
    print("Largest differences:", ", ".join(f"{k} {v:.1e}" for k, v in same.max().items()))
    print(f"Our log-likelihood's largest shortfall, over all: {differences.shortfall.max():.1e}")


def coverage(rng: np.random.Generator, count: int = 1_000) -> None:
    """Count how often 95% intervals hold the true value, on ten variables."""
    shares = {}
    for n in (100, 1_000, 10_000):
        tables = []
        for _ in range(count):
            model = ha.random_model(ha.random_admg(10, seed=rng), seed=rng)
            fit = ha.fit(model.graph, model.sample(n, rng))
            truth = ha.fit(model.graph, ha.Covariance(model.covariance, n, ddof=0), start=model)
            for standardized in (False, True):
                table = fit.estimates(standardized=standardized)
                true = truth.estimates(standardized=standardized).estimate
                kind = table.arrow.mask(table.left == table.right, "variance")
                held = pd.DataFrame({"kind": kind, "held": true.between(table.lower, table.upper)})
                tables.append(held[table.se > 0].assign(standardized=standardized))
        shares[f"n = {n:,}"] = pd.concat(tables).groupby(["standardized", "kind"]).held.mean()
    print((100 * pd.DataFrame(shares)).round(1))


def speed(rng: np.random.Generator, count: int = 40) -> None:
    """Time the public call on a covariance matrix, beside ggm at its default tolerance."""
    for p in (10, 20, 30):
        simulated = [ha.simulate(p, 10_000, seed=rng) for _ in range(count)]
        problems = [Problem.of(each.graph, each.data) for each in simulated]
        theirs = ask("ggm", problems, 1e-6)["seconds"]
        problems[0].fit()
        seconds = {}
        for k in theirs.index:
            began = time.perf_counter()
            problems[k].fit()
            seconds[k] = time.perf_counter() - began
        ours = pd.Series(seconds)
        print(
            f"p = {p}: ggm {theirs.median() * 1e3:.0f} ms, ours {ours.median() * 1e3:.2f} ms, "
            f"median ratio {(theirs / ours).median():.0f}"
        )


PARTS = {part.__name__: part for part in (ggm, lavaan, coverage, speed)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=0)
def main(parts: tuple[str, ...], seed: int) -> None:
    """Run the chosen parts, or all."""
    for part in parts or PARTS:
        PARTS[part](np.random.default_rng(seed))


if __name__ == "__main__":
    main()
