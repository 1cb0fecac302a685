"""The ``crosscheck`` command."""

from typing import Any

import click

from pyhybridadmg.cli.dag_options import experiment_options
from pyhybridadmg.cli.independence_options import jci_options
from pyhybridadmg.cli.options import INPUT, echo_json, json_option, source_options


@click.command()
@source_options
@json_option
@click.option(
    "--check",
    "checks",
    type=click.Choice(
        ["skeleton", "pc", "fci", "rfci", "fit", "hybrid", "gies", "adjustment", "ida", "joint_ida"]
    ),
    multiple=True,
    default=("pc", "fci", "rfci", "fit"),
    help="What to run; give it once for each. In R, hybrid takes a minute on 10 variables.",
)
@click.option(
    "--graph",
    type=INPUT,
    help="The graph to fit or ask about, as a file or arrow text. [default: learn's, or ges's]",
)
@click.option("--alpha", default=0.05, help="The level of the independence tests.")
@click.option("--m-max", type=int, help="The largest conditioning set.")
@click.option("--conservative", is_flag=True, help="Use the conservative rule for colliders.")
@click.option("--maj-rule", is_flag=True, help="Use the majority rule for colliders.")
@click.option("--selection-bias/--no-selection-bias", default=True, help="For FCI.")
@jci_options
@experiment_options(required=False)
def crosscheck(
    source: Any, reading: dict[str, Any], graph: str | None, as_json: bool, **options: Any
) -> None:
    """Run our algorithms and R's on DATA, and show each difference.

    The exit status is 0 only if every check was run and agreed.
    """
    from pyhybridadmg.evaluation.crosscheck import crosscheck as run
    from pyhybridadmg.graphs.reading import read_graph

    result = run(
        source, graph=None if graph is None else read_graph(graph, None), **options, **reading
    )
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
    raise SystemExit(0 if result.agrees else 1)
