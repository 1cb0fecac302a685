"""A result as one HTML page that needs no script and no other file."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Final

import jinja2
from markupsafe import Markup

from pyhybridadmg.errors import GraphError
from pyhybridadmg.plots.canvas import to_svg
from pyhybridadmg.results.calls import python_call, shell_call
from pyhybridadmg.results.printing import headline, margin_text
from pyhybridadmg.sem.effects import probability_text
from pyhybridadmg.sem.information import IGNORES_SEARCH

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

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
            effects=effects.table(_MOST_ROWS).query("probability > 0.5").to_dict("records"),
            effect_count=effects.count,
            effect_notes=effects.notes,
            frequencies=result.bootstrap
            and result.bootstrap.table().to_dict("records")[:_MOST_ROWS],
            trace=result.trace and Markup(to_svg(result.plot_trace())),
            python_call=python_call(result),
            shell_call=shell_call(result),
            versions={"pyhybridadmg": version("pyhybridadmg"), **result.fit.versions},
        )
    )


def to_fragment(result: Result) -> str:
    """Return the top of the page, for a notebook."""
    summary = _summary(result, drawn=len(result.graph.edges) <= _MOST_INLINE_EDGES)
    return _templates().get_template("summary.html").render(**summary)


def _summary(result: Result, *, drawn: bool) -> dict[str, Any]:
    picture: str = "The graph is too large to draw here."
    if drawn:
        with suppress(GraphError):
            picture = Markup(to_svg(result.plot()))
    return {
        "result": result,
        "headline": headline(result),
        "picture": picture,
        "edges": result.edge_table()
        .sort_values("probability", ascending=False, kind="stable")
        .to_dict("records"),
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
    environment.filters |= {
        "number": _number,
        "margin": margin_text,
        "probability": probability_text,
        "span": _span,
    }
    return environment
