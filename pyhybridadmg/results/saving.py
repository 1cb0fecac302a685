"""A whole result as versioned JSON.

The file holds what ``learn --json`` prints, for people and scripts, and under ``"state"`` what
rebuilds the result exactly: the sufficient statistics and parameters, but never the rows.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.reading import MAX_BYTES, read_bytes
from pyhybridadmg.discovery.assessment import Margin, Near
from pyhybridadmg.discovery.bows.result import Bow
from pyhybridadmg.discovery.penalty import Penalty
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.results.bootstrap import Bootstrap
from pyhybridadmg.runtime.files import FORMAT_VERSION, FilePath, protect, to_json
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.ricf import Estimate

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

Record = dict[str, Any]


def dumps(result: Result, folder: FilePath = ".") -> str:
    """Return the text of a file in `folder`. It names the data by its path from there."""
    data, knowledge = result.fit.data, result.knowledge
    source = None
    with suppress(ValueError):  # There is no path to another drive.
        source = data.source and Path(os.path.relpath(data.source, folder)).as_posix()
    fields = ("correlation", "scale", "mean", "notes", "missing_cells", "reading")
    state = {
        "data": {"source": source, **{name: getattr(data, name) for name in fields}},
        "fit": _fit_record(result.fit),
        # JSON has no infinity, so a number that can be one is saved as text.
        "margins": [
            [*pair, [[state, str(excess)] for state, excess in margin.others], margin.assessed]
            for pair, margin in result.margins.items()
        ],
        "near": [[graph.edges, excess] for graph, excess in result.near],
        "bow": result.bow and _bow_record(result.bow),
        "constraints": knowledge if isinstance(knowledge, Constraints) else None,
        "trace": [[sweeps, str(score)] for sweeps, score in result.trace],
        "notes": result.notes,
    }
    return to_json({"format_version": FORMAT_VERSION, **result.to_dict(), "state": state}) + "\n"


def read_fields(path: FilePath) -> Record:
    """Return the fields of the `Result` that a file holds."""
    raw = read_bytes(path, MAX_BYTES)
    try:
        record = json.loads(raw)
        if (version := record["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is version {version!r}, and we read {FORMAT_VERSION}")
        return _fields(record, Path(path).expanduser().parent)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(
            f"Cannot read {path} as a result from save() or --save: {reason}."
        ) from error


def is_saved_result(path: FilePath) -> bool:
    """Say whether a path names a file that `dumps` made, as against a graph."""
    with suppress(OSError, ValueError, TypeError):
        return "state" in json.loads(Path(path).expanduser().read_bytes())
    return False


def _fields(record: Record, folder: Path) -> Record:
    state, names = record["state"], tuple(record["nodes"])
    saved, p = state["data"], len(names)
    data = Dataset(
        names,
        int(record["n"]),
        _floats(saved["correlation"], p, p),
        _floats(saved["scale"], p),
        saved["mean"] and _floats(saved["mean"], p),
        notes=tuple(saved["notes"]),
        missing_cells=saved["missing_cells"],
        source=saved["source"] and (folder / saved["source"]).resolve(),
        reading=saved["reading"],
    )
    protect(data.source)
    fit = _fit(state["fit"], data)
    margins = {
        (a, b): Margin(tuple((other, float(excess)) for other, excess in others), assessed)
        for a, b, others, assessed in state["margins"]
    }
    knowledge = record["knowledge"] and Knowledge(**record["knowledge"]).in_effect()
    if state["constraints"]:
        knowledge = Constraints(*np.array(state["constraints"], dtype=bool).reshape(-1, p, p))
    return {
        "fit": fit,
        "settings": record["settings"],
        "penalty": Penalty(**record["penalty"]),
        "margins": {(a, b): margins[a, b] for a, _, b in fit.graph.edges},
        "near": tuple(Near(ADMG(names, edges), float(excess)) for edges, excess in state["near"]),
        "bow": state["bow"] and _bow(state["bow"], fit),
        "knowledge": knowledge,
        "cut_short": record["cut_short"],
        "agreed": record["agreed"],
        "trace": tuple((sweeps, float(score)) for sweeps, score in state["trace"]),
        "notes": tuple(state["notes"]),
        "bootstrap": record["bootstrap"] and Bootstrap.from_dict(record["bootstrap"]),
    }


def _fit_record(fit: Fit) -> Record:
    estimate = fit.estimate._asdict() | {"misfit": str(fit.estimate.misfit)}
    how = {name: getattr(fit, name) for name in ("searched", "backend", "versions")}
    return {"edges": fit.graph.edges, "estimate": estimate, "how": how}


def _fit(record: Record, data: Dataset) -> Fit:
    estimate = record["estimate"] | {"misfit": float(record["estimate"]["misfit"])}
    estimate |= {name: _floats(estimate[name], data.p, data.p) for name in ("weights", "errors")}
    return Fit(ADMG(data.names, record["edges"]), data, Estimate(**estimate), **record["how"])


def _bow_record(bow: Bow) -> Record:
    return {
        "fit": _fit_record(bow.fit),
        "gain": bow.gain,
        "alternatives": [_bow_record(other) for other in bow.alternatives],
    }


def _bow(record: Record, rival: Fit) -> Bow:
    others = tuple(_bow(other, rival) for other in record["alternatives"])
    return Bow(_fit(record["fit"], rival.data), float(record["gain"]), rival, others)


def _floats(values: Any, *shape: int) -> Floats:
    return np.array(values, dtype=float).reshape(shape)
