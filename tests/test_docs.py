"""The examples of the README and the manual run, and the links of every page resolve."""

import doctest
import multiprocessing
import re
import shlex
import shutil
import subprocess
from concurrent import futures
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from tests.live_r import need
from tests.printouts import assert_same_printout, same_printout

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("vignettes/*.md")])

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"(?:^|&& |(\| ))pyhybridadmg (.*)", re.MULTILINE)
NEEDS_R = re.compile(r'backend="r"|--backend r|r_bridge|crosscheck|doctor')
NOT_RUN = re.compile(r"tcp://|\bstudy[( ]|bfi\.")
"""A cluster's address and studies, which tests/evaluation runs; and bfi, which has its own test."""

MODELS = {
    "bootstrap.md": "a -> b",
    "knowledge.md": "age -> bmi -> bp",
    "r-bridge.md": "z -> x -> y; a -> b <-> c",
}
"""The graph behind the data that a page takes for granted, where it is not the usual one."""


def examples(page):
    """Yield the language and text of each block of Python, and of each of our commands."""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield language, code
        elif language in ("", "sh"):
            for piped, arguments in COMMAND.findall(code):
                yield "piped" if piped else "command", re.sub(r" \[--.*?\]", "", arguments)


def cases():
    for page in MANUAL:
        if codes := [code for _, code in examples(page)]:
            yield pytest.param(page, False, id=page.stem)
        if any(map(NEEDS_R.search, codes)):
            yield pytest.param(page, True, id=f"{page.stem}-with-r", marks=pytest.mark.r)


def prepare(page):
    """Write the files that the examples name, and return the variables that they assume."""
    graph = ha.ADMG.parse(MODELS.get(page.name, "a -> b -> c -> d; b <-> d"))
    frame = ha.random_model(graph, seed=1).sample(500)
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("data.csv", "clinic.csv", "survey.csv"):
        frame.to_csv(name, index=False)
    if page.name == "data.md":
        survey = frame.assign(id=frame["a"].abs() ** 0.5, clinic=frame["b"].abs())
        survey.to_csv("survey.csv", index=False)
        survey.to_excel("survey.xlsx", sheet_name="2024", index=False)
    frame.corr().to_csv("correlations.csv")
    for name in ("learned.json", "truth.txt"):
        graph.export(name)
    return {"ha": ha, "graph": graph, "frame": frame, "data": frame, "matrix": frame.cov()} | {
        "my_test": lambda x, y, given, dataset: 0.5 * bool(given)
    }


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        exact = super().check_output(want, got, optionflags)
        return exact or same_printout(got, want.replace(doctest.BLANKLINE_MARKER, ""))


def run_command(arguments, stdin=None):
    words = shlex.split(arguments, comments=True)
    run = CliRunner().invoke(main, words, stdin, catch_exceptions=False)
    assert run.exit_code == 0, f"pyhybridadmg {arguments}\n{run.output}"
    return run.stdout


@pytest.mark.parametrize(("page", "with_r"), list(cases()))
def test_the_examples_run_and_print_what_they_show(page, with_r, tmp_path, monkeypatch):
    for package in ("ggm", "pcalg") if with_r else ():
        need(package)
    monkeypatch.chdir(tmp_path)
    # A fork of this process, which has threads, could hang.
    pool = partial(futures.ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    monkeypatch.setattr(futures, "ProcessPoolExecutor", pool)
    variables = prepare(page)
    for language, code in examples(page):
        if NOT_RUN.search(code) or (NEEDS_R.search(code) and not with_r):
            continue
        if language != "python":
            run_command(code, Path("data.csv").read_text() if language == "piped" else None)
        elif code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, variables, page.name, None, None)
            assert not doctest.DocTestRunner(Checker(), False).run(test, clear_globs=False).failed
            variables = test.globs
        else:
            exec(compile(code, page.name, "exec"), variables)


def test_the_readme_shows_what_its_first_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    command = next(code for language, code in examples(MANUAL[0]) if language == "command")
    blocks = BLOCK.findall(MANUAL[0].read_text("utf-8"))
    shown = next(code for language, code in blocks if language == "text")
    assert_same_printout(run_command(command), shown)


@pytest.mark.r
def test_the_readme_takes_bfi_to_a_figure_and_a_paragraph(tmp_path, monkeypatch):
    need("psych")
    monkeypatch.chdir(tmp_path)
    script = dict(BLOCK.findall(MANUAL[0].read_text("utf-8")))["r"]
    subprocess.run(["Rscript", "-e", script], check=True)
    for _, code in examples(MANUAL[0]):
        if "bfi." in code:
            run_command(code)
    report = Path("bfi.html").read_text("utf-8")
    assert re.search(r"H\d is (probably )?behind", report)
    for words in "no measured variable causes age or gender", "Olsson, U.":
        assert words in report
    assert all(Path(f"{n}.pdf").read_bytes().startswith(b"%PDF") for n in ("sure", "probabilities"))
    assert Path("sure.tex").read_text("utf-8").count(r"\node[hidden") >= 5


@pytest.mark.parametrize(
    ("printed", "shown", "same"),
    [
        ("a  0.4999 -0.00", "a 0.5 0.00", True),
        ("BIC 14,908.59", "BIC 14,908.60", True),
        ("BIC 14,908.59", "BIC 14,908.69", False),
        ("0.52", "0.54", False),
        ("0.52", "-0.52", False),
        ("0", "0.4", False),
        ("8 edges", "9 edges", False),
        ("a -> b 1.0", "a <-> b 1.0", False),
        ("1.0 2.0", "1.0", False),
    ],
)
def test_printouts_may_differ_only_by_rounding(printed, shown, same):
    assert same_printout(printed, shown) == same


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
