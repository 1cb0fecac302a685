"""Searching a table in which a few columns have far fewer values than the rest.

One likelihood has one sample size, and such a column would lower it for every edge. So the graph
among the other columns is found first, on their own evidence. It is then held fixed while the
nearly empty columns get their edges, at the sample size that they have.

Earlier periods of a series are added last too. Errors that persist make each edge need a lagged
twin, so one score over all the columns would prefer a single ``<->`` to the two arrows.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Bools
from pyhybridadmg.data.coverage import NEARLY_EMPTY, nearly_empty
from pyhybridadmg.data.messages import listed
from pyhybridadmg.discovery.best import Method
from pyhybridadmg.discovery.task import Best, Task
from pyhybridadmg.graphs.constraints import Constraints

_PLAIN_GAIN: Final = 100.0
"""An edge that would gain this much from the few rows alone can be judged on them."""


def fullest_first(method: Method, task: Task) -> Best:
    """Run a method on the fullest columns, and add the others a level of emptiness at a time."""
    data = task.data
    last = nearly_empty(data) & (NEARLY_EMPTY * data.counts <= data.counts.min())
    if not last.any():
        return _present_first(method, task)
    names = np.array(data.names, object)
    core = fullest_first(method, task.select(names[~last].tolist()))
    best = method(_around(core, task, last, data.n))
    note = (
        f"There are few values in {listed(names[last])}, whose edges rest on n = {data.n:,}. "
        f"Those among the other columns rest on n = {core.task.data.n:,}, and may pass through it."
    )
    notes = tuple(dict.fromkeys([*core.notes, note, *best.notes]))
    return best._replace(core=core, notes=notes)


def _present_first(method: Method, task: Task) -> Best:
    """Run a method on what the past leaves unexplained of the present, and then add the past."""
    names = np.array(task.data.names, object)
    past = np.array([task.data.variable(name).lag > 0 for name in names])
    if past.all() or not past.any():
        return method(task)
    present = task.select(names[~past].tolist())
    news = task.data.given(names[past].tolist()).select(present.data.names)
    core = method(replace(present, data=news))
    best = method(_around(core, task, past, 0))
    # The draws hold nothing, or a lag's edges would be sure given one direction of the present's.
    free = replace(best.task, with_bows=_with_factors_of(core, task).with_bows)
    return best._replace(task=free, core=core, notes=tuple(dict.fromkeys(core.notes + best.notes)))


def _around(core: Best, task: Task, last: Bools, n: int) -> Task:
    """Return the task of adding the `last` columns to a graph, with `n` rows to overrule it."""
    task, size = _with_factors_of(core, task), task.data.p + core.task.hidden
    place = [*map(task.data.names.index, core.graph.observed), *range(task.data.p, size)]
    constraints, with_bows = (
        _holding(open_, place, core, n) for open_ in (task.constraints, task.with_bows)
    )
    start = None
    if task.hidden:  # The new columns come last in `padded`, and go to their places.
        start = core.candidate.padded(size).select(np.argsort([*place, *np.flatnonzero(last)]))
    return replace(task, constraints=constraints, with_bows=with_bows, factors=0, start=start)


def _with_factors_of(core: Best, task: Task) -> Task:
    """Give a task a graph's factors, which may keep their children."""
    children = {child for factor in core.graph.hidden for child in core.graph.children(factor)}
    return task.with_factors(core.task.hidden, [*map(task.data.names.index, children)])


def _holding(constraints: Constraints, place: list[int], core: Best, n: int) -> Constraints:
    """Allow the core's pairs only the edges that they have.

    An edge may go only where the few rows are enough to show that a new column explains it.
    """
    directed, bidirected, absent, later = (matrix.copy() for matrix in constraints)
    square = np.ix_(place, place)
    directed[square], bidirected[square] = core.graph.directed, core.graph.bidirected
    weights, errors = core.estimate[:2]
    # The variance that a parent keeps beside all the other columns bounds its gain from below.
    kept = 1 / np.diag(np.linalg.inv(core.task.data.correlation))
    kept = np.pad(kept, (0, core.task.hidden))
    variances = np.diag(errors)
    gains = weights**2 * kept[:, None] / variances + errors**2 / np.outer(variances, variances) / 2
    absent[square] &= ~core.graph.adjacent | (n * (gains + gains.T) > _PLAIN_GAIN)
    return Constraints(directed, bidirected, absent, later)
