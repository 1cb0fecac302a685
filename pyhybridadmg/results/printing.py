"""A result's edges as text for a terminal."""

import math
import unicodedata

import pandas as pd

from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.marks import Link


def edge_listing(table: pd.DataFrame) -> str:
    """Return `Result.table` in aligned columns."""
    rows = [["edge", "weight", "standardized", "adjacency", "type", ""]]
    for record in table.to_dict("records"):
        edge = Link(record["left"], record["arrow"], record["right"])
        margins = [margin_text(record[f"{claim}_margin"]) for claim in ("adjacency", "type")]
        others = ", ".join(record["alternatives"]).replace("none", "no edge")
        verdict = "determined" if record["type_determined"] else "not assessed"
        weights = [f"{record['weight']:.4g}", f"{record['standardized']:.3f}"]
        rows.append([write_link(edge), *weights, *margins, f"or {others}" if others else verdict])
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            [
                name + " " * (widths[0] - _width(name)),
                *map(str.rjust, numbers, widths[1:-1], strict=True),
                verdict,
            ]
        )
        for name, *numbers, verdict in rows
    ]
    above = "margin of".rjust(sum(widths[:4]) + 6)
    return "\n".join(line.rstrip() for line in [above, *lines])


def _width(text: str) -> int:
    """Return the columns that text takes in a terminal, where a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def margin_text(value: float) -> str:
    """Return a margin as it is printed."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "required"
    return f"{value:.1f}" if abs(value) < 100 else f"{value:,.0f}"
