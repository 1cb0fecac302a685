"""What only the whole table can show: summaries, codes, decimal marks, headers and near sums."""

import ast
import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pyhybridadmg import DataError, SettingError, load
from pyhybridadmg.cli import main
from pyhybridadmg.data import reading


def read(frame, *, sep=",", names=True, **options):
    return load(io.StringIO(frame.to_csv(index=False, sep=sep, header=names)), **options)


def refusal(job, *arguments, **options):
    with pytest.raises(DataError) as caught:
        job(*arguments, **options)
    return str(caught.value)


def suggested(message, option):
    return ast.literal_eval(re.search(option + r"=(\[.*?\])", message)[1])


def ratings(n=60, p=3, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.standard_normal((n, 1)) + rng.standard_normal((n, p))
    return pd.DataFrame((scores + 3).round().clip(1, 5).astype(int)).add_prefix("q")


WRITERS = {
    "a.csv": lambda f, path: f.to_csv(path, index=False),
    "a.xlsx": lambda f, path: f.to_excel(path, index=False),
    "a.parquet": pd.DataFrame.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    "statistics", ["sum", "mean", "median", "mean std", "count sum mean min max", "var sem"]
)
def test_summary_rows_whatever_their_label_or_file(frame, tmp_path, name, labelled, statistics):
    whole = pd.concat([frame, frame.agg(statistics.split()).round(2)], ignore_index=True)
    if labelled:
        whole.insert(0, "id", [f"ligne {i}" for i in range(len(whole))])
    WRITERS[name](whole, tmp_path / name)
    dataset = load(tmp_path / name, exclude=["id"] * labelled)
    np.testing.assert_array_equal(dataset.rows, frame)
    assert "Skipped the last" in dataset.notes[0]


def test_summaries_of_ratings_and_of_one_column(frame):
    scores = ratings()
    assert read(pd.concat([scores, scores.agg(["mean", "min", "max"]).round(2)])).n == 60
    assert read(pd.concat([frame, frame[["pay"]].agg(["sum"])])).missing_cells == 0


def test_a_summary_above_unknown_rows_is_refused(frame):
    assert "line 62" in refusal(read, pd.concat([frame, frame.agg(["sum", "skew"])]))


def test_observations_are_not_taken_for_summaries(frame):
    for seed in range(150):
        scores = ratings(40, 2 + seed % 7, seed)
        assert len(load(scores).rows) == len(load(scores.sort_values(list(scores))).rows) == 40
    for value in (1, 3, 5):
        assert read(pd.concat([ratings(), ratings()[:1] * 0 + value])).n == 61
    assert read(frame.assign(who=[*map("p{}".format, range(59)), "Max"]), exclude="who").n == 60


@pytest.mark.parametrize("large", [False, True])
def test_the_decimal_mark_is_judged_on_the_whole_file(monkeypatch, large):
    if large:
        monkeypatch.setattr(reading, "_HEAD_BYTES", 64)
    whole = pd.DataFrame(np.random.default_rng(0).integers(1, 999, (400, 3)), columns=[*"abc"])

    def late(sep, b, c="7", **options):
        text = whole.astype(str)
        text.loc[300:, "b"], text.loc[399, "c"] = b, c
        return read(text, sep=sep, **options).rows[300, 1]

    assert late(";", "640,125") == late("\t", "640,125", decimal=",") == 640.125
    assert late(",", "1.050") == late(";", "1.050", "0.5") == 1.05
    assert late(";", "1.050", decimal=",") == 1050
    for case in [(";", "1.050"), ("\t", "1.050"), (",", "1,050"), (";", "640,125", "0.5")]:
        assert re.search("row 301 .*--decimal", refusal(late, *case))


def test_an_ambiguous_mark_matters_only_in_a_chosen_column(frame):
    assert read(ratings().assign(code="1,234"), exclude="code").p == 3


def test_a_workbooks_own_numbers_need_no_mark(frame, tmp_path):
    typed = frame.assign(age=frame.age.map("{:.2f}".format).str.replace(".", ","))
    typed.to_excel(tmp_path / "a.xlsx", index=False)
    np.testing.assert_array_equal(load(tmp_path / "a.xlsx").rows, frame)


def test_a_first_row_like_the_others_is_data_unless_it_counts_the_columns():
    scores = ratings()
    scores.iloc[0] = [2, 3, 4]
    dataset = read(scores, names=False)
    assert (dataset.names, dataset.n) == (("X1", "X2", "X3"), 60)
    assert read(scores, names=[0, 1, 2]).names == ("0", "1", "2")
    assert "--header yes" in refusal(read, scores, names=[1, 2, 3])
    assert "--header yes" in refusal(read, scores, names=["2O", 4, 4])
    assert read(scores, names=["id", 1990, 2000]).names == ("id", "1990", "2000")
    assert read(scores, names=[1, 2, 3], header=True).names == ("1", "2", "3")
    assert read(scores, names=[1, 2, 3], header=False).n == 61


@pytest.mark.parametrize("p", [2, 3, 4])
def test_tetrads_covariance_file_gives_its_n(frame, p):
    matrix = frame.iloc[:, :p].cov()
    rows = ["\t".join(map(repr, row[: i + 1])) for i, row in enumerate(matrix.to_numpy().tolist())]
    text = "\n".join(["60", "\t".join(matrix), *rows])
    for n in (None, 60):
        dataset = load(io.StringIO(text), n=n)
        assert (dataset.names, dataset.n) == (tuple(matrix), 60)
        np.testing.assert_allclose(dataset.covariance, matrix * 59 / 60)
    assert re.search("n is 50, .* 60", refusal(load, io.StringIO(text), n=50))


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ("age", [-99, -99]),
        ("age", [9999]),
        ("age", [97, 98, 99]),
        ("age", [-999.25, 999]),
        ("age", [-32768, -32768]),
        ("bmi", [-9, -9, -8]),
        ("q0", [9, 9]),
        ("q0", [-1, -1]),
    ],
)
def test_an_undeclared_code_is_refused_with_both_ways_out(frame, column, codes):
    coded = frame.assign(q0=ratings().q0 * 1.0)
    coded.loc[5 : 4 + len(codes), column] = codes
    expected = coded.copy()
    expected.loc[5 : 4 + len(codes), column] = np.nan
    message = refusal(read, coded)
    assert repr(column) in message
    np.testing.assert_array_equal(
        read(coded, na_values=suggested(message, "na_values")).rows, expected
    )
    np.testing.assert_array_equal(read(coded, na_values=[], plain=True).rows, coded)


def test_a_code_in_one_column_may_be_a_value_in_another(frame):
    frame.loc[[3, 4], "age"], frame.loc[9, "bmi"] = 99, 99
    frame.loc[10, "bmi"] = 95.5
    assert suggested(refusal(load, frame), "na_values") == ["age=99"]
    assert load(frame, na_values={"age": 99}).missing_cells == 2
    assert load(frame, na_values=99).missing_cells == 3
    assert frame.age[3] == 99
    assert "no column named 'agee'" in refusal(load, frame, na_values={"agee": 99})
    with pytest.raises(SettingError, match="already loaded"):
        load(load(frame, na_values=[]), na_values=99)


def test_words_can_be_codes_and_skewed_values_are_not(frame):
    coded = frame.astype(object)
    coded.iloc[[20, 30], 1] = "refused"
    assert "na_values" in refusal(read, coded)
    assert read(coded, na_values="refused").missing_cells == 2
    rng = np.random.default_rng(0)
    columns = [rng.lognormal(2, 1.5, 300).round(), rng.poisson(0.4, 300), rng.integers(-1, 4, 300)]
    columns += [
        rng.choice(levels, 300) for levels in ([-1, 1], [0, 1, 10, 100], [0, 500, 510, 520])
    ]
    assert load(np.column_stack(columns)).n == 300
    assert load(rng.normal(50, 21, (300, 60)).round()).n == 300


def test_suggestions_work_when_pasted_into_a_shell(frame, tmp_path):
    frame.loc[[3, 4], "age"] = -99
    frame.assign(**{f"note, {k}": "red" for k in range(11)}).to_csv(tmp_path / "a.csv", index=False)
    command = ["pc", str(tmp_path / "a.csv")]
    for _ in range(2):
        error = CliRunner().invoke(main, command).stderr
        command += shlex.split(re.search(r"command line, (.*?)\)\.", error)[1])
    assert "2 of 240 cells" in CliRunner().invoke(main, command).output
    real = CliRunner().invoke(main, command[:-2] + shlex.split(re.findall(r"\((.*?)\)", error)[-1]))
    assert real.exit_code == 0
    assert "cells" not in real.output


@pytest.mark.parametrize(
    ("make", "parts"),
    [
        (lambda f: f.a + f.b + f.c, "'a', 'b' and 'c'"),
        (lambda f: (f.a + f.b + f.c) / 3, "'a', 'b' and 'c'"),
        (lambda f: f.a - f.c, "'a' and 'c'"),
        (lambda f: f.b * 1.8 + 32, "'b'"),
    ],
)
def test_a_rounded_total_is_refused(make, parts):
    exact = pd.DataFrame(np.random.default_rng(0).normal(50, 15, (300, 4)), columns=[*"abcd"])
    message = refusal(load, exact.assign(z=make(exact)).round(1))
    assert re.search(f"but for rounding: 'z' is .* {parts}\\.", message)


def test_a_strong_cause_is_not_refused():
    a, b, noise = np.random.default_rng(0).standard_normal((3, 300))
    assert load(np.c_[a, b, 20 * (a + b) + noise].round(2)).notes == ()
    (note,) = load(np.c_[a, b, 900 * (a + b) + noise]).notes
    assert "'X3' is almost a weighted sum of 'X1' and 'X2'" in note
