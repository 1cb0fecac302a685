"""The hybrid method on the graphs of the thesis's study: against Turnbull's code, and on R.

ADMG_HL=... python benchmarks/hybrid.py peer --p 10
python benchmarks/hybrid.py backends --p 5
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import click
import pandas as pd
import peers

import pyhybridadmg as ha
from pyhybridadmg.backends import Mixed, ricf_half
from pyhybridadmg.sem.ricf import Estimate
from pyhybridadmg.sem.simulation import Simulation


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose the graphs."""
    for option in (
        click.option("--p", default=10),
        click.option("--graphs", default=20),
        click.option("--first-seed", default=1_000),
        click.option("--cap", default=600.0, help="The most seconds for one run in R."),
    ):
        command = option(command)
    return command


def simulations(p: int, graphs: int, first_seed: int) -> Iterator[Simulation]:
    """Yield samples of 10,000 rows."""
    return (ha.simulate(p, 10_000, seed=first_seed + i) for i in range(graphs))


@click.group(help=__doc__)
def main() -> None:
    """Group the two comparisons."""


@main.command()
@study_options
def peer(cap: float, **study: int) -> None:
    """Print the BIC gap to the true graph and the seconds, on one thread, for ours and his."""
    ha.learn(ha.simulate(6, 1_000).data, method="hybrid")  # Compiles.
    rows = []
    for simulation in simulations(**study):
        data = simulation.data
        began = time.perf_counter()
        result = ha.learn(data, method="hybrid", n_jobs=1, margins=False, progress=False)
        seconds = time.perf_counter() - began
        his, his_seconds = peers.turnbull(data, cap=cap)
        true_bic = ha.fit(simulation.graph, data, start=simulation.model).bic
        rows.append(
            {
                "gap": result.fit.bic - true_bic,
                "his gap": float("inf") if his is None else ha.fit(his, data).bic - true_bic,
                "seconds": seconds,
                "his seconds": his_seconds,
                "times faster": his_seconds / seconds,
            }
        )
    table = pd.DataFrame(rows)
    table.loc["median"] = table.median()
    click.echo(table.round(3).to_string())


class CountingGgm:
    """ggm, with a count of the fits that did not converge."""

    def __init__(self) -> None:
        self.ggm, self.fits, self.unconverged = ricf_half("r"), 0, 0

    def ricf(self, *problem: Any, **settings: Any) -> Estimate:
        """Fit a graph."""
        estimate = self.ggm.ricf(*problem, **settings)
        self.fits += 1
        self.unconverged += not estimate.converged
        return estimate


@main.command()
@study_options
def backends(cap: float, **study: int) -> None:
    """Say whether pcalg and ggm lead the search to the same graph as the native backend."""
    for simulation in simulations(**study):
        ggm, settings = CountingGgm(), {"method": "hybrid", "margins": False, "progress": False}
        ours = ha.learn(simulation.data, **settings)
        theirs = ha.learn(simulation.data, backend=Mixed("r", ggm), time_limit=cap, **settings)
        if theirs.cut_short:
            verdict = "stopped"
        elif ha.equivalent(ours.graph, theirs.graph):
            verdict = "same" if ours.graph == theirs.graph else "equivalent"
        else:
            verdict = f"DIFFERENT, R's BIC less ours {theirs.fit.bic - ours.fit.bic:+.2f}"
        click.echo(f"{verdict}: {ggm.unconverged} of ggm's {ggm.fits} fits did not converge")


if __name__ == "__main__":
    main()
