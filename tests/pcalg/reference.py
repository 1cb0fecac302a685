"""Ask pcalg, and compare our answers with its own.

python -m tests.pcalg.reference record            # rewrite answers.jsonl
python -m tests.pcalg.reference compare 1000 7    # 1,000 fresh searches from seed 7
python -m tests.pcalg.reference own pcalg/tests   # the searches in pcalg's own tests

The first two take --topic. pcalg's `adjustment` needs dagitty; if that is in another installation
of R, name its Rscript in $DAGITTY_RSCRIPT.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import pyhybridadmg as ha
from pyhybridadmg.graphs.sketch import Sketch
from pyhybridadmg.graphs.zhang import ZhangRules
from tests.pcalg import experiments, problems, questions

HERE = Path(__file__).parent


class Topic(NamedTuple):
    draw: Callable
    recorded_count: int
    file: Path


TOPICS = {
    "searches": Topic(problems.draw, 210, HERE / "answers.jsonl"),
    "questions": Topic(questions.draw, 300, HERE / "questions.jsonl"),
    "experiments": Topic(experiments.draw, 200, HERE / "experiments.jsonl"),
}
topic_option = click.option("--topic", type=click.Choice(list(TOPICS)), default="searches")


@cache
def installed():
    check = ["Rscript", "-e", "library(pcalg); library(jsonlite)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def ask(asked):
    """Return each problem with its answer, and the version of the package that gave it."""
    listings = [problem for problem in asked if problem["call"] == "adjustment"]
    others = [problem for problem in asked if problem["call"] != "adjustment"]
    with_dagitty = os.environ.get("DAGITTY_RSCRIPT", "Rscript")
    return [
        *_ask("pcalg", ["Rscript", HERE / "ask.R"], others),
        *_ask("dagitty", [with_dagitty, HERE / "dagitty.R"], listings),
    ]


def _ask(package, command, asked):
    if not asked:
        return []
    with tempfile.TemporaryDirectory() as folder:
        sent, answered = Path(folder, "problems.json"), Path(folder, "answers.json")
        sent.write_text(json.dumps([*map(experiments.as_sent, asked)]))
        subprocess.run([*command, sent, answered], check=True, stdout=subprocess.DEVNULL)
        reply = json.loads(answered.read_text())
    return [
        {**problem, package: reply["version"], "answer": answer}
        for problem, answer in zip(asked, reply["answers"], strict=True)
    ]


def recorded(topic="searches"):
    return [json.loads(line) for line in TOPICS[topic].file.read_text().splitlines()]


def differences(record):
    """Name the parts of pcalg's answer that ours does not match."""
    solvers = {"conversions": _conversions, "gaussCItest": _single_test, "udag2pag": _orientation}
    solvers |= {"gies": experiments.compare_gies, **questions.COMPARERS}
    solve = solvers.get(record["call"], _search)
    return [name for name, same in solve(record, record["answer"]).items() if not same]


def run(record):
    """Make a search's call through our public function of the same name."""
    options = {
        re.sub("([A-Z])", r"_\1", name).replace(".", "_").lower(): value
        for name, value in record["options"].items()
    }
    return getattr(ha, record["call"])(_data(record), **options)


def _data(record):
    return ha.Covariance(np.array(record["correlation"]), record["n"])


def _search(record, answer):
    result = run(record)
    graph = result.graph
    coding = "pag" if record["call"] in ("fci", "rfci") else "cpdag"
    p = len(graph.nodes)
    sets = [
        [graph.index(name) for name in (*pair, *given)]
        for pair, given in result.separating_sets.items()
        if given
    ]
    # The conservative rule writes its verdicts into pcalg's sets, even those of fixed gaps.
    gaps = np.array(record["options"].get("fixedGaps", np.zeros((p, p), bool)))
    expected = [given for given in answer["separating_sets"] if not gaps[given[0], given[1]]]
    p_max = result.p_max.clip(lower=0).to_numpy().T[np.tril_indices(p, -1)]
    # pcalg cuts its Possible-D-SEP counts off at the size at which the last edge stopped.
    pdsep = [*result.n_tests_pdsep, *[0] * (p + 1)][: len(answer["n_tests_pdsep"])]
    return {
        "marks": np.array_equal(graph.to_amat(coding), answer["amat"]),
        "separating_sets": sorted(sets) == sorted(expected),
        "p_max": np.allclose(p_max, answer["p_max"], rtol=1e-4, atol=1e-6),
        "n_tests": list(result.n_tests) == answer["n_tests"],
        "n_tests_pdsep": pdsep == answer["n_tests_pdsep"],
        "valid": answer["valid"] in (None, result.valid),
    }


def _conversions(record, answer):
    def edges(graph):
        return (graph.directed | graph.undirected).astype(int).tolist()

    dag = ha.DAG.from_amat(record["dag"], "ggm")
    pdag = ha.PDAG.from_amat(np.transpose(record["pdag"]), "cpdag")
    pag = dag.to_pag(hidden=[dag.nodes[i] for i in record["hidden"]])
    a, b, *given = (dag.nodes[i] for i in record["test"])
    try:
        extension = edges(pdag.to_dag())
    except ha.GraphError:
        extension = None
    return {
        "dag2cpdag": edges(dag.to_cpdag()) == answer["dag2cpdag"],
        "dag2pag": pag.marks.tolist() == answer["dag2pag"],
        "pag2magAM": pag.to_mag(pag.nodes[record["root"]]).marks.tolist() == answer["pag2magAM"],
        "pdag2dag": extension == answer["pdag2dag"],
        "dsep": dag.m_separated(a, b, given) == answer["dsep"],
        "shd": ha.shd(pdag, dag.to_cpdag()) == answer["shd"],
    }


def _orientation(record, answer):
    sketch = Sketch(np.array(record["adjacent"], bool))
    for triple in record["ambiguous"]:
        sketch.doubt(*triple)
    separating = {(a, b, c) for x, b, y in record["separating"] for a, c in [(x, y), (y, x)]}
    rules = ZhangRules(sketch, lambda *triple: triple in separating)
    rules.orient_colliders()
    rules.apply(record["rules"])
    return {"marks": sketch.marks().tolist() == answer["amat"]}


def _single_test(record, answer):
    x, y, *given = record["test"]
    return {"p": np.isclose(ha.gauss_ci_test(x, y, given, _data(record)), answer["p"], 1e-6, 0)}


@click.group(help=__doc__)
def main():
    pass


@main.command()
@topic_option
def record(topic):
    draw, count, file = TOPICS[topic]
    records = ask(draw(count, seed=2024))
    file.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))


@main.command()
@click.argument("count", type=int)
@click.argument("seed", type=int)
@topic_option
def compare(count, seed, topic):
    report(TOPICS[topic].draw(count, seed))


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
def own(folder):
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run(["Rscript", HERE / "watch.R", folder, file.name], check=True)
        report(json.load(file))


def report(asked):
    outcomes = Counter()
    for number, record in enumerate(ask(asked)):
        if failure := record["answer"].get("error"):
            outcome = f"pcalg failed: {failure}"
        elif differing := differences(record):
            outcome = "DIFFERENT"
            click.echo(f"Problem {number} differs in {', '.join(differing)}")
        else:
            outcome = "same"
        outcomes[record["call"], outcome] += 1
    for (call, outcome), times in sorted(outcomes.items()):
        click.echo(f"{call:12}{times:6}  {outcome}")
    raise SystemExit(any(outcome == "DIFFERENT" for _, outcome in outcomes))


if __name__ == "__main__":
    main()
