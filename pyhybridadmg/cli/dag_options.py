"""What the commands ges, gies, lrps_ges and lingam share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import pyhybridadmg
from pyhybridadmg.cli.options import (
    Command,
    data_options,
    export_options,
    json_option,
    knowledge_options,
    split_names,
)
from pyhybridadmg.cli.resampling import run_and_print

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.intake import Data

max_degree_option = click.option("--max-degree", type=int, help="The most edges at a variable.")
_penalty_option = click.option(
    "--penalty", type=float, help="What an edge costs, on the scale of BIC.  [default: log n]"
)


_GES_PARAMETERS = (
    click.option(
        "--phase",
        type=click.Choice(["forward", "backward", "turning"]),
        multiple=True,
        help="A phase to run; repeat it for more.  [default: all three]",
    ),
    click.option(
        "--iterate/--no-iterate",
        default=None,
        help="Repeat the phases until none gains.  [default: if there are several]",
    ),
    click.option(
        "--fixed-gap",
        "fixed_gaps",
        nargs=2,
        multiple=True,
        metavar="A B",
        help="A pair that may have no edge; repeat it for more.",
    ),
    max_degree_option,
)


def learner_options(command: Command) -> Command:
    """Give a command ``--knowledge``, ``--penalty`` and the options for output."""
    return knowledge_options(_penalty_option(export_options(json_option(command))))


def dag_options(command: Command) -> Command:
    """Give a command DATA and the `learner_options`."""
    return data_options(learner_options(command))


def ges_options(command: Command) -> Command:
    """Give a command the options that steer GES."""
    for parameter in reversed(_GES_PARAMETERS):
        parameter(command)
    return command


def _targets(ctx: click.Context, param: click.Parameter, values: list[tuple[str, str]]) -> Any:
    targets: dict[str, list[str]] = {}
    for condition, names in values:
        targets.setdefault(condition, []).extend(split_names(ctx, param, (names,)) or ())
    return targets or None


def experiment_options(*, required: bool) -> Callable[[Command], Command]:
    """Return what gives a command ``--environment`` and ``--target``."""
    environment = click.option(
        "--environment",
        required=required,
        metavar="COLUMN",
        help="The condition that each row is from.",
    )
    targets = click.option(
        "--target",
        "targets",
        required=required,
        nargs=2,
        multiple=True,
        callback=_targets,
        metavar="CONDITION A,B",
        help="A condition and the variables that it sets; repeat it for more.",
    )
    return lambda command: environment(targets(command))


def run_learner(
    method: str, data: Data, as_json: bool, exports: list[Path], **options: Any
) -> None:
    """Run a learner with the options that were given, and print its result."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    run_and_print(getattr(pyhybridadmg, method), data, given, as_json, exports)
