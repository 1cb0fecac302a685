"""The ``adjust`` command."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import click

from pyhybridadmg.cli.options import echo_json, json_option, split_names
from pyhybridadmg.cli.question_options import effect_options, graph_options

if TYPE_CHECKING:
    from pyhybridadmg.graphs.adjustment import Kind
    from pyhybridadmg.graphs.base import Graph


@click.command()
@graph_options
@effect_options
@click.option(
    "--kind",
    type=click.Choice(["minimal", "all", "optimal", "canonical", "backdoor"]),
    default="minimal",
    help="Which sets to list. The optimal one gives the most precise estimate.",
)
@click.option("--limit", type=click.IntRange(1), default=100, help="The most sets to list.")
@click.option(
    "--given",
    multiple=True,
    callback=lambda ctx, param, values: (split_names(ctx, param, values) or []) if values else None,
    metavar="A,B",
    help="Check this set instead, and exit with 1 if it is not valid. '' is the empty set.",
)
@json_option
def adjust(
    graph: Graph,
    x: list[str],
    y: list[str],
    kind: Kind,
    limit: int,
    given: list[str] | None,
    as_json: bool,
) -> None:
    """List the sets of covariates that give the total effect of X on Y."""
    from pyhybridadmg.formats.arrows import write_set

    fault = graph.adjustment_fault(x or (), y or (), given)
    record: dict[str, object] = {"x": x, "y": y, "fault": fault}
    if given is not None:
        record |= {"given": given, "valid": fault is None}
        lines = [fault or f"{write_set(given)} is a valid adjustment set."]
    else:
        sets = list(islice(graph.adjustment_sets(x, y, kind), limit + 1))
        record |= {"kind": kind, "sets": sets[:limit], "complete": len(sets) <= limit}
        lines = [fault] if fault else [*map(write_set, sets[:limit])]
        lines += ["There are more; raise --limit."] * (len(sets) > limit)
    if as_json:
        echo_json(record)
    else:
        click.echo("\n".join(lines))
    raise SystemExit(int(given is not None and fault is not None))
