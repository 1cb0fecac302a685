"""Where an assumption fails and nothing mends it: more readings under which a claim must hold."""

from dataclasses import replace
from itertools import compress
from typing import Final

import numpy as np

from pyhybridadmg.data.findings import AS_GIVEN, Alternative, Check
from pyhybridadmg.measure import assumptions, dependence, latent
from pyhybridadmg.measure.measured import Measured
from pyhybridadmg.measure.options import Options
from pyhybridadmg.measure.sample import Sample

_CONTINUOUS: Final = ("raw", "log", "ranks")
_SWITCH: Final = 0.5
"""The share of evidence to trust beside a 0/1 column, which cannot be linear in its causes."""
_TIED: Final = 0.2
"""That matters only if the other columns explain more than this share of it."""
_NOISE: Final = 0.01
"""The share of noise that is added to each column, to undo near-determinism."""


def examine(
    data: Measured,
    sample: Sample,
    near_sums: list[str],
    options: Options,
) -> tuple[Measured, list[Check]]:
    """Check linearity, the errors' shape and near-determinism, and allow for each failure."""
    past = np.array([data.variable(name).lag > 0 for name in data.names])
    tested, coarse = ~sample.sparse & ~past, sample.coarse
    names = list(compress(data.names, tested))
    if past.any():  # The levels of a series may trend, so it is what is new in them that is tested.
        sample = Sample(dependence.innovations(sample.rows[:, tested], sample.rows[:, past]))
    elif not tested.all():
        sample = Sample(sample.rows[:, tested])
    if not sample.is_ample or len(names) < 2:
        tests = assumptions.LINEARITY, assumptions.SHAPE
        unchecked = [Check(test, "not checked", assumptions.TOO_FEW) for test in tests]
        return data, [*unchecked, assumptions.determinism(None, data.names, near_sums)]
    readings: list[Alternative] = []
    exempt = coarse[tested] | np.array([data.variable(n).scale not in _CONTINUOUS for n in names])
    shape, inflation = assumptions.shape(sample, data.worth)
    linearity, curvature = assumptions.linearity(sample, names, exempt, data.worth / inflation)
    determinism = assumptions.determinism(data.correlation, data.names, near_sums)
    checks = [linearity, shape, determinism]
    if options.plain:
        return data, [c._replace(action=AS_GIVEN) if c.verdict == "fails" else c for c in checks]

    if shape.verdict == "fails":
        data = data.inflated(inflation)
        checks[1] = shape._replace(verdict="mended", action="So n was divided by that.")
    # A curve that explains a share s of a residual leaves partial correlations of that order.
    share = min(1 / (1 + data.n * curvature**2), _coarse_share(data, options))
    if share < 1:
        readings.append(Alternative(data.correlation, share))
        why = "A" if linearity.verdict == "fails" else "Since some columns are coarse, a"
        action = f"{why} sure claim must also hold with {share:.0%} of the evidence."
        checks[0] = linearity._replace(action=action)
    if determinism.verdict == "fails":
        noisy = (1 - _NOISE) * data.correlation + _NOISE * np.eye(data.p)
        readings.append(Alternative(noisy, 1.0))
        checks[2] = determinism._replace(
            action=f"A sure claim must also hold with {_NOISE:.0%} of noise in each column."
        )
    return replace(data, alternatives=tuple(readings)), checks


def _coarse_share(data: Measured, options: Options) -> float:
    """Return the share of `n` that the pairs with 0/1 or cut columns can be trusted with."""
    scales, share = data.scales, 1.0
    if switches := [
        n for n, scale in scales.items() if scale == "0/1" and n not in options.assigned
    ]:
        own = data.recipe.of_clusters
        within = data.select(
            data.names if own is None else list(compress(data.names, ~own)) or data.names
        )
        inflation = np.linalg.pinv(within.correlation).diagonal()[np.isin(within.names, switches)]
        share = _SWITCH if (inflation > 1 / (1 - _TIED)).any() else share
    if (
        "ordinal" in scales.values()
    ):  # n is that of the mean pair, and a tenth of the pairs have this.
        pairs = latent.partial_correlations(data.correlation, data.recipe.series)[1]
        share = min(share, float(np.quantile(pairs, 0.1) / pairs.mean()))
    return share
