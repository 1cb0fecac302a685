import pytest

from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.discovery.tempered.stopping import StoppingRule


def epochs(p, scores, effort=1.0, excess=0.0, patient=True):
    """How many epochs are run when the chains' scores after each are given by a function."""
    stopping, count = (
        StoppingRule(Scheduler(p, Score.uniform(10_000, 9.2), 2.5), effort, patient),
        1,
    )
    while not stopping.is_done(scores(count), excess):
        count += 1
    return count


def agreeing(chains, ties=0):
    near = [0.3 * (1 + i) for i in range(ties)]
    return lambda _: [[0.0, *near] if i < chains else [50.0 + 20 * i] for i in range(4)]


def test_the_fewer_chains_agree_the_longer_the_search():
    counts = [epochs(10, agreeing(chains)) for chains in (4, 3, 2, 1)]
    assert counts[0] == 1
    assert counts == sorted(set(counts))


def test_near_ties_and_effort_lengthen_the_search():
    assert epochs(10, agreeing(4, ties=2)) == 1
    assert epochs(10, agreeing(4, ties=8)) > epochs(10, agreeing(4, ties=8), effort=0.2) > 1


def test_agreement_on_a_graph_with_a_high_deviance_is_trusted_later():
    counts = [epochs(20, agreeing(4), excess=z, patient=False) for z in (-1.0, 0.8, 3.0)]
    assert 1 == counts[0] < counts[1] < counts[2] < epochs(20, agreeing(1))
    assert epochs(20, agreeing(2), patient=False) > 1
    assert epochs(20, agreeing(4), excess=-1.0) > counts[0]


def test_the_hunt_for_the_best_of_some_near_ties_ends():
    def near(_):
        return [[0.0], [2.0], [2.5], [40.0]]

    assert epochs(16, agreeing(2)) < epochs(16, near) < epochs(16, agreeing(1))


def test_a_better_graph_cancels_an_agreement():
    def overtaken(count):
        return agreeing(3)(count) if count == 1 else [[-5.0], [0.0], [0.0], [0.0]]

    assert epochs(10, overtaken) == epochs(10, agreeing(1))


@pytest.mark.parametrize("last_gain", [3, 6])
def test_a_large_search_ends_when_its_gains_do(last_gain):
    def falling(count):
        return [[-1000.0 * min(count, last_gain) + 500 * i] for i in range(4)]

    assert epochs(200, falling) == last_gain + 1
