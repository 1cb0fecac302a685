"""The knowledge that a table's lags and nominal columns imply."""

import os
from collections import defaultdict
from itertools import combinations, product

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.graphs.knowledge import Knowledge, KnowledgeLike
from pyhybridadmg.marks import Link


def with_design(knowledge: KnowledgeLike, data: Dataset, *, confounded: bool) -> KnowledgeLike:
    """Return the knowledge in terms of the data's variables, with what their design implies.

    The name of a nominal column stands for all of its levels, and nothing causes an earlier period.
    In a graph that may be `confounded`, the pairs of `free_pairs` are joined by ``<->``.
    """
    if isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.read(knowledge)
    variables = {name: data.variable(name) for name in data.names}
    derived = any(variable.column != name for name, variable in variables.items())
    if not (derived and isinstance(knowledge, Knowledge | None)):
        return knowledge
    if knowledge is not None and knowledge.in_effect() is not knowledge:
        return knowledge  # It is about to be refused, in the user's own terms.
    given = knowledge or Knowledge()
    periods: dict[int, list[str]] = defaultdict(list)
    levels: dict[str, list[str]] = defaultdict(list)
    for name, variable in variables.items():
        periods[variable.lag].append(name)
        if not variable.lag:
            levels[variable.column].append(name)

    def nodes(*names: str) -> list[str]:
        return [node for name in names for node in levels.get(name, [name])]

    def links(stated: tuple[Link, ...]) -> list[Link]:
        return [
            Link(a, e.arrow, b) for e in stated for a, b in product(nodes(e.left), nodes(e.right))
        ]

    tiers, forbidden, required = (
        [nodes(*t) for t in given.tiers],
        links(given.forbidden),
        links(given.required),
    )
    exogenous, now = nodes(*given.exogenous), periods.pop(0, [])
    if earlier := [name for names in periods.values() for name in names]:
        # What describes a cluster has no lags, and may cause the earlier periods too.
        lagged = {variables[name].column for name in earlier}
        moving = [name for name in now if variables[name].column in lagged or confounded]
        if not tiers:
            tiers = [moving]
        if not {*earlier} & {name for tier in tiers for name in tier}:
            tiers = [periods[lag] for lag in sorted(periods, reverse=True)] + tiers
        forbidden += [Link(a, "->", b) for a, b in product(moving, earlier)]
        # A variable's own past is no other variable: it may cause an exogenous one or an outcome.
        for a, b in product(variables, now):
            source, target = variables[a].column, variables[b].column
            if source != target and (b in exogenous or source in given.outcomes):
                forbidden.append(Link(a, "->", b))
        exogenous = [name for name in exogenous if name not in now]
    if confounded:
        required += [Link(a, "<->", b) for a, b in free_pairs(data)]
    return Knowledge(
        tiers,
        forbidden,
        required,
        exogenous=exogenous,
        randomized=nodes(*given.randomized),
        outcomes=nodes(*given.outcomes),
    ).in_effect()


def free_pairs(data: Dataset) -> list[tuple[str, str]]:
    """Return the pairs that correlate by construction, so that the model makes no claim on them.

    They are two levels of one nominal column, and two variables from earlier periods, whose own
    causes lie outside the table.
    """
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name in data.names:
        variable = data.variable(name)
        groups[None if variable.lag else variable.column].append(name)
    return [pair for group in groups.values() for pair in combinations(group, 2)]
