"""The ``learn`` command."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.dag_options import experiment_options
from pyhybridadmg.cli.options import (
    OUTPUT,
    echo_json,
    export_options,
    json_option,
    knowledge_options,
    n_jobs_option,
    progress_option,
    source_options,
    write_exports,
)
from pyhybridadmg.errors import Error

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.results.result import Result


def _word_or(kind: type[float], _: click.Context, __: click.Parameter, value: str) -> str | float:
    try:
        return kind(value)
    except ValueError:
        return value


@click.command()
@source_options
@click.option("--method", type=click.Choice(["tempered", "hybrid", "greedy"]), default="tempered")
@click.option(
    "--penalty",
    default="auto",
    callback=partial(_word_or, float),
    help="auto, bic, ebic, or a multiple of BIC's.",
)
@knowledge_options
@experiment_options(required=False)
@click.option(
    "--other-targets/--no-other-targets", default=True, help="Look for targets beyond those named."
)
@click.option(
    "--factors",
    default="auto",
    callback=partial(_word_or, int),
    help="How many hidden factors: auto, or a number.",
)
@click.option("--seed", default=0, help="The same seed gives the same result.")
@click.option("--effort", default=1.0, help="Scales the work of the search.")
@click.option("--time-limit", type=float, help="Seconds after which to give the best graph so far.")
@n_jobs_option
@progress_option
@click.option("--backend", default="native", help="native, r (pcalg and ggm) or auto.")
@click.option("--alpha", type=float, help="The level of FCI's tests, for --method hybrid.")
@click.option("--restarts", type=int, help="The random restarts of --method greedy.")
@click.option(
    "--max-in-degree", type=int, help="The most arrowheads at a variable, for --method greedy."
)
@click.option("--bootstrap", "replicates", type=int, metavar="N", help="Repeat on N resamples.")
@click.option("--effects", is_flag=True, help="Also give the likely effects, with intervals.")
@export_options
@click.option("--report", type=OUTPUT, help="Write one self-contained HTML page.")
@click.option(
    "--save", type=OUTPUT, help="Write the whole result as JSON, to load or export later."
)
@json_option
def learn(
    source: Any,
    reading: Any,
    replicates: int | None,
    effects: bool,
    exports: list[Path],
    report: Path | None,
    save: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Find the best graph for DATA, and give the probability of each edge."""
    from pyhybridadmg.api.learn import learn as learn_graph
    from pyhybridadmg.api.learn import load_for
    from pyhybridadmg.evaluation.bootstrap import MAX_REPLICATES
    from pyhybridadmg.results.saving import FORMAT_VERSION
    from pyhybridadmg.settings import require_count

    options = {name: value for name, value in given.items() if value is not None}
    if replicates is not None:
        require_count("--bootstrap", replicates, 1, MAX_REPLICATES)
        # The replicates need the rows too, and a pipe can be read only once.
        method, knowledge = given["method"], given["knowledge"]
        source = load_for(
            method, knowledge, source, reading, given["environment"], given["progress"]
        )
        reading = {}
    result = learn_graph(source, **options, **reading)
    try:
        if replicates and result.cut_short != "interrupted":
            if save and (save.is_file() or not save.exists()):  # A pipe takes only one copy.
                result.save(save)  # The bootstrap may take hours, and the process may be killed.
            result = _with_bootstrap(result, source, replicates, options)
        if as_json:
            more = {"effects": result.effects().to_dict()} if effects else {}
            echo_json({"format_version": FORMAT_VERSION} | result.to_dict() | more)
        else:
            click.echo(f"{result}\n\n{result.effects()}" if effects else result)
    finally:  # Neither a closed pipe nor Ctrl-C may cost the files.
        if save:
            result.save(save)
        if report:
            result.report(report)
        write_exports(result, exports)


def _with_bootstrap(
    result: Result, data: Dataset, replicates: int, options: dict[str, Any]
) -> Result:
    """Add the replicates that could be done to a result, or a note on why there are none."""
    from pyhybridadmg.evaluation.bootstrap import bootstrap

    try:
        return replace(result, bootstrap=bootstrap(data, replicates=replicates, **options))
    except KeyboardInterrupt:
        reason = "It was interrupted before a replicate was done."
    except Error as error:
        reason = str(error)
    return replace(result, notes=(*result.notes, f"There is no bootstrap. {reason}"))
