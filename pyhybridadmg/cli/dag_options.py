"""What the commands ges, lrps_ges and lingam share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import (
    Command,
    data_options,
    echo_json,
    export_options,
    json_option,
    knowledge_options,
    write_exports,
)

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.dataset import Dataset

max_degree_option = click.option("--max-degree", type=int, help="The most edges at a variable.")
_penalty_option = click.option(
    "--penalty", type=float, help="What an edge costs, on the scale of BIC.  [default: log n]"
)


def dag_options(command: Command) -> Command:
    """Give a command DATA, ``--knowledge``, ``--penalty`` and the options for output."""
    return data_options(knowledge_options(_penalty_option(export_options(json_option(command)))))


def run_learner(
    method: str, data: Dataset, as_json: bool, exports: list[Path], **options: Any
) -> None:
    """Run a learner with the options that were given, and print its result."""
    from pyhybridadmg.api import dag_learners

    given = {name: value for name, value in options.items() if value not in (None, ())}
    result = getattr(dag_learners, method)(data, **given)
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
    write_exports(result, exports)
