"""The ``crosscheck`` command."""

from typing import Any

import click

from pyhybridadmg.cli.options import INPUT, data_options, echo_json, json_option


@click.command()
@data_options
@json_option
@click.option(
    "--check",
    "checks",
    type=click.Choice(["skeleton", "pc", "fci", "rfci", "fit", "hybrid"]),
    multiple=True,
    default=("pc", "fci", "rfci", "fit"),
    help="What to run; give it once for each. In R, hybrid takes a minute on 10 variables.",
)
@click.option(
    "--graph", type=INPUT, help="The graph to fit, as a file or arrow text. [default: learn's]"
)
@click.option("--alpha", default=0.05, help="The level of the independence tests.")
@click.option("--m-max", type=int, help="The largest conditioning set.")
@click.option("--conservative", is_flag=True, help="Use the conservative rule for colliders.")
@click.option("--maj-rule", is_flag=True, help="Use the majority rule for colliders.")
@click.option("--selection-bias/--no-selection-bias", default=True, help="For FCI.")
def crosscheck(graph: str | None, as_json: bool, **options: Any) -> None:
    """Run our algorithms and R's on DATA, and show each difference.

    The exit status is 0 only if every check was run and agreed.
    """
    from pyhybridadmg.evaluation.crosscheck import crosscheck as run
    from pyhybridadmg.graphs.reading import read_graph

    result = run(graph=None if graph is None else read_graph(graph, None), **options)
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
    raise SystemExit(0 if result.agrees else 1)
