"""What an edge costs."""

import math
import sys
from numbers import Real
from typing import Literal, NamedTuple

from pyhybridadmg.discovery.score import Score
from pyhybridadmg.errors import SettingError

type PenaltyLike = Literal["auto", "bic", "ebic"] | float

LEARNED = "BIC with a learned prior"


class Penalty(NamedTuple):
    """The cost of an edge, on the scale of ``−2 log L``."""

    name: str
    per_edge: float
    bidirected_extra: float = 0.0
    """What a bidirected edge costs beyond `per_edge`."""
    loading_extra: float = 0.0
    """Likewise for an edge at a hidden factor; it is negative if such edges are the commoner."""

    def score(self, n: float, observed: int = sys.maxsize) -> Score:
        """Return the score with these prices, in which a bow is two edges."""
        bidirected = self.per_edge + self.bidirected_extra
        bow, loading = self.per_edge + bidirected, self.per_edge + self.loading_extra
        return Score(float(n), self.per_edge, bidirected, bow, loading, observed)


def resolve(penalty: PenaltyLike, n: int, p: int) -> Penalty:
    """Return the penalty for `n` rows of `p` variables.

    ``"bic"`` is ``log n``, and a number multiplies that. ``"ebic"`` is Foygel and Drton's (2010)
    ``log n + 4 γ log p`` at ``γ = 1/2``. ``"auto"`` is for a search that has no graph yet from
    which to learn a prior: it takes the least ``γ`` that keeps false edges rare.
    """
    bic, per_gamma = math.log(n), 4 * math.log(p)
    if isinstance(penalty, Real) and not isinstance(penalty, bool) and 0 < penalty < math.inf:
        return Penalty(f"{float(penalty):g} × BIC", float(penalty) * bic)
    if not isinstance(penalty, str) or penalty not in ("auto", "bic", "ebic"):
        raise SettingError(
            f"penalty must be 'auto', 'bic', 'ebic' or a multiplier above 0, not {penalty!r}."
        )
    extra = {"bic": 0.0, "ebic": per_gamma / 2, "auto": per_gamma - 4.5 - bic}[penalty]
    if extra <= 0:
        return Penalty("BIC", bic)
    return Penalty(
        f"extended BIC (gamma = {extra / per_gamma:.2f})",
        bic + extra,
        0.0,
        -extra * (penalty == "auto"),
    )
