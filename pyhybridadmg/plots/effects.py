"""The distribution of an effect over the draws."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pyhybridadmg.arrays import Floats
from pyhybridadmg.plots.canvas import Picture, families, saved
from pyhybridadmg.plots.drawing import BLUE, GREY, INK, ORANGE
from pyhybridadmg.runtime.files import FilePath


def draw_effect(
    values: Floats,
    interval: tuple[float, float],
    estimate: float,
    texts: tuple[str, str, str],
    path: FilePath | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a histogram, with a bar of its own for the draws at zero.

    The `texts` are the title, the units, and the name of the interval.
    """
    if ax is None:
        ax = Picture(figsize=(5.6, 3.1), layout="constrained").add_subplot()
    title, units, name = texts
    others = values[values != 0]
    low, high = min(values.min(), estimate), max(values.max(), estimate)
    if min(abs(low), abs(high)) < 2 * (high - low):  # Zero is near enough to be worth showing.
        low, high = min(low, 0), max(high, 0)
    low, high = (low, high) if low < high else (low - 1, high + 1)
    width = (high - low) / 50
    bins, counts = np.unique(np.floor(others / width), return_counts=True)
    if len(others):
        shares = counts / len(values)
        ax.bar((bins + 0.5) * width, shares, width, color=BLUE, ec="white", lw=0.3, gid="effects")
    if zeros := 1 - len(others) / len(values):
        ax.bar(0, zeros, width / 2, color=GREY, label="no effect", gid="zeros")
    top = ax.get_ylim()[1]
    ax.plot(interval, [-top / 20] * 2, color=INK, lw=1.5, marker="|", label=name)
    ax.plot(estimate, -top / 20, "D", color=ORANGE, ms=5, label="in the best graph")
    ax.set(xlim=(low - 2 * width, high + 2 * width), ylim=(-top / 10, top))
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top)
    ax.set_yticks([tick for tick in ticks if 0 <= tick <= top])
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel("Share of draws")
    literal = {"parse_math": False, "usetex": False, "family": families(title + units)}
    ax.set_xlabel(textwrap.fill(units, 66, max_lines=3), literal)
    ax.set_title(textwrap.fill(title, 58, max_lines=3), literal | {"size": 11}, pad=22)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=3, frameon=False, fontsize=9)
    return saved(ax.figure.figure, path)
