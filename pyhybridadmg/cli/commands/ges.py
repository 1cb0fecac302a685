"""The ``ges`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import dag_options, max_degree_option, run_learner


@click.command()
@dag_options
@click.option(
    "--phase",
    type=click.Choice(["forward", "backward", "turning"]),
    multiple=True,
    help="A phase to run; repeat it for more.  [default: all three]",
)
@click.option(
    "--iterate/--no-iterate",
    default=None,
    help="Repeat the phases until none gains.  [default: if there are several]",
)
@click.option(
    "--fixed-gap",
    "fixed_gaps",
    nargs=2,
    multiple=True,
    metavar="A B",
    help="A pair that may have no edge; repeat it for more.",
)
@max_degree_option
def ges(**options: Any) -> None:
    """Run GES on DATA: a CPDAG, with no hidden confounders.

    The phases, defaults and answers are those of pcalg's ges.
    """
    run_learner("ges", **options)
