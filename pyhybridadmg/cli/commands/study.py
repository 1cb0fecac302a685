"""The ``study`` command."""

from __future__ import annotations

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import echo_json, json_option
from pyhybridadmg.errors import BackendError

if TYPE_CHECKING:
    from pyhybridadmg.runtime.executors import ExecutorLike


def _numbers(_: click.Context, __: click.Parameter, value: str | None) -> list[int] | None:
    if value is None:
        return None
    return [click.INT(word) for word in value.replace(",", " ").split()]


def _fewer(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> dict[tuple[str, int], int]:
    matches = [re.fullmatch(r"([\w-]+):(\d+)=(\d+)", value) for value in values]
    if not all(matches):
        raise click.BadParameter("write METHOD:P=GRAPHS, such as greedy:30=10.")
    return {(m[1].replace("-", "_"), int(m[2])): int(m[3]) for m in matches if m}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="study")
@click.option("--quick", is_flag=True, help="Run 3 graphs at 4 settings, not 50 at 9.")
@click.option(
    "--methods", default="tempered,hybrid,greedy,lrps_ges", help="The methods to compare."
)
@click.option("--p-values", callback=_numbers, metavar="5,10,…", help="The sizes, at n = 10,000.")
@click.option("--n-values", callback=_numbers, metavar="50,100,…", help="The samples, at p = 10.")
@click.option("--graphs", type=int, help="The number of random graphs at each setting.")
@click.option(
    "--fewer",
    multiple=True,
    callback=_fewer,
    metavar="METHOD:P=GRAPHS",
    help="Use fewer graphs where a method is slow; repeat it for more.",
)
@click.option("--seed", default=0, help="Fixes the graphs, the data and the searches.")
@click.option("--time-limit", default=600.0, help="The seconds that one run may take.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="The number of processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--progress/--no-progress", default=None, help="[default: in a terminal]")
@json_option
def study(
    folder: Path, methods: str, jobs: int, scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Compare the methods on the thesis's simulations.

    Each run is kept in FOLDER (by default, study) as it finishes, so the same command resumes a
    study that was stopped. At the end the folder gets runs.csv, summary.csv and panels.svg.
    """
    from pyhybridadmg.evaluation.study import study as run_study
    from pyhybridadmg.runtime.files import write_file

    if scheduler and jobs > 1:
        raise click.UsageError("Give --jobs or --scheduler, not both.")
    names = methods.replace("-", "_").replace(",", " ").split()
    with ExitStack() as stack:
        executor = _executor(stack, jobs, scheduler)
        result = run_study(folder, methods=names, executor=executor, **options)
    write_file(folder / "runs.csv", result.table.to_csv(index=False))
    write_file(folder / "summary.csv", result.summary().to_csv(index=False))
    result.plot(folder / "panels.svg")
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(result)
    click.echo(f"Wrote runs.csv, summary.csv and panels.svg in {folder}.", err=True)


def _executor(stack: ExitStack, jobs: int, scheduler: str | None) -> ExecutorLike:
    from pyhybridadmg.runtime.executors import process_pool

    if scheduler is None:
        return stack.enter_context(process_pool(jobs)) if jobs > 1 else None
    try:
        from distributed import Client
    except ImportError:
        raise BackendError("--scheduler needs Dask: pip install 'pyhybridadmg[dask]'") from None
    try:
        client: ExecutorLike = stack.enter_context(Client(scheduler))  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BackendError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    return client
