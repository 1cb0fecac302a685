import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pyhybridadmg import Covariance, DataError, SettingError, load
from pyhybridadmg.data.findings import Variable
from pyhybridadmg.data.intake import require_full_rank, whole_rows
from pyhybridadmg.measure.loading import read_rows


@pytest.mark.parametrize(
    "form",
    [
        lambda f: f,
        lambda f: f.to_numpy(),
        lambda f: f.to_numpy().tolist(),
        lambda f: f.to_dict("list"),
        lambda f: f.to_records(index=False),
        lambda f: f.astype(object),
        lambda f: f.astype(str),
        lambda f: f.convert_dtypes(),
        lambda f: f.reset_index(names="Unnamed: 0"),
        lambda f: Covariance(f.cov(), 60),
        lambda f: Covariance(f.cov().iloc[::-1], 60),
        lambda f: Covariance(f.cov().reset_index(names="variable"), 60),
        lambda f: Covariance(f.cov(ddof=0).to_numpy(), 60, ddof=0),
        lambda f: Covariance(f.cov().where(np.tri(4, dtype=bool)), 60),
        lambda f: pickle.loads(pickle.dumps(load(f))),
        pa.Table.from_pandas,
    ],
)
def test_every_form_gives_the_same_statistics(frame, form):
    dataset = load(form(frame))
    assert dataset.n == 60
    assert dataset.names in (tuple(frame), ("X1", "X2", "X3", "X4"))
    np.testing.assert_allclose(dataset.covariance, frame.cov(ddof=0), rtol=1e-10)


def test_units_and_offsets_do_not_matter(frame):
    rows = np.tile(frame, (100, 1))
    moved = load(rows * [1e-100, 1e100, 1, 1] + [0, 0, 1e11, -1e8])
    np.testing.assert_allclose(moved.correlation, frame.corr(), atol=1e-7)


def test_later_edits_do_not_reach_the_dataset(frame):
    rows = frame.to_numpy(copy=True)
    dataset = load(rows)
    rows[0, 0] = 99
    assert dataset.rows[0, 0] == frame.iloc[0, 0]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (0.1, "'z' is constant"),
        (lambda f: f.age + 0.3 - f.age + 8, "'z' is constant"),
        (lambda f: 3 - 2 * f.bmi, "'z' is a copy, up to units, of 'bmi'"),
        (lambda f: f.age - f.pay / 7, "'z' is a weighted sum of 'age' and 'pay'."),
        (lambda f: f.age * 1e200, "'z' are too large"),
        ("east", "'z' holds text .* --exclude z"),
        (pd.Categorical([1, 2, 3] * 20), "'z' holds text or categories"),
        (pd.date_range("2020-01-01", periods=60), "'z' holds dates"),
        (1j, "'z' holds text"),
        (np.nan, "no values, or fewer than 4, in 'z'"),
    ],
)
def test_a_bad_column_is_named_and_can_be_left_out(frame, column, message):
    with pytest.raises(DataError, match=message):
        load(frame.assign(z=column))
    assert load(frame.assign(z=column), exclude="z").names == tuple(frame)


def test_wide_data_loads_but_has_no_likelihood_and_no_copies():
    rows = np.random.default_rng(0).standard_normal((10, 30))
    with pytest.raises(DataError, match="10 rows cannot support a likelihood on 30 variables"):
        require_full_rank(load(rows))
    rows[:, 20] = -rows[:, 3]
    with pytest.raises(DataError, match="'X21' is a copy, up to units, of 'X4'"):
        load(rows)


def test_choosing_columns(frame):
    for data in (frame, load(frame), Covariance(frame.assign(z=1).cov(), 60)):
        chosen = load(data, columns=["bp", "pay", "age"], exclude="pay")
        np.testing.assert_allclose(chosen.correlation, frame[["bp", "age"]].corr())
        with pytest.raises(DataError, match=r"no column named 'BMI'\. Did you mean 'bmi'"):
            load(data, exclude="BMI")
    variables = {name: Variable(name) for name in ("bp", "age")}
    np.testing.assert_array_equal(read_rows(frame[:1], variables), frame[["bp", "age"]][:1])


@pytest.mark.parametrize(
    ("matrix", "n", "message"),
    [
        ([[1, 0.5], [0.4, 1]], 9, "not symmetric"),
        ([[1, 2], [2, 1]], 9, "a correlation of 2"),
        ([[1, 0], [0, -1]], 9, "negative variance"),
        ([[1, np.nan], [np.nan, 1]], 9, "no finite entry"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 9, "not positive semi-definite"),
        ([[1, 0, 1], [0, 1, 1], [1, 1, 2]], 9, "'X3' is a weighted sum"),
        ([[1, 0, 1], [0, 1, 1]], 9, "square"),
        (np.eye(2), 9.5, "whole number"),
        (np.eye(2), None, "needs n"),
        ([1, 2], 9, "2-D"),
    ],
)
def test_a_bad_matrix(matrix, n, message):
    with pytest.raises(DataError, match=message):
        load(Covariance(matrix, n))


def test_a_square_table_of_observations_is_no_matrix(frame):
    assert load(frame[:4].abs()).n == 4
    with pytest.raises(DataError, match="looks like a covariance"):
        load(frame.corr().to_numpy())
    with pytest.raises(DataError, match="needs the rows"):
        whole_rows(load(frame.corr(), n=60))
    with pytest.raises(SettingError, match="missing must be"):
        load(frame, missing="mean")


@pytest.mark.parametrize(
    "name",
    [
        "r-write-csv.csv",
        "r-write-table.txt",
        "semicolons.csv",
        "title-rows.csv",
        "reordered.csv",
        "wide-scales.csv",
        "odd-names.csv",
        "covariance.csv",
    ],
)
def test_awkward_inputs_match_the_clean_one(shared, name):
    clean = pd.read_csv(shared / "inputs/clean.csv")
    dataset = load(shared / "inputs" / name, n=300 if name == "covariance.csv" else None)
    if name == "odd-names.csv":
        assert dataset.names == (
            "Âge (ans)",
            "NA",
            "a->b; c",
            "<b>chol</b>",
            "=SUM(A1)",
            '风险 "x"',
        )
    else:
        assert sorted(dataset.names) == sorted(clean)
        dataset = dataset.select(clean.columns)
    assert dataset.n == 300
    np.testing.assert_allclose(dataset.correlation, clean.corr(), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("covariance.csv", "looks like a covariance .*--n"),
        ("sum-column.csv", "linearly dependent: 'total' .* 'age', 'bmi' and 'bp'"),
        ("duplicate-column.csv", "'bmi2' .* 'bmi'"),
        ("constant-column.csv", "'site' is constant"),
        ("text-column.csv", "'clinic' .*--exclude clinic"),
        ("typo.csv", "'bp' has '12O.5' in row 42"),
        ("few-rows.csv", "5 rows cannot support a likelihood on 6 variables"),
    ],
)
def test_awkward_inputs_that_are_refused(shared, name, message):
    with pytest.raises(DataError, match=message):
        require_full_rank(load(shared / "inputs" / name))


def test_the_public_data_sets_load_as_they_are(shared):
    patterns = ("*/data.csv", "*/matrix.csv", "*/*.*.txt")
    paths = [path for pattern in patterns for path in (shared / "data").glob(pattern)]
    assert len(paths) > 15
    for path in paths:
        expected = pd.read_csv(path, sep="\t" if path.suffix == ".txt" else ",")
        is_matrix = path.name == "matrix.csv"
        dataset = load(path, n=44 if is_matrix else None, plain=True)
        require_full_rank(dataset)
        assert dataset.names == tuple(expected)
        wanted = expected * 43 / 44 if is_matrix else expected.cov(ddof=0)
        np.testing.assert_allclose(dataset.covariance, wanted, rtol=1e-8, atol=1e-12)
