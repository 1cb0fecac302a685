"""A result as one HTML page that needs no script and no other file."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Final

import jinja2
from markupsafe import Markup

from pyhybridadmg.data.findings import check_notes
from pyhybridadmg.errors import GraphError
from pyhybridadmg.plots.canvas import to_svg
from pyhybridadmg.plots.heatmaps import draw_heat_map
from pyhybridadmg.results.calls import python_call, shell_call
from pyhybridadmg.results.findings import findings, next_steps
from pyhybridadmg.results.methods import methods_of
from pyhybridadmg.results.pictures import panels
from pyhybridadmg.results.printing import headline, margin_text
from pyhybridadmg.sem.effects import probability_text, units_note
from pyhybridadmg.sem.information import IGNORES_SEARCH

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

_MOST_ROWS: Final = 300
_MOST_EFFECTS: Final = 40
_MOST_DRAWN_EDGES: Final = 150


def to_html(result: Result) -> str:
    """Return the page. A result without draws gets its own, unless it was cut short."""
    source, assessed = result.fit.data.source, result._assessed
    return (
        _templates()
        .get_template("report.html")
        .render(
            **_summary(assessed),
            **(_from_draws(assessed) if assessed.draws else {}),
            drawn_late=assessed is not result,
            title=f"Causal graph of {source.name}" if source else "Causal graph",
            in_checks=check_notes(result.fit.data.checks),
            methods=methods_of(assessed),
            frequencies=result.bootstrap
            and result.bootstrap.table().to_dict("records")[:_MOST_ROWS],
            trace=result.trace and Markup(to_svg(result.plot_trace())),
            python_call=python_call(result),
            shell_call=shell_call(result),
            versions={"pyhybridadmg": version("pyhybridadmg"), **result.fit.versions},
        )
    )


def to_fragment(result: Result) -> str:
    """Return the picture and the edges, for a notebook."""
    return _templates().get_template("summary.html").render(**_summary(result))


def _summary(result: Result) -> dict[str, Any]:
    table = result.edge_table().sort_values("probability", ascending=False, kind="stable")
    records = table.to_dict("records")
    return {
        "result": result,
        "headline": headline(result),
        "pictures": _pictures(result),
        "edges": [e for e in records if (e["left"], e["right"]) not in result._free_pairs],
        "ignores_search": IGNORES_SEARCH,
    }


def _pictures(result: Result) -> list[tuple[str, Markup, str]]:
    """Return each picture's id, SVG and caption."""
    if not result._is_tangle:
        if len(result._selected().edges) <= _MOST_DRAWN_EDGES:
            with suppress(GraphError):
                return [("graph", Markup(to_svg(result.plot())), "The best graph.")]
        return []
    caption = "The probability of each {}. The best graph has too many edges to draw clearly."
    kinds = {"arrows": "direct effect", "arcs": "hidden common cause"}
    return [
        (name, Markup(to_svg(draw_heat_map([panel]))), caption.format(kind))
        for (name, kind), panel in zip(
            kinds.items(), panels(result, result.graph.nodes, None), strict=True
        )
    ]


def _from_draws(result: Result) -> dict[str, Any]:
    effects = result.effects()
    table = effects.table(_MOST_ROWS).query("probability > 0.5")
    rows = table.head(_MOST_EFFECTS).to_dict("records")
    named = dict.fromkeys(row[role] for row in rows for role in ("cause", "effect"))
    return {
        "findings": findings(result),
        "next_steps": next_steps(result),
        "effects": rows,
        "effect_count": int((result.probabilities("causes").to_numpy() > 0.5).sum()),
        "units": units_note(result.fit.data, named),
        "effect_notes": effects.notes,
        "effect_picture": rows
        and Markup(to_svg(result.plot_effect(rows[0]["cause"], rows[0]["effect"]))),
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
