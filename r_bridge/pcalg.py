"""The FCI half in R: pcalg's searches and ``pag2magAM``, and what `crosscheck` asks of it."""

from collections.abc import Sequence
from functools import partialmethod
from typing import Any, Final

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.constraint.options import DEFAULTS, Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult, Evidence
from pyhybridadmg.errors import BackendError, GraphError, SettingError
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import MAG, PAG, PDAG, UndirectedGraph
from pyhybridadmg.protocols import versions_of
from pyhybridadmg.runtime.control import Control
from r_bridge.calls import call, require, run

_R_NAMES: Final = {
    "fixed_gaps": "fixedGaps",
    "fixed_edges": "fixedEdges",
    "na_delete": "NAdelete",
    "do_pdsep": "doPdsep",
    "selection_bias": "selectionBias",
    "context_vars": "contextVars",
}
"""The options whose R name is not the same with dots."""


class Pcalg:
    """Searches with pcalg. Making one raises `BackendError` if that cannot be done here."""

    name = "r"

    def __init__(self) -> None:
        self.versions = require("pcalg")

    def _search(
        self,
        method: str,
        dataset: Dataset,
        options: Options = DEFAULTS,
        constraints: Constraints | None = None,
        control: Control | None = None,
    ) -> ConstraintResult:
        """Run a search with ``gaussCItest``. If `control` stops, R ends with no result."""
        refused = {
            "any test but Fisher's z": not isinstance(dataset, Dataset),
            "prior knowledge other than fixed_gaps and fixed_edges": constraints is not None,
            "max_tests": options.max_tests is not None,
        }
        for what in filter(refused.get, refused):
            raise SettingError(f"The R backend cannot use {what}; the native one can.")
        found = run(
            "constraint_search",
            method,
            dataset.correlation,
            dataset.n,
            _in_r(method, options),
            stopped=lambda: bool(control and control.stopped),
        )
        names, amat = dataset.names, found["amat"]
        if method == "skeleton":
            graph: Any = UndirectedGraph.from_matrices(names, amat < 0, undirected=amat != 0)
        elif method == "pc":
            graph = PDAG.from_amat(pd.DataFrame(amat, names, names), "cpdag")
        else:
            graph = PAG.from_marks(names, amat)
        evidence = _evidence(found, options)
        return ConstraintResult(method, graph, options, evidence, dataset.n, "r", versions_of(self))

    skeleton = partialmethod(_search, "skeleton")
    pc = partialmethod(_search, "pc")
    fci = partialmethod(_search, "fci")
    rfci = partialmethod(_search, "rfci")

    def to_mag(self, pag: PAG, root: str) -> MAG:
        """Return ``pag2magAM``'s member of a PAG, in which no circle edge points into `root`."""
        mag: MAG | None = call("pcalg::pag2magAM", pag, root, max_chordal=len(pag.nodes))
        if mag is None:
            raise GraphError("The PAG is not valid: a circle component is not chordal.")
        return mag

    def gies(self, data: Dataset, conditions: Ints, targeted: Bools, intercept: bool) -> PDAG:
        """Return the essential graph that ``gies`` finds."""
        if data.rows is None or len(data.rows) != data.n:
            raise BackendError("pcalg's gies takes no weights, clusters or time.")
        amat = run("essential_graph", data.rows, conditions + 1, targeted, intercept)
        return PDAG.from_amat(pd.DataFrame(amat, data.names, data.names), "cpdag")

    def adjustment(self, graph: Graph, x: int, y: int, given: Bools) -> bool:
        """Return the verdict of ``gac`` on a set."""
        return bool(run("meets_criterion", *_typed(graph), x + 1, y + 1, given))

    def ida(self, graph: Graph, covariance: Floats, xs: Sequence[int], y: int) -> Floats:
        """Return the effects of ``ida`` or, for several causes, ``jointIda``: a column a case."""
        found = run("possible_effects", *_typed(graph), covariance, np.add(xs, 1), y + 1)
        return np.reshape(found, (len(xs), -1))

    joint_ida = ida


def _typed(graph: Graph) -> tuple[Ints, str]:
    """Return a graph's matrix, and pcalg's name for its type."""
    kind = type(graph).__name__.lower()
    if kind == "admg" and not graph.bidirected_edges:
        kind = "dag"
    if kind not in ("dag", "cpdag", "pdag", "mag", "pag") or graph.hidden:
        raise BackendError("pcalg takes no graph with confounders but a MAG or a PAG.")
    return graph.to_amat("pag" if kind in ("mag", "pag") else "cpdag").to_numpy(), kind


def _in_r(method: str, options: Options) -> dict[str, Any]:
    arguments = {}
    for name, value in options.used_by(method).items():
        if value is not None:
            arguments[_R_NAMES.get(name, name.replace("_", "."))] = value
    if context := arguments.pop("contextVars", None):
        arguments["contextVars"] = np.array(context) + 1
    if method == "skeleton":
        arguments["method"] = arguments.pop("skel.method")
    return arguments


def _evidence(found: dict[str, Any], options: Options) -> Evidence:
    rows, sizes, nodes, n_tests, n_tests_pdsep = (
        np.atleast_1d(found[part]).astype(int)
        for part in ("separator_rows", "separator_sizes", "separators", "n_tests", "n_tests_pdsep")
    )
    pairs = [(a, b) for a, length in enumerate(rows.tolist()) for b in range(length)]
    sets = np.split(nodes - 1, np.cumsum(sizes)[:-1])
    gaps = [] if options.fixed_gaps is None else np.argwhere(options.fixed_gaps).tolist()
    return Evidence(
        {
            pair: tuple(given.tolist())
            for pair, given in zip(pairs, sets, strict=True)
            if len(given)
        },
        found["p_max"],
        tuple(n_tests.tolist()),
        tuple(np.trim_zeros(n_tests_pdsep, "b").tolist()),
        unseparated=frozenset((a, b) for a, b in gaps),
    )
