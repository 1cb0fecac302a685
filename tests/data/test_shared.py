"""The reference files: each loads, or says what to paste so that it does."""

import re
import shlex

import pytest
from click.testing import CliRunner

from pyhybridadmg import load
from pyhybridadmg.cli import main


@pytest.mark.parametrize(
    ("name", "options", "n", "p"),
    [
        ("autosum.xlsx", {}, 200, 5),
        ("summary-rows.csv", {"exclude": "id"}, 200, 5),
        ("ratings-no-header.csv", {}, 60, 3),
        ("tetrad-covariance.txt", {}, 300, 4),
    ],
)
def test_what_is_data(shared, name, options, n, p):
    dataset = load(shared / "faults" / name, **options)
    assert (dataset.n, dataset.p) == (n, p)


def test_late_decimals(shared):
    assert load(shared / "faults/late-decimals.csv", columns="b").mean[0] == pytest.approx(
        464, abs=1
    )


def test_every_table_loads_with_the_options_that_it_asks_for(shared):
    faults = ("many-text-columns.csv", "missing-code.csv", "rounded-total.csv")
    paths = [*shared.glob("*/*/data.csv"), *shared.glob("data/*/*.*.txt")]
    for path in [*paths, *(shared / "faults" / name for name in faults)]:
        command = ["pc", str(path), "--m-max", "0"]
        run = CliRunner().invoke(main, command)
        if run.exit_code:
            advice = re.search(r"command line, (.*?)\)\.", run.stderr)[1]
            run = CliRunner().invoke(main, command + shlex.split(advice))
        assert run.exit_code == 0, (path, run.stderr)
