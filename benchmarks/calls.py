"""Time every public function, method and command at two sizes, and print a Markdown table.

Run it as ``python benchmarks/calls.py [--only PATTERN] [--memory]``. The calls are listed in
``workloads.py``. Each time is CPU time on one thread, after compilation: the least of up to five
runs, or a single run if that takes over a third of a second.
"""

import os
import re
import resource
import tempfile
import time
import tracemalloc
from contextlib import chdir
from subprocess import CalledProcessError

import click
from threadpoolctl import threadpool_limits
from workloads import CALLS

from pyhybridadmg.errors import BackendError

PATIENCE = 0.3


def clock():
    """Return the CPU seconds of this process and of the commands that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(call, size):
    """Return the least time of some runs. Each gets fresh arguments, which have cached nothing."""
    times = []
    while len(times) < 5 and sum(times) < PATIENCE:
        job = call.prepare(size)
        began = clock()
        job()
        times.append(clock() - began)
    return min(times)


def megabytes(call, size):
    """Return the most memory that Python and NumPy hold for a run."""
    job = call.prepare(size)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(value):
    """Return seconds as text, to two or three figures."""
    if value < 1:
        return f"{value * 1e3:.0f} ms" if value >= 0.01 else f"{value * 1e3:.2g} ms"
    return f"{value:.1f} s"


@click.command()
@click.option("--only", default="", help="A regular expression for the calls to time.")
@click.option("--memory", is_flag=True, help="Add the peak memory of the large run.")
def main(only, memory):
    """Print a row for each call: its two times, their ratio, and the ratio that the job needs."""
    heads = ["Call", "Grows in", "Small", "Large", "Growth", "Needed", *["Memory"] * memory]
    print(f"| {' | '.join(heads)} |\n|---|---|{'--:|' * (len(heads) - 2)}")
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for call in CALLS:
            if not re.search(only, call.name):
                continue
            try:
                call.prepare(call.small)()
            except BackendError, CalledProcessError:
                if not re.search("crosscheck|doctor", call.name):
                    raise
                click.echo(f"{call.name} is left out: it needs R with pcalg and ggm.", err=True)
                continue
            small = seconds(call, call.small)
            cells = [call.name, "", duration(small), "", "", ""]
            if call.large:
                large = seconds(call, call.large)
                needed = (call.large / call.small) ** call.power
                cells[1] = f"{call.axis}, {call.small:,} to {call.large:,}"
                cells[3:] = duration(large), f"{large / small:,.0f}", f"{needed:,.0f}"
            if memory:
                cells.append(f"{megabytes(call, call.large or call.small):,.0f} MB")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
