import math
from itertools import permutations

import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE
from pyhybridadmg.discovery.hybrid import Moves, Scorer, four_moves, greedy_add, greedy_remove
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.sem.neighbours import ABSENT, BIDIRECTED, DIRECTED

VERMA = ha.ADMG.parse("a -> b -> c -> d; b <-> d")


def exact_data(graph, seed=0, n=100_000):
    return ha.load(ha.Covariance(ha.random_model(graph, seed=seed).covariance, n))


def additions(graph):
    for arrow in ("->", "<->"):
        for a, b in permutations(graph.nodes, 2):
            joined = graph.adjacent[graph.index(a), graph.index(b)]
            if not joined and (arrow == "<->" or b not in graph.ancestors(a)):
                yield ha.ADMG(graph.nodes, [*graph.edges, (a, arrow, b)])


def removals(graph):
    for edge in graph.edges:
        yield ha.ADMG(graph.nodes, set(graph.edges) - {edge})


def naive_greedy(graph, data, neighbours):
    """Fit every neighbour from scratch at every step."""

    def bic(graph):
        misfit = NATIVE.ricf(data.correlation, graph.directed, graph.bidirected).misfit
        return data.n * misfit + math.log(data.n) * len(graph.edges)

    while scores := {other: bic(other) for other in neighbours(graph)}:
        best = min(scores.values())
        if best > bic(graph) - 1e-3:
            break
        graph = next(other for other, score in scores.items() if score <= best + 1e-3)
    return graph


@pytest.mark.parametrize("seed", range(6))
def test_greedy_add_and_remove_match_their_naive_twins(seed):
    data = ha.load(ha.simulate(6, 2_000, seed=seed).data)
    scorer, start = Scorer(data, NATIVE), ha.random_admg(6, max_in_degree=1, seed=100 + seed)
    grown = greedy_add(start, scorer)
    assert len(grown.edges) > len(start.edges)
    assert grown == naive_greedy(start, data, additions)
    assert ha.equivalent(greedy_remove(grown, scorer), naive_greedy(grown, data, removals))


def test_greedy_add_stops_at_its_cap():
    scorer = Scorer(ha.load(ha.simulate(6, 2_000, seed=0).data), NATIVE)
    empty = ha.ADMG(scorer.dataset.names)
    assert [len(greedy_add(empty, scorer, cap).edges) for cap in (0, 1, 3)] == [0, 1, 3]


@pytest.mark.kernel
@pytest.mark.parametrize("exact_pid", [False, True])
def test_an_edge_beside_an_inducing_path_is_removed(exact_pid):
    scorer = Scorer(exact_data(VERMA), NATIVE)
    # The MAG's a -> d lies beside an inducing path only once b <-> d is in the graph.
    first = ha.ADMG.parse("a -> b -> c -> d; b <-> d; a -> d")
    assert four_moves(first, scorer, exact_pid=exact_pid) == VERMA


def test_a_pbi_edge_becomes_bidirected_where_the_data_say_so():
    scorer = Scorer(exact_data(VERMA), NATIVE)
    assert four_moves(ha.ADMG.parse("a -> b -> c -> d; b -> d"), scorer) == VERMA


def test_a_tie_on_the_first_move_opens_the_way_from_the_verma_mag():
    scorer = Scorer(exact_data(VERMA), NATIVE)
    mag = ha.ADMG(VERMA.nodes, VERMA.to_mag().edges)
    moved = four_moves(mag, scorer)
    assert scorer.fit(moved).score == pytest.approx(scorer.fit(mag).score, abs=1e-3)
    assert greedy_remove(moved, scorer) == VERMA


def test_the_last_two_moves_undo_the_first_two():
    first = ha.ADMG.parse("a -> b -> c -> d; b <-> d; a -> d")
    moves = Moves(first, exact_pid=True)
    assert moves.directed_to_bidirected(first).tolist() == [[0, 3, BIDIRECTED]]
    assert moves.remove_induced(first).tolist() == [[0, 3, ABSENT]]
    assert moves.bidirected_to_directed(first).size == moves.restore_induced(first).size == 0
    confounded = ha.ADMG.parse("a -> b -> c -> d; b <-> d; a <-> d")
    assert moves.bidirected_to_directed(confounded).tolist() == [[0, 3, DIRECTED]]
    assert moves.restore_induced(VERMA).tolist() == [[0, 3, DIRECTED]]


def test_a_change_is_legal_unless_it_closes_a_cycle_or_breaks_knowledge():
    constraints = Knowledge(required="a -> b", forbidden="a <-> c").constraints(VERMA.nodes)
    scorer = Scorer(exact_data(VERMA), NATIVE, constraints=constraints)
    legal = [[0, 2, DIRECTED], [1, 2, ABSENT], [2, 1, DIRECTED]]
    illegal = [[3, 0, DIRECTED], [0, 1, ABSENT], [0, 2, BIDIRECTED]]
    assert scorer.legal(scorer.fit(VERMA), np.array(illegal + legal)).tolist() == legal


def test_annealing_takes_bad_moves_and_still_returns_the_best_graph_seen():
    class Recording(Scorer):
        worst = -math.inf

        def apply(self, now, change):
            then = super().apply(now, change)
            self.worst = max(self.worst, then.score)
            return then

    simulation = ha.simulate(8, 5_000, seed=3)
    scorer = Recording(ha.load(simulation.data), NATIVE)
    before = scorer.fit(simulation.graph).score
    found = four_moves(simulation.graph, scorer, temperature=1.0, cooling=0.8, seed=1)
    assert scorer.worst > before + 100
    assert scorer.fit(found).score <= before


def test_a_graph_with_a_bow_is_refused():
    with pytest.raises(ha.GraphError, match="bow"):
        greedy_add(ha.ADMG.parse("a -> b; a <-> b"), Scorer(exact_data(VERMA), NATIVE))
