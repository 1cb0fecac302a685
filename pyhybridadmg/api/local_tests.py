"""Testing the independences that a graph implies."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from pyhybridadmg.api.graph_data import as_graph, load_nodes
from pyhybridadmg.independence.fisher import FisherZ
from pyhybridadmg.results.local_tests import LocalTests
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_between, require_choice

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Floats
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.independence.protocol import IndependenceTest
    from pyhybridadmg.measure.loading import Reading


def local_tests(
    graph: object,
    data: Data,
    alpha: float = 0.05,
    *,
    indep_test: Literal["fisher_z", "kci"] = "fisher_z",
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> LocalTests:
    """Test each of a graph's `independences`, to see where the data contradict it.

    The p-values hold for a graph that was drawn without looking at these data.

    Parameters
    ----------
    graph
        Any kind of graph; a result that has one; or what `read_graph` takes.
    alpha
        The chance, at most, of rejecting any independence of a true graph.
    indep_test
        ``"fisher_z"``, or ``"kci"`` for data that is not linear Gaussian.

    Examples
    --------
    >>> from pyhybridadmg import ADMG, random_model
    >>> rows = random_model(ADMG.parse("a -> b <- c"), seed=1).sample(500)
    >>> print(*local_tests("a -> b -> c", rows).rejected)
    a _||_ c | b
    """
    require_between("alpha", alpha, 0, 1)
    require_choice("indep_test", indep_test, ("fisher_z", "kci"))
    graph, control = as_graph(graph), Control(n_jobs=1, progress=progress)
    with control.lent():
        claims, dataset = tuple(graph.independences()), load_nodes(data, graph, reading)
    test: IndependenceTest = FisherZ(dataset)
    if indep_test == "kci":
        from pyhybridadmg.independence.kci import KCI

        test = KCI(dataset)
    correlations: list[float] = []
    p_values: list[float] = []
    with control, control.bar("Tests", len(claims)) as step:
        for (name, names), group in groupby(claims, key=lambda claim: claim[1:]):
            b, given = graph.index(name), [*map(graph.index, names)]
            others = [graph.index(claim.a) for claim in group]
            if dataset.n > len(given) + 3:
                correlations += _partial(dataset.correlation, others, b, given).tolist()
                p_values += [test(a, b, given) for a in others]
            else:
                correlations += [np.nan] * len(others)
                p_values += [np.nan] * len(others)
            step(len(others))
    notes = list(getattr(test, "notes", dataset.notes))
    if untested := np.count_nonzero(np.isnan(p_values)):
        notes.append(f"There are too few rows to test {untested:,} of the independences.")
    return LocalTests(
        claims,
        np.array(correlations),
        np.array(p_values),
        alpha,
        dataset.n,
        tuple(notes),
        dataset.checks,
    )


def _partial(correlation: Floats, others: list[int], b: int, given: list[int]) -> Floats:
    """Return the correlation of each of `others` with `b`, given the rest."""
    columns, rows = [*others, b], correlation[given]
    cross = rows[:, columns]
    weights = np.linalg.solve(rows[:, given], cross)
    variances = 1 - (weights * cross).sum(axis=0)
    covariances = correlation[b, others] - weights[:, -1] @ cross[:, :-1]
    return np.asarray(covariances / np.sqrt(variances[:-1] * variances[-1]))
