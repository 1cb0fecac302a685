import numpy as np
import pytest

from pyhybridadmg.discovery.experiments.changes import Moments, compare

WEIGHTS = np.diag([0.8, -0.7, 0.9, 0.6, 0.7], 1)
ERRORS = np.eye(6) + 0.5 * (np.eye(6)[[2]].T @ np.eye(6)[[4]] + np.eye(6)[[4]].T @ np.eye(6)[[2]])
TOTAL = np.linalg.inv(np.eye(6) - WEIGHTS)
NONE, ALL = np.zeros(6, bool), np.ones(6, bool)


def covariance(cut=(), spread=2.0, scaled=(), weights=WEIGHTS):
    weights, errors = weights.copy(), ERRORS.copy()
    for t in cut:
        weights[:, t] = errors[t] = errors[:, t] = 0
        errors[t, t] = spread
    for t, factor in scaled:
        errors[t, t] *= factor
    total = np.linalg.inv(np.eye(6) - weights)
    return total.T @ errors @ total


def change(matrix, known=NONE):
    return compare(Moments(matrix, 2000), Moments(covariance(), 4000), known, ALL)


@pytest.mark.parametrize("factor", [0.4, 3.0])
def test_a_changed_variance_points_along_the_total_effects(factor):
    [(kind, effects, *_)] = change(covariance(scaled=[(2, factor)])).directions
    assert kind == "variance"
    assert effects / effects[2] == pytest.approx(TOTAL[2], abs=1e-9)


@pytest.mark.parametrize("cut", [[2], [4], [1, 4]])
@pytest.mark.parametrize("spread", [1e-4, 2.0])
def test_cuts_are_found_and_undone(cut, spread):
    found = change(covariance(cut, spread))
    assert {(d.kind, d.target) for d in found.directions} <= {("cut off", t) for t in [*cut, None]}
    assert sorted(int(np.flatnonzero(d.effects == 1)[0]) for d in found.directions) == cut
    assert found.restored.covariance == pytest.approx(covariance(), abs=1e-4)


def test_a_changed_weight_is_not_taken_for_two_variances():
    weights = WEIGHTS.copy()
    weights[2, 3] = 0.4
    found = change(covariance(weights=weights))
    assert (found.directions, found.restored.n) == ([], 0)
    assert found.credit < 1


def test_a_rise_and_a_fall_are_used_if_two_targets_are_known():
    matrix = covariance(scaled=[(1, 3.0), (5, 0.3)])
    assert len(change(matrix, np.isin(range(6), [1, 5])).directions) == 2


@pytest.mark.parametrize(("p", "m"), [(3, 40), (16, 90), (16, 300), (60, 270)])
def test_chance_rarely_looks_like_a_change(p, m):
    rng, flagged = np.random.default_rng(p + m), 0
    for _ in range(200):
        pair = (Moments(np.cov(rng.standard_normal((p, n + 1))), n) for n in (m, 2 * m))
        found = compare(*pair, np.zeros(p, bool), np.ones(p, bool))
        flagged += bool(found.directions) or found.credit < 1
    assert flagged <= 4
