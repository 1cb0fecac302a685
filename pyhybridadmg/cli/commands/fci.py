"""The ``fci`` command."""

from typing import Any

import click

from pyhybridadmg.cli.independence_options import (
    jci_options,
    rules_option,
    run_search,
    search_options,
)


@click.command()
@search_options
@click.option(
    "--type",
    type=click.Choice(["normal", "anytime", "adaptive"]),
    default="normal",
    help="Adaptive limits Possible-D-SEP's sets to the size that the skeleton reached.",
)
@click.option("--pdsep-max", type=int, help="Skip a Possible-D-SEP that is larger than this.")
@click.option("--pdsep/--no-pdsep", "do_pdsep", default=True, help="Test Possible-D-SEP.")
@click.option(
    "--selection-bias/--no-selection-bias", default=True, help="Allow for selection bias."
)
@jci_options
@rules_option
def fci(**options: Any) -> None:
    """Run FCI on DATA: a PAG, which allows hidden confounders.

    The options, defaults and answers are those of pcalg's fci.
    """
    run_search("fci", **options)
