"""The ``ges`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import dag_options, ges_options, run_learner
from pyhybridadmg.cli.resampling import bootstrap_options


@click.command()
@dag_options
@ges_options
@bootstrap_options
def ges(**options: Any) -> None:
    """Run GES on DATA: a CPDAG, with no hidden confounders.

    The phases, defaults and answers are those of pcalg's ges.
    """
    run_learner("ges", **options)
