"""A whole result as versioned JSON.

The file holds what ``learn --json`` prints, for people and scripts, and under ``"state"`` what
rebuilds the result exactly: the sufficient statistics, parameters and draws, but never the rows.
"""

from __future__ import annotations

import base64
import io
import json
import math
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import Alternative, Check, Variable
from pyhybridadmg.data.reading import MAX_BYTES, read_bytes
from pyhybridadmg.discovery.experiments.contexts import Context
from pyhybridadmg.discovery.penalty import Penalty
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.marks import Link
from pyhybridadmg.posterior.bow import Bow
from pyhybridadmg.posterior.draws import Draws
from pyhybridadmg.posterior.margins import NO_EDGE, Margin
from pyhybridadmg.posterior.near import Near
from pyhybridadmg.results.bootstrap import Bootstrap
from pyhybridadmg.results.interventions import Interventions
from pyhybridadmg.results.knowledge_effect import KnowledgeEffect
from pyhybridadmg.runtime.files import FilePath, protect, to_json
from pyhybridadmg.sem.fit import Fit
from pyhybridadmg.sem.ricf import Estimate

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

Record = dict[str, Any]

FORMAT_VERSION: Final = 2
"""Version 1 has no draws, and its margins are differences of scores."""

_DAMAGE = ValueError, LookupError, TypeError, AttributeError, RecursionError
_DAMAGED_DRAWS = zlib.error, zipfile.BadZipFile, EOFError
_ARRAYS = "starts", "cells", "values", "misfits", "chains", "explained"


def dumps(result: Result, folder: FilePath = ".") -> str:
    """Return the text of a file in `folder`. It names the data by its path from there."""
    data, knowledge = result.fit.data, result.knowledge
    source = None
    with suppress(ValueError):  # There is no path to another drive.
        source = data.source and Path(os.path.relpath(data.source, folder)).as_posix()
    fields: tuple[str, ...] = ("correlation", "scale", "mean", "notes", "missing_cells", "reading")
    fields += ("variables", "checks", "outliers", "alternatives", "plain")
    state = {
        "data": {"source": source, **{name: getattr(data, name) for name in fields}},
        "fit": _fit_record(result.fit),
        # JSON has no infinity, so a number that can be one is saved as text.
        "margins": [
            [
                *pair,
                str(m.adjacency),
                str(m.type),
                [[s, str(x)] for s, x in m.others],
                m.alternatives,
            ]
            for pair, m in result.margins.items()
        ],
        "draws": result.draws and _draws_record(result.draws),
        "interventions": result.interventions and _interventions_record(result.interventions),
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
        if (version := record["format_version"]) == 1:
            _upgrade_version_1(record)
        elif version != FORMAT_VERSION:
            raise ValueError(
                f"its format is version {version!r}, and we read 1 to {FORMAT_VERSION}"
            )
        return _fields(record, Path(path).expanduser().parent)
    except _DAMAGE + _DAMAGED_DRAWS as error:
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
    state, names = (
        record["state"],
        tuple(name for name in record["nodes"] if name not in record["hidden"]),
    )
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
        variables={
            name: Variable(column, scale, tuple(levels), lag)
            for name, (column, scale, levels, lag) in saved["variables"].items()
        },
        checks=tuple(Check(*check) for check in saved["checks"]),
        outliers=tuple(saved["outliers"]),
        alternatives=tuple(Alternative(_floats(c, p, p), s) for c, s in saved["alternatives"]),
        plain=saved["plain"],
    )
    protect(data.source)
    fit = _fit(state["fit"], data)
    margins = {
        (a, b): Margin(
            float(adjacency), float(type_), tuple((s, float(x)) for s, x in others), tuple(likely)
        )
        for a, b, adjacency, type_, others, likely in state["margins"]
    }
    if effect := record["knowledge_effect"]:
        links = (tuple(Link(*link) for link in effect[name]) for name in ("decided", "removed"))
        effect = KnowledgeEffect(effect["cost"], *links)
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
        "draws": state["draws"] and _draws(state["draws"], data),
        "interventions": state.get("interventions") and _interventions(state["interventions"]),
        "threshold": float(record["margin"]),
        "knowledge": knowledge,
        "knowledge_effect": effect,
        "cut_short": record["cut_short"],
        "agreed": record["agreed"],
        "trace": tuple((sweeps, float(score)) for sweeps, score in state["trace"]),
        "notes": tuple(state["notes"]),
        "bootstrap": record["bootstrap"] and Bootstrap.from_dict(record["bootstrap"]),
    }


def _fit_record(fit: Fit) -> Record:
    estimate = fit.estimate._asdict() | {"misfit": str(fit.estimate.misfit)}
    how = {name: getattr(fit, name) for name in ("searched", "backend", "versions")}
    return {"edges": fit.graph.edges, "hidden": fit.graph.hidden, "estimate": estimate, "how": how}


def _fit(record: Record, data: Dataset) -> Fit:
    estimate = record["estimate"] | {"misfit": float(record["estimate"]["misfit"])}
    nodes = [*data.names, *record["hidden"]]
    estimate |= {
        name: _floats(estimate[name], len(nodes), len(nodes)) for name in ("weights", "errors")
    }
    return Fit(
        ADMG(nodes, record["edges"], record["hidden"]), data, Estimate(**estimate), **record["how"]
    )


def _bow_record(bow: Bow) -> Record:
    return {
        "fit": _fit_record(bow.fit),
        "pair": [bow.cause, bow.effect],
        "probability": str(bow.probability),
        "gain": bow.gain,
        "alternatives": [_bow_record(other) for other in bow.alternatives],
    }


def _bow(record: Record, rival: Fit) -> Bow:
    others = tuple(_bow(other, rival) for other in record["alternatives"])
    (cause, effect), fit = record["pair"], _fit(record["fit"], rival.data)
    return Bow(cause, effect, float(record["probability"]), fit, record["gain"], rival, others)


def _draws_record(draws: Draws) -> Record:
    """Return the draws' arrays as a compressed NumPy archive, in base 64."""
    np.savez_compressed(archive := io.BytesIO(), **{name: getattr(draws, name) for name in _ARRAYS})
    record: Record = {
        "arrays": base64.b64encode(archive.getvalue()).decode(),
        "hidden": draws.hidden,
        "scores_with": draws.scores_with,
    }
    return record | {"core": draws.core and _with_data_record(draws.core)}


def _with_data_record(draws: Draws) -> Record:
    """Return draws that come from other statistics than the result's."""
    fields = {name: getattr(draws.data, name) for name in ("names", "n", "correlation", "scale")}
    return _draws_record(draws) | fields


def _with_data(record: Record) -> Draws:
    p = len(record["names"])
    matrices = _floats(record["correlation"], p, p), _floats(record["scale"], p)
    return _draws(record, Dataset(tuple(record["names"]), int(record["n"]), *matrices))


def _interventions_record(found: Interventions) -> Record:
    names = "conditions", "reference", "given", "fixed", "doubted", "contexts"
    return {name: getattr(found, name) for name in names} | {
        "draws": _with_data_record(found.draws)
    }


def _interventions(record: Record) -> Interventions:
    given, fixed, doubted = (np.array(record[name], bool) for name in ("given", "fixed", "doubted"))
    contexts = tuple(Context(*context) for context in record["contexts"])
    named = tuple(record["conditions"]), record["reference"]
    return Interventions(*named, given, fixed, doubted, contexts, _with_data(record["draws"]))


def _draws(record: Record, data: Dataset) -> Draws:
    with np.load(io.BytesIO(base64.b64decode(record["arrays"]))) as arrays:
        return Draws(
            data,
            **{name: arrays[name] for name in _ARRAYS},
            hidden=record["hidden"],
            scores_with=record["scores_with"]
            and _floats(record["scores_with"], record["hidden"], -1),
            core=record["core"] and _with_data(record["core"]),
        )


def _upgrade_version_1(record: Record) -> None:
    """Rewrite a record in the present format. Its margins keep their own threshold."""
    state = record["state"]
    record["knowledge_effect"] = state["draws"] = None
    state["data"] |= {
        "variables": {},
        "checks": [],
        "outliers": [],
        "alternatives": [],
        "plain": True,
    }
    record["hidden"] = state["fit"]["hidden"] = []
    record["settings"]["factors"] = 0
    for entry in state["margins"]:
        others, assessed = [(other, float(excess)) for other, excess in entry[2]], entry[3]
        least = min((excess for _, excess in others), default=math.inf)
        entry[2:] = [
            dict(others).get(NO_EDGE, math.inf) if assessed else math.nan,
            least if assessed or least <= 0 else math.nan,
            others,
            [other for other, excess in others if excess <= record["margin"]],
        ]
    for bow in [state["bow"], *state["bow"]["alternatives"]] if state["bow"] else []:
        pair = ADMG(record["nodes"], bow["fit"]["edges"]).bows[0]
        bow["fit"]["hidden"] = []
        bow |= {"pair": pair, "probability": math.nan}


def _floats(values: Any, *shape: int) -> Floats:
    return np.array(values, dtype=float).reshape(shape)
