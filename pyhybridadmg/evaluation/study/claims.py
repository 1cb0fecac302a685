"""Whether a study bears out what the thesis says of its method (sections 4.1.2 and 4.1.3)."""

from typing import Final, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pyhybridadmg.evaluation.study.design import FIXED_N, FIXED_P

_RIVALS: Final = ("greedy", "lrps_ges")
_LARGE_N: Final = 1_000
_NEAR_LOGLIK: Final = 0.05
_NEAR_TIME: Final = 3
_STEADY_TIME: Final = 2


class Claim(NamedTuple):
    """A claim, with the checks that it passed."""

    claim: str
    verdict: str
    """"held" if every check passed, "in part" if at least half did, else "did not hold"."""
    evidence: str


def half_width(values: pd.Series[float]) -> float:
    """Return half of the 95% t interval of a mean."""
    count = values.count()
    return float(stdtrit(count - 1, 0.975) * values.std() / count**0.5) if count > 1 else np.nan


def check_claims(table: pd.DataFrame, method: str) -> list[Claim]:
    """Test the claims for `method`, against each rival on the graphs that both have."""
    table = table.assign(nearness=-table.bic_gap.abs(), log_time=np.log(table.cpu_seconds))
    across_p, across_n = table[table.n == FIXED_N], table[table.p == FIXED_P]
    large_n = across_n[across_n.n >= _LARGE_N]
    logliks = [lead.mean() for lead in _leads(across_p, method, "test_loglik")]
    times = [lead.mean() for lead in _leads(across_p, method, "log_time")]
    medians = across_n.groupby(["method", "n"]).cpu_seconds.median().dropna()
    spreads = [
        seconds.max() / seconds.min()
        for name, seconds in medians.groupby("method")
        if len(seconds) > 1 and name in (method, *_RIVALS)
    ]
    return [
        _better("Higher F1 than the rivals, across p", across_p, method, "f1"),
        _better("BIC gap nearer 0, across p", across_p, method, "nearness"),
        _claim(
            "Comparable test log-likelihood",
            [lead > -_NEAR_LOGLIK for lead in logliks],
            f"comparisons within {_NEAR_LOGLIK} a row, or better",
        ),
        _claim(
            "Comparable time",
            [lead < np.log(_NEAR_TIME) for lead in times],
            f"comparisons within a factor of {_NEAR_TIME}, or faster",
        ),
        _better(f"Higher F1 at large n ({_LARGE_N:,} up)", large_n, method, "f1"),
        _better("BIC gap nearer 0 at large n", large_n, method, "nearness"),
        _claim(
            "Time does not depend on n",
            [spread < _STEADY_TIME for spread in spreads],
            f"methods vary by less than a factor of {_STEADY_TIME}",
        ),
    ]


def _leads(table: pd.DataFrame, method: str, metric: str) -> list[pd.Series[float]]:
    """Return the method's value less a rival's, graph by graph, for each setting and rival."""
    wide = table.pivot(index=["p", "n", "replicate"], columns="method", values=metric)
    return [
        lead
        for rival in _RIVALS
        if method in wide and rival in wide
        for _, lead in (wide[method] - wide[rival]).dropna().groupby(["p", "n"])
    ]


def _better(claim: str, table: pd.DataFrame, method: str, metric: str) -> Claim:
    leads = _leads(table, method, metric)
    wins, losses = (
        sum(sign * lead.mean() > half_width(lead) for lead in leads) for sign in (1, -1)
    )
    what = f"comparisons; beyond chance, {wins} better and {losses} worse"
    return _claim(claim, [lead.mean() > 0 for lead in leads], what)


def _claim(claim: str, checks: list[bool], what: str) -> Claim:
    if not checks:
        return Claim(claim, "not measured", "")
    passed = sum(checks)
    verdict = "held" if all(checks) else "in part" if 2 * passed >= len(checks) else "did not hold"
    return Claim(claim, verdict, f"{passed} of {len(checks)} {what}")
