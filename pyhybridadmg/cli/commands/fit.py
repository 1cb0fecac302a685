"""The ``fit`` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import (
    INPUT,
    echo_json,
    export_options,
    json_option,
    source_options,
    write_exports,
)

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.formats.codings import Coding


@click.command()
@click.option(
    "--graph",
    "text",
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
@source_options
@click.option("--level", default=0.95, help="The coverage of the intervals.")
@click.option("--robust", is_flag=True, help="Give sandwich standard errors.")
@click.option("--effects", is_flag=True, help="Also give the total effects, with their ranges.")
@click.option("--backend", default="native", help="native, r (ggm) or auto.")
@click.option("--max-iter", type=int, help="The most sweeps from one start.  [default: 5000]")
@click.option("--tol", type=float, help="The tolerance on deviance / n.  [default: 1e-13]")
@json_option
@export_options
def fit(
    source: Any,
    reading: dict[str, Any],
    text: str,
    coding: Coding | None,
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
    from pyhybridadmg.api.fit import load_for, read_model

    graph, options["markers"] = read_model(text, coding)
    data = load_for(graph, source, **reading)
    fitted = fit_graph(graph, data, **{k: v for k, v in options.items() if v is not None})
    totals = fitted.effects(level=level) if effects else None
    if as_json:
        edges = ("nodes", "hidden", "directed_edges", "bidirected_edges", "undirected_edges")
        record = {name: getattr(graph, name) for name in edges} | fitted.to_dict(level=level)
        echo_json(record | {"effects": totals and totals.to_dict(), "notes": data.notes})
    else:
        click.echo(fitted.summary(level=level) + (f"\n\n{totals}" if totals else ""))
    write_exports(fitted, exports)
