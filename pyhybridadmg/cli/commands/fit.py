"""The ``fit`` command."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import (
    INPUT,
    Command,
    data_options,
    echo_json,
    export_options,
    json_option,
    write_exports,
)

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.formats.codings import Coding
    from pyhybridadmg.graphs.base import Graph


def _graph_first(command: Command) -> Command:
    """Read the graph before the data, so that only the columns that it names are checked."""

    @functools.wraps(command)
    def with_graph(
        graph: str, coding: Coding | None, columns: list[str] | None, **rest: Any
    ) -> None:
        from pyhybridadmg.api.fit import read_model

        read, markers = read_model(graph, coding)
        command(graph=read, markers=markers, columns=columns or list(read.observed) or None, **rest)

    return with_graph


@click.command()
@click.option(
    "--graph",
    type=INPUT,
    required=True,
    metavar="TEXT|FILE",
    help="A graph as text or a file: arrows such as 'a -> b <-> c', lavaan, dagitty and so on.",
)
@click.option(
    "--coding",
    type=click.Choice(["ggm", "pag", "cpdag"]),
    help="The coding, when the graph is an adjacency matrix.",
)
@_graph_first
@data_options
@click.option("--level", default=0.95, help="The coverage of the intervals.")
@click.option("--effects", is_flag=True, help="Also give the total effects, with their ranges.")
@click.option("--backend", default="native", help="native, r (ggm) or auto.")
@click.option("--max-iter", type=int, help="The most sweeps from one start.  [default: 5000]")
@click.option("--tol", type=float, help="The tolerance on deviance / n.  [default: 1e-13]")
@json_option
@export_options
def fit(
    data: Dataset,
    graph: Graph,
    level: float,
    effects: bool,
    as_json: bool,
    exports: list[Path],
    **options: Any,
) -> None:
    """Fit a given graph to DATA by maximum likelihood.

    The graph may have directed and bidirected edges, bows and hidden factors that are identified,
    or the undirected edges of an ancestral graph. Columns that it does not name are left out.
    """
    from pyhybridadmg.api.fit import fit as fit_graph

    fitted = fit_graph(graph, data, **{k: v for k, v in options.items() if v is not None})
    totals = fitted.effects(level=level) if effects else None
    if as_json:
        edges = ("nodes", "hidden", "directed_edges", "bidirected_edges", "undirected_edges")
        record = {name: getattr(graph, name) for name in edges} | fitted.to_dict(level=level)
        echo_json(record | {"effects": totals and totals.to_dict(), "notes": data.notes})
    else:
        click.echo(fitted.summary(level=level) + (f"\n\n{totals}" if totals else ""))
    write_exports(fitted, exports)
