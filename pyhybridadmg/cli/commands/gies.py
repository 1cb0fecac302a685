"""The ``gies`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import (
    experiment_options,
    ges_options,
    learner_options,
    run_learner,
)
from pyhybridadmg.cli.options import source_options


@click.command()
@experiment_options(required=True)
@click.option(
    "--intercept/--no-intercept",
    default=None,
    help="Give the equations intercepts.  [default: unless the untreated rows have means of zero]",
)
@source_options
@learner_options
@ges_options
def gies(source: Any, reading: dict[str, Any], **options: Any) -> None:
    """Run GIES on DATA from experiments whose targets are known.

    It assumes no hidden confounders. The phases and answers are those of pcalg's gies.
    """
    run_learner("gies", source, **options, **reading)
