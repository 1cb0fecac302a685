"""The picture of a search's progress."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from pyhybridadmg.discovery.assessment import MARGIN
from pyhybridadmg.errors import SettingError
from pyhybridadmg.plots.canvas import Picture, save
from pyhybridadmg.plots.drawing import BLUE, GREY, INK
from pyhybridadmg.results.result import Result
from pyhybridadmg.runtime.files import FilePath


def plot_trace(result: Result, path: FilePath | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw the score that each run of the search reached, and the best so far.

    Many runs at zero say that the search has settled. A late fall says that more effort may help.
    """
    if not result.trace:
        raise SettingError("This result has no trace: only the tempered search leaves one.")
    sweeps, scores = np.array(result.trace).T
    excess = scores - min(result.score, scores.min())
    if ax is None:
        ax = Picture(figsize=(5.6, 3), layout="constrained").add_subplot()
    ax.axhspan(0, MARGIN, color=GREY, alpha=0.18, lw=0, label=f"within {MARGIN:g}")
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
    if path is not None:
        save(ax.figure.figure, path, [result.fit.data.source])
    return ax.figure.figure
