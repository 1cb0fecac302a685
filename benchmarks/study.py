"""Run or resume the study, and rewrite its results in docs/benchmarks/study.md.

Usage: ``python benchmarks/study.py FOLDER --hardware TEXT [--jobs N] [--no-run]``.
"""

import re
from pathlib import Path

import click
import pandas as pd

import pyhybridadmg as ha
from pyhybridadmg.evaluation.study.design import FULL, METHODS, Run, runs_of
from pyhybridadmg.runtime.executors import process_pool

DOCS = Path(__file__).parents[1] / "docs"
FEWER = {("hybrid", 20): 6, ("greedy", 20): 6, ("hybrid", 30): 1, ("greedy", 30): 3}
FEWER |= {("tempered", p): 25 for p in (10, 15, 20)} | {("tempered", 30): 5}


def markdown(table: pd.DataFrame) -> str:
    """Return a table as Markdown."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def results(study: ha.Study, hardware: str) -> str:
    """Return the section of the page that holds the figures."""
    table, planned = study.table, set(runs_of(FULL, list(METHODS), FEWER))
    left = planned - set(table[list(Run._fields)].itertuples(index=False, name=None))
    counts = table.status.value_counts()
    fewer = " ".join(f"--fewer {method}:{p}={count}" for (method, p), count in FEWER.items())
    state = f"{len(left):,} of its {len(planned):,} runs are not done, and the table"
    claims = {method: study.claims(method) for method in ("hybrid", "tempered")}
    verdicts = {"Claim": claims["hybrid"].claim} | {
        METHODS[method]: ("**" + each.verdict + "**: " + each.evidence).str.removesuffix(": ")
        for method, each in claims.items()
    }
    return "\n\n".join(
        [
            f"```\npyhybridadmg study {fewer}\n```",
            f"Hardware: {hardware}.\n"
            f"Of {len(table):,} runs, {counts.get('failed', 0)} failed and "
            f"{counts.get('time limit', 0)} passed the limit of {study.time_limit:g} s.\n"
            f"{state if left else 'The table'} gives the number of graphs behind each row.",
            "![The four metrics against p and against n](../figures/study.svg)",
            markdown(study.brief()),
            "## The thesis's claims",
            "The thesis makes these claims of the hybrid method, against greedy and LRpS+GES.\n"
            "The last column puts the same questions to the tempered search.",
            markdown(pd.DataFrame(verdicts)),
        ]
    )


@click.command()
@click.argument("folder", type=Path)
@click.option("--hardware", required=True, help="The machine, in words, for the page.")
@click.option("--jobs", default=1)
@click.option("--run/--no-run", default=True, help="Whether to do the runs that are left.")
def main(folder: Path, hardware: str, jobs: int, run: bool) -> None:
    """Finish the study in FOLDER, and put its figures in the docs."""
    if run:
        with process_pool(jobs) as pool:
            ha.study(folder, fewer=FEWER, executor=pool)
    study, page = ha.Study.read(folder), DOCS / "benchmarks" / "study.md"
    study.plot(DOCS / "figures" / "study.svg")
    before, _, after = re.split(r"<!-- /?results -->", page.read_text("utf-8"))
    section = f"<!-- results -->\n{results(study, hardware)}\n<!-- /results -->"
    page.write_text(before + section + after, "utf-8")


if __name__ == "__main__":
    main()
