import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE
from r_bridge import call

NAMES = ["body mass", "café", "2x", "a;b", 'q"', "if", "X1"]


@pytest.fixture(scope="module")
def frame():
    return ha.simulate(7, 500, seed=2).data.set_axis(NAMES, axis="columns")


@pytest.mark.parametrize(("p", "seed"), [(1, 0), (2, 1), (6, 2), (8, 3)])
def test_ggms_estimate_arrives_in_our_convention(ggm, p, seed):
    simulation = ha.simulate(p, 1_000, seed=seed)
    graph = simulation.graph
    problem = ha.load(simulation.data).correlation, graph.directed, graph.bidirected
    ours, theirs = NATIVE.ricf(*problem), ggm.ricf(*problem)
    assert theirs.converged
    assert theirs.misfit == pytest.approx(ours.misfit, abs=1e-9)
    np.testing.assert_allclose(theirs.weights, ours.weights, atol=1e-5)
    np.testing.assert_allclose(theirs.errors, ours.errors, atol=1e-5)


def test_a_fit_with_undirected_edges_records_its_backend(ggm, frame):
    graph = '"body mass" -- café -- 2x -- if -- "body mass"; if -> X1 <-> "a;b"'
    theirs = ha.fit(graph, frame, backend="r")
    assert theirs.deviance == pytest.approx(ha.fit(graph, frame).deviance, abs=1e-6)
    assert (theirs.backend, theirs.versions["ggm"]) == ("r", ggm.versions["ggm"])


def test_a_ggm_fit_is_stopped_at_the_cap(ggm):
    simulation = ha.simulate(10, 1_000, seed=1)
    full, capped = (
        ha.fit(simulation.graph, simulation.data, backend="r", max_iter=cap) for cap in (1_000, 3)
    )
    assert (full.converged, capped.converged, capped.sweeps) == (True, False, 3)
    assert full.deviance < capped.deviance < np.inf


def test_a_singular_system_in_ggm_is_a_fit_that_did_not_converge(ggm):
    graph = ha.ADMG.parse("a -> c <- b")
    almost = np.array([[1, 1 - 1e-16, 0.5], [1 - 1e-16, 1, 0.5], [0.5, 0.5, 1]])
    order = graph.reordered("abc")
    estimate = ggm.ricf(almost, order.directed, order.bidirected)
    assert (estimate.converged, estimate.misfit) == (False, np.inf)


def test_ggm_refuses_a_bow(ggm, frame):
    with pytest.raises(ha.BackendError, match="bow"):
        ha.fit("if -> café -> X1; café <-> X1", frame, backend="r")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("skeleton", {"method": "original", "fixed_gaps": [("café", "if")]}),
        ("pc", {"maj_rule": True, "solve_confl": True, "alpha": 0.2}),
        ("pc", {"fixed_edges": [("café", "2x")], "m_max": 1}),
        ("fci", {"conservative": True, "selection_bias": False, "pdsep_max": 3}),
        ("fci", {"do_pdsep": False, "rules": [False] * 10}),
        ("rfci", {"skel_method": "original"}),
    ],
)
def test_options_reach_pcalg_and_its_evidence_comes_back(pcalg, frame, method, options):
    ours, theirs = (getattr(ha, method)(frame, backend=b, **options) for b in ("native", "r"))
    assert theirs.graph == ours.graph
    assert theirs.separating_sets == ours.separating_sets
    assert theirs.n_tests == ours.n_tests
    np.testing.assert_allclose(theirs.p_max, ours.p_max, atol=1e-9)
    assert theirs.versions["pcalg"] == call("utils::packageDescription", "pcalg")["Version"]


def test_what_pcalg_cannot_do_is_refused_not_ignored(pcalg, frame):
    with pytest.raises(ha.SettingError, match="prior knowledge"):
        ha.fci(frame, backend="r", knowledge=ha.Knowledge(required="if -> X1"))
    with pytest.raises(ha.SettingError, match="max_tests"):
        ha.pc(frame, backend="r", max_tests=10)


def test_pag2magam_gives_a_member_of_the_class(pcalg):
    pag = ha.PAG.parse("a o-o b o-o c")
    assert pcalg.to_mag(pag, "c") == ha.MAG.parse("c -> b -> a") == pag.to_mag("c")
    with pytest.raises(ha.GraphError, match="chordal"):
        pcalg.to_mag(ha.PAG.parse("a o-o b o-o c o-o d o-o a"), "a")


def test_a_time_limit_ends_pcalgs_fci(pcalg):
    data = ha.simulate(30, 10_000, seed=0).data
    result = ha.learn(data, method="hybrid", backend=ha.Mixed(fci="r"), time_limit=0.5)
    assert result.cut_short == "time limit"
    assert 0 < len(result.graph.edges) <= 60
