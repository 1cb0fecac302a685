"""The ``pc`` command."""

from typing import Any

import click

from pyhybridadmg.cli.independence_options import run_search, search_options


@click.command()
@search_options
@click.option("--solve-confl", is_flag=True, help="Show an edge that is directed both ways as <->.")
def pc(**options: Any) -> None:
    """Run PC on DATA: a CPDAG, with no hidden confounders.

    The options, defaults and answers are those of pcalg's pc.
    """
    run_search("pc", **options)
