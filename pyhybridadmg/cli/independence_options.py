"""What the commands ``pc``, ``fci`` and ``rfci`` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import (
    Command,
    data_options,
    export_options,
    json_option,
    knowledge_options,
    n_jobs_option,
    progress_option,
    split_names,
)
from pyhybridadmg.cli.resampling import bootstrap_options, run_and_print

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.dataset import Dataset

_PARAMETERS = (
    click.option("--alpha", default=0.05, help="The level of each test."),
    click.option("--m-max", type=int, help="The largest conditioning set.  [default: no limit]"),
    click.option(
        "--test",
        "indep_test",
        type=click.Choice(["fisher_z", "kci"]),
        default="fisher_z",
        help="Fisher's z, or the kernel test for data that is not linear Gaussian.",
    ),
    click.option(
        "--skel-method",
        type=click.Choice(["stable", "original", "stable.fast"]),
        default="stable",
        help="A stable skeleton does not depend on the order of the columns.",
    ),
    click.option("--conservative", is_flag=True, help="Orient only the unanimous colliders."),
    click.option("--maj-rule", is_flag=True, help="Orient the colliders by majority."),
    click.option("--max-tests", type=int, help="Stop testing after about this many."),
    click.option("--backend", default="native", help="native, r (pcalg) or auto."),
    n_jobs_option,
    progress_option,
    json_option,
)


def search_options(command: Command) -> Command:
    """Give a command DATA and the options of every constraint-based search."""
    for parameter in reversed(_PARAMETERS):
        parameter(command)
    return data_options(knowledge_options(export_options(bootstrap_options(command))))


def _rules(_: click.Context, __: click.Parameter, value: str | None) -> list[bool]:
    numbers = [str(number) for number in range(1, 11)]
    chosen = numbers if value is None else value.replace(",", " ").split()
    if not set(chosen) <= set(numbers):
        raise click.BadParameter("give numbers from 1 to 10, such as 1,2,3,4.")
    return [number in chosen for number in numbers]


rules_option = click.option(
    "--rules", callback=_rules, metavar="1,2,…", help="Zhang's rules to use.  [default: all ten]"
)


def jci_options(command: Command) -> Command:
    """Give a command ``--jci`` and ``--context-vars``."""
    click.option(
        "--context-vars",
        multiple=True,
        callback=split_names,
        metavar="A,B",
        help="The columns that describe each row's condition.",
    )(command)
    return click.option(
        "--jci",
        type=click.Choice(["0", "1", "12", "123"]),
        default="0",
        help="The assumptions of joint causal inference about the context variables.",
    )(command)


def run_search(
    method: str, data: Dataset, as_json: bool, exports: list[Path], **options: Any
) -> None:
    """Run a search and print its result."""
    from pyhybridadmg.api import constraint

    known = None if options["knowledge"] is None else options["knowledge"].to_dict()
    run_and_print(getattr(constraint, method), data, options, as_json, exports, knowledge=known)
