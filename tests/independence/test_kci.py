import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyhybridadmg as ha
from pyhybridadmg.independence import kci

SHAPES = (np.tanh, np.square, lambda v: np.sin(2 * v), np.abs)


def fork(seed, n, given, link=0.0):
    """Columns 0 and 1 are nonlinear in the rest, and share a cause of strength `link`."""
    rng = np.random.default_rng(seed)
    causes, shared = rng.standard_normal((n, given)), rng.standard_normal(n)
    middle = causes.sum(axis=1) / np.sqrt(given or 1)
    x, y = (rng.choice(SHAPES)(middle) + 0.5 * rng.standard_normal(n) for _ in range(2))
    return np.column_stack([x + link * shared, y + link * shared**2, causes])


@pytest.mark.parametrize("given", [0, 1, 2])
def test_the_level_holds_under_a_nonlinear_null(given):
    p_values = [ha.KCI(fork(seed, 300, given))(0, 1, range(2, 2 + given)) for seed in range(200)]
    assert np.mean(np.less(p_values, 0.05)) < 0.09
    assert 0.38 < np.mean(p_values) < 0.62


def test_fisher_z_does_not_hold_that_level():
    assert np.mean([ha.FisherZ(fork(seed, 300, 1))(0, 1, [2]) < 0.05 for seed in range(50)]) > 0.3


def test_it_finds_dependence_that_fisher_z_misses():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(20):
        z, u, v = rng.standard_normal((3, 300))
        rows = np.column_stack([z + u, z + np.cos(2 * u) + 0.3 * v, z])
        found.append([ha.KCI(rows)(0, 1, [2]) < 0.01, ha.FisherZ(rows)(0, 1, [2]) < 0.01])
    kernel, linear = np.mean(found, axis=0)
    assert kernel >= 0.9
    assert linear <= 0.1


@pytest.mark.parametrize("given", [[], [2], [2, 3]])
def test_the_low_rank_form_agrees_with_full_kernel_matrices(given):
    n = 250
    rows = fork(1, n, 2, link=0.2)
    scores = stats.zscore(stats.norm.ppf((stats.rankdata(rows, axis=0) - 0.5) / n))
    centre = np.eye(n) - 1 / n

    def kernel(points):
        return centre @ np.exp(-np.square(points[:, None] - points).sum(axis=2) / 2) @ centre

    z = scores[:, given] / (kci._GIVEN_WIDTH * np.sqrt(len(given) or 1))
    ridge = kci._ridge(n)
    left_over = ridge * np.linalg.inv(kernel(z) + ridge * np.eye(n))
    x, y = (
        left_over
        @ kernel(np.column_stack([scores[:, v] / kci._TESTED_WIDTH, kci._GIVEN_SHARE * z]))
        @ left_over
        for v in (0, 1)
    )
    twice = left_over @ left_over
    inflation = np.sqrt(np.diag(twice @ twice)) / np.diag(twice)
    weights = np.linalg.eigvalsh(x * y * np.outer(inflation, inflation))
    null = np.random.default_rng(0).chisquare(1, (20_000, n)) @ weights
    assert ha.KCI(rows)(0, 1, given) == pytest.approx(np.mean(null > np.sum(x * y)), abs=0.03)


def test_order_and_increasing_transformations_do_not_matter():
    rows = fork(2, 200, 2, link=0.2)
    p_value = ha.KCI(rows)(0, 1, [2, 3])
    assert ha.KCI(np.exp(rows[::-1]))(1, 0, [3, 2]) == pytest.approx(p_value, rel=1e-6)


def test_a_variable_that_the_set_determines_is_independent_of_all():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 3, 300)
    rows = np.column_stack([level == 1, level + rng.standard_normal(300), level])
    assert ha.KCI(rows)(0, 1, [2]) > 0.05


@pytest.mark.parametrize(
    ("search", "expected"),
    [("pc", "a -> c; b -> c; c -> d"), ("fci", "a o-> c; b o-> c; c -> d"), ("rfci", None)],
)
def test_the_searches_find_a_nonlinear_collider(search, expected):
    a, b, u, v = np.random.default_rng(0).standard_normal((4, 1000))
    c = a**2 + b**2 + 0.5 * u
    rows = pd.DataFrame({"a": a, "b": b, "c": c, "d": np.tanh(c - 2) + 0.5 * v})
    graph = getattr(ha, search)(rows, indep_test="kci", alpha=0.01).graph
    assert graph == type(graph).parse(expected or "a o-> c; b o-> c; c -> d")
    assert getattr(ha, search)(rows, alpha=0.01).graph != graph


def test_it_needs_rows_and_refuses_too_many(monkeypatch):
    with pytest.raises(ha.DataError, match="rows"):
        ha.KCI(ha.Covariance(np.eye(2), n=100))
    monkeypatch.setattr(kci, "_MAX_NUMBERS", 1000)
    with pytest.raises(ha.DataError, match="too many"):
        ha.KCI(fork(0, 100, 1))


@pytest.mark.parametrize("level", [0.3, 0.01, 1e-5])
def test_the_quick_verdict_is_that_of_the_p_value(level):
    rng, verdicts = np.random.default_rng(0), set()
    for strength in np.linspace(0, 0.4, 60):
        x, noise, z = rng.standard_normal((3, 300))
        test = ha.KCI(np.c_[x, noise + strength * x**2, z], width=0.5)
        for given in [], [2]:
            verdicts.add((test.rejects(0, 1, given, level), test(0, 1, given) < level))
    assert verdicts == {(False, False), (True, True)}
