"""The check that rows are independent, and the lower n that follows if they are not."""

from dataclasses import replace
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.findings import Check
from pyhybridadmg.data.messages import listed
from pyhybridadmg.measure import dependence
from pyhybridadmg.measure.assumptions import TOO_FEW
from pyhybridadmg.measure.dependence import Serial
from pyhybridadmg.measure.measured import Measured
from pyhybridadmg.measure.options import Options
from pyhybridadmg.measure.sample import Sample

ASSUMPTION: Final = "independence of rows"

_FEW_CLUSTERS: Final = 15
_DECLARE: Final = "Declare cluster= or time= (--cluster, --time) to do better."


def examine(
    data: Measured,
    sample: Sample,
    given: Serial,
    left: Serial | None,
    differenced: bool,
    options: Options,
) -> tuple[Measured, Check]:
    """Lower n by the dependence that is `left` of what was `given`; if None, it is found here."""
    assert data.rows is not None
    rows, done = data.rows, []
    earlier = np.array([data.variable(name).lag > 0 for name in data.names])
    if earlier.any():
        rows = dependence.innovations(rows[:, ~earlier], rows[:, earlier])
        sample = Sample(rows)
        periods = "period" if options.lag_count == 1 else f"{options.lag_count} periods"
        done.append(f"The {periods} before each row became variables.")
    if differenced:
        done.append("The series wander, so the changes from row to row were modelled.")

    if data.sampling.clusters is not None:
        effect, evidence, centring = _of_clusters(data, rows, options)
        done += centring
    else:
        effect = (left or dependence.serial(rows, sample)).design_effect
        evidence = "The rows are a series in time."
        if not options.is_timed:
            check = _undeclared(given, effect)
            if check.verdict != "fails" or options.plain:
                return data, check
            evidence = check.evidence
        span = min(round(len(rows) ** (1 / 3) * effect), len(rows) // 8)
        data = replace(data, sampling=data.sampling._replace(span=max(span, 1)))
    if effect > 1:
        data = data.inflated(effect)
        done.append(f"Dependence {'that is left ' * bool(done)}divides n by {effect:.3g}.")
    if not options.is_timed and options.cluster is None:
        done += ["A sure claim must also hold of what is new in each row.", _DECLARE]
    action = " ".join(done) or "Standard errors allow for that."
    return data, Check(ASSUMPTION, "mended", evidence, action)


def _of_clusters(data: Measured, rows: Floats, options: Options) -> tuple[float, str, list[str]]:
    """Return the design effect that is left, the evidence, and what was done already."""
    clusters, weights, *_ = data.sampling
    assert clusters is not None
    count = int(clusters.max()) + 1
    evidence = f"The rows come from {count:,} clusters, by {options.cluster!r}."
    evidence += " So few leave the standard errors rough." * (count < _FEW_CLUSTERS)
    if data.recipe.of_clusters is None:
        return dependence.clustered(rows, clusters, weights), evidence, []
    done = "They are compared only within clusters"
    own = data.recipe.of_clusters[: rows.shape[1]]  # Lags come last, and `rows` has none.
    if own.any():
        done += f", but for {listed(np.array(data.names[: len(own)], object)[own])}"
        rows = dependence.innovations(rows[:, ~own], rows[:, own])
    # Centring has taken one row from each cluster already, which the totals show again.
    effect = dependence.clustered(rows, clusters, weights) * (1 - (count - 1) / len(rows))
    return effect if effect > dependence.SLIGHT else 1.0, evidence, [f"{done}."]


def _undeclared(given: Serial, effect: float) -> Check:
    """Return the verdict on rows that are taken as independent."""
    if not len(each := given.autocorrelations):
        return Check(ASSUMPTION, "not checked", TOO_FEW)
    span = f"lag-1 correlations of {each.min():.2f} to {each.max():.2f}"
    if given.design_effect == effect == 1:
        evidence = f"Successive rows have {span}, which chance or sorting explains."
        return Check(ASSUMPTION, "holds", evidence)
    action = f"They were taken as independent, which overstates the evidence {effect:.1f} times."
    evidence = f"Successive rows are dependent, with {span}."
    return Check(ASSUMPTION, "fails", evidence, f"{action} {_DECLARE}")
