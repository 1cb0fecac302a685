"""A result as one HTML page that needs no script and no other file."""

import json
import math
import shlex
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any, Final

import jinja2
from markupsafe import Markup

from pyhybridadmg.api.learn import learn
from pyhybridadmg.data.messages import name_flags
from pyhybridadmg.discovery.assessment import MARGIN
from pyhybridadmg.discovery.greedy import GreedyOptions
from pyhybridadmg.discovery.hybrid import HybridOptions
from pyhybridadmg.errors import GraphError
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.plots.canvas import to_svg
from pyhybridadmg.plots.graphs import plot
from pyhybridadmg.plots.traces import plot_trace
from pyhybridadmg.results.exports import edge_table
from pyhybridadmg.results.result import Result, margin_text
from pyhybridadmg.runtime.files import to_json
from pyhybridadmg.sem.fit import IGNORES_SEARCH

_MOST_ROWS: Final = 300
_MOST_INLINE_EDGES: Final = 150


def to_html(result: Result) -> str:
    """Return the page."""
    effects, source = result.effects(), result.fit.data.source
    return (
        _templates()
        .get_template("report.html")
        .render(
            **_summary(result, drawn=True),
            title=f"Causal graph of {source.name}" if source else "Causal graph",
            effects=effects.table(_MOST_ROWS).to_dict("records"),
            effect_count=effects.count,
            effect_notes=effects.notes,
            frequencies=result.bootstrap
            and result.bootstrap.table().to_dict("records")[:_MOST_ROWS],
            trace=result.trace and Markup(to_svg(plot_trace(result))),
            python_call=python_call(result),
            shell_call=shell_call(result),
            versions={"pyhybridadmg": version("pyhybridadmg"), **result.fit.versions},
        )
    )


def to_fragment(result: Result) -> str:
    """Return the top of the page, for a notebook."""
    summary = _summary(result, drawn=len(result.graph.edges) <= _MOST_INLINE_EDGES)
    return _templates().get_template("summary.html").render(**summary)


def python_call(result: Result) -> str:
    """Return the Python that repeats a result, from the folder of its data."""
    data = result.fit.data
    arguments = [repr(data.source.name) if data.source else "data"]
    arguments += [f"{name}={value!r}" for name, value in _options(result).items()]
    if result.knowledge is not None:
        known = isinstance(result.knowledge, Knowledge)
        arguments.append(f"knowledge=ha.{result.knowledge!r}" if known else "knowledge=knowledge")
    between = ", " if sum(map(len, arguments)) < 70 else ",\n" + " " * len("result = ha.learn(")
    lines = ["import pyhybridadmg as ha", "", f"result = ha.learn({between.join(arguments)})"]
    if result.bootstrap:
        arguments.append(f"replicates={_replicates(result)}")
        lines.append(f"stability = ha.bootstrap({', '.join(arguments)})")
    return "\n".join(lines)


def shell_call(result: Result) -> str | None:
    """Return the command that repeats a result, or None if only Python can."""
    source, options = result.fit.data.source, _options(result)
    flagged = {"method", "penalty", "seed", "effort", "time_limit", "backend", "alpha"}
    flagged |= {"restarts", "max_in_degree"}
    if (
        not source
        or result.knowledge is not None
        or set(options) - flagged - set(result.fit.data.reading)
    ):
        return None
    words = ["pyhybridadmg learn", shlex.quote("./" * source.name.startswith("-") + source.name)]
    for name, value in (options | {"bootstrap": _replicates(result)}).items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, list):
            words.append(name_flags(flag, value))
        elif value is not None:
            words.append(f"{flag} {shlex.quote(str(value))}")
    return " ".join(words)


def _options(result: Result) -> dict[str, Any]:
    """Return the seed, and the other arguments that were not at their defaults."""
    defaults = dict(learn.__kwdefaults__ or {})
    if own := {"hybrid": HybridOptions, "greedy": GreedyOptions}.get(result.settings["method"]):
        defaults |= asdict(own())
    changed = {
        name: value
        for name, value in result.settings.items()
        if name == "seed" or to_json(value) != to_json(defaults.get(name))
    }
    return {**result.fit.data.reading, **json.loads(to_json(changed))}


def _replicates(result: Result) -> int | None:
    return ran.replicates + len(ran.failures) if (ran := result.bootstrap) else None


def _summary(result: Result, *, drawn: bool) -> dict[str, Any]:
    picture: str = "The graph is too large to draw here."
    if drawn:
        with suppress(GraphError):
            picture = Markup(to_svg(plot(result)))
    return {
        "result": result,
        "picture": picture,
        "edges": edge_table(result).to_dict("records"),
        "margin": MARGIN,
        "ignores_search": IGNORES_SEARCH,
    }


def _number(value: float, style: str = ".3g") -> str:
    if math.isnan(value):
        return "–"
    style = ",.0f" if style == ".3g" and 999 < abs(value) < 1e7 else style
    return format(value + 0.0, style).replace("-", "−")


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([_number(low), _number(high)]))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyhybridadmg.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "margin": margin_text, "span": _span}
    return environment
