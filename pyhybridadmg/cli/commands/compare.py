"""``pyhybridadmg compare``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pyhybridadmg.cli.options import INPUT, PICTURE, echo_json, json_option

if TYPE_CHECKING:
    from pyhybridadmg.formats.codings import Coding


@click.command()
@click.argument("estimate", type=INPUT)
@click.argument("truth", type=INPUT)
@click.option(
    "--coding",
    type=click.Choice(["ggm", "pag", "cpdag"]),
    help="How to read a graph that is given as an adjacency matrix.",
)
@click.option("--knowledge", type=INPUT, help="A Tetrad knowledge file, to narrow both classes.")
@click.option("--plot", type=PICTURE, help="Draw the two side by side in an SVG, PDF or PNG file.")
@json_option
def compare(
    estimate: str,
    truth: str,
    coding: Coding | None,
    knowledge: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Score an estimated graph against the true one.

    ESTIMATE and TRUTH are files, such as the output of learn --json, or arrow text such as
    'a -> b <-> c'. Nodes are matched by name, and equivalent graphs score an F1 of 1.
    """
    from pyhybridadmg.evaluation import metrics
    from pyhybridadmg.graphs.reading import read_graph

    found, true = (read_graph(source, None, coding=coding) for source in (estimate, truth))
    comparison = metrics.compare(found, true, knowledge)
    if as_json:
        echo_json(comparison.to_dict())
    else:
        click.echo(comparison)
    if plot:
        from pyhybridadmg.api.outputs import plot_difference

        plot_difference(found, true, plot, titles=("Estimate", "Truth"))
