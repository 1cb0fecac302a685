import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg import fit
from pyhybridadmg.sem.identification import instrumental_start, is_identified


def random_graphs_with_bows(p, count, seed):
    rng = np.random.default_rng(seed)
    while count:
        directed, bidirected = np.triu(rng.random((2, p, p)) < [[[0.45]], [[0.25]]], 1)
        if (directed & bidirected).any():
            count -= 1
            names = [f"X{i}" for i in rng.permutation(p)]
            graph = ha.ADMG.from_matrices(names, directed, bidirected).reordered(sorted(names))
            yield ha.random_model(graph, seed=rng)


def has_full_rank(model):
    """Say whether the zeros of Ω pin the weights down locally, by the rank of their Jacobian."""
    graph, p = model.graph, len(model.graph.nodes)
    crossed = model.covariance.to_numpy() @ (np.eye(p) - model.coefficients.to_numpy())
    slopes = []
    for a, b in np.argwhere(graph.directed):
        slope = np.outer(np.eye(p)[b], crossed[a])
        slopes.append((slope + slope.T)[np.triu(~graph.bidirected, 1)])
    return np.size(slopes) and np.linalg.matrix_rank(slopes, tol=1e-9) == len(slopes)


@pytest.mark.parametrize("p", [4, 5, 7])
def test_the_criterion_is_sound_and_leaves_out_few_graphs_of_full_rank(p):
    accepted = missed = 0
    for model in random_graphs_with_bows(p, 200, seed=p):
        edges = model.graph.directed, model.graph.bidirected
        if is_identified(*edges):
            accepted += 1
            weights, errors = instrumental_start(model.covariance.to_numpy(), *edges)
            np.testing.assert_allclose(weights, model.coefficients, atol=1e-6)
            np.testing.assert_allclose(errors, model.error_covariance, atol=1e-5)
        else:
            missed += has_full_rank(model)
    assert accepted > 30
    assert missed <= accepted / 10


def test_a_fit_with_bows_is_no_worse_than_a_climb_from_the_truth():
    for model in random_graphs_with_bows(6, 100, seed=0):
        if is_identified(model.graph.directed, model.graph.bidirected):
            rows = model.sample(5000)
            assert fit(model.graph, rows).bic <= fit(model.graph, rows, start=model).bic + 1e-4


def test_one_instrument_gives_the_ratio_of_covariances():
    rows = ha.random_model(ha.ADMG.parse("z -> x -> y; x <-> y")).sample(500)
    fitted, covariance = fit("z -> x -> y; x <-> y", rows), rows.cov()
    assert fitted.coefficients.loc["x", "y"] == pytest.approx(covariance.z.y / covariance.z.x)
    assert (fitted.deviance, fitted.df) == (pytest.approx(0, abs=1e-8), 0)


@pytest.mark.parametrize(
    ("arrows", "message"),
    [
        ("X1 -> X2; X1 <-> X2", "not identified.* bow X1 -> X2 with X1 <-> X2\\."),
        ("X3 -> X1 -> X2; X1 <-> X2; X3 -> X2", "not identified.* bow X1 -> X2 with"),
        ("X1 -> X2 -> X3; X2 <-> X3; X4 -> X5; X4 <-> X5", "the bow X4 -> X5 with X4 <-> X5\\."),
        ("X2 <- X1 -> X3; X1 -> X4; X2 <-> X1 <-> X3; X1 <-> X4", "cannot be shown"),
    ],
)
def test_other_bows_are_refused_by_name(arrows, message):
    with pytest.raises(ha.GraphError, match=message):
        fit(arrows, ha.simulate(5, 50).data)
