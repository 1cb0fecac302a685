"""The conservative rule (Ramsey et al. 2006) and the majority rule (Colombo and Maathuis 2014).

Both judge an unshielded triple ``a, b, c`` by every subset of the neighbours of ``a``, and of
``c``, that separates the two: is ``b`` in none of them, in all, or in some?
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pyhybridadmg.discovery.constraint.search import Search
from pyhybridadmg.graphs.reach import set_rows
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.independence.questions import EXHAUSTED, Questions

Triple = tuple[int, int, int]


def judge_triples(
    search: Search,
    sketch: Sketch,
    triples: Iterable[Triple],
    *,
    majority: bool,
    need_evidence: bool,
) -> None:
    """Mark each triple ambiguous, or make its separating set agree with the verdict.

    Where no subset separates the ends, the triple is a collider, or with `need_evidence` it is
    ambiguous. After Possible-D-SEP that case is no sign of trouble.
    """
    for (a, b, c), votes, total in _poll(search, sketch, list(triples)):
        if total is None or (2 * votes == total > 0 if majority else 0 < votes < total):
            sketch.doubt(a, b, c)
            continue
        if need_evidence and not total:
            sketch.doubt(a, b, c)
        for pair in (a, c), (c, a):
            given = search.separators.pop(pair, ())
            if 2 * votes <= total:
                given = tuple(node for node in given if node != b)
            elif b not in given:
                given = (*given, b)
            if given:
                search.separators[pair] = given


def _poll(
    search: Search, sketch: Sketch, triples: list[Triple]
) -> Iterator[tuple[Triple, int, int | None]]:
    """Yield the separating sets that hold each triple's middle, and all; None if cut short."""
    if not triples:
        return
    ends = dict.fromkeys(pair for a, _, c in triples for pair in [(a, c), (c, a)])
    row = {pair: q for q, pair in enumerate(ends)}
    xs, ys = np.array(list(ends), np.int64).T.copy()
    pools = set_rows(sketch.adjacent)
    largest = int(pools.sum(axis=1).max())
    questions = Questions(xs, ys, pools, 0, largest, np.zeros_like(pools), poll=True)
    with search.examiner.progress("Checking colliders", questions):
        answers = search.examiner.answer(questions)
    for a, b, c in triples:
        votes = total = 0
        for x, y in (a, c), (c, a):
            total += int(answers.votes[row[x, y], -1])
            if pools[x, b]:
                position = (sketch.adjacent[x] & (1 << b) - 1).bit_count()
                votes += int(answers.votes[row[x, y], position])
        finished = answers.status[row[a, c]] == answers.status[row[c, a]] == EXHAUSTED
        yield (a, b, c), votes, total if finished else None
