"""A fit as text."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyhybridadmg.data.messages import listed
from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.sem.information import IGNORES_SEARCH

if TYPE_CHECKING:
    from pyhybridadmg.sem.fit import Fit


def headline(fit: Fit) -> str:
    """Return the measures of fit as text, with a warning if the estimates cannot be used."""
    test = f", {p_equals(fit.p_value)}" if fit.df else ""
    lines = [
        f"Log-likelihood {fit.loglik:,.2f}, BIC {fit.bic:,.2f}",
        f"Deviance {fit.deviance:,.6g} on {fit.df:,} df{test}",
    ]
    if not fit.converged:
        lines.append(
            f"NOT CONVERGED after {fit.sweeps:,} sweeps: the estimates may be far from a "
            "maximum of the likelihood."
        )
    if not fit.proper:
        lines.append(
            f"IMPROPER SOLUTION: {_impropriety(fit)}.\nNo population has these estimates: "
            "the model may be wrong, or the sample too small for it."
        )
    return "\n".join(lines)


def _impropriety(fit: Fit) -> str:
    errors, names = fit.estimate.errors, np.array(fit.graph.nodes, dtype=object)
    variances = np.diag(errors)
    if (variances <= 0).any():
        return f"the error variance is negative at {listed([*names[variances <= 0]])}"
    # The eigenvector that is at fault lies in one district, so it names few nodes.
    worst = np.linalg.eigh(errors / np.sqrt(np.outer(variances, variances)))[1][:, 0]
    among = listed([*names[np.abs(worst) > 0.2 * np.abs(worst).max()]])
    return f"the error covariances of {among} imply a correlation beyond 1"


def summary(fit: Fit, level: float) -> str:
    """Return the whole printout."""
    hidden = f", {len(fit.graph.hidden):,} hidden" if fit.graph.hidden else ""
    hidden += "" if not hidden else " node" if len(fit.graph.hidden) == 1 else " nodes"
    size = f"{fit.data.p:,} variables{hidden} and {len(fit.graph.edges):,} edges"
    parts = [f"Fit of {size}, n = {fit.n:,}\n{headline(fit)}"]
    notes = [*fit.data.notes]
    if math.isfinite(fit.estimate.misfit):
        try:
            parts.append(_table(fit, level))
        except GraphError as refusal:
            notes.append(str(refusal))
        else:
            notes += _table_notes(fit)
    return "\n\n".join([*parts, "\n".join(notes)]).rstrip()


def _table(fit: Fit, level: float) -> str:
    table = fit.estimates(level=level)
    edges = zip(table["left"], table["arrow"], table["right"], strict=True)
    shown = pd.DataFrame(
        {
            "estimate": table["estimate"],
            "se": table["se"],
            f"{level * 100:g}% from": table["lower"],
            "to": table["upper"],
            "p": [_p_value(value) for value in table["p_value"]],
            "standardized": [
                f"{value:.3f}".replace("nan", "-") for value in fit.information.standardized
            ],
        }
    ).set_axis([f"{quote(left)} {arrow} {quote(right)}" for left, arrow, right in edges])
    return shown.to_string(float_format="{:.4g}".format, na_rep="-")


def _table_notes(fit: Fit) -> list[str]:
    notes = []
    if fit.df:
        residuals = fit.residual_correlations.to_numpy()
        a, b = np.unravel_index(np.abs(np.triu(residuals, 1)).argmax(), residuals.shape)
        pair = " and ".join(quote(fit.graph.nodes[node]) for node in (a, b))
        notes.append(f"The largest residual correlation is {residuals[a, b]:.3f}, of {pair}.")
    if fit.graph.hidden:
        notes.append("A row with a standard error of 0 is fixed, to give a hidden node a scale.")
    if fit.graph.undirected.any():
        notes.append("A -- row is a concentration; standardized, a partial correlation.")
    if fit.robust:
        notes.append("The standard errors are robust: they come from the rows' own scores.")
    elif fit.sample_sizes is not None and fit.sample_sizes.max() > fit.n:
        notes.append(
            "Each standard error rests on the rows that have its own variables: from "
            f"{fit.sample_sizes.min():,} to {fit.sample_sizes.max():,}. The deviance and "
            f"BIC use n = {fit.n:,}, so they can miss a misfit among the fuller columns."
        )
    if np.isnan(fit.information.standard_errors).any():
        notes.append("Rows without a standard error are not determined by these data.")
    return [*notes, IGNORES_SEARCH] if fit.searched else notes


def _p_value(value: float) -> str:
    return "-" if math.isnan(value) else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def p_equals(value: float) -> str:
    """Return a p-value as a clause."""
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.4f}"
