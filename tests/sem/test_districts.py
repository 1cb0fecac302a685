"""A large graph is worked on in parts. Each answer must be that of the whole."""

import numpy as np
import pytest

import pyhybridadmg as ha
from benchmarks.workloads import sparse_model
from pyhybridadmg.sem.equivalence import solver
from pyhybridadmg.sem.information import WEIGHT
from pyhybridadmg.sem.maximum import maximise
from pyhybridadmg.sem.products import times, total_effects
from pyhybridadmg.sem.ricf import closed_form, ricf


@pytest.fixture(scope="module")
def fitted():
    model = sparse_model(110)
    kept = [edge for i, edge in enumerate(model.graph.edges) if i % 4]
    return ha.fit(ha.ADMG(model.graph.nodes, kept), model.sample(2000))


def test_the_parts_reach_the_maximum_of_the_whole(fitted):
    problem = fitted.data.correlation, fitted.graph.directed, fitted.graph.bidirected
    whole = ricf(*problem)
    for estimate in (fitted.estimate, maximise(*problem)):
        assert estimate.converged
        assert estimate.misfit == pytest.approx(whole.misfit, abs=1e-9)
        np.testing.assert_allclose(estimate[:2], whole[:2], atol=1e-5)
        assert (estimate.errors == estimate.errors.T).all()


def test_the_matrices_are_those_of_dense_algebra(fitted):
    weights, errors = fitted.estimate[:2]
    total, information = np.linalg.inv(np.eye(110) - weights), fitted.information
    np.testing.assert_allclose(information.total, total, atol=1e-12)
    np.testing.assert_allclose(information.implied, total.T @ errors @ total, atol=1e-12)
    np.testing.assert_allclose(information.precision, np.linalg.inv(errors), atol=1e-10)
    ancestors = [set(fitted.graph.ancestors(node)) for node in fitted.graph.nodes]
    paths = [[node in above for above in ancestors] for node in fitted.graph.nodes]
    assert ((information.total != 0) == paths).all()


def test_a_sparse_product_is_the_dense_one():
    rng = np.random.default_rng(0)
    sparse, dense = rng.standard_normal((2, 320, 320))
    sparse *= rng.random(sparse.shape) < 0.005
    np.testing.assert_allclose(times(sparse, dense.T), sparse @ dense.T, atol=1e-12)


def test_the_errors_of_effects_are_the_delta_methods(fitted):
    information = fitted.information
    kind, left, right = free = information.parameters
    covariance = np.linalg.inv(information.between(free, free)) / fitted.n
    total, errors = information.total, information.effect_errors(np.arange(110))
    for cause in range(110):
        slopes = (kind == WEIGHT) * total[cause, left] * total[right].T
        expected = np.sqrt((slopes @ covariance * slopes).sum(axis=1))
        np.testing.assert_allclose(errors[cause], expected, rtol=1e-7, atol=1e-14)


def test_ranges_cover_each_members_effects_and_no_more(fitted):
    rest = [edge for edge in fitted.graph.edges if not {"X1", "X2", "X3"} & {*edge}]
    graph = ha.ADMG(fitted.graph.nodes, rest)
    types = ha.equivalence_class(graph).types
    free = [pair for pair, arrows in types.items() if len(arrows) > 1][:3]
    fixed = [e for e in rest if {e.left, e.right} not in map(set, free)]
    known = ha.Knowledge(required=fixed)
    fit = ha.fit(graph, fitted.data)
    members = list(ha.equivalence_class(graph, known))
    assert len(members) > 3
    totals = [total_effects(closed_form(fit.information.implied, m.directed)[0]) for m in members]
    least = np.abs(totals).min(axis=0) * fit.data.scale / fit.data.scale[:, None]
    np.testing.assert_allclose(fit.effects(knowledge=known).minimal_absolute, least, atol=1e-6)


@pytest.mark.parametrize(("p", "cap", "count"), [(3, 0, 1), (5, 4, 60), (8, 2, 60), (14, 4, 30)])
def test_a_class_is_the_same_when_tested_by_regions(p, cap, count, monkeypatch):
    for seed in range(count):
        graph = ha.random_admg(p, max_in_degree=cap, seed=seed)
        graph = ha.ADMG(graph.nodes, [e for i, e in enumerate(graph.edges) if i % 9 != seed % 12])
        order = graph.topological_order()
        known = ha.Knowledge([order[:1], order[-1:]]) if seed % 4 == 0 else None
        whole = ha.equivalence_class(graph, known)
        with monkeypatch.context() as patch:
            patch.setattr(solver, "MANY_NODES", 0)
            parted = ha.equivalence_class(graph, known)
        assert (parted.types, parted.representative) == (whole.types, whole.representative)
        assert all(ha.equivalent(graph, member) for member in parted.witnesses)


def test_the_surest_effects_are_the_top_of_the_whole_table(fitted):
    effects = fitted.effects(effort=0.01)
    table, scale = effects.table(), dict(zip(fitted.graph.nodes, fitted.data.scale, strict=True))
    sizes = table["minimal_absolute"] * table["cause"].map(scale) / table["effect"].map(scale)
    top = table.loc[sizes.nlargest(7).index]
    assert effects.count == len(table)
    assert effects.table(7)["cause"].tolist() == top["cause"].tolist()
    np.testing.assert_allclose(effects.table(7)["se"], top["se"])
