"""Nodes that stand for the conditions, whose children are the targets.

Whatever an intervention changes, it reveals its targets' total effects: as a shift of the means, or
as a `Direction` of the covariance. An estimate ``d`` that is as precise as the mean of ``m`` rows
has the likelihood of a regression on a column with ``m`` for its sum of squares. So each becomes a
node that has no causes, and the usual search and draws find its children along with the graph.
This is joint causal inference (Mooij, Magliacane and Claassen 2020) with a likelihood.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Final, NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.data.checks import is_regular, standardise
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.findings import Alternative, Check
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery.best import Method
from pyhybridadmg.discovery.experiments.changes import Change, Kind, Moments, compare, few
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.errors import DataError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.measure import conditions
from pyhybridadmg.measure.sample import Sample

ASSUMPTION: Final = "conditions differ at few targets"

_ROWS_PER_VARIABLE: Final = 4
"""A condition's own covariance is used if it has so many rows for each variable, and 20 more."""
_CLEARLY_LARGEST: Final = 1.5
_NOTICEABLE: Final = 9.0
"""The square of an effect over its standard error."""


class Declared(NamedTuple):
    """What the user says of the conditions."""

    labels: tuple[str, ...]
    known: Bools
    """``[condition, variable]``: it is a target."""
    controls: Bools
    """The conditions that are said to have no target."""
    others: bool
    """Whether there may be further targets."""


class Context(NamedTuple):
    """What a node stands for."""

    condition: int
    kind: Kind


class Contexts(NamedTuple):
    """The variables with a node for each change, and the edges that those nodes may have."""

    within: Dataset
    """The variables as they are in the reference, estimated from all that the conditions share."""
    joint: Dataset
    """The variables, then the nodes."""
    nodes: tuple[Context, ...]
    allowed: Bools
    """``[node, variable]``."""
    required: Bools
    declared: Declared
    reference: int
    compared: int
    """How many conditions' covariances were compared with the reference's."""
    doubted: Bools
    """The conditions whose differences the targets do not explain."""
    fixed: Bools
    """``[condition, variable]``: it has only one value there."""

    def extend(self, task: Task) -> Task:
        """Add the nodes to a task on the variables."""
        p, size = self.within.p, self.joint.p
        order = task.data.positions(self.within.names)
        means = p + np.flatnonzero([node.kind == "mean" for node in self.nodes])

        def extended(constraints: Constraints) -> Constraints:
            larger = Constraints.none(size)
            larger.directed[:] = larger.bidirected[:] = False
            for target, source in zip(larger, constraints.select(order), strict=True):
                target[:p, :p] = source
            larger.directed[p:, :p] = self.allowed
            larger.absent[p:, :p], larger.absent[:p, p:] = ~self.required, ~self.required.T
            # The shifts are all measured from one reference, so they correlate.
            others = ~np.eye(len(means), dtype=bool)
            larger.bidirected[np.ix_(means, means)] = others
            larger.absent[np.ix_(means, means)] = ~others
            return larger

        return replace(
            task,
            data=self.joint,
            constraints=extended(task.constraints),
            with_bows=extended(task.with_bows),
            contexts=self.joint.names[p:],
        ).select(self.joint.names)

    def search(self, method: Method, task: Task) -> tuple[Best, Contexts]:
        """Find the best graph. Return with it these nodes, less what it gives reason to doubt."""
        best = method(self._replace(allowed=np.ones_like(self.allowed)).extend(task))
        trusted = self._without(self._doubted(best.graph))
        if trusted.doubted.any() or not self.allowed.all():
            best = method(trusted.extend(task))
        return best, trusted

    def _doubted(self, graph: ADMG) -> Bools:
        """Add the conditions to which a graph gives more unnamed targets than they may have."""
        p, graph = self.within.p, graph.reordered(self.joint.names)
        targets = np.zeros_like(self.fixed)
        for node, children in zip(self.nodes, graph.directed[p:, :p], strict=False):
            targets[node.condition] |= children
        known = self.declared.known | self.fixed
        unnamed = (targets & ~known & ~known[self.reference]).sum(axis=1)
        return np.asarray(self.doubted | (unnamed > few(p) * self.declared.others))

    def _without(self, doubted: Bools) -> Contexts:
        """Take some conditions' effects out of the data, and keep the whole as another reading."""
        if not doubted.any():
            return self
        p, joint = self.within.p, self.joint
        lost = np.flatnonzero(doubted[[node.condition for node in self.nodes]])
        effects = np.linalg.solve(joint.correlation[p:, p:], joint.correlation[p:, :p])
        removal = np.eye(joint.p)
        removal[:p, p + lost] = -effects[lost].T
        correlation, scale = standardise(removal @ joint.correlation @ removal.T)
        readings = *joint.alternatives, Alternative(joint.correlation, 1.0)
        joint = replace(
            joint, correlation=correlation, scale=joint.scale * scale, alternatives=readings
        )
        return self._replace(joint=joint, doubted=doubted)

    def check(self) -> Check:
        """Return the verdict on the conditions."""
        labels, doubted = self.declared.labels, self.doubted
        base, small = labels[self.reference], len(labels) - 1 - self.compared
        unchecked = f" For {small:,} of them only the means could be compared." * bool(small)
        if not doubted.any():
            evidence = f"A few targets explain how the conditions differ from {base!r}."
            return Check(ASSUMPTION, "holds", evidence + unchecked)
        which, odd = "a few" if self.declared.others else "the named", compress(labels, doubted)
        evidence = f"More than {which} targets set {listed(odd)} apart from {base!r}."
        action = "A sure claim, of an edge or a target, must also hold without those differences."
        return Check(ASSUMPTION, "fails", evidence + unchecked, action)


class _Condition(NamedTuple):
    """One condition's rows, in units of the whole table's deviations."""

    rows: Ints
    n: float
    mean: Floats
    covariance: Floats | None
    fixed: Bools


def contexts_of(data: Dataset, declared: Declared) -> Contexts:
    """Compare each condition with the reference, and make a node of each difference."""
    groups = conditions.groups(data.sampling)
    if 2 * len(groups) > sum(map(len, groups)):
        raise DataError(
            f"There are {len(groups):,} conditions, with under two rows for each. Does environment "
            "name the column of conditions?"
        )
    summaries = [_summary(data, *pair) for pair in zip(groups, declared.labels, strict=True)]
    reference = _reference(summaries, declared)
    fixed = np.array([summary.fixed for summary in summaries])
    known = declared.known | fixed
    # A target of the reference differs between it and every other condition.
    allowed = known | known[reference] | declared.others
    changes = _changes(data, summaries, reference, known, allowed)
    shared = _shared(data, summaries, changes)

    others = [c for c in range(len(summaries)) if c != reference]
    nodes = [Context(c, "mean") for c in others]
    effects = [summaries[c].mean - summaries[reference].mean for c in others]
    # Dependent rows cost a mean about twice what they cost a correlation.
    sizes = np.array([summary.n for summary in summaries]) / (
        2 - min(data.n / sum(map(len, groups)), 1)
    )
    for c, change in changes.items():
        sizes[c] *= change.credit
    blocks = [np.diag(sizes[others]) - np.outer(sizes[others], sizes[others]) / sizes.sum()]
    # Ranks and ratings change their spread when they shift, in a way that follows no effects.
    assert data.rows is not None
    bent = Sample.of(data.rows).coarse | [scale == "ranks" for scale in data.scales.values()]
    required = [*known[others]]
    for c, change in changes.items():
        for kind, direction, n, target in change.directions:
            if kind == "cut off" or not (n * direction[bent] ** 2 > _NOTICEABLE).any():
                nodes.append(Context(c, kind))
                effects.append(direction)
                blocks.append(np.array([[n]]))
                required.append(known[c] & (known[c].sum() == 1) | (np.arange(data.p) == target))

    within, joint = _datasets(data, shared, np.array(effects), block_diag(*blocks) / shared.n)
    within = replace(within, mean=summaries[reference].mean * data.scale)
    doubted = np.array([c in changes and changes[c].credit < 1 for c in range(len(groups))])
    edges = allowed[[node.condition for node in nodes]], np.array(required)
    return Contexts(
        within, joint, tuple(nodes), *edges, declared, reference, len(changes), doubted, fixed
    )


def _summary(data: Dataset, rows: Ints, label: str) -> _Condition:
    assert data.rows is not None
    values, weights = data.rows[rows], data.sampling.weights
    present = ~np.isnan(values)
    if lacking := [*compress(data.names, ~present.any(axis=0))]:
        raise DataError(
            f"The condition {label!r} has no value of {listed(lacking)}. Leave out those columns "
            "with exclude= (--exclude), or that condition's rows."
        )
    shares = present * (1.0 if weights is None else weights[rows, None])
    mean = (np.nan_to_num(values) * shares).sum(axis=0) / shares.sum(axis=0)
    n, covariance = data.n * len(rows) / len(data.rows), None
    # A column with few values may keep one of them by chance.
    fixed = np.fmax.reduce(values) == np.fmin.reduce(values)
    for j in np.flatnonzero(fixed):
        elsewhere = np.delete(data.rows[:, j], rows)
        usual = (np.sum(elsewhere == np.nanmax(values[:, j])) + 1) / (len(elsewhere) + 1)
        fixed[j] = usual ** (present[:, j].sum() - 1) < 1e-6
    if n >= _ROWS_PER_VARIABLE * data.p + 20:
        with suppress(DataError):  # A column is constant, or a function of others.
            own = data.subset(data.names, rows)
            assert own.mean is not None
            n, mean = own.n, own.mean
            covariance = own.covariance / np.outer(data.scale, data.scale) * n / (n - 1)
    return _Condition(rows, n, mean / data.scale, covariance, fixed)


def _reference(summaries: list[_Condition], declared: Declared) -> int:
    """Choose among the conditions likeliest to have no target: the largest, or the most central."""
    untargeted = ~(declared.known | [summary.fixed for summary in summaries]).any(axis=1)
    kinds = declared.controls & untargeted, untargeted, np.ones(len(summaries), bool)
    among = np.flatnonzero(next(kind for kind in kinds if kind.any()))
    sizes = np.array([len(summary.rows) for summary in summaries])
    among = among[np.argsort(-sizes[among], kind="stable")]
    among = among[_CLEARLY_LARGEST * sizes[among] > sizes[among[0]]]
    moments = np.array([summary.mean for summary in summaries])
    if all(summary.covariance is not None for summary in summaries):
        spreads = np.array([summary.covariance for summary in summaries])
        moments = np.hstack([moments, spreads.reshape(len(summaries), -1) / 2**0.5])
    distances = [np.linalg.norm(moments - moments[c], axis=1).sum() for c in among]
    return int(among[np.argmin(np.round(distances, 9))])


def _changes(
    data: Dataset, summaries: list[_Condition], reference: int, known: Bools, allowed: Bools
) -> dict[int, Change]:
    """Compare the covariance of each condition that has rows enough."""
    if (base := summaries[reference].covariance) is None:
        return {}
    moments = Moments(base, summaries[reference].n)
    return {
        c: compare(Moments(summary.covariance, summary.n), moments, known[c], allowed[c])
        for c, summary in enumerate(summaries)
        if c != reference and summary.covariance is not None
    }


def _shared(data: Dataset, summaries: list[_Condition], changes: dict[int, Change]) -> Moments:
    """Pool the covariances within conditions, with the causes of cut-off targets restored."""
    assert data.rows is not None
    parts = [change.restored for change in changes.values()]
    rest = [s for c, s in enumerate(summaries) if c not in changes and not s.fixed.any()]
    if not rest:
        raise DataError(
            "In every condition some variable has only one value. Leave out the columns that "
            "describe the conditions, with exclude= (--exclude)."
        )
    centred = replace(data, rows=conditions.within(data.rows, data.sampling))
    own = centred.subset(data.names, np.concatenate([summary.rows for summary in rest]))
    if (n := own.n - len(rest)) <= data.p:
        raise DataError(
            f"Beside their means, the conditions leave {max(n, 0):,} rows for the covariance of "
            f"{data.p} variables. Does environment name the column of conditions?"
        )
    parts.append(Moments(own.covariance / np.outer(data.scale, data.scale) * own.n / n, n))
    total = sum(part.n for part in parts)
    return Moments(np.sum([part.n / total * part.covariance for part in parts], axis=0), total)


def _datasets(
    data: Dataset, shared: Moments, effects: Floats, spread: Floats
) -> tuple[Dataset, Dataset]:
    """Return the variables alone, and with nodes that have these effects and this covariance."""

    def joined(covariance: Floats) -> tuple[Floats, Floats]:
        cross = spread @ effects
        return standardise(np.block([[covariance + effects.T @ cross, cross.T], [cross, spread]]))

    alternatives = []
    for correlation, share in data.alternatives:
        moved = shared.covariance + correlation - data.correlation
        usable = moved if is_regular(moved) else shared.covariance
        alternatives.append(Alternative(joined(usable)[0], share))
    stem = "context".ljust(max(map(len, data.names)), "_")  # So that no variable has the name.
    names = (*data.names, *(f"{stem}{k + 1}" for k in range(len(effects))))
    n, (correlation, scale) = round(shared.n), joined(shared.covariance)
    scale[: data.p] *= data.scale
    joint = Dataset(names, n, correlation, scale, alternatives=(*alternatives,), plain=data.plain)
    correlation, scale = standardise(shared.covariance)
    kept = "missing_cells", "source", "reading", "variables", "outliers", "plain", "notes", "checks"
    described = {name: getattr(data, name) for name in kept}
    return Dataset(data.names, n, correlation, scale * data.scale, **described), joint
