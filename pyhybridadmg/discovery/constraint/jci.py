"""What joint causal inference assumes of context variables (Mooij, Magliacane and Claassen 2020).

1. No system variable, that is, no other variable, causes a context variable.
2. No context variable is confounded with a system variable.
3. Each pair of context variables is confounded, and neither causes the other.
"""

import numpy as np

from pyhybridadmg.discovery.constraint.search import Search
from pyhybridadmg.graphs.reach import bits, members
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.marks import HEAD, TAIL


def join_contexts(search: Search) -> None:
    """Under the third assumption, keep the edges among the context variables without a test."""
    if search.options.jci == "123":
        context = search.options.context_vars
        search.to_test[np.ix_(context, context)] = False


def orient(search: Search, sketch: Sketch) -> None:
    """Put in the marks that the assumptions give, and then the heads of unshielded colliders.

    Under the second, a collider at a context variable contradicts the assumptions unless both its
    ends are context variables. As in pcalg, one with a single such end still overrules "12".
    """
    jci, context = search.options.jci, bits(search.options.context_vars)
    for c in members(context):
        for other in members(sketch.adjacent[c] & (-1 if jci == "123" else ~context)):
            sketch.put(c, other, HEAD)
            if jci != "1" and not context >> other & 1:
                sketch.put(other, c, TAIL)

    def is_no_collider(a: int, b: int, c: int) -> bool | None:
        if jci != "1" and context >> b & 1 and (jci == "123" or not context & (1 << a | 1 << c)):
            return True
        return search.separates(a, b, c)

    for a, b in sketch.collider_edges(is_no_collider):
        sketch.put(a, b, HEAD)
    if jci == "12" and any(sketch.near[HEAD][c] & ~context for c in members(context)):
        search.notes.append(
            "The tests put an arrowhead at a context variable from a system variable, which "
            "contradicts jci='12'. As in pcalg, the tests prevail."
        )
