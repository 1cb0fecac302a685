"""The ``ida`` command."""

from typing import Any

import click

from pyhybridadmg.cli.options import json_option, source_options
from pyhybridadmg.cli.question_options import effect_options, graph_options, show


@click.command()
@graph_options
@effect_options
@click.option(
    "--method",
    type=click.Choice(["local", "optimal", "global", "RRC", "MCD"], case_sensitive=False),
    help="The last two are those of jointIda.  [default: local, or RRC for several causes]",
)
@click.option("--y-notparent", is_flag=True, help="Take any edge between X and Y as X -> Y.")
@source_options
@json_option
def ida(
    source: Any,
    reading: dict[str, Any],
    graph: object,
    x: list[str] | None,
    y: list[str] | None,
    method: Any,
    y_notparent: bool,
    as_json: bool,
) -> None:
    """Estimate the total effect of X on Y from DATA, in each DAG of a class.

    The answers are those of pcalg's ida and jointIda.
    """
    from pyhybridadmg.api import ida as api

    question = source, x or (), y or (), graph
    method = method or ("RRC" if x and len(x) > 1 else "local")
    if method not in ("RRC", "MCD"):
        show(api.ida(*question, method, y_notparent=y_notparent, **reading), as_json)
    elif y_notparent:
        raise click.UsageError("--y-notparent is for --method local or global.")
    else:
        show(api.joint_ida(*question, method, **reading), as_json)
