"""The ``lrps_ges`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import dag_options, max_degree_option, run_learner


@click.command()
@dag_options
@click.option("--lambda", "lambda_", type=float, help="The whole penalty.  [default: tuned]")
@click.option(
    "--gamma",
    type=float,
    multiple=True,
    help="The sparse part's share of it; repeat it to tune.  [default: 0.05, 0.1, 0.2]",
)
@click.option(
    "--tune",
    type=click.Choice(["cv", "bic"]),
    help="How to choose the two.  [default: cv, given complete rows]",
)
@click.option("--folds", default=5, help="The number of parts in cross-validation.")
@click.option("--seed", default=0, help="Deals the rows to those parts.")
@max_degree_option
def lrps_ges(**options: Any) -> None:
    """Run LRpS+GES on DATA: a CPDAG, given a few hidden causes.

    A low-rank plus sparse split takes out hidden variables that each affect many columns.
    """
    run_learner("lrps_ges", **options)
