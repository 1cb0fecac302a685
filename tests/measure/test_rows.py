"""Junk rows, and dependence between rows that nobody declared."""

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.measure import sample

JUNK = [3, 700, 701, 1500, 1999]


def with_junk(frame):
    frame = frame.copy()
    noise = np.random.default_rng(5).standard_normal((len(JUNK), frame.shape[1]))
    frame.iloc[JUNK] = 8 * frame.std().to_numpy() * (noise + np.sign(noise))
    return frame


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("fault", ["none", "skew", "gaps"])
def test_junk_is_set_aside_and_named(simulate, monkeypatch, fault, sampled):
    if sampled:
        monkeypatch.setattr(sample, "ROWS", 1200)
    frame = with_junk(simulate())
    if fault == "skew":
        frame[["a", "b"]] = np.exp(frame[["a", "b"]])
    if fault == "gaps":
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    data = ha.load(frame, na_values=[])
    assert data.outliers == tuple(row + 1 for row in JUNK)
    assert "Rows 4, 701, 702, 1501, 2000 are far" in " ".join(data.notes)
    clean = ha.load(frame.drop(index=JUNK), outliers="keep")
    np.testing.assert_allclose(data.correlation, clean.correlation)
    assert len(ha.load(frame, outliers="keep", na_values=[]).rows) == 2000


@pytest.mark.parametrize("seed", range(3))
def test_the_tails_of_closely_tied_columns_are_not_junk(seed):
    rows = np.random.default_rng(seed).standard_normal((1000, 8))
    rows[0, 0] = 7
    rows[:, 1:6] = rows[:, :1] + 0.02 * rows[:, 1:6]
    rows[:, 6] = rows[:, 1] + rows[:, 7] + 0.02 * rows[:, 6]
    assert set(ha.load(rows).outliers) <= {1}


def test_one_slip_of_the_decimal_mark_is_junk(simulate):
    frame = simulate(300) + 50
    frame.loc[17, "c"] *= 100
    assert ha.load(frame).outliers == (18,)


@pytest.mark.parametrize("treated", [3, 10, 40])
@pytest.mark.parametrize("recorded", ["indicator", "dose", "not at all"])
def test_the_few_treated_are_never_junk(simulate, treated, recorded):
    dose = np.zeros(2000)
    dose[np.random.default_rng(0).choice(2000, treated, False)] = (
        np.linspace(0.7, 2, treated) if recorded == "dose" else 1
    )
    frame = simulate(act=lambda name, value: value + 12 * dose * (name == "b"))
    assert not ha.load(frame if recorded == "not at all" else frame.assign(t=dose)).outliers


def test_heavy_tails_are_not_junk_but_lower_n_if_rows_share_them(simulate):
    own = ha.load(simulate(errors=lambda rng, shape: rng.standard_t(4, shape)))
    assert own.n >= 1998

    def errors(rng, shape):
        return rng.standard_normal(shape) * rng.choice([1, 3**0.5], (shape[0], 1))

    shared = ha.load(simulate(8000, errors=errors))
    assert not shared.outliers
    assert shared.n == pytest.approx(8000 / 1.25, rel=0.06)  # E[s⁴] / E[s²]² = 5 / 4.


def autoregressive(rng, shape, weight=0.8):
    values = rng.standard_normal(shape)
    for row in range(1, len(values)):
        values[row] += weight * values[row - 1]
    return values


def sites(rng, shape):
    return rng.standard_normal(shape) + 0.5 * rng.standard_normal((100, shape[1])).repeat(40, 0)


@pytest.mark.parametrize(
    ("errors", "effect"), [(autoregressive, (1 + 0.64) / (1 - 0.64)), (sites, 1 + 39 * 0.2**2)]
)
def test_dependence_divides_n_by_its_design_effect(simulate, errors, effect):
    found = [4000 / ha.load(simulate(4000, seed, errors)).n for seed in range(5)]
    assert np.mean(found) == pytest.approx(effect, rel=0.15)


@pytest.mark.parametrize("keys", ["a", "e", "ga", "ghb", "hg", "s", "r"])
def test_a_sorted_file_is_read_as_a_shuffled_one(simulate, keys):
    frame = simulate()
    frame = frame.assign(g=1.0 * (frame.b > 0), h=frame.e.round().clip(-2, 2), c=np.exp(frame.c))
    frame = frame.assign(s=frame.a + frame.d, r=frame.e.round().clip(-1, 1).map("level {}".format))
    frame.loc[::9, "a"] = np.nan
    options = {"exclude": "s", "scales": {"r": "nominal"}}
    if keys != "r":
        options = {"exclude": ["s", "r"]}
    else:
        frame = frame.drop(columns="h")
    shuffled, ordered = ha.load(frame, **options), ha.load(frame.sort_values([*keys]), **options)
    assert (ordered.n, ordered.scales) == (shuffled.n, shuffled.scales)
    np.testing.assert_allclose(ordered.correlation, shuffled.correlation, atol=1e-9)


def test_random_walks_have_no_edges_and_the_mirrors_say_why_they_find_some(shared):
    path = shared / "faults/random-walks.csv"
    assert not ha.learn(path).graph.edges
    assert not ha.pc(path, alpha=0.01, plain=False).graph.edges
    mirror = ha.pc(path, alpha=0.01)
    assert len(mirror.graph.edges) == 6
    assert "dependent, with lag-1 correlations of 0.97 to 0.99" in str(mirror)
    assert mirror.checks.set_index("assumption").verdict["independence of rows"] == "fails"


def test_sites_make_no_sure_claim_declared_or_not(shared):
    path = shared / "faults/clustered.csv"
    assert ha.learn(path, exclude="site").probabilities().max().max() < 0.9
    assert not ha.pc(path, cluster="site", alpha=0.01).graph.edges
    assert "Successive rows are dependent" in str(ha.pc(path, exclude="site"))
    weight = ha.fit("a -> c", path, cluster="site").estimates().iloc[0]
    assert [weight.estimate, weight.se] == pytest.approx([-0.107, 0.115], abs=5e-4)


def test_a_resample_keeps_clusters_and_stretches_whole(simulate):
    frame, rng = simulate(4000, errors=sites), np.random.default_rng(0)
    for data in (
        ha.load(frame),
        ha.load(frame.assign(s=np.arange(4000) // 40), cluster="s", within=False),
    ):
        found = pd.Series(np.arctanh(data.resample(rng).correlation[0, 4]) for _ in range(60))
        assert found.std() * data.n**0.5 == pytest.approx(1, abs=0.3)
