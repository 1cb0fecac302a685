import numpy as np
import pytest

import pyhybridadmg as ha
from pyhybridadmg.discovery.hybrid import arrowhead_augmentation, augmentation, starting_mags
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.marks import CIRCLE, HEAD


def random_marks(p, rng):
    joined = np.triu(rng.random((p, p)) < 0.6, 1)
    marks = rng.integers(1, 4, (p, p)) * (joined | joined.T)
    return ha.PAG.from_marks([f"X{i + 1}" for i in range(p)], marks)


@pytest.mark.parametrize("seed", range(40))
def test_each_start_of_a_true_pag_is_a_mag_in_its_class(seed):
    pag = ha.random_admg(7, max_in_degree=2 + seed % 2, seed=seed).to_pag()
    starts = starting_mags(pag)
    assert starts.repairs == ()
    for graph in starts.graphs:
        assert ha.MAG(graph.nodes, graph.edges).to_pag() == pag
    by_root = {root: arrowhead_augmentation(pag, root).graphs[0] for root in pag.nodes}
    assert set(by_root.values()) == set(starts.graphs)
    for root, graph in by_root.items():
        at = pag.index(root)
        assert not (graph.marks[pag.marks[:, at] == CIRCLE, at] == HEAD).any()


def test_any_marks_at_all_give_acyclic_bow_free_starts_on_the_same_skeleton():
    rng, repairs = np.random.default_rng(0), set()
    for _ in range(100):
        pag = random_marks(7, rng)
        starts = starting_mags(pag)
        repairs.update(starts.repairs)
        for graph in starts.graphs:
            assert not graph.bows
            assert (graph.adjacent == pag.adjacent).all()
            assert (graph.marks[pag.marks == HEAD] == HEAD).all()
    assert {augmentation.CYCLE, augmentation.NOT_ANCESTRAL, augmentation.UNDIRECTED} <= repairs


def test_the_last_edge_of_a_cycle_becomes_bidirected():
    starts = starting_mags(ha.PAG.parse("a -> b -> c -> a"))
    assert starts.graphs == (ha.ADMG.parse("a -> b -> c; c <-> a"),)
    assert augmentation.CYCLE in starts.repairs


def test_a_circle_component_that_is_not_chordal_is_reported():
    starts = starting_mags(ha.PAG.parse("a o-o b o-o c o-o d o-o a"))
    assert starts.repairs == (augmentation.NOT_CHORDAL,)
    assert all(len(graph.directed_edges) == 4 for graph in starts.graphs)


def test_starts_obey_prior_knowledge_whatever_the_marks():
    knowledge = Knowledge(
        tiers=[["X3"], ["X1"], ["X5", "X6"]],
        required="X2 -> X4; X1 <-> X5",
        forbidden="X3 -> X2; X3 <-> X2; X6 <-> X4",
    )
    rng = np.random.default_rng(1)
    for _ in range(100):
        pag = random_marks(7, rng)
        constraints = knowledge.constraints(pag.nodes)
        for graph in starting_mags(pag, constraints).graphs:
            assert constraints.admit(graph.directed, graph.bidirected)
