"""Whether different seeds reach the same BIC on each TABLE."""

import time

import click
import pandas as pd

import pyhybridadmg as ha


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...")
@click.option("--seeds", default=10)
@click.option("--effort", default=1.0)
def main(tables, seeds, effort):
    """Print a row for each table."""
    rows = {}
    for table in tables:
        data, began = ha.load(table), time.perf_counter()
        results = [ha.learn(data, penalty="bic", seed=s, effort=effort) for s in range(seeds)]
        bics = pd.Series(result.bic for result in results)
        rows[table] = {
            "p": data.p,
            "best BIC": round(bics.min(), 1),
            "within 0.5": (bics <= bics.min() + 0.5).sum(),
            "worst excess": round(bics.max() - bics.min(), 1),
            "chains agreed": sum(result.agreed for result in results),
            "mean seconds": round((time.perf_counter() - began) / seeds, 2),
        }
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    main()
