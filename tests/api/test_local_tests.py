import numpy as np
import pytest

import pyhybridadmg as ha

GRAPH = ha.ADMG.parse("a -> b -> c -> d; b <-> e; e -> f; a -> g -> d")


def test_each_row_is_the_partial_correlation_and_its_fisher_test():
    rows = ha.random_model(GRAPH, seed=0).sample(200)
    table = ha.local_tests(GRAPH, rows.iloc[:, ::-1].assign(site="east")).table()
    assert len(table) == 21 - 7
    for a, b, given, correlation, p_value, *_ in table.itertuples(index=False):
        inverse = np.linalg.inv(rows[[a, b, *given]].corr())
        assert correlation == pytest.approx(-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]))
        assert p_value == pytest.approx(ha.gauss_ci_test(a, b, given, rows))


def test_holms_adjustment_is_that_of_r():
    p_values = np.array([0.04, 0.01, np.nan, 0.03, 0.6])
    tests = ha.LocalTests((None,) * 5, p_values, p_values, 0.05, 10, ())
    # p.adjust(c(0.04, 0.01, NA, 0.03, 0.6), "holm")
    assert tests.p_holm == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)


def test_a_true_graph_is_seldom_rejected_and_a_missing_edge_is_named():
    model = ha.random_model(GRAPH, seed=1)
    samples = [ha.load(model.sample(300, seed=seed), plain=True) for seed in range(200)]
    assert sum(bool(ha.local_tests(GRAPH, rows).rejected) for rows in samples) <= 18
    wrong = ha.ADMG(GRAPH.nodes, [edge for edge in GRAPH.edges if edge != ("e", "->", "f")])
    found = ha.local_tests(wrong, samples[0])
    assert {*found.table().iloc[0][["a", "b"]]} == {"e", "f"}
    assert repr(found).splitlines()[3].endswith("rejected")


def test_what_cannot_be_tested_is_not_passed():
    rows = np.random.default_rng(0).standard_normal((5, 4))
    found = ha.local_tests("X1 -> X3 <- X2; X4 -> X2", rows)
    assert np.isnan(found.p_values).sum() == 1
    assert "too few rows to test 1 " in repr(found)
    assert "no independence to test" in repr(ha.local_tests("X1 -> X2", rows))


def test_the_kernel_test_sees_what_a_correlation_misses():
    a, noise = np.random.default_rng(0).standard_normal((2, 150))
    rows = np.c_[np.r_[a, -a], np.tile(a**2 + noise / 3, 2)]
    assert not ha.local_tests("X1; X2", rows).rejected
    assert ha.local_tests("X1; X2", rows, indep_test="kci").rejected
