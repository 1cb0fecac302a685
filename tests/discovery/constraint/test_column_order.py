import json
import pickle
from itertools import combinations, permutations
from pathlib import Path

import pytest

import pyhybridadmg as ha

FILE = Path(__file__).parent / "files" / "column-order.csv"


def pairs_that_vary(search, frame, **options):
    data = ha.load(frame)
    graphs = [
        search(data.select(order), n_jobs=1, **options).graph for order in permutations(frame)
    ]
    marks = [graph.reordered(frame).marks for graph in graphs]
    return [
        (frame.columns[a], frame.columns[b])
        for a, b in combinations(range(frame.shape[1]), 2)
        if len({(each[a, b], each[b, a]) for each in marks}) > 1
    ]


@pytest.mark.parametrize("search", [ha.pc, ha.fci])
def test_a_reversed_edge_is_reported_in_either_order(search):
    for columns, edge in ("abcde", ("c", "d")), ("edcba", ("d", "c")):
        result = pickle.loads(pickle.dumps(search(FILE, columns=[*columns])))
        assert edge in result.graph.directed_edges
        assert (edge[1], "->", edge[0]) in result.order_dependent[edge]
        assert "depend on the order of the columns" in str(result)
        assert json.loads(json.dumps(result.to_dict()))["order_dependent"]


@pytest.mark.parametrize(
    ("search", "options"),
    [
        (ha.pc, {}),
        (ha.rfci, {"fixed_gaps": [("X1", "X2")]}),
        (ha.fci, {"knowledge": ha.Knowledge(required="X1 -> X3")}),
        (ha.pc, {"skel_method": "original"}),
    ],
)
def test_the_reported_pairs_are_those_that_vary_over_all_orders(search, options):
    varied = 0
    for seed in range(8):
        frame = ha.rmv_dag(60, ha.random_dag(4, prob=0.7, seed=seed), seed=seed)
        frame.columns = [f"X{j + 1}" for j in range(4)]
        expected = pairs_that_vary(search, frame, **options)
        assert [*search(frame, **options).order_dependent] == expected
        varied += bool(expected)
    assert varied


def test_the_advised_options_leave_nothing_to_report():
    assert ha.pc(FILE, maj_rule=True, solve_confl=True).notes == ()
