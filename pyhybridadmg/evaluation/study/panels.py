"""The eight panels of the study: four metrics, against p and against n."""

from typing import Final

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyhybridadmg.evaluation.study.design import FIXED_N, FIXED_P, METHODS
from pyhybridadmg.plots.canvas import Picture, saved
from pyhybridadmg.plots.drawing import BLUE, GREY, ORANGE, RED
from pyhybridadmg.runtime.files import FilePath

_STYLES: Final = dict(
    zip(METHODS, zip((BLUE, RED, ORANGE, GREY), "osD^", strict=True), strict=True)
)
_PANELS: Final = {
    "bic_gap": ("BIC, less the true graph's", 10.0),
    "test_loglik_gap": ("Test log-likelihood a row,\nless the true graph's", 0.001),
    "f1": ("Class-aware F1", None),
    "cpu_seconds": ("CPU seconds", None),
}
"""Each metric's title, and the span around 0 in which its axis is linear, not logarithmic."""


def plot_study(summary: pd.DataFrame, path: FilePath | None = None) -> Figure:
    """Draw the means of `Study.summary`, with their 95% intervals."""
    figure = Picture(figsize=(13, 6.6), layout="constrained")
    experiments = {
        "p": (summary[summary.n == FIXED_N], f"Variables (n = {FIXED_N:,})"),
        "n": (summary[summary.p == FIXED_P], f"Rows (p = {FIXED_P})"),
    }
    for axes, (varied, (part, label)) in zip(
        figure.subplots(2, 4), experiments.items(), strict=True
    ):
        for ax, metric in zip(axes, _PANELS, strict=True):
            _panel(ax, part, varied, metric)
            ax.set_xlabel(label)
    handles = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    title = "Means with 95% intervals"
    if failed := summary.failed.sum():
        title += f"; {failed} failed runs have no value"
    if late := summary.timed_out.sum():
        title += f"; {late} runs count with their best graph at the time limit"
    figure.legend(
        handles.values(), handles, loc="outside upper center", ncols=4, frameon=False, title=title
    )
    return saved(figure, path)


def _panel(ax: Axes, summary: pd.DataFrame, varied: str, metric: str) -> None:
    title, linear = _PANELS[metric]
    ticks = sorted(summary[varied].unique())
    if linear:
        ax.set_yscale("symlog", linthresh=linear)
        ax.axhline(0, color=GREY, linewidth=0.6)
    elif metric == "f1":
        ax.set_ylim(0, 1.02)
    elif summary[metric].notna().any():
        ax.set_yscale("log")
    for number, (method, (colour, marker)) in enumerate(_STYLES.items()):
        if len(rows := summary[summary.method == method]):
            ax.errorbar(
                [ticks.index(value) + 0.05 * (number - 1.5) for value in rows[varied]],
                rows[metric],
                rows[f"{metric}_error"],
                color=colour,
                marker=marker,
                markersize=4,
                linewidth=1.2,
                capsize=2,
                label=METHODS[method],
            )
    ax.set_xticks(range(len(ticks)), [f"{tick:,}" for tick in ticks])
    ax.set_title(title, size=10)
    ax.spines[["top", "right"]].set_visible(False)
