"""LiNGAM, and the checks on its answer."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from pyhybridadmg.api.dag_inputs import (
    dag_constraints,
    edge_penalty,
    load_plain,
    require_size,
    without_nearly_empty,
)
from pyhybridadmg.arrays import Floats
from pyhybridadmg.data.intake import Data, require_full_rank, whole_rows
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery import lingam as ica
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.knowledge import KnowledgeLike
from pyhybridadmg.graphs.types import DAG
from pyhybridadmg.marks import Link
from pyhybridadmg.measure.loading import Reading
from pyhybridadmg.results.dag_learners import (
    LingamResult,
)
from pyhybridadmg.results.knowledge_effect import STRONG_EVIDENCE, KnowledgeEffect
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_count

_MAX_NODES = 500
_LEVEL = 0.01
"""The joint level of each of LiNGAM's two checks on its residuals."""


def lingam(
    data: Data,
    *,
    knowledge: KnowledgeLike = None,
    penalty: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> LingamResult:
    """Run ICA-LiNGAM, which finds one DAG where the Gaussian methods can find only a class.

    It needs linear effects, no hidden confounder, and at most one Gaussian error. The result's
    `trusted` is false, with a note, when the residuals are too Gaussian or are dependent, or when
    an edge fits nearly as well reversed.

    Parameters
    ----------
    data
        The rows. Those with a missing value are left out.
    knowledge
        A `Knowledge`, or the path of a file of it.
    penalty
        In pruning, what an edge costs on the scale of BIC; ``log n`` by default.
    seed
        Fixes the start of the independent component analysis.

    Examples
    --------
    >>> import pandas as pd
    >>> a, noise = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    >>> result = lingam(pd.DataFrame({"b": a + noise, "a": a}))
    >>> result.order, result.trusted
    (('a', 'b'), True)
    """
    dataset = load_plain(lingam, data, reading, progress)
    dataset, constraints = without_nearly_empty(dataset, dag_constraints(knowledge, dataset))
    dataset = whole_rows(dataset)
    assert dataset.rows is not None
    require_full_rank(dataset)
    require_size("LiNGAM", dataset, _MAX_NODES)
    require_count("seed", seed)
    penalty, names = edge_penalty(penalty, dataset), list(dataset.names)
    standardised = (dataset.rows - dataset.rows.mean(axis=0)) / dataset.scale
    with Control(n_jobs=1, progress=progress) as control:
        rng = np.random.default_rng(seed)
        found, free = ica.search(standardised, penalty, constraints, rng, control)
        residuals = standardised - standardised @ found.weights
        p_values = ica.normality(residuals)
        doubts = _doubts(names, found, residuals, p_values, control)
    graph, effect = DAG.from_matrices(names, found.weights != 0), None
    if constraints:
        without = DAG.from_matrices(names, free.weights != 0)
        effect = KnowledgeEffect.between(graph, without, found.score - free.score)
    return LingamResult(
        graph,
        dataset.n,
        {"penalty": penalty, "seed": seed},
        (*dataset.notes, *(f"Do not trust the order: {doubt}" for doubt in doubts)),
        dataset.source,
        order=tuple(names[i] for i in found.order),
        trusted=not doubts,
        _weights=found.weights * dataset.scale / dataset.scale[:, None],
        _p_values=p_values,
        knowledge_effect=effect,
        data_checks=dataset.checks,
    )


def _doubts(
    names: Sequence[str],
    found: ica.Solution,
    residuals: Floats,
    normality: Floats,
    control: Control,
) -> list[str]:
    """Return the reasons not to trust LiNGAM's answer."""

    def written(edges: Sequence[tuple[int, int]]) -> str:
        return "; ".join(write_link(Link(names[a], "->", names[b])) for a, b in edges)

    doubts = []
    if len(gaussian := np.flatnonzero(normality > _LEVEL / len(names)).tolist()) > 1:
        doubts.append(
            f"the residuals of {listed(names[i] for i in gaussian)} look Gaussian, and LiNGAM "
            "allows one such at most. Try ges or learn."
        )
    if dependent := ica.dependent_edges(residuals, found.weights != 0, _LEVEL, control):
        doubts.append(
            f"the residual depends on the supposed cause in {written(dependent)}. A hidden common "
            "cause would do that, and so would an effect that is not linear. Try learn or fci."
        )
    close = [edge for edge, margin in found.margins.items() if margin < STRONG_EVIDENCE]
    if close and not doubts:
        doubts.append(
            f"the data fit nearly as well (within {STRONG_EVIDENCE:g} in BIC) with any one of "
            f"these edges reversed: {written(close)}."
        )
    return doubts
