"""How often each edge comes back when the search is repeated on resampled data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from pyhybridadmg.api.learn import learn
from pyhybridadmg.data.dataset import Covariance, Dataset
from pyhybridadmg.data.intake import Data, Reading, from_rows, load, require_full_rank
from pyhybridadmg.discovery.tempered.stopping import SMALL
from pyhybridadmg.errors import DataError, GraphError
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.marks import Edge
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.runtime.executors import ExecutorLike, as_finished
from pyhybridadmg.sem.equivalence.classes import TYPES, mirror
from pyhybridadmg.settings import require_choice, require_count

Count: TypeAlias = Literal["split", "possible", "certain"]

MAX_REPLICATES = 100_000
_SMALL_EFFORT = 0.2
"""On few variables most of a search's work goes to near ties, which resampling reshuffles."""
_QUEUED_CELLS = 50_000_000
_SHOWN_FROM = 0.1
_VOTES = {"split": (6, 3, 2), "possible": (6, 6, 6), "certain": (6, 0, 0)}
"""What each of one, two or three types gets, in sixths of a vote so that sums are exact."""


class Failure(NamedTuple):
    """A resample that could not be searched."""

    replicate: int
    reason: str


@dataclass(frozen=True, repr=False)
class Bootstrap:
    """The classes found in resamples of the data. `bootstrap` makes one.

    A frequency is a share of the `replicates`. It measures stability, and is no probability.
    """

    nodes: tuple[str, ...]
    replicates: int
    """How many resamples were searched. The `failures` are not among them."""
    seed: int
    counts: tuple[tuple[Edge, frozenset[str], int], ...]
    """A pair in node order, the types that a class gave it, and in how many replicates."""
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild one from what `to_dict` gave."""
        counts = tuple(
            ((edge["left"], edge["right"]), frozenset(seen["types"]), seen["replicates"])
            for edge in record["edges"]
            for seen in edge["classes"]
        )
        failures = tuple(Failure(**failure) for failure in record["failures"])
        nodes, notes = tuple(record["nodes"]), tuple(record["notes"])
        return cls(nodes, record["replicates"], record["seed"], counts, failures, notes)

    def frequency(self, a: str, b: str, arrow: str | None = None, count: Count = "split") -> float:
        """Return how often a pair was adjacent or, given an `arrow`, had that type; see `table`."""
        if unknown := {a, b} - set(self.nodes):
            raise GraphError(f"There is no node named {unknown.pop()!r}.")
        if arrow is not None:
            require_choice("arrow", arrow, TYPES)
        if self.nodes.index(a) > self.nodes.index(b):
            a, b, arrow = b, a, arrow and mirror(arrow)
        return self._shares(self._seen.get((a, b), {}), count)[arrow or "adjacent"]

    def table(self, count: Count = "split") -> pd.DataFrame:
        """Return a row for each pair that was ever adjacent, the most frequent first.

        Parameters
        ----------
        count
            What a replicate gives to a type when its class allows the pair several. ``"split"``
            shares one vote equally, so that the types add up to ``adjacent``. ``"possible"`` gives
            each a whole vote, and ``"certain"`` gives none.
        """
        rows = [
            {"left": a, "right": b, **self._shares(seen, count)}
            for (a, b), seen in self._seen.items()
        ]
        return pd.DataFrame(rows, columns=["left", "right", "adjacent", *TYPES])

    def to_dict(self) -> dict[str, object]:
        """Return everything as plain values, for JSON."""
        edges = [
            {
                "left": a,
                "right": b,
                **self._shares(seen, "split"),
                "classes": [{"types": sorted(t), "replicates": times} for t, times in seen.items()],
            }
            for (a, b), seen in self._seen.items()
        ]
        return {
            "nodes": list(self.nodes),
            "replicates": self.replicates,
            "seed": self.seed,
            "edges": edges,
            "failures": [failure._asdict() for failure in self.failures],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        table = self.table()
        shown = table[table["adjacent"] >= _SHOWN_FROM]
        labels = [f"{quote(a)} ? {quote(b)}" for a, b in shown[["left", "right"]].to_numpy()]
        width = max(map(len, labels), default=0)
        lines = [
            f"Bootstrap: shares of {self.replicates:,} replicates. "
            "Equivalent types split a replicate's vote.",
            f"  {'':{width}}  adjacent" + "".join(f"{arrow:>6}" for arrow in TYPES),
        ]
        for label, (adjacent, *types) in zip(labels, shown.iloc[:, 2:].to_numpy(), strict=True):
            lines.append(f"  {label:{width}}{adjacent:10.2f}" + "".join(f"{t:6.2f}" for t in types))
        if rare := len(table) - len(shown):
            lines.append(f"  and {rare:,} more below {_SHOWN_FROM}")
        return "\n".join([*lines, *self.notes])

    @cached_property
    def _seen(self) -> dict[Edge, dict[frozenset[str], int]]:
        seen: dict[Edge, dict[frozenset[str], int]] = {}
        for pair, types, times in self.counts:
            seen.setdefault(pair, {})[types] = times
        return seen

    def _shares(self, seen: Mapping[frozenset[str], int], count: Count) -> dict[str, float]:
        require_choice("count", count, _VOTES)
        votes = _VOTES[count]
        units = {"adjacent": 6 * sum(seen.values())}
        for arrow in TYPES:
            units[arrow] = sum(votes[len(t) - 1] * times for t, times in seen.items() if arrow in t)
        return {key: value / (6 * self.replicates) for key, value in units.items()}


def bootstrap(
    data: Data,
    replicates: int = 200,
    executor: ExecutorLike = None,
    *,
    knowledge: KnowledgeLike = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Bootstrap:
    """Repeat `learn` on resamples, and count how often each adjacency and edge type comes back.

    Rows are drawn with replacement. Given only a covariance matrix, each resample is that of
    ``n`` Gaussian rows drawn from it.

    Parameters
    ----------
    data
        Anything that `load` takes.
    replicates
        How many resamples to draw.
    executor
        Where to run the searches: any `concurrent.futures.Executor` or a Dask client, which is left
        open. The default is `n_jobs` threads. The result is the same for all.
    seed
        Fixes the resamples and the searches.
    **options
        Those of `learn`, such as `method`, `penalty` and `effort`, and those of `load`. Up to 15
        variables `effort` defaults to 0.2.

    Examples
    --------
    >>> from pyhybridadmg import ADMG, random_model
    >>> rows = random_model(ADMG.parse("a -> b"), seed=3).sample(500)
    >>> found = bootstrap(rows, replicates=10)
    >>> found.frequency("a", "b"), round(found.frequency("a", "b", "<->"), 2)
    (1.0, 0.33)
    """
    require_count("replicates", replicates, 1, MAX_REPLICATES)
    require_count("seed", seed)
    reading = {key: options.pop(key) for key in Reading.__annotations__ if key in options}
    dataset = load(data, **reading)
    require_full_rank(dataset)
    if dataset.p <= SMALL:
        options.setdefault("effort", _SMALL_EFFORT)
    search = partial(_search, resolve(knowledge, dataset.names), options)
    counts: Counter[tuple[Edge, frozenset[str]]] = Counter()
    flaws: Counter[str] = Counter()
    failures: list[Failure] = []
    with ExitStack() as stack:
        control = stack.enter_context(Control(n_jobs=n_jobs, progress=progress))
        advance = stack.enter_context(control.bar("Bootstrap", replicates))
        if executor is None and control.n_jobs > 1:
            executor = ThreadPoolExecutor(control.n_jobs, initializer=control.adopt)
            stack.callback(executor.shutdown, wait=False)  # On an error, they see `control` stop.
        batch = max(control.n_jobs, _QUEUED_CELLS // dataset.p**2)
        for start in range(0, replicates, batch):
            tasks = _tasks(dataset, seed, range(replicates)[start : start + batch], failures.append)
            with closing(as_finished(search, tasks, executor)) as finished:
                for _, (types, flaw) in finished:
                    counts.update(types.items())
                    flaws.update(flaw)
                    advance(1)
    searched = int(replicates) - len(failures)
    if not searched:
        raise DataError(f"No resample could be searched. In the first: {failures[0].reason}")
    notes = [f"In {times:,} of the replicates {flaw}." for flaw, times in sorted(flaws.items())]
    if dataset.rows is None:
        notes.append("There were no rows, so each resample is a Gaussian draw from the matrix.")
    if failures:
        notes.append(
            f"{len(failures):,} of {replicates:,} resamples could not be searched, so the shares "
            f"are of the other {searched:,}. In the first: {failures[0].reason}"
        )
    ranked = _ranked(counts, dataset.names)
    return Bootstrap(dataset.names, searched, int(seed), ranked, tuple(failures), tuple(notes))


class _Task(NamedTuple):
    resample: Dataset
    seed: int


def _tasks(
    dataset: Dataset, seed: int, numbers: range, report: Callable[[Failure], None]
) -> Iterator[_Task]:
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        try:
            resample = _resample(dataset, rng)
        except DataError as error:
            report(Failure(number, str(error)))
        else:
            yield _Task(resample, int(rng.integers(2**31)))


def _resample(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Return a resample's moments, which are all that a worker has to be sent."""
    names, n, p = list(dataset.names), dataset.n, dataset.p
    if dataset.rows is None:
        # Bartlett's decomposition of a Wishart matrix, which costs the same for any n.
        factor = np.tril(rng.standard_normal((p, p)), -1)
        factor += np.diag(np.sqrt(rng.chisquare(n - 1 - np.arange(p))))
        factor = np.linalg.cholesky(dataset.correlation) @ factor * dataset.scale[:, None]
        resample = load(Covariance(pd.DataFrame(factor @ factor.T / (n - 1), names, names), n))
    else:
        chosen = np.sort(rng.integers(len(dataset.rows), size=len(dataset.rows)))
        resample = from_rows(names, dataset.rows[chosen], "em" if dataset.missing_cells else None)
    require_full_rank(resample)
    return replace(resample, rows=None)


def _search(
    constraints: Constraints | None, options: Mapping[str, Any], task: _Task
) -> tuple[dict[Edge, frozenset[str]], list[str]]:
    """Return the types in the best class of one resample, and what was left undone."""
    quietly = {"n_jobs": 1, "progress": False, "margins": False}
    result = learn(task.resample, **{**options, **quietly}, knowledge=constraints, seed=task.seed)
    if result.cut_short == "interrupted":
        raise KeyboardInterrupt  # The search took Ctrl-C for itself, but it was meant for us.
    flaws = {
        "the search reached its time limit": result.cut_short,
        "the class was too hard to finish": not result.equivalence_class.complete,
    }
    return dict(result.equivalence_class.types), [flaw for flaw, seen in flaws.items() if seen]


def _ranked(
    counts: Counter[tuple[Edge, frozenset[str]]], names: tuple[str, ...]
) -> tuple[tuple[Edge, frozenset[str], int], ...]:
    """Put the most frequent pairs first, in an order that the workers' pace cannot change."""
    index = {name: i for i, name in enumerate(names)}
    adjacent: Counter[Edge] = Counter()
    for (pair, _), times in counts.items():
        adjacent[pair] += times
    rows = [(pair, types, times) for (pair, types), times in counts.items()]
    rows.sort(key=lambda r: (-adjacent[r[0]], [index[name] for name in r[0]], sorted(r[1])))
    return tuple(rows)
