"""The ``plot`` command."""

from pathlib import Path
from typing import Any

import click

from pyhybridadmg.cli.options import DRAWING, INPUT, read_source, split_names


@click.command()
@click.argument("source", type=INPUT, metavar="SOURCE")
@click.argument("targets", type=DRAWING, nargs=-1, required=True, metavar="TARGET...")
@click.option(
    "--kind",
    type=click.Choice(["graph", "heatmap"]),
    help="For a result.  [default: a heat map if the graph would be a tangle]",
)
@click.option(
    "--claim",
    type=click.Choice(["adjacent", "->", "<-", "<->", "bow", "causes"]),
    help="Draw a heat map of this claim alone.",
)
@click.option("--effect", nargs=2, metavar="CAUSE EFFECT", help="Draw an effect's distribution.")
@click.option("--min-probability", type=float, help="Keep only the edges above this probability.")
@click.option(
    "--around",
    multiple=True,
    callback=split_names,
    metavar="A,B",
    help="Keep only these nodes and their neighbours.",
)
@click.option("--steps", type=int, help="How many edges --around reaches.  [default: 1]")
@click.option("--paths", nargs=2, metavar="CAUSE EFFECT", help="Keep only the paths between these.")
@click.option(
    "--layout",
    type=INPUT,
    help="Positions from a .layout.csv file, or 'causal' to ignore a result's tiers and lags.",
)
@click.option("--tier", "tiers", multiple=True, metavar="A,B", help="A tier. Repeat it, in order.")
@click.option("--direction", type=click.Choice(["down", "right"]), help="Which way causes point.")
@click.option(
    "--weights", type=click.Choice(["standardized", "raw", "none"]), help="The edges' numbers."
)
@click.option("--title", help="A line above the picture.")
@click.option("--key/--no-key", default=None, help="Explain the styles.  [default: yes]")
def plot(
    source: str,
    targets: tuple[Path, ...],
    effect: tuple[str, str] | None,
    tiers: tuple[str, ...],
    **given: Any,
) -> None:
    """Draw a graph or a saved result, or a part of it.

    SOURCE is a result from learn --save, or a graph in any format that we write. Each TARGET ends
    in .svg, .pdf or .png; or, for a graph, in .tex (TikZ) or .layout.csv (the nodes' positions).
    """
    from pyhybridadmg.results.result import Result

    options = {name: value for name, value in given.items() if value is not None}
    if effect and (options or tiers):
        raise click.UsageError("--effect takes no other option.")
    if tiers and "layout" in options:
        raise click.UsageError("Give --tier or --layout, not both.")
    if tiers:
        options["layout"] = [split_names(None, None, (tier,)) or [] for tier in tiers]
    if options.get("weights") == "none":
        options["weights"] = None
    thing = read_source(source)
    if not isinstance(thing, Result) and (
        effect or "claim" in options or options.pop("kind", None) == "heatmap"
    ):
        raise click.UsageError("Only a result from learn --save has probabilities to draw.")
    for target in targets:
        if effect and isinstance(thing, Result):
            thing.plot_effect(*effect, target)
        else:
            thing.plot(target, **options)
