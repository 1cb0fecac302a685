"""What the commands that put a question to a graph share."""

import functools
from typing import Any

import click

from pyhybridadmg.cli.options import INPUT, Command, echo_json, split_names


def graph_options(command: Command) -> Command:
    """Give a command ``--graph`` and ``--coding``, and hand it the `Graph`."""

    @click.option(
        "--graph",
        type=INPUT,
        required=True,
        metavar="TEXT|FILE",
        help="A graph as text or a file: arrows, dagitty, the output of a command's --json, and "
        "so on.",
    )
    @click.option(
        "--coding",
        type=click.Choice(["ggm", "pag", "cpdag"]),
        help="The coding, when the graph is an adjacency matrix.",
    )
    @functools.wraps(command)
    def with_graph(graph: str, coding: Any, **options: Any) -> None:
        from pyhybridadmg.graphs.reading import read_graph

        command(graph=read_graph(graph, None, coding=coding), **options)

    return with_graph


def effect_options(command: Command) -> Command:
    """Give a command ``-x`` and ``-y``, each a list of names."""
    for flag, role in ("-y", "outcome"), ("-x", "cause"):
        text = f"The {role}, or several."
        click.option(
            flag, required=True, multiple=True, callback=split_names, metavar="A,B", help=text
        )(command)
    return command


def show(result: Any, as_json: bool) -> None:
    """Print a result that has ``to_dict``."""
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
