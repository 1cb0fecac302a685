"""The ``export`` command."""

from pathlib import Path

import click

from pyhybridadmg.cli.options import EXPORT, INPUT, read_source, write_exports


@click.command()
@click.argument("source", type=INPUT, metavar="SOURCE")
@click.argument("targets", type=EXPORT, nargs=-1, required=True, metavar="TARGET...")
def export(source: str, targets: tuple[Path, ...]) -> None:
    """Draw or convert a graph or a saved result.

    SOURCE is a file in any format that we write, or arrow text. Each TARGET's ending gives its
    format: .svg, .pdf, .png, .tex, .dagitty, .lav, .dot, .tetrad, .json, .txt (arrows), .csv
    (edges), .ggm.csv, .pag.csv or .cpdag.csv (matrices), and for a result .html.
    """
    write_exports(read_source(source), targets)
