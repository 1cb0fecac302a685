"""The edge types that `pc`, `fci`, `rfci` and `ges` find in one resample."""

from collections.abc import Mapping
from typing import Any, Final

from pyhybridadmg.api.constraint import fci, pc, rfci
from pyhybridadmg.api.ges import ges
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.errors import SettingError
from pyhybridadmg.graphs.types import PAG
from pyhybridadmg.marks import Edge
from pyhybridadmg.sem.equivalence.classes import mirror

MIRRORS: Final[Mapping[str, Any]] = {"pc": pc, "fci": fci, "rfci": rfci, "ges": ges}

_IN_A_CPDAG: Final = {"->": {"->"}, "--": {"->", "<-"}, "<->": {"->", "<-"}}
_IN_A_PAG: Final = {
    "->": {"->"},
    "<->": {"<->"},
    "o->": {"->", "<->"},
    "o-o": {"->", "<-", "<->"},
    "--o": {"->"},
    "--": set[str](),
}


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse a test to which the repeated rows of a resample would look like dependence."""
    if options.get("indep_test", "fisher_z") != "fisher_z":
        raise SettingError("The bootstrap takes only Fisher's z test.")


def types_found(
    method: str, options: Mapping[str, Any], resample: Dataset
) -> tuple[dict[Edge, frozenset[str]], list[str]]:
    """Return the types that each edge's marks allow, and what was left undone."""
    quietly = {"progress": False} if method == "ges" else {"progress": False, "n_jobs": 1}
    result = MIRRORS[method](resample, **options, **quietly)
    if (cut_short := getattr(result, "cut_short", None)) == "interrupted":
        raise KeyboardInterrupt  # The search took Ctrl-C for itself.
    graph, types = result.graph, {}
    allowed = _IN_A_PAG if isinstance(graph, PAG) else _IN_A_CPDAG
    for a, arrow, b in graph.edges:
        if graph.index(a) < graph.index(b):
            types[a, b] = frozenset(allowed[arrow])
        else:
            types[b, a] = frozenset(map(mirror, allowed[arrow]))
    return types, ["some tests were left undone"] * bool(cut_short)
