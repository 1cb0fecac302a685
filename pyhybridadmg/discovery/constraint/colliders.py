"""The conservative rule (Ramsey et al. 2006) and the majority rule (Colombo and Maathuis 2014).

Both judge an unshielded triple ``a, b, c`` by every subset of the neighbours of ``a``, and of
``c``, that separates the two: is ``b`` in none of them, in all, or in some?
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pyhybridadmg.discovery.constraint.search import Search
from pyhybridadmg.graphs.reach import set_rows
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.independence.queries import EXHAUSTED, Queries

Triple = tuple[int, int, int]

_BATCH = 4_096
"""The queries whose tallies are held at once. It is even, so a pair's two stay together."""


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
    for (a, b, c), votes, total in _count_separating_sets(search, sketch, triples):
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


def _count_separating_sets(
    search: Search, sketch: Sketch, triples: Iterable[Triple]
) -> Iterator[tuple[Triple, int, int | None]]:
    """Yield each triple, the separating sets that hold its middle, and all; None if cut short."""
    middles: dict[tuple[int, int], list[int]] = {}
    for a, b, c in triples:
        middles.setdefault((a, c), []).append(b)
    ends = np.array(list(middles), np.int64).reshape(-1, 2)
    xs, ys = ends.ravel(), ends[:, ::-1].ravel()
    pools = set_rows(sketch.adjacent)
    largest = int(pools.sum(axis=1).max())
    everything = Queries(xs, ys, pools, 0, largest, np.zeros_like(pools), count_all=True)
    with search.tester.progress("Checking colliders", everything):
        for start in range(0, len(xs), _BATCH):
            part = slice(start, start + _BATCH)
            answers = search.tester.answer(everything._replace(xs=xs[part], ys=ys[part]))
            finished = (answers.status == EXHAUSTED).reshape(-1, 2).all(axis=1).tolist()
            tallies = answers.votes.reshape(len(finished), 2, -1).tolist()
            pairs = xs[part].reshape(-1, 2).tolist()
            for (a, c), done, (from_a, from_c) in zip(pairs, finished, tallies, strict=True):
                for b in middles[a, c]:
                    votes = _votes(from_a, sketch.adjacent[a], b)
                    votes += _votes(from_c, sketch.adjacent[c], b)
                    yield (a, b, c), votes, from_a[-1] + from_c[-1] if done else None


def _votes(tally: list[int], pool: int, node: int) -> int:
    return tally[(pool & (1 << node) - 1).bit_count()] if pool >> node & 1 else 0
