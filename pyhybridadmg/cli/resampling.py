"""``--bootstrap`` for the commands that mirror R."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import Command, echo_json, write_exports

if TYPE_CHECKING:
    from pathlib import Path


def bootstrap_options(command: Command) -> Command:
    """Give a command ``--bootstrap`` and ``--seed``."""
    click.option("--seed", "bootstrap_seed", default=0, help="Fixes the resamples.")(command)
    text = "Repeat on N resamples."
    return click.option("--bootstrap", type=click.IntRange(1), metavar="N", help=text)(command)


def run_and_print(
    search: Any, data: Any, options: dict[str, Any], as_json: bool, exports: list[Path], **more: Any
) -> None:
    """Run a search and any bootstrap, and print both. `more` is added to the JSON."""
    replicates, seed = options.pop("bootstrap", None), options.pop("bootstrap_seed", 0)
    result, resampled = search(data, **options), None
    if not as_json:
        click.echo(result)
    if replicates:
        from pyhybridadmg.evaluation.bootstrap import bootstrap

        resampled = bootstrap(data, replicates, method=search.__name__, seed=seed, **options)
    if as_json:
        echo_json(
            result.to_dict() | more | ({"bootstrap": resampled.to_dict()} if resampled else {})
        )
    elif resampled:
        click.echo(f"\n{resampled}")
    write_exports(result, exports)
