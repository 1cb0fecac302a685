"""Time `load` on a large CSV file, as a ratio to only reading that file with pandas and R.

Run it as ``python benchmarks/reading.py [--rows N] [--columns P]``.
"""

import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import pyhybridadmg as ha


def seconds(job: Callable[..., object], *arguments: object, **options: object) -> float:
    """Return the shorter time of two calls. The first pays for memory that the second reuses."""
    return min(timeit.repeat(lambda: job(*arguments, **options), number=1, repeat=2))


@click.command()
@click.option("--rows", default=1_000_000)
@click.option("--columns", default=50)
@click.option("--with-r", is_flag=True, help="Also time R's read.csv and cor, which take minutes.")
def main(rows: int, columns: int, with_r: bool) -> None:
    """Print the times for a complete file, and for one that lacks 5% of its cells."""
    rng = np.random.default_rng(0)
    mix = np.eye(columns) + np.triu(rng.random((columns, columns)) < 0.1, 1)
    values = (rng.standard_normal((rows, columns)) @ mix).round(5)
    ha.load(np.where(rng.random((99, 3)) < 0.1, np.nan, values[:99, :3]))  # Compiles EM.
    for share in (0, 0.05):
        table = {
            f"v{j}": pa.array(v, mask=rng.random(rows) < share) for j, v in enumerate(values.T)
        }
        with tempfile.TemporaryDirectory() as folder:
            pyarrow.csv.write_csv(pa.table(table), path := Path(folder) / "data.csv")
            ours = seconds(ha.load, path)
            peers = {"pandas.read_csv": seconds(pd.read_csv, path)}
            if with_r and shutil.which("Rscript"):
                script = ["Rscript", "-e", 'x <- cor(read.csv("data.csv"), use = "pairwise")']
                peers["R"] = seconds(subprocess.run, script, cwd=folder, check=True)
            print(f"{path.stat().st_size / 1e6:.0f} MB, {share:.0%} missing: load {ours:.2f} s")
        for name, theirs in peers.items():
            print(f"  {name}: {theirs:.2f} s; load takes {ours / theirs:.2f} times that")


if __name__ == "__main__":
    main()
