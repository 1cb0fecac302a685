"""How often each search reaches the true graph's score, and how long it takes.

Prints Markdown tables. A NAME is a setting (family,p,n,graphs, such as study,10,10000,30), the
file of a table to try ten seeds on, or a group:

\b
study     the thesis's graphs, from 5 to 30 variables
other     the other families of problems.py
networks  the published networks in --data, with a fifth of the nodes hidden
seeds     ten seeds on each small real table in --data, under plain BIC
threads   two threads against one
peers     the peers that are installed (see peers.py), on the study's first graphs
sparse    sparse graphs on 100 variables
large     the same on 500 and 1,000
all       every group, in this order

Each run is appended to the file of results as it ends. Given that file again, the command skips the
runs that are in it, but for failed ones. With no NAME, it only prints the file's tables.
"""  # noqa: D301 (click keeps the lines after a backspace character)

import json
import tempfile
import traceback
from pathlib import Path

import click
import groups
import report

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FILE = click.Path(dir_okay=False, path_type=Path)
METHODS = click.Choice(["tempered", "hybrid", "greedy"])


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--results", type=FILE, help="The file of results. The default is a new one.")
@click.option("--plot", type=FILE, help="Draw each run's gap against its time.")
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="See datasets.py.")
@click.option("--graphs", type=click.IntRange(1), help="The most graphs, or seeds, of a setting.")
@click.option("--method", "methods", type=METHODS, multiple=True, default=["tempered"])
@click.option("--effort", "efforts", multiple=True, default=[1.0])
@click.option("--penalty")
@click.option("--n-jobs", type=int)
@click.option(
    "--peer",
    "chosen_peers",
    type=click.Choice(list(groups.PEERS)),
    multiple=True,
    help="Run only these peers. A setting has none without this or --peer-graphs.",
)
@click.option("--peer-graphs", type=int, help="How many of each setting's graphs a peer gets.")
@click.option("--cap", type=float, help="The most seconds for a peer on one graph.")
@click.option("--seed", default=0)
def main(names, results, plot, **options):
    """Run what the file of results lacks, and print its tables."""
    if not names and not (results and results.exists()):
        raise click.UsageError("Give a NAME to run, or the --results of an earlier run.")
    plan = groups.Plan(**options)
    names = [one for name in names for one in (groups.GROUPS if name == "all" else [name])]
    jobs = [jobs_of(name, plan) for name in names]
    results = results or Path(tempfile.mkdtemp(prefix="search-"), "results.jsonl")
    click.echo(f"Results: {results}", err=True)
    records = read(results)
    try:
        for some in jobs:
            for job in some:
                if "seconds" not in records.get(identity(job.key), {}):
                    records[identity(job.key)] = run(job, results)
    finally:
        runs = report.frame(list(records.values()))
        click.echo(report.markdown(runs))
        if plot:
            report.plot(runs).savefig(plot)


def jobs_of(name, plan):
    """Return a name's jobs, and say what will be left out."""
    if name in ("networks", "seeds") and not plan.data.is_dir():
        click.echo(f"Skipping {name}: there is no folder {plan.data}.", err=True)
    for peer in plan.chosen_peers or (groups.PEERS if name == "peers" else ()):
        if peer not in plan.peers:
            click.echo(f"Skipping {groups.PEERS[peer]}: it is not installed.", err=True)
    try:
        return plan.jobs(name)
    except ValueError as error:
        raise click.UsageError(f"{name!r} is no group, setting or table. {error}") from error


def run(job, results):
    """Measure one job and append its record. An error is recorded too, and ends nothing."""
    try:
        record = job.key | job.measure()
    except Exception as error:
        traceback.print_exc()
        # R ends each error with a line that says nothing of its cause.
        lines = str(error).replace("Execution halted", "").strip().splitlines()
        record = job.key | {"error": lines[-1].strip() if lines else type(error).__name__}
    with results.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, default=float) + "\n")
    shown = [f"{key} {record[key]:,.2f}" for key in ("seconds", "gap") if key in record]
    click.echo("  ".join([*map(str, job.key.values()), *shown]), err=True)
    return record


def read(results):
    """Return the latest record of each run in the file."""
    lines = results.read_text(encoding="utf-8").splitlines() if results.exists() else []
    return {identity(record): record for record in map(json.loads, lines)}


def identity(record):
    """Return what tells a run from the others."""
    return tuple(record[field] for field in groups.KEY)


if __name__ == "__main__":
    main()
