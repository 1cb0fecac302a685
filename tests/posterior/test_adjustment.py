import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.posterior.draws import ARROW


def drawn_graphs(draws):
    names = [*draws.data.names, *(f"factor {i}" for i in range(draws.hidden))]
    edges = [[] for _ in range(len(draws))]
    for draw, kind, a, b in np.transpose(draws.entries).tolist():
        edges[draw] += [(names[a], "->" if kind == ARROW else "<->", names[b])] * (a != b)
    return [ha.ADMG(names, own, hidden=names[draws.data.p :]) for own in edges]


def test_a_valid_set_is_probable_and_a_confounded_one_is_not():
    i, j, k, w, z, x, y = np.random.default_rng(0).standard_normal((7, 5000))
    z += 0.7 * k
    x += 0.7 * (i + j + z)
    y += 0.7 * (x + z + w)
    result = ha.learn(pd.DataFrame({"i": i, "j": j, "k": k, "w": w, "z": z, "x": x, "y": y}))
    assert result.adjustment_probability("x", "y", ["z"]) > 0.8
    assert result.adjustment_probability("x", "y") < 0.05
    with pytest.raises(ha.GraphError, match="more than one"):
        result.adjustment_probability("x", "y", "y")


def test_the_probability_is_the_share_of_the_draws_with_their_factors():
    truth = ha.ADMG.parse("h -> a; h -> b; h -> c; h -> d; h -> e; a -> f -> g; h [hidden]")
    result = ha.learn(ha.random_model(truth, seed=0).sample(400), factors=1, effort=0.3)
    graphs, shares = drawn_graphs(result.draws), []
    for question in ("a", "b", []), ("f", "g", []), ("a", "g", ["b"]), ("f", "g", ["a"]):
        shares.append(np.mean([graph.is_adjustment_set(*question) for graph in graphs]))
        assert result.adjustment_probability(*question) == pytest.approx(shares[-1])
    assert shares[0] < 0.1
    assert any(0.05 < share < 0.95 for share in shares)
    with pytest.raises(ha.GraphError, match="is hidden"):
        result.adjustment_probability("a", "b", result.graph.hidden)
