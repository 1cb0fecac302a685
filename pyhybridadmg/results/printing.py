"""A result's edges and their probabilities, in words for a terminal or a picture."""

import math
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

import pandas as pd

from pyhybridadmg.arrays import Floats
from pyhybridadmg.formats.arrows import quote, write_link
from pyhybridadmg.formats.view import View
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Link
from pyhybridadmg.posterior.margins import NO_EDGE, SURE
from pyhybridadmg.sem.effects import probability_text

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

NOTABLE_ERROR: Final = 0.125
"""A standard error of a probability that is worth a remark."""
FEW_ROWS: Final = 20
"""With fewer, and few for each variable, a dense graph gains more by chance than BIC charges."""
LEGEND: Final = (
    "a -> b is a direct cause, and a <-> b a hidden common one. Weights are the best graph's."
)
_LIKELY: Final = 0.5
_MOST_ROWS: Final = 40
_MOST_PAIRS: Final = 12

type Record = dict[Any, Any]


def headline(result: Result) -> str:
    """Return the size of a result and how it was found."""
    graph = result.graph
    nodes = [counted(len(graph.observed), "variable")]
    nodes += [counted(len(graph.hidden), "hidden factor")] * bool(graph.hidden)
    size = f"{', '.join(nodes)} and {counted(len(graph.edges), 'edge')}, n = {result.n:,}"
    return f"{size}; {result.settings['method']} search by {result.penalty.name}"


def doubted_factors(graph: ADMG, arrows: Floats) -> str:
    """Name the factors that have no likely loading, given the probability of each arrow."""
    return ", ".join(h for h in graph.hidden if arrows[graph.index(h)].max() < _LIKELY)


def findings(table: pd.DataFrame, pairs: Sequence[Record], graph: ADMG) -> list[str]:
    """Return paragraphs on `Result.table`: what is sure, then what is likely, then the rest.

    `pairs` has the probabilities of each pair that may be adjacent.
    """
    by_pair = {frozenset((pair["left"], pair["right"])): pair for pair in pairs}
    records = table.sort_values("probability", ascending=False, kind="stable").to_dict("records")
    groups: dict[str, list[list[str]]] = {
        f"Sure (probability above {SURE})": [],
        "Likely": [],
        "Joined, but it is not clear how": [],
    }
    sure, likely, open_ = groups.values()
    doubtful = []
    for record in records:
        pair = by_pair.get(frozenset((record["left"], record["right"])), {})
        row = [_name(record), probability_text(record["probability"]), *_weights(record)]
        if record["type_determined"]:
            sure.append([*row, "required" if record["type_margin"] == math.inf else ""])
        elif record["adjacency_probability"] > _LIKELY:
            group = likely if record["probability"] > _LIKELY else open_
            group.append([*row, _alternatives(record, pair)])
        else:
            doubtful.append(f"{_name(record)} {probability_text(record['adjacency_probability'])}")
    rows = [["", "probability", "weight", "standardized", ""]]
    for title, group in groups.items():
        more = [[f"  and {len(group) - _MOST_ROWS:,} more, in table()"]] * (len(group) > _MOST_ROWS)
        rows += [[title], *([f"  {a}", *rest] for a, *rest in group[:_MOST_ROWS]), *more] * bool(
            group
        )
    parts = [_aligned(rows)] if len(rows) > 1 else []
    if not sure:
        among = " among the variables" * bool(graph.hidden)
        parts.insert(
            0, f"No edge{among} is sure." if records else f"The best graph has no edges{among}."
        )
    edges = {write_link(edge) for edge in graph.edges}
    joined, index = graph.projection().adjacent, graph.index
    missed = [
        claim
        for pair in pairs
        for claim in _likely_claims(pair, not joined[index(pair["left"]), index(pair["right"])])
    ]
    missed = [claim for claim in sorted(missed, reverse=True) if claim[1] not in edges]
    for title, items in {
        "In the best graph, but probably not joined": doubtful,
        "Likely, though not in the best graph": [f"{n} {probability_text(p)}" for p, n in missed],
    }.items():
        parts += [wrapped(f"{title}:", at_most(items, _MOST_PAIRS))] * bool(items)
    return [*parts, LEGEND] if records else parts


def factors(table: pd.DataFrame) -> list[str]:
    """Return a paragraph on the rows of `Result.table` for the edges at factors."""
    lines = [
        "Hidden factors, with standardized loadings (and the probability, where it is not sure)"
    ]
    groups: dict[str, list[str]] = {}
    for record in table.to_dict("records"):
        doubt = f" ({probability_text(record['probability'])})" * (not record["type_determined"])
        is_loading = record["arrow"] == "->"
        title = f"{quote(record['left'])} ->" if is_loading else "Correlations"
        name = quote(record["right"]) if is_loading else _name(record)
        groups.setdefault(title, []).append(f"{name} {record['standardized']:.2f}{doubt}")
    for title, items in sorted(groups.items(), key=lambda group: group[0] == "Correlations"):
        lines.append(wrapped(title, at_most(items, _MOST_ROWS)))
    lines.append("A variable that causes a factor, as age may, is listed like its effects.")
    return ["\n".join(lines)]


def listing(table: pd.DataFrame) -> list[str]:
    """Return paragraphs on `Result.table` for a result without draws."""
    assessed = table["adjacency_margin"].notna().any()
    rows = [
        ["", "weight", "standardized", *["adjacency margin", "type margin"] * int(assessed), ""]
    ]
    for record in table.to_dict("records"):
        margins = [margin_text(record[f"{claim}_margin"]) for claim in ("adjacency", "type")]
        others = ", ".join(record["alternatives"]).replace(NO_EDGE, "no edge")
        verdict = "determined" if record["type_determined"] else others and f"or {others}"
        rows.append([_name(record), *_weights(record), *margins * int(assessed), verdict])
    return [_aligned(rows), LEGEND + "\nThe edges were not assessed." * (not assessed)]


def with_probabilities(view: View, table: pd.DataFrame) -> View:
    """Make each edge of a picture as strong as it is likely, and label it if it is not sure."""
    strengths = dict(zip(view.edges, table["probability"].tolist(), strict=True))
    labels = dict(view.labels)
    for link in view.dashed if labels else ():
        labels[link] += f" ({strengths[link]:.0%})"
    key = {"strengths": "paler where less probable"}
    if labels and view.dashed:
        key["labels"] = f"{view.key['labels']}; in brackets, the edge's probability"
    return view._replace(strengths=strengths, labels=labels, key={**view.key, **key})


def margin_text(value: float) -> str:
    """Return a margin as it is printed."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "required"
    return f"{value:.1f}" if abs(value) < 100 else f"{value:,.0f}"


def _likely_claims(pair: Record, with_adjacency: bool) -> list[tuple[float, str]]:
    """Return a pair's likely edges; if it has none, perhaps that it is likely to have some edge."""
    a, b = pair["left"], pair["right"]
    links = {"->": Link(a, "->", b), "<-": Link(b, "->", a), "<->": Link(a, "<->", b)}
    claims = [(pair[key], write_link(link)) for key, link in links.items() if pair[key] > _LIKELY]
    if not claims and with_adjacency and pair["adjacent"] > _LIKELY:
        return [(pair["adjacent"], f"{quote(a)} joined to {quote(b)}")]
    return claims


def _name(record: Record) -> str:
    return write_link(Link(record["left"], record["arrow"], record["right"]))


def _weights(record: Record) -> list[str]:
    return [f"{record['weight']:.4g}", f"{record['standardized']:.3f}"]


def _alternatives(record: Record, pair: Record) -> str:
    """Return the likelier other states of an edge's pair, each with its probability."""
    shares = {"no edge": 1 - pair["adjacent"], **pair}
    if pair["left"] != record["left"]:
        shares |= {"->": pair["<-"], "<-": pair["->"]}
    states = (state.replace(NO_EDGE, "no edge") for state in record["alternatives"])
    return "or " + ", ".join(f"{state} {probability_text(shares[state])}" for state in states)


def _aligned(rows: list[list[str]]) -> str:
    """Align names to the left and numbers to the right. A row of one cell is a heading."""
    full = [row for row in rows if len(row) > 1]
    widths = [max(map(_width, column)) for column in zip(*full, strict=True)]
    lines = []
    for name, *cells in rows:
        numbers = [cell.rjust(width) for cell, width in zip(cells[:-1], widths[1:], strict=False)]
        lines.append("  ".join([name + " " * (widths[0] - _width(name)), *numbers, *cells[-1:]]))
    return "\n".join(line.rstrip() for line in lines)


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as "2 edges"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def at_most(items: list[str], most: int) -> list[str]:
    """Return the first items, and then how many more there are."""
    return items[:most] + [f"and {len(items) - most:,} more"] * (len(items) > most)


def wrapped(title: str, items: Sequence[str]) -> str:
    """Return a title, and under it as many lines as the items need."""
    lines = [title]
    for item in items:
        if len(lines) == 1 or _width(lines[-1] + item) > 96:
            lines.append(" ")
        lines[-1] += f" {item};"
    return "\n".join(lines).removesuffix(";")


def _width(text: str) -> int:
    """Return the columns that text takes in a terminal, where a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
