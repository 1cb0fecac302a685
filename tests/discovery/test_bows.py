import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from benchmarks.bows import instrumental_rows
from benchmarks.workloads import sparse_model
from pyhybridadmg.discovery.bows.check import find_bow
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.runtime.files import to_json

TRUTH = ha.ADMG.parse("z1 -> x <- z2; x -> y; x <-> y")
STAND_IN = ha.ADMG.parse("z1 -> x <- z2; z1 -> y <- z2; x -> y")


def check(graph, rows, **options):
    return find_bow(ha.fit(graph, rows), math.log(len(rows)), **options)


@pytest.fixture(scope="module")
def rows():
    return instrumental_rows(5000, 0)


def test_learn_reports_the_instrumental_bow_and_widens_the_effect():
    found = 0
    for seed in range(20):
        rows = instrumental_rows(10_000, seed)
        result = ha.learn(rows)
        effect = result.effect("x", "y")
        assert effect.class_high < 0.4
        if ha.fit(TRUTH, rows).bic < result.fit.bic - 0.1:
            found += 1
            assert (result.bow.cause, result.bow.effect) == ("x", "y")
            assert effect.high == effect.with_bow == pytest.approx(0.5, abs=0.06)
            assert "x -> y with x <-> y" in str(result)
    assert found >= 17


def test_the_bow_is_found_from_every_member_of_the_stand_ins_class(rows):
    gain = ha.fit(STAND_IN, rows).bic - ha.fit(TRUTH, rows).bic
    members = list(ha.equivalence_class(STAND_IN))
    assert len(members) > 10
    for member in members:
        bow = check(member, rows)
        assert (bow.cause, bow.effect, bow.gain) == ("x", "y", pytest.approx(gain, abs=1e-4))


def test_the_estimate_is_that_of_limited_information_maximum_likelihood(rows):
    both, instruments = (
        rows[list(pair)] - rows[list(pair)].mean() for pair in ("yx", ("z1", "z2"))
    )
    residuals = both - instruments.to_numpy() @ np.linalg.lstsq(instruments, both)[0]
    values, vectors = np.linalg.eig(np.linalg.solve(residuals.T @ residuals, both.T @ both))
    of_y, of_x = vectors[:, values.argmin()]
    assert check(STAND_IN, rows).estimate == pytest.approx(-of_x / of_y, abs=1e-5)


def test_the_reversed_bow_ties_and_is_shown_unless_knowledge_rules_it_out(rows):
    bow = check(STAND_IN, rows)
    [mirror] = bow.alternatives
    assert (mirror.cause, mirror.gain) == ("y", pytest.approx(bow.gain, abs=1e-4))
    assert mirror.estimate == pytest.approx(1 / bow.estimate, rel=1e-4)
    assert "Another scores the same: y -> x" in str(bow)
    for known in (ha.Knowledge(tiers=["x", "y"]), ha.Knowledge(required="x -> y")):
        assert [fit.graph for fit in check(STAND_IN, rows, knowledge=known).fits] == [TRUTH]


@pytest.mark.parametrize(
    "known", [ha.Knowledge(forbidden="x <-> y"), ha.Knowledge(required="z1 -> y; x -> y")]
)
def test_knowledge_that_excludes_the_bow_is_obeyed(rows, known):
    assert check(STAND_IN, rows, knowledge=known) is None


def test_a_bow_that_only_ties_is_not_reported(rows):
    assert check("z1 -> x -> y; z1 -> y", rows) is None


def test_a_bow_gets_no_credit_for_mending_a_poor_graph():
    rows = ha.random_model(ha.ADMG.parse("a -> x -> y; a -> y; b -> x"), seed=1).sample(5000)
    assert (
        ha.fit("a -> x -> y; x <-> y; b -> x", rows).bic < ha.fit("a -> x -> y; b -> x", rows).bic
    )
    assert check("a -> x -> y; b -> x", rows) is None


def test_a_bow_is_found_inside_a_larger_graph():
    rest = "z1 -> x <- z2; z3 -> x; x -> y <- w; y -> d <-> e; e <- f"
    stand_in = f"{rest}; z1 -> y; z2 -> y; z3 -> y"
    truth = ha.ADMG.parse(f"{rest}; x <-> y")
    model = ha.random_model(truth, seed=5)
    strong = ha.Model(
        truth, model.coefficients + np.sign(model.coefficients), model.error_covariance
    )
    bow = check(stand_in, strong.sample(10_000))
    assert bow.graph == truth
    assert {edge.left for edge in bow.removed} == {"z1", "z2", "z3"}


def test_a_bow_beside_a_large_graph_gains_what_it_does_alone(rows):
    model = sparse_model(110)
    z3, z4 = np.random.default_rng(1).standard_normal((2, len(rows)))
    rows = rows.assign(z3=z3, z4=z4, x=rows["x"] + z3 + z4, y=rows["y"] + (z3 + z4) / 2)
    stand_in = ha.ADMG.parse(f"{STAND_IN}; z3 -> x <- z4; z3 -> y <- z4")
    both = pd.concat([model.sample(len(rows), seed=9), rows], axis=1)
    bow = check(ha.ADMG(both.columns, model.graph.edges + stand_in.edges), both)
    alone = check(stand_in, rows)
    assert (bow.cause, bow.effect, set(bow.removed)) == ("x", "y", set(alone.removed))
    assert (bow.gain, bow.estimate) == pytest.approx((alone.gain, alone.estimate), abs=1e-3)


def test_a_stopped_check_claims_nothing_that_it_has_not_confirmed():
    class Countdown(Control):
        left = 0

        @property
        def stopped(self):
            self.left -= 1
            return self.left < 0

    rows = ha.random_model(ha.ADMG.parse("a -> x -> y; a -> y; b -> x"), seed=1).sample(5000)
    control = Countdown()
    assert check(STAND_IN, instrumental_rows(5000, 0), control=control) is None
    for control.left in range(25):
        assert check("a -> x -> y; b -> x", rows, control=control) is None


def test_a_bow_is_found_where_its_two_edges_nearly_cancel():
    found = 0
    for seed in range(20):
        rows = instrumental_rows(2000, seed)
        result = ha.learn(rows)
        if len(result.graph.edges) == 4 and ha.fit(TRUTH, rows).bic < result.fit.bic - 0.5:
            assert TRUTH in [fit.graph for fit in result.bow.fits]
            found += 1
    assert found >= 3


def test_bows_are_rare_on_bow_free_data():
    drawn = (ha.simulate(8, 2000, seed=seed) for seed in range(100))
    assert sum(check(each.graph, each.data) is not None for each in drawn) <= 4


@pytest.mark.parametrize("arrows", ["x", "x; y", "x -> y", "x <-> y; z1"])
def test_tiny_graphs_have_no_bow(rows, arrows):
    assert check(arrows, rows) is None


def test_a_bow_survives_json_and_pickle(rows):
    bow = check(STAND_IN, rows)
    record = json.loads(to_json(bow.to_dict()))
    assert (record["estimate"], record["bidirected_edges"]) == (bow.estimate, [["x", "y"]])
    assert str(pickle.loads(pickle.dumps(bow))) == str(bow)
