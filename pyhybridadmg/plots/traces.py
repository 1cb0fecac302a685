"""The picture of a search's progress."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from pyhybridadmg.plots.canvas import Picture, saved
from pyhybridadmg.plots.drawing import BLUE, GREY, INK
from pyhybridadmg.runtime.files import FilePath


def draw_trace(
    trace: Sequence[tuple[int, float]],
    score: float,
    band: float,
    path: FilePath | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw each run's sweeps and its score above the final `score`, shaded up to `band`."""
    sweeps, scores = np.array(trace).T
    excess = scores - min(score, scores.min())
    if ax is None:
        ax = Picture(figsize=(5.6, 3), layout="constrained").add_subplot()
    ax.axhspan(0, band, color=GREY, alpha=0.18, lw=0, label=f"within {band:g}")
    ax.step(
        sweeps, np.minimum.accumulate(excess), where="post", color=INK, lw=1, label="best so far"
    )
    ax.plot(sweeps, excess, "o", color=BLUE, ms=4, alpha=0.75, mew=0, label="a run of a chain")
    ax.set_yscale("symlog", linthresh=10)
    ax.set_ylim(-1, max(2 * excess[np.isfinite(excess)].max(), 12))
    ax.set_xlim(left=0)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="Sweeps", ylabel="Score above the result's")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=9)
    return saved(ax.figure.figure, path)
