"""The ``lingam`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import dag_options, run_learner


@click.command()
@dag_options
@click.option("--seed", default=0, help="Fixes the start of the independent component analysis.")
def lingam(**options: Any) -> None:
    """Run LiNGAM on DATA: one DAG, from non-Gaussian errors.

    It assumes no hidden confounders, and says when the data cannot support its answer.
    """
    run_learner("lingam", **options)
