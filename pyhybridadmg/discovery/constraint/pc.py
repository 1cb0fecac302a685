"""The PC algorithm (Spirtes et al. 2000), for data with no hidden confounders."""

import numpy as np

from pyhybridadmg.discovery.constraint.colliders import judge_triples
from pyhybridadmg.discovery.constraint.options import DEFAULTS, Options
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.search import Source, searching
from pyhybridadmg.discovery.constraint.skeleton import find_skeleton
from pyhybridadmg.errors import KnowledgeError
from pyhybridadmg.graphs.constraints import Constraints
from pyhybridadmg.graphs.meek import apply_meek_rules, direct
from pyhybridadmg.graphs.types import PDAG
from pyhybridadmg.marks import CIRCLE, TAIL
from pyhybridadmg.runtime.control import Control


def pc(
    source: Source,
    options: Options = DEFAULTS,
    constraints: Constraints | None = None,
    control: Control | None = None,
) -> ConstraintResult:
    """Find the skeleton, orient its colliders, and apply Meek's rules."""
    if constraints is not None:
        constraints = without_confounders(constraints, source.names)
    with searching(source, options, constraints, control) as search:
        find_skeleton(search)
        sketch = search.sketch()
        if options.conservative or options.maj_rule:
            triples = sketch.unshielded_triples()
            judge_triples(search, sketch, triples, majority=options.maj_rule, need_evidence=True)
    for a, b in sketch.collider_edges(search.separates):
        direct(sketch, a, b, mark_conflicts=options.solve_confl)
    apply_meek_rules(sketch, fourth=constraints is not None, mark_conflicts=options.solve_confl)
    marks = sketch.marks()
    marks[marks == CIRCLE] = TAIL
    return search.result("pc", PDAG.from_marks(search.names, marks), sketch)


def without_confounders(constraints: Constraints, names: tuple[str, ...]) -> Constraints:
    """Return the constraints with ``<->`` ruled out, and refuse any that require it."""
    only_confounded = ~(constraints.absent | constraints.directed | constraints.directed.T)
    for a, b in np.argwhere(np.triu(only_confounded, 1)).tolist():
        raise KnowledgeError(
            f"PC assumes no hidden confounders, so it cannot require {names[a]} <-> {names[b]}. "
            "Use FCI."
        )
    return constraints._replace(bidirected=np.zeros_like(constraints.bidirected))
