"""The reference folder's awkward files, from the command line to the graph."""

import json

import pytest
from click.testing import CliRunner

from pyhybridadmg import ADMG
from pyhybridadmg.cli import main

CLEAN = ADMG.parse("age -> bmi -> bp -> risk; diet -> chol -> risk; bmi <-> chol")


def run(shared, name, *options, command="learn"):
    return CliRunner().invoke(main, [command, str(shared / "inputs" / name), "--json", *options])


@pytest.mark.parametrize(
    "arguments",
    [
        "clean.csv",
        "r-write-csv.csv",
        "r-write-table.txt",
        "semicolons.csv",
        "title-rows.csv",
        "reordered.csv",
        "wide-scales.csv",
        "covariance.csv --n 300",
        "text-column.csv --exclude clinic",
    ],
)
def test_the_same_graph(shared, arguments):
    assert ADMG.read(run(shared, *arguments.split()).stdout) == CLEAN


def test_missing_cells_give_the_same_skeleton(shared):
    output = run(shared, "missing-cells.csv").stdout
    assert (ADMG.read(output).reordered(CLEAN.nodes).adjacent == CLEAN.adjacent).all()
    record = json.loads(output)
    assert "92 of 1,800 cells" in record["notes"][0]
    assert f"n = {record['n']}" in record["notes"][0]


@pytest.mark.parametrize(
    "name",
    [
        "covariance",
        "sum-column",
        "duplicate-column",
        "constant-column",
        "text-column",
        "typo",
        "few-rows",
    ],
)
def test_a_refusal_is_one_line_and_only_a_likelihood_needs_more_rows(shared, name):
    result = run(shared, f"{name}.csv")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("Error: ")
    assert run(shared, f"{name}.csv", command="fci").exit_code == (name != "few-rows")
