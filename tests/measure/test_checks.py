"""The checks of the model, the caution that follows a failure, and the roles of variables."""

import numpy as np
import pytest

import pyhybridadmg as ha


def verdicts(result):
    return result.checks.set_index("assumption").verdict.to_dict()


def test_normal_data_pass_every_check(simulate):
    result = ha.learn(simulate())
    assert list(result.checks) == ["assumption", "verdict", "evidence", "action"]
    assert list(verdicts(result).values()) == ["holds"] * 8
    assert result.probabilities().equals(ha.learn(simulate(), plain=True).probabilities())


def test_a_curve_is_named_and_makes_weak_claims_doubtful(simulate):
    frame = simulate()
    frame["e"] += 0.25 * frame.d**2 + 0.1 * frame.b
    result, plain = ha.learn(frame, scales="raw"), ha.learn(frame, plain=True)
    assert verdicts(result)["linearity"] == verdicts(plain)["linearity"] == "fails"
    assert "square of 'd'" in str(result)
    assert result.probability("b", "e") < 0.9 < plain.probability("b", "e")
    assert result.probability("d", "e") > 0.9


def test_a_switch_adds_a_cautious_reading_unless_it_was_assigned(simulate):
    frame = simulate(act=lambda name, value: 2.0 * (value > 0) if name == "a" else value)
    assert 0.5 in [reading.share for reading in ha.load(frame).alternatives]
    assigned = ha.learn(frame, knowledge=ha.Knowledge(randomized="a"))
    assert assigned.fit.data.alternatives == ()


def test_noise_is_noticed_and_its_false_confounders_lose_probability():
    rng = np.random.default_rng(0)
    frame = rng.standard_normal((10_000, 10))
    for j in range(1, 10):  # A chain, measured with a reliability of 0.8.
        frame[:, j] = 0.6 * frame[:, j - 1] + 0.8 * frame[:, j]
    frame += 0.5 * rng.standard_normal(frame.shape)
    result, plain = ha.learn(frame, factors=0), ha.learn(frame, plain=True)
    assert verdicts(result)["no measurement noise"] == "fails"
    assert "reliability of 0.8" in str(result)
    confounded = [each.probabilities("<->").max().max() for each in (result, plain)]
    assert confounded[0] < 0.6 < 0.75 < confounded[1]  # Half of the chains find none.


def test_a_poor_fit_makes_the_probabilities_more_cautious():
    rng = np.random.default_rng(0)
    matrix = np.triu(rng.normal(0, 0.04, (14, 14)), 1)
    data = ha.Covariance(np.eye(14) + matrix + matrix.T, 2000)
    result, plain = ha.learn(data), ha.learn(data, plain=True)
    assert verdicts(result)["overall fit"] == "fails"
    assert "fits poorly" in str(result)
    assert result.probabilities().sum().sum() < 0.85 * plain.probabilities().sum().sum()


def test_fit_indices_are_lavaans(simulate, in_lavaan):
    frame = simulate(500)
    call = 'fitMeasures(sem("b ~ a; c ~ b; d ~ c; e ~ d", d, fixed.x = FALSE), c("cfi", "rmsea"))'
    fitted = ha.fit("a -> b -> c -> d -> e", frame)
    assert [fitted.cfi, fitted.rmsea] == pytest.approx(in_lavaan(frame, f"c({call})").x.tolist())


def test_the_mirrors_report_what_they_leave_and_mend_it_if_asked(simulate):
    frame = simulate()
    skewed = frame.assign(b=np.exp(frame.b), d=np.exp(frame.d))
    for search in ha.fci, ha.ges, ha.lingam, lambda rows, **o: ha.learn(rows, method="hybrid", **o):
        assert verdicts(search(skewed))["columns' scales"] == "fails"
        assert verdicts(search(skewed, plain=False))["columns' scales"] == "mended"
    assert ha.fci(skewed, plain=False).graph == ha.fci(frame).graph != ha.fci(skewed).graph
    assert ha.pc(skewed).graph == ha.pc(ha.Covariance(skewed.cov(), 2000)).graph


def test_roles_are_the_edges_that_they_forbid():
    names = [*"abcd"]
    roles = ha.Knowledge(exogenous="a", randomized=["b"], outcomes=["d"])
    edges = "b -> a; c -> a; a -> b; c -> b; a <-> b; c <-> b; d <-> b; d -> a; d -> b; d -> c"
    np.testing.assert_array_equal(
        roles.constraints(names), ha.Knowledge(forbidden=edges).constraints(names)
    )
    assert ha.Knowledge(**roles.to_dict()) == eval(f"ha.{roles!r}") == roles
    for required in "c -> a", "c <-> b", "d -> c":
        with pytest.raises(ha.KnowledgeError, match="is required, but"):
            ha.Knowledge(required=required, **roles.roles)


@pytest.mark.parametrize("search", [ha.learn, ha.pc, ha.fci, ha.ges])
def test_a_randomized_cause_orients_its_edges(simulate, search):
    found = search(simulate()[["a", "b", "c"]], knowledge=ha.Knowledge(randomized="a"))
    assert found.graph.directed_edges == (("a", "b"), ("b", "c"))


@pytest.mark.parametrize("seed", range(3))
def test_many_linear_columns_on_few_rows_do_not_look_curved(seed):
    rng = np.random.default_rng(seed)
    rows = 0.7 * rng.standard_normal((600, 1)) + rng.standard_normal((600, 125))
    assert "curved" not in " ".join(ha.load(rows).notes)
