import itertools
import re
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from pyhybridadmg.results.findings import findings, next_steps


@pytest.fixture(scope="module")
def rows():
    """A chain from x, and a pair that nothing can direct."""
    x, u, y, z, v = np.random.default_rng(1).normal(size=(5, 2000))
    return pd.DataFrame({"x": x, "y": x + y, "z": z - x - y, "u": u, "v": u + v})


def test_findings_give_the_true_signs_and_credit_knowledge(rows):
    knowledge = ha.Knowledge(randomized="x", required="x -> y")
    _, direct, indirect, unclear, absent = findings(ha.learn(rows, knowledge=knowledge))
    assert sorted(case.split(" (")[0] for case in direct.cases) == ["x raises y", "y lowers z"]
    assert "x raises y (assumed, not found)" in direct.cases
    assert [case.split(" (")[0] for case in indirect.cases] == ["x lowers z"]
    assert unclear.cases == ["u and v (>0.99)"]
    assert "of the 10 pairs" in absent.text


def test_noise_has_no_findings():
    result = ha.learn(ha.Covariance(np.eye(3), 5000))
    assert [finding.cases for finding in findings(result)] == [(), ()]
    assert findings(result)[0].text.startswith("No link")
    assert "little doubt" in next_steps(result)[0].text


def test_what_a_question_settles_agrees_with_splitting_the_draws(rows):
    result = ha.learn(rows, effort=0.5)
    names, draws = result.graph.nodes, result.draws
    graphs = [draws.candidate(k).edges for k in range(len(draws))]

    def doubt(some):
        pairs = itertools.combinations(range(5), 2)
        counts = (Counter((d[a, b], d[b, a], s[a, b]) for d, s in some) for a, b in pairs)
        return sum(1 - sum((n / len(some)) ** 2 for n in c.values()) for c in counts)

    table = result.open_questions()
    asked = table[table["kind"] != "experiment"].groupby("kind").head(2)
    assert len(asked) == 4
    for row in asked.itertuples():
        a, groups = names.index(row.variable), {True: [], False: []}
        for graph in graphs:
            if row.kind == "causes":
                answer = nx.has_path(nx.DiGraph(graph[0]), a, names.index(row.effect))
            else:
                answer = not graph[0][:, a].any()
            groups[answer].append(graph)
        left = sum(len(group) * doubt(group) for group in groups.values()) / len(graphs)
        assert row.settles == pytest.approx(doubt(graphs) - left, abs=0.05)
        assert row.probability == pytest.approx(len(groups[True]) / len(graphs), abs=0.02)


def test_the_advice_goes_where_the_doubt_is(rows):
    result = ha.learn(rows, knowledge=ha.Knowledge(randomized="x"))
    table = result.open_questions()
    assert table["variable"][0] in "uv"
    assert "x" not in set(table["variable"][table["kind"] == "experiment"])
    assert re.match("Setting [uv] at random", next_steps(result)[1].cases[0])


def test_the_methods_say_what_was_done_and_cite_just_that(rows):
    plain = ha.learn(rows, method="hybrid").methods()
    messy = rows.assign(v=np.exp(rows["v"]))
    messy.iloc[:7, 0] = None
    known = ha.Knowledge(tiers=["x", ["y", "z"]], outcomes=["v"])
    mended = ha.learn(messy, knowledge=known, seed=5).methods()
    for phrase in "logarithms of v", "7 cells", "order (x), then (y, z)", "caused by v", "seed 5":
        assert phrase in mended
        assert phrase not in plain
    assert "Turnbull" in plain
    assert "Turnbull" not in mended
    for text in plain, mended:
        paragraph, references = text.split("\n\n")
        cited = set(re.findall(r"[(;] ?(\w+)(?: et al\.| and \w+)? (\d{4})(?=[;)])", paragraph))
        assert cited == set(re.findall(r"(?m)^(\w+),.*?\((\d{4})\)", references))


def test_an_experiment_is_in_the_findings_the_methods_and_the_draws_of_an_effect():
    x, noise = np.random.default_rng(1).normal(size=(2, 1000))
    arm = np.repeat(["control", "drug"], 500)
    x += 2 * (arm == "drug")
    rows = pd.DataFrame({"x": x, "y": 10 * (x + noise), "arm": arm})
    result = ha.learn(rows, environment="arm", targets={"drug": ["x"]}, other_targets=False)
    cases = [case.split(" (")[0] for finding in findings(result) for case in finding.cases]
    assert cases == ["x raises y", "drug acts on x"]
    assert re.search(r"drug</bdi></td>\s*<td.*>x \(&gt;0.99, given\)<", result._repr_html_())
    assert "2 experimental conditions" in result.methods()
    effect, drawn = result.effect("x", "y"), result.effect_draws("x", "y")["total"]
    ends = np.quantile(drawn, [0.025, 0.975], method="weibull")
    assert ends == pytest.approx([effect.low, effect.high], rel=1e-5)
