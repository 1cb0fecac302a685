import numpy as np
import pytest
from scipy import stats

from pyhybridadmg.discovery.score import Score
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.sweeps import COLUMNS, PARENT, ROWS, SPOUSE, TEMPERATURE
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.random import exponential, reseed, uniform


@kernel
def fill(seed, draws):
    for i in range(draws.shape[1]):
        draws[0, i], draws[1, i] = uniform(seed), exponential(seed)


@pytest.mark.kernel
def test_the_generator_draws_from_its_distributions():
    seed, draws = np.zeros(1, np.int64), np.empty((2, 5000))
    reseed(seed, np.random.default_rng(0))
    fill(seed, draws)
    assert stats.kstest(draws[0], "uniform").pvalue > 0.001
    assert stats.kstest(draws[1], "expon").pvalue > 0.001
    assert abs(stats.spearmanr(*draws).statistic) < 0.05


@pytest.mark.parametrize(("rows", "price", "temperature"), [(8, 6, 1), (50, 9, 3), (50, 20, 2)])
def test_a_lone_edge_is_taken_with_boltzmanns_odds(rows, price, temperature):
    problem, rng = (
        Problem(np.array([[1, 0.5], [0.5, 1]]), Score.uniform(100, 4.6)),
        np.random.default_rng(0),
    )
    schedule = np.zeros((1, COLUMNS))
    schedule[0, [ROWS, PARENT, SPOUSE, TEMPERATURE]] = rows, price, 200, temperature
    start, node = problem.start(), np.array([1])
    taken = np.mean([problem.run(start, schedule, rng, node).uses.any() for _ in range(4000)])
    cost = rows * np.log(1 - 0.5**2) + price
    assert taken == pytest.approx(1 / (1 + np.exp(cost / (2 * temperature))), abs=0.03)
