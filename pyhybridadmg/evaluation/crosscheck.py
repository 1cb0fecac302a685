"""Running our algorithms and R's on the same data, and listing where they differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Unpack

import numpy as np

from pyhybridadmg.api import constraint
from pyhybridadmg.api.fit import fit
from pyhybridadmg.api.ges import ges, gies
from pyhybridadmg.api.graph_data import as_graph
from pyhybridadmg.api.learn import best_graph
from pyhybridadmg.api.targets import Experiment, Targets
from pyhybridadmg.backends import NATIVE, BackendLike, fci_half, ricf_half
from pyhybridadmg.data.intake import whole_rows
from pyhybridadmg.discovery.constraint.options import Jci, Options
from pyhybridadmg.errors import BackendError, DataError, GraphError, SettingError
from pyhybridadmg.evaluation import questions
from pyhybridadmg.formats.arrows import quote
from pyhybridadmg.measure.loading import load_with
from pyhybridadmg.measure.options import Options as TableOptions
from pyhybridadmg.protocols import name_of, versions_of
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.sem.equivalence import equivalent
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.data.intake import Data
    from pyhybridadmg.graphs.base import Graph
    from pyhybridadmg.measure.loading import Reading

_QUESTIONS: Final = ("adjustment", "ida", "joint_ida")
CHECKS: Final = ("skeleton", "pc", "fci", "rfci", "fit", "hybrid", "gies", *_QUESTIONS)

_TOLERANCES: Final = {
    "p-value": 1e-6,
    "deviance": 1e-5,
    "weight": 1e-3,
    "error covariance": 1e-3,
    "effect": 1e-6,
}
_MARKS: Final = ("no edge", "circle", "arrowhead", "tail")


class MarkDifference(NamedTuple):
    """One end of one pair at which two graphs differ."""

    at: str
    other_end: str
    native: str
    """``"arrowhead"``, ``"tail"``, ``"circle"`` or ``"no edge"``."""
    other: str


class NumberDifference(NamedTuple):
    """The largest difference in one kind of number. Parameters are on the correlation scale."""

    what: str
    where: tuple[str, ...]
    native: float
    other: float

    @property
    def size(self) -> float:
        """The absolute difference."""
        return abs(self.native - self.other)


@dataclass(frozen=True)
class Check:
    """One algorithm, run on both backends."""

    name: str
    agrees: bool | None
    """None if it could not be run or decided, as `remark` explains."""
    marks: tuple[MarkDifference, ...] = ()
    numbers: tuple[NumberDifference, ...] = ()
    remark: str = ""


@dataclass(frozen=True, repr=False)
class Crosscheck:
    """What `crosscheck` found. ``result["fci"]`` is one `Check`."""

    checks: tuple[Check, ...]
    backend: str
    n: int
    nodes: tuple[str, ...]
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def agrees(self) -> bool:
        """Whether every check was run, and agreed."""
        return all(check.agrees for check in self.checks)

    @property
    def largest_difference(self) -> float:
        """The largest numeric difference in any check."""
        return max((number.size for check in self.checks for number in check.numbers), default=0.0)

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, as ``--json`` prints it."""
        checks = [
            asdict(check)
            | {
                part: [row._asdict() for row in getattr(check, part)]
                for part in ("marks", "numbers")
            }
            for check in self.checks
        ]
        summary = {"agrees": self.agrees, "largest_difference": self.largest_difference}
        return summary | asdict(self) | {"checks": checks}

    def __repr__(self) -> str:
        lines = [f"Native against {self.backend}: {len(self.nodes)} variables, n = {self.n:,}", ""]
        for check in self.checks:
            verdict = {True: "agrees", False: "DIFFERS", None: "NOT CHECKED"}[check.agrees]
            details = check.remark.splitlines()
            details += [
                f"at {quote(mark.at)}, from {quote(mark.other_end)}: "
                f"native {mark.native}, {self.backend} {mark.other}"
                for mark in check.marks
            ]
            for number in check.numbers:
                place = f" at {', '.join(map(quote, number.where))}" if number.where else ""
                details.append(
                    f"{number.what}: largest difference {number.size:.1e}{place} "
                    f"({number.native:.9g} against {number.other:.9g})"
                )
            lines += [
                f"{check.name:<8} {verdict}",
                *(f"{'':<11}{line}".rstrip() for line in details),
            ]
        return "\n".join(
            [
                *lines,
                "",
                "Settings: "
                + ", ".join(f"{name}={value}" for name, value in self.settings.items()),
                "Versions: " + ", ".join(map(" ".join, self.versions.items())),
                *self.notes,
            ]
        )


def crosscheck(
    data: Data,
    checks: str | Sequence[str] = ("pc", "fci", "rfci", "fit"),
    *,
    graph: Graph | str | None = None,
    backend: BackendLike = "r",
    alpha: float = 0.05,
    m_max: int | None = None,
    conservative: bool = False,
    maj_rule: bool = False,
    selection_bias: bool = True,
    jci: Jci = "0",
    context_vars: str | Sequence[str] | None = None,
    environment: str | None = None,
    targets: Targets | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> Crosscheck:
    """Run the native backend and another on the same data, and compare their answers.

    Parameters
    ----------
    checks
        Any of ``"skeleton"``, ``"pc"``, ``"fci"``, ``"rfci"``, ``"fit"``, ``"hybrid"``, ``"gies"``,
        ``"adjustment"``, ``"ida"`` and ``"joint_ida"``. In R the hybrid method takes a minute or so
        on 10 variables, and so can FCI on 30 unless `m_max` is small.
    graph
        What ``"fit"`` fits, by default the graph that `learn` finds; and that of which the last
        three ask about some pairs of nodes, by default the one that `ges` finds.
    backend
        The other backend. If it lacks a half, that half's checks are marked as not run.
    alpha, m_max, conservative, maj_rule, selection_bias, jci, context_vars
        As for `fci`. The hybrid method takes `alpha` alone.
    environment, targets
        As for `gies`.
    **reading
        Options for `load`.
    """
    names = list(dict.fromkeys([checks] if isinstance(checks, str) else checks))
    for name in names or [""]:
        require_choice("Each check", name, CHECKS)
    if backend in ("native", "auto"):
        raise SettingError(f"The backend {backend!r} could compare the native one with itself.")
    settings: dict[str, Any] = {
        "alpha": alpha,
        "m_max": m_max,
        "conservative": conservative,
        "maj_rule": maj_rule,
        "selection_bias": selection_bias,
    }
    if jci != "0":
        settings["jci"] = jci
    if "gies" in names and (environment is None or targets is None):
        raise SettingError(
            "The check gies needs environment and targets (--environment, --target)."
        )
    options = Options(**settings)
    settings |= {"context_vars": context_vars} if context_vars else {}
    dataset = load_with(TableOptions(plain=True, environment=environment), data, reading, progress)
    halves, missing = _halves(backend, names)
    done = []
    with Control(progress=progress).bar("Checks", len(names)) as advance:
        for name in names:
            try:
                for half in filter(missing.__contains__, _needs(name)):
                    raise missing[half]
                if name == "fit":
                    model = best_graph(dataset, progress=progress) if graph is None else graph
                    done.append(_check_fit(dataset, model, halves["ricf"]))
                elif name == "hybrid":
                    done.append(_check_hybrid(dataset, backend, alpha, progress))
                elif name == "gies":
                    done.append(
                        _check_gies(
                            dataset, str(environment), targets or {}, halves["fci"], progress
                        )
                    )
                elif name in _QUESTIONS:
                    asked = as_graph(ges(dataset, progress=progress) if graph is None else graph)
                    done.append(_check_question(name, dataset, asked, halves["fci"]))
                else:
                    read = {key: settings[key] for key in options.used_by(name) if key in settings}
                    done.append(_check_search(name, dataset, halves["fci"], read, progress))
            except (BackendError, DataError, GraphError) as error:
                seen = any(check.remark == str(error) for check in done)
                done.append(Check(name, None, remark="As above." if seen else str(error)))
            advance(1)
    versions = versions_of(NATIVE)
    for found in halves.values():
        versions |= versions_of(found)
    label = " and ".join(dict.fromkeys(map(name_of, halves.values())))
    return Crosscheck(
        tuple(done), label, dataset.n, dataset.names, settings, versions, dataset.notes
    )


def _needs(check: str) -> tuple[str, ...]:
    return {"fit": ("ricf",), "hybrid": ("fci", "ricf")}.get(check, ("fci",))


def _halves(
    backend: BackendLike, checks: list[str]
) -> tuple[dict[str, Any], dict[str, BackendError]]:
    """Return the halves that the checks need, and why any is missing. One at least must work."""
    found, missing = {}, {}
    for half, lookup in (("fci", fci_half), ("ricf", ricf_half)):
        if not any(half in _needs(check) for check in checks):
            continue
        if not isinstance(backend, str) and not hasattr(backend, half):
            missing[half] = BackendError(f"The backend has no {half} method.")
            continue
        try:
            found[half] = lookup(backend)
        except BackendError as error:
            missing[half] = error
    if not found:
        raise next(iter(missing.values()))
    return found, missing


def _check_search(
    name: str, dataset: Dataset, half: BackendLike, settings: dict[str, Any], progress: bool | None
) -> Check:
    search = getattr(constraint, name)
    ours, theirs = (
        search(dataset, backend=b, progress=progress, **settings) for b in (NATIVE, half)
    )
    marks = _mark_differences(ours.graph, theirs.graph)
    numbers = []
    if theirs.evidence is not None:
        numbers.append(_largest("p-value", ours.p_max, theirs.p_max, dataset.names))
    return Check(name, not marks and _close(numbers), marks, tuple(numbers))


def _check_fit(dataset: Dataset, graph: Graph | str, half: BackendLike) -> Check:
    ours, theirs = (fit(graph, dataset, backend=backend) for backend in (NATIVE, half))
    nodes = ours.graph.nodes
    if not theirs.converged:
        return Check("fit", None, remark=f"The fit by {name_of(half)} did not converge.")
    numbers = (
        NumberDifference("deviance", (), ours.deviance, theirs.deviance),
        _largest("weight", ours.estimate.weights, theirs.estimate.weights, nodes),
        _largest("error covariance", ours.estimate.errors, theirs.estimate.errors, nodes),
    )
    remark = f"The graph has {len(ours.graph.edges)} edges."
    if not _close(numbers[:1]) and ours.deviance < theirs.deviance:
        remark += " The native fit has the higher likelihood, which can have several maxima."
    return Check("fit", _close(numbers), (), numbers, remark)


def _check_hybrid(
    dataset: Dataset, backend: BackendLike, alpha: float, progress: bool | None
) -> Check:
    ours, theirs = (
        best_graph(dataset, method="hybrid", backend=each, alpha=alpha, progress=progress)
        for each in (NATIVE, backend)
    )
    marks = _mark_differences(ours, theirs)
    if marks and equivalent(ours, theirs):
        return Check("hybrid", True, marks, remark="The graphs differ, but are equivalent.")
    return Check("hybrid", not marks, marks)


def _check_gies(
    dataset: Dataset, environment: str, targets: Targets, half: object, progress: bool | None
) -> Check:
    ours, whole = gies(dataset, environment, targets, progress=progress), whole_rows(dataset)
    _, conditions, targeted = Experiment.of(whole, targets)
    theirs = _method(half, "gies")(whole, conditions, targeted, ours.settings["intercept"])
    marks = _mark_differences(ours.graph, theirs)
    return Check("gies", not marks, marks)


def _check_question(name: str, dataset: Dataset, graph: Graph, half: object) -> Check:
    ask, dataset = _method(half, name), dataset.select(graph.observed)
    if not (asked := questions.sample(graph, joint=name == "joint_ida")):
        return Check(name, None, remark="The graph has no causal path to ask about.")
    if name == "adjustment":
        count, differences = questions.adjustment_differences(graph, asked, ask)
        remark = "\n".join([f"Sets checked: {count}.", *differences])
        return Check(name, not differences, remark=remark)
    found = questions.effect_pairs(name, dataset, graph, asked, ask)
    largest = max((NumberDifference("effect", *pair) for pair in found), key=lambda n: n.size)
    return Check(name, _close([largest]), (), (largest,), f"Questions asked: {len(asked)}.")


def _method(half: object, name: str) -> Any:
    if not hasattr(half, name):
        raise BackendError(f"The backend {name_of(half)!r} has no {name} method.")
    return getattr(half, name)


def _mark_differences(ours: Graph, theirs: Graph) -> tuple[MarkDifference, ...]:
    nodes, first, second = ours.nodes, ours.marks, theirs.reordered(ours.nodes).marks
    pairs = sorted(np.argwhere(first != second).tolist(), key=sorted)
    return tuple(
        MarkDifference(nodes[b], nodes[a], _MARKS[first[a, b]], _MARKS[second[a, b]])
        for a, b in pairs
    )


def _largest(
    what: str, ours: ArrayLike, theirs: ArrayLike, nodes: tuple[str, ...]
) -> NumberDifference:
    # A pair that was never tested has a largest p-value of -inf.
    first, second = (np.nan_to_num(np.asarray(side, float), neginf=0.0) for side in (ours, theirs))
    a, b = np.unravel_index(np.abs(first - second).argmax(), first.shape)
    return NumberDifference(what, (nodes[a], nodes[b]), float(first[a, b]), float(second[a, b]))


def _close(numbers: Sequence[NumberDifference]) -> bool:
    return all(number.size <= _TOLERANCES[number.what] for number in numbers)
