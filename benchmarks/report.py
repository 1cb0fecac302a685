"""Turn the runs of the search's benchmark into Markdown tables and a plot."""

import numpy as np
import pandas as pd
from groups import KEY
from matplotlib.figure import Figure
from measures import LONG_EFFORT

REACHED = 2.0
TIE = 0.01
"""Scores this close are equal, but for the fits' own error."""
SETTING = ["family", "p", "n"]
NUMBERS = [
    *("seconds", "gap", "f1", "pag_f1", "long_gap", "long_f1", "score", "gigabytes"),
    *("stopped", "agreed"),
]


def frame(records):
    """Return a row for each run, with NaN for whatever it did not measure."""
    return pd.DataFrame(records, columns=[*KEY, "error", *NUMBERS]).astype(
        dict.fromkeys(NUMBERS, float)
    )


def markdown(runs):
    """Return every table that has runs, each followed by its failures."""
    sections = []
    for table, (title, rows_of) in TABLES.items():
        own = runs[runs["table"] == table]
        if own.empty:
            continue
        rows = [
            {"Table" if table == "seeds" else "Family": family, "p": str(p), "n": f"{n:,}"} | row
            for (family, p, n), setting in own.groupby(SETTING, sort=False)
            for row in rows_of(setting)
        ]
        sections += [f"### {title}", _pipes(rows)]
        failures = [
            f"- {search} failed on {len(some)} of {family}, p = {p}: {error}"
            for (search, family, p, error), some in own.groupby(["search", "family", "p", "error"])
        ]
        sections += ["\n".join(failures)] if failures else []
    return "\n\n".join(sections)


def plot(runs):
    """Return a panel for each setting of the peers or, with none, for each simulated setting."""
    runs = runs[runs["gap"].notna() | (runs["stopped"] == 1)]
    if (runs["table"] == "peers").any():
        runs = runs[runs["table"] == "peers"]
    settings = runs.groupby(SETTING, sort=False)
    colours = {name: f"C{i}" for i, name in enumerate(runs["search"].unique())}
    columns = 1 if len(settings) < 2 else 2
    rows = max(1, -(-len(settings) // columns))
    figure = Figure(figsize=(4.5 * columns + 2.5, 3.4 * rows), layout="constrained")
    legend = {}
    for position, ((family, p, n), setting) in enumerate(settings, 1):
        axes = figure.add_subplot(rows, columns, position, xscale="log", xlabel="Seconds")
        axes.set_yscale("symlog", linthresh=10)
        axes.set(title=f"{family}, p = {p}, n = {n:,}", ylabel="Score, less the true graph's")
        axes.margins(y=0.12)
        axes.update_datalim([(0.1, -10), (1, 10)])  # Enough for two ticks on each axis.
        axes.tick_params(which="minor", labelbottom=False)
        axes.axhline(REACHED, color="grey", linewidth=0.8)
        for name, points in _searches(setting):
            stopped, colour = points["stopped"] == 1, colours[name]
            for some, marker in (points[~stopped], "o"), (points[stopped], ">"):
                axes.plot(some["seconds"], some["gap"], marker, color=colour, ms=5, alpha=0.7)
            legend[name] = axes.plot([], [], "o", color=colour)[0]
            # A run with no answer has no gap, so it sits on the top edge.
            late = points.loc[points["gap"].isna(), "seconds"]
            edge = axes.get_xaxis_transform()
            axes.plot(late, np.full(len(late), 0.97), ">", color=colour, mfc="none", transform=edge)
            if stopped.any():
                legend["stopped: best so far"] = axes.plot([], [], ">", color="grey")[0]
                legend["stopped: no answer"] = axes.plot([], [], ">", color="grey", mfc="none")[0]
    names = sorted(legend, key=lambda name: name not in colours)
    figure.legend([legend[name] for name in names], names, loc="outside right upper")
    return figure


def _recovery(setting):
    for name, runs in _searches(setting):
        longer = runs.dropna(subset="long_gap")
        yield {
            **_reach(name, runs),
            "F1 where gap ≤ 0": _number(runs.loc[runs["gap"] <= TIE, "f1"].mean(), ".2f"),
            f"F1 at effort {LONG_EFFORT}": _number(longer["long_f1"].mean(), ".2f"),
            "Beaten by that": _count(longer["gap"] - longer["long_gap"] > 0.5),
            "Seconds": _figures(runs["seconds"].median()),
            "Peak GB": _number(runs["gigabytes"].max(), ".2f"),
            "Chains agreed": _number(runs["agreed"].mean(), ".0%"),
            "Failed": _failed(runs),
        }


def _peers(setting):
    searches = _searches(setting)
    ours = searches[0][1].set_index("draw")["seconds"]
    for name, runs in searches:
        stopped = runs["stopped"] == 1
        ratios = runs["seconds"] / runs["draw"].map(ours)
        yield {
            **_reach(name, runs),
            "PAG F1": _number(runs["pag_f1"].mean(), ".2f"),
            "Seconds": _bounded_median(runs["seconds"], stopped),
            "Ratio": _bounded_median(ratios, stopped),
            "Stopped at the cap": _count(stopped) if stopped.any() else "",
            "Failed": _failed(runs),
        }


def _seeds(setting):
    for name, runs in _searches(setting):
        excess = runs["score"] - runs["score"].min()
        yield {
            "Search": name,
            "Best BIC": _number(runs["score"].min(), ",.1f"),
            "Seeds within 0.5 of it": _count(excess <= 0.5),
            "Worst excess": _number(excess.max(), ".1f"),
            "Chains agreed": _count(runs["agreed"] == 1),
            "Seconds": _figures(runs["seconds"].median()),
            "Failed": _failed(runs),
        }


def _threads(setting):
    names = setting["search"].str.extract(r"(?P<search>.*), n_jobs (?P<threads>\d+)")
    for name, runs in _searches(setting.assign(**names)):
        one, two = (runs[runs["threads"] == count].set_index("draw") for count in "12")
        yield {
            "Search": name,
            "Seconds on one": _figures(one["seconds"].median()),
            "Seconds on two": _figures(two["seconds"].median()),
            "Gain": _number((one["seconds"] / two["seconds"]).median(), ".2f"),
            "Same score": _count((one["gap"] - two["gap"]).dropna().abs() <= TIE),
            "Failed": _failed(runs),
        }


TABLES = {
    "sizes": ("The study's graphs, and sparse ones", _recovery),
    "other": ("Other families", _recovery),
    "networks": ("Published networks, with a fifth of the nodes hidden", _recovery),
    "settings": ("Chosen settings", _recovery),
    "peers": ("Beside the peers", _peers),
    "seeds": ("Real tables", _seeds),
    "threads": ("Two threads against one", _threads),
}


def _searches(setting):
    return list(setting.groupby("search", sort=False))


def _reach(name, runs):
    return {
        "Search": name,
        "Reached": _count(runs["gap"] <= REACHED),
        "Median gap": _number(np.round(runs["gap"].median()) + 0.0, ",.0f"),
        "F1": _number(runs["f1"].mean(), ".2f"),
    }


def _bounded_median(values, stopped):
    """Return the median, marked as a lower bound if longer runs of the stopped would raise it."""
    median = values.median()
    return ("≥ " if values.mask(stopped, np.inf).median() > median else "") + _figures(median)


def _failed(runs):
    failed = runs["error"].notna()
    return _count(failed) if failed.any() else ""


def _count(flags):
    return f"{flags.sum()} of {len(flags)}" if len(flags) else ""


def _number(value, spec):
    return "" if np.isnan(value) else format(value, spec).replace("-", "−")


def _figures(value):
    return _number(value, ",.0f" if value >= 9.95 else "#.2g")


def _pipes(rows):
    """Return a Markdown table, without empty columns or one that only says "tempered"."""
    cells = pd.DataFrame(rows)
    cells = cells.loc[:, (cells != "").any() & (cells != "tempered").any()]
    lines = [f"| {' | '.join(line)} |" for line in [cells.columns, *cells.to_numpy()]]
    return "\n".join([lines[0], "|---" * cells.shape[1] + "|", *lines[1:]])
