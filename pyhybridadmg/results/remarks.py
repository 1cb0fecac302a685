"""The cautions that go with a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyhybridadmg.data.findings import check_notes
from pyhybridadmg.results import printing

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result


def remarks_on(result: Result) -> list[str]:
    """Return what a reader should know of the data and the search, in sentences."""
    remarks = [*result.fit.data.notes, *result.notes]
    remarks += check_notes(result._noise)
    if (overall := result._overall_fit).verdict == "fails":
        remarks.append(f"The best graph fits poorly. {overall.evidence} {overall.action}")
    if result._free_pairs:
        remarks.append(
            "Earlier periods, and the levels of one column, are left free to correlate. The "
            "graph joins them by <->, which claims nothing."
        )
    if result.draws and result.n < min(2 * result.fit.data.p, printing.FEW_ROWS):
        remarks.append(
            "With so few rows the probabilities are not calibrated: chance alone can make "
            "pairs look joined."
        )
    if result.draws and (doubted := printing.doubted_factors(result.graph, result._matrix("->"))):
        remarks.append(
            f"Most draws do without {doubted}: the data do not need a factor there, or edges "
            "among its children fit as well. The probabilities take no factor as given."
        )
    if result.knowledge_effect:
        remarks.append(str(result.knowledge_effect))
    if result.cut_short:
        remarks.append(f"CUT SHORT ({result.cut_short}): this is the best graph so far.")
    elif result.agreed is False:
        remarks.append("The search's chains did not agree, so more effort may find a better graph.")
    if result.draws and (error := result.draws.error) > printing.NOTABLE_ERROR:
        remarks.append(
            f"The draws' chains differ, so a probability may be off by {2 * error:.1f}; "
            "more effort narrows that."
        )
    if result.near and (gain := -result.near[0].excess) >= 0.05:
        cure = "more effort" if result.settings["method"] == "tempered" else "the default method"
        remarks.append(f"Another graph scores better, by {gain:,.1f}; try {cure}.")
    return remarks
