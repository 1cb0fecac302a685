"""Options and output that the commands share. Importing this loads no numerical library."""

import csv
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyhybridadmg.runtime.endings import DRAWINGS, FORMATS, PICTURES, format_of
from pyhybridadmg.runtime.files import FORMAT_VERSION, check_target, to_json

if TYPE_CHECKING:
    from pyhybridadmg.graphs.outputs import Outputs

Command = Callable[..., None]


class _File(click.ParamType):  # type: ignore[type-arg]
    """A path. Outputs are checked against the inputs and each other before any work starts."""

    name = "file"

    def __init__(self, role: str, formats: Sequence[str] = ()) -> None:
        self._role, self._formats = role, formats

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seen = ctx.meta if ctx else {}
        inputs, outputs = seen.setdefault("inputs", []), seen.setdefault("outputs", [])
        if self._role == "input":
            inputs.append("/dev/stdin" if value == "-" else value)
        else:
            value = Path(value)
            if self._formats:
                format_of(value, self._formats)
            if value.resolve() in map(Path.resolve, outputs):
                self.fail(f"{value} is named for two outputs.", param, ctx)
            outputs.append(value)
        for output in outputs:
            check_target(output, inputs)
        return value


INPUT = _File("input")
"""The type of a parameter that may name a file to read. The value stays a string."""
OUTPUT = _File("output")
"""The type of a parameter that names a file to write, with `runtime.files.write_file`."""
EXPORT = _File("output", FORMATS)
"""An `OUTPUT` whose name says which format `export` is to write."""
PICTURE = _File("output", PICTURES)
"""An `OUTPUT` that must be SVG, PDF or PNG."""
DRAWING = _File("output", DRAWINGS)
"""A `PICTURE`, or else TikZ or a layout."""

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of text."
)
n_jobs_option = click.option(
    "--n-jobs", type=int, help="The number of threads.  [default: every core]"
)
progress_option = click.option(
    "--progress/--no-progress", default=None, help="Show progress.  [default: in a terminal]"
)


def split_names(_: object, __: object, values: tuple[str, ...]) -> list[str] | None:
    """Read an option that lists names with commas, and can be repeated."""
    return [name for row in csv.reader(values, skipinitialspace=True) for name in row] or None


_DATA_PARAMETERS = (
    click.argument("data", type=INPUT, metavar="DATA"),
    click.option("--n", type=int, help="The sample size, when DATA is a covariance matrix."),
    click.option(
        "--columns",
        multiple=True,
        callback=split_names,
        metavar="A,B",
        help="Use only these columns.",
    ),
    click.option(
        "--exclude",
        multiple=True,
        callback=split_names,
        metavar="A,B",
        help="Leave these columns out.",
    ),
    click.option(
        "--missing",
        type=click.Choice(["em", "drop", "error"]),
        default="em",
        help="Use every observed value, drop incomplete rows, or refuse them.",
    ),
    click.option("--sheet", help="The sheet of a workbook, or the object in an .RData file."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous."
    ),
    click.option(
        "--header",
        type=bool,
        metavar="yes|no",
        help="Whether a first row of numbers names the columns, where it is ambiguous.",
    ),
    click.option(
        "--na-values",
        multiple=True,
        callback=lambda ctx, param, values: (
            (split_names(ctx, param, values) or []) if values else None
        ),
        metavar="CODE,COLUMN=CODE",
        help="Codes for a missing value, such as -99. Give '' if there are none.",
    ),
    click.option(
        "--plain/--no-plain",
        default=None,
        help="Take the columns and rows as given.  [default: except in learn's own method]",
    ),
    click.option(
        "--scales",
        multiple=True,
        callback=split_names,
        metavar="COLUMN=SCALE",
        help="auto, raw, log, ranks, ordinal, nominal, or the levels in order, as 'low|mid|high'.",
    ),
    click.option(
        "--outliers", type=click.Choice(["drop", "keep"]), help="What to do with junk rows."
    ),
    click.option("--cluster", metavar="COLUMN", help="The group that each row is from."),
    click.option(
        "--within/--no-within",
        default=None,
        help="Compare rows only within their cluster.  [default: except in fit]",
    ),
    click.option("--time", metavar="COLUMN", help="What puts the rows in order."),
    click.option("--lags", type=int, help="How many earlier periods become variables."),
    click.option("--weights", metavar="COLUMN", help="The rows' sampling weights."),
)


def source_options(command: Command) -> Command:
    """Give a command the DATA argument and its options, as ``source`` and ``reading``.

    DATA is a file, or ``-`` for standard input.
    """

    @functools.wraps(command)
    def with_source(data: str, **options: Any) -> None:
        from pyhybridadmg.measure.loading import Reading

        reading = {key: options.pop(key) for key in Reading.__annotations__}
        command(source=sys.stdin.buffer if data == "-" else data, reading=reading, **options)

    for parameter in reversed(_DATA_PARAMETERS):
        parameter(with_source)
    return with_source


def data_options(command: Command) -> Command:
    """Give a mirror of R the DATA argument and its options, and hand it a `Dataset` as ``data``."""

    @functools.wraps(command)
    def with_data(source: Any, reading: dict[str, Any], **options: Any) -> None:
        from pyhybridadmg.measure.loading import load_as_given

        command(data=load_as_given(source, options.get("progress"), **reading), **options)

    return source_options(with_data)


def knowledge_options(command: Command) -> Command:
    """Give a command ``--knowledge`` and the roles, and hand it a `Knowledge` or None."""
    roles = {
        "exogenous": "Columns that nothing in the table causes.",
        "randomized": "Columns that nothing causes, hidden or not.",
        "outcomes": "Columns that cause nothing in the table.",
    }

    @functools.wraps(command)
    def with_knowledge(knowledge: str | None, **options: Any) -> None:
        from pyhybridadmg.graphs.knowledge import Knowledge

        known = None if knowledge is None else Knowledge.read(knowledge)
        if named := {role: names for role in roles if (names := options.pop(role))}:
            known = Knowledge(**(known.to_dict() if known else {}), **named)
        command(knowledge=known, **options)

    for role, text in reversed(roles.items()):
        click.option(f"--{role}", multiple=True, callback=split_names, metavar="A,B", help=text)(
            with_knowledge
        )
    text = "Tiers, forbidden and required edges (Tetrad's format)."
    return click.option("--knowledge", type=INPUT, help=text)(with_knowledge)


def export_options(command: Command) -> Command:
    """Give a command ``--plot`` and ``--export``, and hand it their paths as ``exports``."""

    @click.option("--plot", type=DRAWING, help="Draw the result in an SVG, PDF, PNG or TeX file.")
    @click.option(
        "--export",
        type=EXPORT,
        multiple=True,
        help="Write the graph as .dagitty, .lav, .dot, .tetrad, .json, .txt (arrows), .csv "
        "(edges), or a matrix: .ggm.csv, .pag.csv or .cpdag.csv. It can be repeated.",
    )
    @functools.wraps(command)
    def with_exports(plot: Path | None, export: tuple[Path, ...], **options: Any) -> None:
        command(exports=[*export, *([plot] if plot else [])], **options)

    return with_exports


def read_source(source: str) -> Outputs:
    """Read a saved result, or else a graph."""
    from pyhybridadmg.graphs.reading import read_graph
    from pyhybridadmg.results.result import load_result
    from pyhybridadmg.results.saving import is_saved_result

    return load_result(source) if is_saved_result(source) else read_graph(source)


def write_exports(result: object, paths: Sequence[Path]) -> None:
    """Write a graph or a result to each path. Call it last, so that a refusal loses no result."""
    for path in paths:
        from pyhybridadmg.api.outputs import export

        export(result, path)


def echo_json(record: Mapping[str, object]) -> None:
    """Print one strict JSON object, led by ``format_version``."""
    click.echo(to_json({"format_version": FORMAT_VERSION, **record}))
