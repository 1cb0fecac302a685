"""The ``rfci`` command."""

from typing import Any

import click

from pyhybridadmg.cli.independence_options import rules_option, run_search, search_options


@click.command()
@search_options
@rules_option
def rfci(**options: Any) -> None:
    """Run RFCI on DATA: a PAG, from far fewer tests than FCI.

    The options, defaults and answers are those of pcalg's rfci.
    """
    run_search("rfci", **options)
