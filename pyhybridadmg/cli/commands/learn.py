"""The ``learn`` command."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.cli.options import (
    INPUT,
    OUTPUT,
    data_options,
    echo_json,
    export_options,
    json_option,
    n_jobs_option,
    progress_option,
    write_exports,
)

if TYPE_CHECKING:
    from pathlib import Path

    from pyhybridadmg.data.dataset import Dataset


def _penalty(_: click.Context, __: click.Parameter, value: str) -> str | float:
    try:
        return float(value)
    except ValueError:
        return value


@click.command()
@data_options
@click.option("--method", type=click.Choice(["tempered", "hybrid", "greedy"]), default="tempered")
@click.option(
    "--penalty", default="auto", callback=_penalty, help="auto, bic, ebic, or a multiple of BIC's."
)
@click.option(
    "--knowledge", type=INPUT, help="Tiers, forbidden and required edges (Tetrad's format)."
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
@click.option("--effects", is_flag=True, help="Also give the total effects, with their ranges.")
@export_options
@click.option("--report", type=OUTPUT, help="Write one self-contained HTML page.")
@click.option(
    "--save", type=OUTPUT, help="Write the whole result as JSON, to load or export later."
)
@json_option
def learn(
    data: Dataset,
    replicates: int | None,
    effects: bool,
    exports: list[Path],
    report: Path | None,
    save: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Find the best graph for DATA, and say which of its edges the data determine."""
    from pyhybridadmg.api.learn import learn as learn_graph
    from pyhybridadmg.settings import require_count

    options = {name: value for name, value in given.items() if value is not None}
    if replicates is not None:
        require_count("--bootstrap", replicates, 1)
    result = learn_graph(data, **options)
    if replicates and result.cut_short != "interrupted":
        from pyhybridadmg.evaluation.bootstrap import bootstrap

        result = replace(result, bootstrap=bootstrap(data, replicates=replicates, **options))
    try:
        if as_json:
            more = {"effects": result.effects().to_dict()} if effects else {}
            echo_json(result.to_dict() | more)
        else:
            click.echo(f"{result}\n\n{result.effects()}" if effects else result)
    finally:  # A closed pipe must not cost the files.
        if save:
            result.save(save)
        if report:
            result.report(report)
        write_exports(result, exports)
