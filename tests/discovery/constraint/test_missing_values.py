from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyhybridadmg as ha

FILE = Path(__file__).parent / "files" / "nearly-empty-column.csv"


@pytest.mark.parametrize(("search", "arrow"), [(ha.skeleton, "--"), (ha.pc, "--"), (ha.fci, "o-o")])
def test_an_unrelated_nearly_empty_column_costs_no_edge(search, arrow):
    for data in FILE, ha.FisherZ(FILE):
        result = search(data)
        assert result.graph.edges == (("a", arrow, "c"), ("b", arrow, "c"), ("c", arrow, "d"))
        assert result.n == 1_000
        assert "Nearly empty: 'rare'" in str(result)


@pytest.mark.parametrize("search", [ha.skeleton, ha.pc, ha.fci, ha.rfci])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_nearly_empty_column_in_any_role_leaves_the_others_as_they_were(search, gaps):
    rng = np.random.default_rng(0)
    attached = 0
    for role in range(6):
        frame = ha.rmv_dag(500, ha.random_dag(6, prob=0.5, seed=role), seed=role)
        rare, others = frame.columns[role], frame.columns.delete(role)
        frame[others] = frame[others].mask(rng.random((500, 5)) < gaps)
        frame.iloc[int(rng.integers(15, 100)) :, role] = np.nan
        with_it, without = search(frame), search(frame, exclude=rare)
        among = [link for link in with_it.graph.edges if rare not in link]
        assert among == [*without.graph.edges]
        assert without.separating_sets.items() <= with_it.separating_sets.items()
        own = [link.arrow for link in with_it.graph.edges if rare in link]
        assert {*own} <= {"--", "o-o"}
        attached += len(own)
    assert attached > 3


def test_the_kernel_test_keeps_the_rows_that_a_nearly_empty_column_lacks():
    frame = pd.read_csv(FILE).sort_values("rare")[:200]
    with_it, without = (ha.pc(frame, indep_test="kci", exclude=names) for names in ([], "rare"))
    assert [link for link in with_it.graph.edges if "rare" not in link] == [*without.graph.edges]
    assert (with_it.n, without.n) == (200, 200)
    assert without.graph.edges


def test_a_test_among_complete_columns_uses_every_row():
    frame = ha.simulate(5, 333, seed=0).data
    expected = ha.gauss_ci_test(0, 1, [2, 3], frame)
    frame.iloc[100:, 4] = np.nan
    assert ha.FisherZ(frame)(0, 1, [2, 3]) == pytest.approx(expected)


def test_a_test_has_the_rows_that_are_complete_in_its_own_variables():
    rows = np.random.default_rng(0).normal(size=(333, 4))
    rows[:40, 0] = rows[20:71, 1] = rows[150:, 3] = np.nan
    z = np.arctanh(ha.load(rows).correlation[0, 1]) * np.sqrt(333 - 71 - 3)
    assert ha.FisherZ(rows)(0, 1, []) == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_standard_errors_among_complete_columns_are_those_of_least_squares():
    frame = pd.read_csv(FILE)
    table = ha.fit("c -> d -> rare", frame).estimates().set_index(["left", "right"])
    assert table.se["c", "d"] == pytest.approx(stats.linregress(frame.c, frame.d).stderr, rel=2e-3)
    few = frame.dropna()
    assert table.se["d", "rare"] == pytest.approx(stats.linregress(few.d, few.rare).stderr, rel=0.3)
