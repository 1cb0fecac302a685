"""The runs of a study, as tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final, Self

import pandas as pd

from pyhybridadmg.evaluation.study.claims import check_claims, half_width
from pyhybridadmg.evaluation.study.design import METHODS, Run
from pyhybridadmg.evaluation.study.journal import Journal
from pyhybridadmg.evaluation.study.trial import Outcome
from pyhybridadmg.runtime.files import FilePath
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METRICS: Final = ("bic_gap", "test_loglik", "test_loglik_gap", "f1", "seconds", "cpu_seconds")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `study` returns."""

    _outcomes: Mapping[Run, Outcome]
    seed: int
    time_limit: float | None

    @classmethod
    def read(cls, folder: FilePath) -> Self:
        """Read the runs that have finished in a study's folder."""
        journal = Journal(folder)
        return cls(journal.outcomes(), **journal.settings())

    @property
    def table(self) -> pd.DataFrame:
        """A row for each run, with its ``status``: "ok", "time limit" or "failed"."""
        order = sorted(self._outcomes, key=lambda r: (r.p, r.n, [*METHODS].index(r.method), r))
        rows = [run + self._outcomes[run] for run in order]
        table = pd.DataFrame(rows, columns=[*Run._fields, *Outcome._fields])
        return table.astype(dict.fromkeys(METRICS, float))

    def summary(self) -> pd.DataFrame:
        """Return a row for each setting and method.

        It counts the runs, and those that ``failed`` or were ``timed_out``. Each metric has its
        mean, its median (``_median``) and half of the mean's 95% interval (``_error``), over all
        runs that gave a graph. ``reached`` is the share of all runs with a BIC gap of 2 or less.
        """
        columns: dict[str, Any] = {
            "runs": ("status", "size"),
            "failed": ("status", lambda status: (status == "failed").sum()),
            "timed_out": ("status", lambda status: (status == "time limit").sum()),
            "reached": ("bic_gap", lambda gap: (gap <= 2).mean()),
        }
        for metric in METRICS:
            columns[metric] = metric, "mean"
            columns[f"{metric}_error"] = metric, half_width
            columns[f"{metric}_median"] = metric, "median"
        summary: pd.DataFrame = self.table.groupby(["p", "n", "method"], sort=False).agg(**columns)
        return summary.reset_index()

    def claims(self, method: str = "hybrid") -> pd.DataFrame:
        """Say whether each claim of the thesis holds of `method`, against greedy and LRpS+GES."""
        require_choice("method", method, ("hybrid", "tempered"))
        return pd.DataFrame(check_claims(self.table, method))

    def brief(self) -> pd.DataFrame:
        """Return the main columns of `summary` as text: means with their 95% intervals."""
        summary = self.summary()

        def spread(metric: str, digits: int) -> list[str]:
            pairs = zip(summary[metric], summary[f"{metric}_error"], strict=True)
            return [f"{mean:z,.{digits}f} ± {error:,.{digits}f}" for mean, error in pairs]

        runs = [
            f"{count}" + f" ({failed} failed)" * bool(failed) + f" ({late} timed out)" * bool(late)
            for count, failed, late in summary[["runs", "failed", "timed_out"]].to_numpy()
        ]
        brief = {
            "p": summary.p,
            "n": summary.n.map("{:,}".format),
            "Method": summary.method.map(METHODS),
            "Runs": runs,
            "BIC gap": spread("bic_gap", 0),
            "Median gap": summary.bic_gap_median.map("{:z,.0f}".format),
            "Test gap": spread("test_loglik_gap", 3),
            "F1": spread("f1", 2),
            "CPU s": summary.cpu_seconds_median.map("{:.3g}".format),
        }
        return pd.DataFrame(brief).replace({" ± nan": "", "nan": "-"}, regex=True)

    def plot(self, path: FilePath | None = None) -> Figure:
        """Draw the thesis's eight panels, and write them if given an SVG, PDF or PNG path."""
        from pyhybridadmg.evaluation.study.panels import plot_study

        return plot_study(self.summary(), path)

    def to_dict(self) -> dict[str, Any]:
        """Return the summary and the claims as plain values, as ``--json`` prints them."""
        return {
            "seed": self.seed,
            "time_limit": self.time_limit,
            "summary": self.summary().to_dict("records"),
            "claims": self.claims().to_dict("records"),
        }

    def __repr__(self) -> str:
        if not self._outcomes:
            return "A study with no finished run."
        table = self.table
        errors = table.error[table.status == "failed"].value_counts()
        claims = check_claims(table, "hybrid") if (table.method == "hybrid").any() else []
        claims = [claim for claim in claims if claim.evidence]
        return "\n".join(
            [
                self.brief().to_string(index=False),
                "",
                "Gaps are to the true graph: in BIC, and in the log-likelihood of a new row.",
                "± is a 95% interval of the mean; CPU s is the median time of a run.",
                *(f"{count} failed with {error}" for error, count in errors.items()),
                *(["", "The thesis's claims for the hybrid method:"] if claims else []),
                *(f"  {claim}: {verdict} ({evidence})" for claim, verdict, evidence in claims),
            ]
        )
