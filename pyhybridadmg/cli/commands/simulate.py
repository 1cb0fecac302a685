"""The ``simulate`` command."""

import io
from pathlib import Path

import click

from pyhybridadmg.cli.options import OUTPUT, export_options, write_exports


@click.command()
@click.option("--p", default=10, help="The number of variables.")
@click.option("--n", default=1000, help="The number of rows.")
@click.option("--max-in-degree", type=int, help="The most arrowheads at a node.  [default: 0.3 p]")
@click.option("--seed", default=0, type=click.IntRange(0))
@click.option("--output", "-o", type=OUTPUT, help="The CSV file.  [default: standard output]")
@export_options
def simulate(
    p: int, n: int, max_in_degree: int | None, seed: int, output: Path | None, exports: list[Path]
) -> None:
    """Draw a bow-free graph, its parameters and a sample, as in Turnbull's study.

    The true graph is printed on standard error, unless --export or --plot takes it.
    """
    import pyarrow as pa
    from pyarrow import csv

    from pyhybridadmg.runtime.files import write_file
    from pyhybridadmg.sem.simulation import simulate as draw

    simulation = draw(p, n, max_in_degree=max_in_degree, seed=seed)
    text = io.BytesIO()
    text.write(f"{','.join(simulation.graph.nodes)}\n".encode())
    rows = pa.Table.from_pandas(simulation.data, preserve_index=False)
    csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
    table = text.getvalue()
    if output:
        write_file(output, table)
    else:
        click.echo(table, nl=False)
    if not exports:
        click.echo(simulation.graph, err=True)
    write_exports(simulation.graph, exports)
