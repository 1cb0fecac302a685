import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pyhybridadmg import DataError, learn, load, simulate
from pyhybridadmg.data.intake import whole_rows


def with_gaps(rows, share, seed=0):
    return np.where(np.random.default_rng(seed).random(np.shape(rows)) < share, np.nan, rows)


def test_em_finds_the_maximum_of_the_observed_likelihood(frame):
    rows = with_gaps(stats.zscore(frame.to_numpy()), 0.2)
    seen = ~np.isnan(rows)

    def moments(x):
        root = np.zeros((4, 4))
        root[np.tril_indices(4)] = x[4:]
        return x[:4], root @ root.T

    def cost(x):
        mean, covariance = moments(x)
        total = 0
        for o in np.unique(seen[seen.any(axis=1)], axis=0):
            part, block = rows[(seen == o).all(axis=1)][:, o] - mean[o], covariance[np.ix_(o, o)]
            total += len(part) * np.linalg.slogdet(block)[1]
            total += np.sum(part.T * np.linalg.solve(block, part.T))
        return total

    start = np.r_[np.zeros(4), np.eye(4)[np.tril_indices(4)]]
    mean, covariance = moments(optimize.minimize(cost, start).x)
    dataset = load(rows)
    np.testing.assert_allclose(dataset.mean, mean, atol=1e-3)
    np.testing.assert_allclose(dataset.covariance, covariance, atol=1e-3)


def test_the_effective_n_follows_its_definition():
    rows = np.random.default_rng(1).standard_normal((400, 5)) @ np.triu(np.ones((5, 5)))
    dataset = load(with_gaps(rows, 0.2))
    full = np.diag(np.linalg.inv(dataset.covariance))
    shares = np.zeros(dataset.rows.shape)
    for share, seen in zip(shares, ~np.isnan(dataset.rows), strict=True):
        share[seen] = np.diag(np.linalg.inv(dataset.covariance[np.ix_(seen, seen)])) / full[seen]
    least = (shares.T @ shares).min()
    assert dataset.n == int(least * np.log(least) / np.log(len(shares)))


def test_wide_rows_with_many_gaps_reach_the_fixed_point_of_a_naive_em():
    rng = np.random.default_rng(4)
    rows = with_gaps(rng.standard_normal((1500, 30)) + rng.standard_normal((1500, 1)), 0.35)
    dataset = load(rows, plain=True)
    sigma, total = dataset.covariance, np.zeros((30, 30))
    for row in rows - dataset.mean:
        o = ~np.isnan(row)
        slopes = np.linalg.solve(sigma[np.ix_(o, o)], sigma[o])
        total += np.outer(*[row[o] @ slopes] * 2) + sigma - sigma[:, o] @ slopes
    np.testing.assert_allclose(total / len(rows), sigma, atol=1e-4)


def test_half_of_the_cells_missing_still_gives_sure_claims_that_are_true():
    truth = simulate(30, 2000, max_in_degree=2, seed=1)
    result = learn(with_gaps(truth.data, 0.5), effort=0.2)
    sure = result.probabilities().to_numpy() > 0.9
    assert 60 < result.n < 250  # A pair has about 500 rows.
    assert sure.sum() > 0.4 * truth.graph.adjacent.sum()
    assert truth.graph.adjacent[sure].mean() > 0.95


def test_a_time_limit_ends_em_and_leaves_the_least_evidence():
    rows = with_gaps(simulate(12, 2000, seed=2).data, 0.3)
    result = learn(rows, time_limit=1e-9)
    assert (result.cut_short, result.n) == ("time limit", 13)
    assert "cut short before it converged" in str(result)
    assert load(rows).n > 100


def test_a_true_independence_is_rejected_no_more_often_than_on_complete_data():
    rng = np.random.default_rng(2)
    statistics = []
    for seed in range(300):
        chain = rng.standard_normal((200, 3)) @ [[1, 2, 4], [0, 1, 2], [0, 0, 1]]
        dataset = load(with_gaps(chain, 0.25, seed))
        k = np.linalg.inv(dataset.correlation)
        statistics.append(
            np.arctanh(k[0, 2] / np.sqrt(k[0, 0] * k[2, 2])) ** 2 * (np.array([dataset.n, 200]) - 4)
        )
    effective, nominal = np.mean(np.array(statistics) > stats.chi2.isf(0.05, 1), axis=0)
    assert effective <= 0.05
    assert nominal > 0.15


def test_each_policy_says_what_it_did(frame):
    frame.iloc[[3, 5, 8], 0] = frame.iloc[[5, 9], 2] = np.nan
    used = load(frame)
    assert used.missing_cells == 5
    assert 56 <= used.n < 60
    assert "5 of 240 cells were missing, in 4 of 60 rows" in used.notes[0]
    assert f"n = {used.n}" in used.notes[0]
    for dropped in (load(frame, missing="drop"), whole_rows(used), load(used, missing="drop")):
        np.testing.assert_allclose(dropped.covariance, frame.dropna().cov(ddof=0))
        (note,) = dropped.notes
        assert note.startswith("Dropped")
        assert "n = 56" in note
    with pytest.raises(DataError, match="'age' and 'pay': 5 in all, the first in row 4"):
        load(frame, missing="error")


def test_order_and_units_do_not_matter(frame):
    rows = with_gaps(frame, 0.15)
    plain, moved = load(rows), load(rows[::-1, ::-1] * [1e-9, 1e9, 1, 1] + [0, 0, 1e9, 0])
    assert plain.n == moved.n
    np.testing.assert_allclose(plain.correlation, moved.correlation[::-1, ::-1], atol=1e-6)


def test_dependence_shows_through_the_gaps(frame):
    with pytest.raises(DataError, match="'X5' is a weighted sum of 'X1' and 'X4'"):
        load(with_gaps(frame.assign(z=frame.age + frame.bp), 0.15))
    wide = np.random.default_rng(0).standard_normal((20, 30))
    wide[:, 9] = wide[:, 2]
    with pytest.raises(DataError, match=r"'X10' is a copy, .* 'X3'"):
        load(with_gaps(wide, 0.1))


def test_wide_data_with_gaps_stays_near_the_complete_correlations():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((30, 50)) + rng.standard_normal((30, 1))
    dataset = load(with_gaps(rows, 0.03))
    assert 15 < dataset.n < 30
    assert np.abs(dataset.correlation - np.corrcoef(rows.T)).mean() < 0.04


def test_columns_never_seen_together_are_refused(frame):
    frame.iloc[:30, 0] = frame.iloc[30:, 1] = np.nan
    with pytest.raises(DataError, match="Only 0 rows have both 'age' and 'bmi'"):
        load(frame)


@pytest.mark.parametrize("others_have_gaps", [False, True])
def test_selecting_columns_equals_loading_only_them(others_have_gaps):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 4)).cumsum(axis=1), columns=[*"abc", "rare"])
    frame.loc[20:, "rare"] = np.nan
    frame.loc[: 29 if others_have_gaps else -1, "b"] = np.nan
    frame.loc[15:19, "b"] = 1.0 + rng.normal(size=5)
    whole = load(frame)
    assert whole.counts.tolist() == frame.count().tolist()
    assert whole.select(whole.names[::-1]).n == whole.n < 30

    selected, loaded = whole.select(["c", "a", "b"]), load(frame, columns=["c", "a", "b"])
    assert (selected.n, selected.notes) == (loaded.n, loaded.notes)
    assert selected.n > 250
    np.testing.assert_allclose(selected.covariance, loaded.covariance)
    np.testing.assert_allclose(selected.mean, loaded.mean)
