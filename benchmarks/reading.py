"""Time `load` on a large CSV file, as a ratio to only reading that file with pandas and R.

Run it as ``python benchmarks/reading.py [--rows N] [--columns P]``.
"""

import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import pyhybridadmg as ha
from pyhybridadmg.measure import loading

KINDS = ["normal", "gaps", "messy"]


def seconds(job: Callable[..., object], *arguments: object, **options: object) -> float:
    """Return the shorter time of two calls. The first pays for memory that the second reuses."""
    return min(timeit.repeat(lambda: job(*arguments, **options), number=1, repeat=2))


def messy(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Make one row in 200 junk, a third of the columns skewed, and a third ratings."""
    values = values / values.std(axis=0)
    junk = rng.random(len(values)) < 0.005
    values[junk] = 8 * rng.standard_normal(values[junk].shape)
    values[:, ::3] = np.exp(values[:, ::3] / 2) * 100
    values[:, 1::3] = np.digitize(values[:, 1::3], [-1.3, -0.45, 0.45, 1.3])
    return values.round(5)


@click.command()
@click.option("--rows", default=1_000_000)
@click.option("--columns", default=50)
@click.option("--kind", "kinds", multiple=True, default=KINDS, type=click.Choice(KINDS))
@click.option("--with-r", is_flag=True, help="Also time R's read.csv and cor, which take minutes.")
def main(rows: int, columns: int, kinds: list[str], with_r: bool) -> None:
    """Print the times for a normal table, for one that lacks 5% of its cells, and a messy one."""
    rng = np.random.default_rng(0)
    mix = np.eye(columns) + np.triu(rng.random((columns, columns)) < 0.1, 1)
    values = (rng.standard_normal((rows, columns)) @ mix).round(5)
    ha.load(np.where(rng.random((99, 3)) < 0.1, np.nan, values[:99, :3]))  # Compiles EM.
    for kind in kinds:
        cells, share = messy(values, rng) if kind == "messy" else values, 0.05 * (kind == "gaps")
        table = {f"v{j}": pa.array(v, mask=rng.random(rows) < share) for j, v in enumerate(cells.T)}
        with tempfile.TemporaryDirectory() as folder:
            pyarrow.csv.write_csv(pa.table(table), path := Path(folder) / "data.csv")
            ours = seconds(ha.load, path, na_values=[])
            peers = {"pandas.read_csv": seconds(pd.read_csv, path)}
            with mock.patch.object(loading, "measure", lambda raw, *_: raw):
                peers["reading alone"] = seconds(ha.load, path, na_values=[])
            if with_r and shutil.which("Rscript"):
                script = ["Rscript", "-e", 'x <- cor(read.csv("data.csv"), use = "pairwise")']
                peers["R"] = seconds(subprocess.run, script, cwd=folder, check=True)
            print(f"{path.stat().st_size / 1e6:.0f} MB, {kind}: load {ours:.2f} s")
        for name, theirs in peers.items():
            print(f"  {name}: {theirs:.2f} s; load takes {ours / theirs:.2f} times that")


if __name__ == "__main__":
    main()
