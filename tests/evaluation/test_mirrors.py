"""The bootstrap of pc, fci, rfci and ges, and the questions in crosscheck."""

from collections import Counter

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE

ROWS = ha.random_model(ha.ADMG.parse("d -> b <- a; b -> c; e -> f"), seed=2).sample(150)


@pytest.mark.parametrize("method", ["pc", "fci", "rfci", "ges"])
def test_the_shares_are_those_of_running_the_method_on_each_resample(method):
    options = {"penalty": 3} if method == "ges" else {"alpha": 0.2}
    found, seen = ha.bootstrap(ROWS, 20, method=method, seed=5, **options), Counter()
    for number in range(20):
        rows = ROWS.iloc[np.random.default_rng([5, number]).integers(150, size=150)]
        graph = getattr(ha, method)(rows, **options).graph
        seen.update([*graph.edges, *(frozenset(edge[::2]) for edge in graph.edges)])
    for a in ROWS:
        for b in ROWS.columns.drop(a):
            assert found.frequency(a, b) == seen[frozenset((a, b))] / 20
            certain = seen[a, "->", b] + seen[a, "--o", b]
            assert found.frequency(a, b, "->", "certain") == certain / 20


def test_a_circle_or_an_undirected_edge_splits_the_vote():
    rows = ROWS[["e", "f"]]
    assert ha.bootstrap(rows, 4, method="pc").frequency("f", "e", "->") == 1 / 2
    assert ha.bootstrap(rows, 4, method="fci").frequency("f", "e", "->") == 1 / 3
    known = ha.Knowledge(forbidden="e -> f")
    assert ha.bootstrap(rows, 4, method="ges", knowledge=known).frequency("f", "e", "->") == 1


def test_independence_tests_take_more_variables_than_rows_and_gaps():
    wide = np.random.default_rng(0).standard_normal((20, 25))
    assert ha.bootstrap(wide, 3, method="pc").replicates == 3
    gappy = ROWS.mask(np.random.default_rng(0).random(ROWS.shape) < 0.1)
    assert ha.bootstrap(gappy, 3, method="rfci").frequency("e", "f") == 1
    with pytest.raises(ha.SettingError, match="only Fisher's z"):
        ha.bootstrap(ROWS, 3, method="pc", indep_test="kci")


class Contrary:
    """A backend that passes every set, and finds no effect."""

    fci = staticmethod(NATIVE.fci)

    def adjustment(self, *_):
        return True

    def ida(self, *_):
        return np.zeros((1, 1))


def test_crosscheck_notices_wrong_answers_and_missing_methods():
    found = ha.crosscheck(ROWS, ["adjustment", "ida", "joint_ida"], backend=Contrary())
    assert [check.agrees for check in found.checks] == [False, False, None]
    assert "Native: " in found["adjustment"].remark
    assert found["ida"].numbers[0].size > 0.1
