"""The check for noise in the measurements, which a search would take for many weak edges.

A noisy column fails to separate its causes from its effects, just as a cut does. So there is noise
if more partial correlations vanish once the same share of it is taken out of every column. A hidden
factor leaves the same trace, so this is asked only of a graph that has none.
"""

from typing import Final

import numpy as np

from pyhybridadmg.data.checks import is_regular
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import AS_GIVEN, Alternative, Check
from pyhybridadmg.measure import latent
from pyhybridadmg.measure.assumptions import TOO_FEW
from pyhybridadmg.measure.cuts import odds_of_sparsity

ASSUMPTION: Final = "no measurement noise"

_RELIABILITIES: Final = (1.0, 0.9, 0.8)
_FEWEST_ROWS: Final = 500
_CLEAR: Final = 2.0
"""The log odds that count as noise."""
_MANY: Final = 20
"""With fewer columns it takes more, since one or two correlations vanish by chance."""
_POWER: Final = 0.15
"""Taking noise out costs power, which alone makes correlations seem to vanish. This offsets it."""


def examine(data: Dataset) -> tuple[Check, list[Alternative]]:
    """Return the verdict and, if there is noise to allow for, the reading without it."""
    if data.p < 3 or data.n < max(10 * data.p, _FEWEST_ROWS):
        return Check(ASSUMPTION, "not checked", TOO_FEW), []
    found: list[tuple[float, float, Alternative]] = []
    clear = _CLEAR * max(_MANY / data.p, 1)
    for reliability in _RELIABILITIES:
        true = (data.correlation - (1 - reliability) * np.eye(data.p)) / reliability
        if found and not is_regular(true, 0.01):
            break
        squares, shares = latent.partial_correlations(true, np.full((data.p, 1), reliability**0.5))
        odds = odds_of_sparsity(squares * shares * data.n, shares, _POWER)
        found.append((odds - clear * bool(found), reliability, Alternative(true, shares.mean())))
    _, reliability, reading = max(found, key=lambda each: each[0])
    if reliability == 1:
        return Check(ASSUMPTION, "holds", "Allowing for noise makes the table no sparser."), []
    evidence = f"The columns look noisy: the table is sparser at a reliability of {reliability}."
    if data.plain:
        return Check(ASSUMPTION, "fails", evidence, AS_GIVEN), []
    action = "A sure claim must also hold with that noise taken out."
    return Check(ASSUMPTION, "fails", evidence, action), [reading]
