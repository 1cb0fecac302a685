import signal
from types import SimpleNamespace

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE, Mixed, resolve
from pyhybridadmg.discovery.hybrid import HybridOptions, scoring, search
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.runtime.control import Control


def study_data(p, seed):
    return ha.load(ha.simulate(p, 10_000, seed=seed).data)


class OneAtATime:
    """A user's RICF half, with no batches and so no screening."""

    def __init__(self, on_call=lambda calls: None):
        self.calls, self.on_call = 0, on_call

    def ricf(self, *problem, **settings):
        self.calls += 1
        self.on_call(self.calls)
        return NATIVE.ricf(*problem, **settings)


def test_a_collider_and_a_confounder_are_recovered():
    truth = ha.ADMG.parse("a -> b <-> c <- d; c -> e")
    data = ha.load(ha.Covariance(ha.random_model(truth, seed=1).covariance, 100_000))
    assert search(data, resolve()).graph == truth


@pytest.mark.parametrize("seed", range(5))
def test_screening_in_batches_does_not_change_the_answer(seed):
    data, plain = study_data(9, seed), OneAtATime()
    assert search(data, resolve(plain)).graph == search(data, resolve()).graph
    assert plain.calls > 100


def test_remembering_by_district_does_not_change_the_answer(monkeypatch):
    data = ha.load(ha.simulate(12, 2_000, max_in_degree=2, seed=0).data)
    remembering, forgetful = OneAtATime(), OneAtATime()
    expected = search(data, resolve(remembering)).graph
    monkeypatch.setattr(scoring, "_MAX_REMEMBERED", -1)
    assert search(data, resolve(forgetful)).graph == expected
    assert remembering.calls < forgetful.calls


def test_the_answer_is_the_same_on_any_number_of_threads():
    data, options = study_data(12, 2), HybridOptions(temperature=0.1)
    outcomes = []
    for n_jobs in (1, 3):
        with Control(n_jobs=n_jobs) as control:
            outcomes.append(search(data, resolve(), options, seed=5, control=control))
    assert outcomes[0].graph == outcomes[1].graph
    assert outcomes[0].estimate.misfit == outcomes[1].estimate.misfit


@pytest.mark.parametrize("seed", range(4))
def test_prior_knowledge_holds_even_under_annealing(seed):
    data = study_data(8, seed)
    constraints = Knowledge(
        tiers=[["X8", "X7"], ["X1"]], required="X2 -> X3; X4 <-> X5", forbidden="X6 <-> X2"
    ).constraints(data.names)
    options = HybridOptions(temperature=0.3)
    graph = search(data, resolve(), options, constraints=constraints, seed=seed).graph
    assert constraints.admit(graph.directed, graph.bidirected)


@pytest.mark.parametrize("rounding", range(5))
def test_a_start_whose_fit_is_stuck_does_not_trap_the_search(rounding):
    simulation = ha.simulate(10, 10_000, seed=2006)  # The condition number is 3e7.
    jitter = np.random.default_rng(rounding).standard_normal(simulation.data.shape)
    data = simulation.data * (1 + 1e-13 * rounding * jitter)  # As another processor would round.
    found = ha.learn(data, method="hybrid", margins=False).graph
    truth = ha.fit(simulation.graph, data, start=simulation.model)
    assert ha.fit(found, data).bic < truth.bic + 1_000


def test_more_sweeps_never_worsen_a_fit_whose_errors_are_near_singular():
    data = ha.load(ha.simulate(10, 10_000, seed=2006).data)
    edges = "X1 <-> X2; X1 <-> X9; X2 -> X8; X3 -> X1; X3 -> X9; X4 -> X6; X4 -> X8; X5 -> X8; "
    graph = ha.ADMG(data.names, ha.ADMG.parse(edges + "X6 <-> X9; X9 -> X2; X9 -> X4").edges)
    problem, start = (data.correlation, graph.directed, graph.bidirected), None
    misfits = []
    for _ in range(20):
        estimate = NATIVE.ricf(*problem, start=start, max_iter=100)
        start = estimate[:2]
        misfits.append(estimate.misfit)
    assert np.diff(misfits).max() < 1e-6


def test_a_larger_penalty_keeps_fewer_edges():
    data = study_data(8, 0)
    lean, usual = (search(data, resolve(), penalty=cost).graph for cost in (3_000.0, None))
    assert len(lean.edges) < len(usual.edges)


def test_ctrl_c_returns_the_graph_so_far_with_its_fit():
    half = OneAtATime(lambda calls: calls == 20 and signal.raise_signal(signal.SIGINT))
    data = study_data(10, 0)
    with Control(anytime=True) as control:
        graph, estimate, _ = search(data, resolve(half), control=control)
    assert control.cut_short == "interrupted"
    assert half.calls <= 21
    refit = NATIVE.ricf(data.correlation, graph.directed, graph.bidirected)
    assert estimate.misfit == pytest.approx(refit.misfit)


@pytest.mark.parametrize("seed", range(5))
def test_a_time_limit_that_ends_fci_gives_a_sparse_graph_within_the_knowledge(seed):
    simulation = ha.simulate(12, 5_000, max_in_degree=2, seed=seed)
    data, order = ha.load(simulation.data), simulation.graph.topological_order()
    known = Knowledge([order[:3], order[-3:]], required=simulation.graph.edges[:2])
    with Control(time_limit=1e-9) as control:
        outcome = search(
            data, resolve(), constraints=known.constraints(data.names), control=control
        )
    assert control.cut_short == "time limit"
    assert "FCI did not finish" in outcome.notes[0]
    assert known.allows(outcome.graph)
    assert len(outcome.graph.edges) <= 26
    assert ha.compare(outcome.graph, simulation.graph).adjacency_f1 > 0.6
    assert not outcome.graph.bows


def fci_that_returns(graph):
    return SimpleNamespace(fci=lambda *_: SimpleNamespace(graph=graph))


def test_an_invalid_pag_is_repaired_and_noted():
    half = fci_that_returns(ha.PAG.parse("X3 -> X1 -> X2 -> X3; X5; X4"))
    assert "cycle" in search(study_data(5, 0), resolve(half)).notes[0]


def test_a_pag_on_other_names_is_refused():
    with pytest.raises(ha.BackendError, match="names of the data"):
        search(study_data(5, 0), resolve(fci_that_returns(ha.PAG.parse("a o-o b"))))


@pytest.mark.parametrize(
    "setting",
    [{"alpha": 2}, {"max_add": -1}, {"max_iter": 1.5}, {"temperature": 2}, {"cooling": "x"}],
)
def test_bad_options_are_refused_by_name(setting):
    with pytest.raises(ha.SettingError, match=next(iter(setting))):
        HybridOptions(**setting)


@pytest.mark.parametrize("seed", range(20, 24))
def test_ggm_leads_the_search_to_the_same_graph(ggm, seed):
    data = study_data(5, seed)
    assert search(data, resolve(Mixed(ricf=ggm))).graph == search(data, resolve()).graph


@pytest.mark.parametrize("seed", range(24, 27))
def test_r_alone_leads_the_search_to_the_same_graph(pcalg, ggm, seed):
    data = study_data(5, seed)
    assert search(data, resolve("r")).graph == search(data, resolve()).graph
