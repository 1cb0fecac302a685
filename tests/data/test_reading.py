import gzip
import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from pyhybridadmg import DataError, SettingError, load
from pyhybridadmg.data import reading


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def inserted(text, at, line):
    lines = text.splitlines()
    lines.insert(at, line)
    return "\n".join(lines)


def grouped(frame, marks):
    return frame.map(lambda value: f"{value:,.2f}".translate(str.maketrans(",.", marks)))


def assert_holds(dataset, frame):
    assert dataset.names == tuple(frame.columns)
    np.testing.assert_allclose(dataset.rows, frame, rtol=1e-14)


SAVED = {
    "plain": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "spaces": lambda f: csv(f, sep=" "),
    "aligned": lambda f: f.to_string(index=False),
    "printed with its index": lambda f: f.to_string(),
    "pandas index": lambda f: csv(f, index=True),
    "row labels": lambda f: csv(f.rename(index="case {}".format), index=True),
    "write.table": lambda f: csv(
        f.iloc[::1].rename(index=lambda i: 99 - i), sep=" ", index=True, index_label=False
    ),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "spaced decimal commas": lambda f: csv(f, sep=" ", decimal=","),
    "thousands commas": lambda f: csv(grouped(f, ",.")),
    "thousands points": lambda f: csv(grouped(f, ".,"), sep=";"),
    "thousands spaces": lambda f: csv(grouped(f, "\xa0,"), sep=";"),
    "typeset minus": lambda f: csv(f).replace("-", "−"),
    "all quoted": lambda f: csv(f, quoting=1),
    "space after commas": lambda f: csv(f, quoting=1).replace(",", ", "),
    "windows line ends": lambda f: csv(f, lineterminator="\r\n"),
    "mac line ends": lambda f: csv(f, lineterminator="\r"),
    "trailing separators": lambda f: csv(f).replace("\n", ",\n"),
    "trailing separators below the header": lambda f: (
        csv(f).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "title": lambda f: "Clinic export, May\n\n" + csv(f),
    "padded details": lambda f: "Export,,,\nRows,60,,\n,,,\n" + csv(f),
    "group headings": lambda f: "Body,Body,Work,Body\n" + csv(f),
    "units": lambda f: inserted(csv(f), 1, "years,kg/m2,EUR,mmHg"),
    "blank lines": lambda f: inserted(inserted(csv(f), 9, "  "), 5, "") + "\n,,,\n\n",
    "comment": lambda f: inserted(csv(f), 9, "# second visit"),
    "footnote": lambda f: csv(f) + "\nSource: the clinic,,,\n",
    "labelled total": lambda f: csv(pd.concat([f, f.mean().to_frame("Mean").T]), index=True),
    "bare total": lambda f: csv(pd.concat([f, f.sum().to_frame().T.round(2)])),
    "numpy.savetxt": lambda f: "# " + csv(f, sep=" "),
    "row numbers last": lambda f: (
        csv(f.assign(**{"": range(60)}).assign(x=1)).replace(",x", ",").replace(",1\n", ",\n")
    ),
    "code fence": lambda f: f"```csv\n{csv(f)}```\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_text_as_people_save_it(frame, save):
    assert_holds(load(io.StringIO(save(frame), newline="")), frame)


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(frame, encoding, copies):
    frame = pd.concat([frame.rename(columns={"age": "Âge", "pay": "€ größe"})] * copies)
    text = csv(frame.assign(town="Köln"), sep="\t")
    assert_holds(load(io.BytesIO(text.encode(encoding)), exclude="town"), frame)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.xlsx", lambda f, path: f.to_excel(path, startrow=2, startcol=1)),
        ("a.parquet", pd.DataFrame.to_parquet),
        ("a.feather", pd.DataFrame.to_feather),
        ("a.dta", lambda f, path: f.to_stata(path, write_index=False)),
        ("a.CSV.gz", lambda f, path: f.to_csv(path)),
        ("a.tsv.xz", lambda f, path: f.to_csv(path, sep="\t")),
    ],
)
def test_formats(frame, tmp_path, name, write):
    write(frame, tmp_path / name)
    assert_holds(load(tmp_path / name), frame)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:99])
    with pytest.raises(DataError, match=f"Cannot read .*{name}"):
        load(tmp_path / name)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_what_r_writes(frame, tmp_path):
    frame.to_csv(tmp_path / "in.csv", index=False)
    script = """d <- read.csv("in.csv"); s <- cov(d); t <- s; t[upper.tri(t)] <- NA
        write.csv(d, "rows1.csv"); write.csv2(d, "rows2.csv"); write.table(d, "rows3.txt")
        saveRDS(d, "rows4.rds"); saveRDS(as.matrix(d), "rows5.rds"); save(d, file = "rows6.RData")
        write.csv(s, "cov1.csv"); write.table(s, "cov2.txt"); saveRDS(s, "cov3.rds")
        write.csv2(t, "cov4.csv"); save(d, s, file = "both.rda")
        d$age[3] <- NA; d$count <- c(NA, 1:59 %% 7L)
        d$site <- factor(1:3); saveRDS(d, "odd.rds")"""
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("rows*"))) + len(list(tmp_path.glob("cov*"))) == 10
    for path in tmp_path.glob("rows*"):
        assert_holds(load(path), frame)
    for path in tmp_path.glob("cov*"):
        np.testing.assert_allclose(load(path, n=60).covariance, frame.cov(ddof=0))
    assert_holds(load(tmp_path / "both.rda", sheet="d"), frame)
    with pytest.raises(DataError, match="'site' holds text or categories"):
        load(tmp_path / "odd.rds")
    assert load(tmp_path / "odd.rds", exclude="site").missing_cells == 2


def test_a_workbook_with_several_tables_asks_which(frame, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="May", index=False)
        frame[:30].to_excel(book, sheet_name="June", index=False)
    with pytest.raises(DataError, match="'May' and 'June' with sheet="):
        load(path)
    assert_holds(load(path, sheet="June"), frame[:30])
    with pytest.raises(SettingError, match="sheet is for workbooks"):
        load(io.StringIO(csv(frame)), sheet="June")


def test_a_first_row_of_numbers_is_a_header_only_if_it_is_unlike_the_rest(frame):
    for rows in (frame, frame.round().astype(int)):
        assert_holds(
            load(io.StringIO(csv(rows, header=False))),
            rows.set_axis(["X1", "X2", "X3", "X4"], axis=1),
        )
        for names in (
            ["0", "1", "2", "3"],
            ["2.0", "3.0", "4.0", "5.0"],
            ["91990", "91995", "92000", "99999"],
        ):
            assert_holds(load(io.StringIO(csv(rows, header=names))), rows.set_axis(names, axis=1))


def test_sparse_first_rows_are_data(frame):
    frame.iloc[:2, 1:] = np.nan
    for token in ("", "NA", "?", "."):
        assert_holds(load(io.StringIO(csv(frame, na_rep=token))), frame)


def test_an_ambiguous_mark_is_not_guessed(frame):
    frame = (frame[["age", "bmi"]].abs() + 1.001).round(3)
    text = csv(frame, sep="\t", decimal=",", float_format="%.3f")
    with pytest.raises(DataError, match="decimal mark or part the thousands"):
        load(io.StringIO(text))
    assert_holds(load(io.StringIO(text), decimal=","), frame)
    assert_holds(load(io.StringIO(text), decimal="."), (frame * 1000).round())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: inserted(t, 7, "1.5,2.5"), "Line 8 has 2 cells, but the table has 4"),
        (lambda t: inserted(t, 7, "1,5,2.5,3,4"), "Line 8 has 5 cells"),
        (
            lambda t: inserted(inserted(t, 3, " "), 7, "1,2 kg,3,4"),
            r"'bmi' has '2 kg' in row 6 \(line 8\)",
        ),
        (lambda t: inserted(t, 1, "1,2,inf,4"), r"'pay' is infinite in row 1 \(line 2\)"),
        (lambda t: t.replace("age,", "", 1), "3 names, but the rows have 4 cells"),
        (lambda t: t.replace("age,", "bp,", 1), "More than one column is named 'bp'"),
        (lambda t: t.replace(",", ";", 3), "Line 1 should name the 4 columns"),
        (lambda t: t.splitlines()[0], "has 0 rows"),
        (lambda t: "", "empty"),
        (lambda t: "\0\1\2" + t, "not text"),
    ],
)
def test_faults_are_named(frame, edit, message):
    with pytest.raises(DataError, match=message):
        load(io.StringIO(edit(csv(frame))))


@pytest.mark.parametrize("form", ["plain", "aligned", "write.table", "thousands points", "comment"])
def test_a_large_file_is_read_as_a_small_one_is(frame, tmp_path, monkeypatch, form):
    monkeypatch.setattr(reading, "_HEAD_BYTES", 64)
    (tmp_path / "data").write_text(SAVED[form](frame), "utf-16" if form == "comment" else "utf-8")
    assert_holds(load(tmp_path / "data"), frame)


def test_a_typo_far_down_a_large_file_is_found(frame):
    text = csv(frame) + csv(frame, header=False) * 4000 + "1,2,3,4O\n"
    with pytest.raises(DataError, match=r"'4O' in row 240061 \(line 240062\)"):
        load(io.StringIO(text))


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_a_ragged_lower_triangle(frame, separator, labelled):
    matrix = frame.cov()
    lines = [separator.join(matrix.columns)] + [
        separator.join([name] * labelled + [repr(v) for v in row.tolist()[: i + 1]])
        for i, (name, row) in enumerate(matrix.iterrows())
    ]
    with pytest.raises(DataError, match="looks like a covariance"):
        load(io.StringIO("\n".join(lines)))
    dataset = load(io.StringIO("\n".join(lines)), n=60)
    assert dataset.names == tuple(frame)
    np.testing.assert_allclose(dataset.covariance, frame.cov(ddof=0))


def test_limits(tmp_path, monkeypatch):
    wide = pd.DataFrame(np.random.default_rng(0).random((5, 5_100)).round(3)).add_prefix("g")
    wide.to_csv(path := tmp_path / "wide.csv", index=False)
    with pytest.raises(DataError, match="more than 5,000 variables"):
        load(path)
    assert load(path, columns=["g9", "g3"]).names == ("g9", "g3")
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    (tmp_path / "small.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10_000))
    for path in tmp_path.iterdir():
        with pytest.raises(DataError, match="larger than the limit"):
            load(path)


def test_a_path_that_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(DataError, match="Cannot read"):
            load(path)
