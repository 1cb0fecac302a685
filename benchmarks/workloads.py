"""The calls that ``calls.py`` times, and their inputs.

A call is written as the Python, or the command, that a user would type. Its names are those of
`Inputs`. Its `power` is how the job must grow: 1 where it reads each row or edge once, 2 where it
touches each pair of variables, 3 where it needs a dense factorisation, and 4 where each edge that
it adds means pricing each pair.
"""

import math
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import pyhybridadmg as ha


@cache
def sparse_model(p):
    """Draw a graph with at most three arrowheads at a node, and weights that keep it regular."""
    rng = np.random.default_rng(p)
    graph = ha.random_admg(p, max_in_degree=3, seed=rng)
    sizes = rng.uniform(0.6, 1, (2, p, p)) * rng.choice([-1, 1], (2, p, p))
    upper = 0.3 * np.triu(sizes[1] * graph.bidirected)
    matrices = 0.55 * sizes[0] * graph.directed, np.eye(p) + upper + upper.T
    return ha.Model(graph, *(pd.DataFrame(each, graph.nodes, graph.nodes) for each in matrices))


class Inputs:
    """A sample from a sparse graph, and what a user would make of it.

    A plain property is built afresh for each run, so that it has nothing cached.
    """

    def __init__(self, p, n):
        self.p, self.n = p, n

    @cached_property
    def model(self):
        """The true model."""
        return sparse_model(self.p)

    @cached_property
    def frame(self):
        """Its rows."""
        return self.model.sample(self.n)

    @cached_property
    def gappy(self):
        """The rows, without 5% of their cells."""
        return self.frame.mask(np.random.default_rng(0).random(self.frame.shape) < 0.05)

    @cached_property
    def data(self):
        """The rows, loaded."""
        return ha.load(self.frame)

    @cached_property
    def dag_model(self):
        """The model without its bidirected edges."""
        graph = ha.ADMG.from_matrices(self.graph.nodes, self.graph.directed)
        errors = self.model.error_covariance * np.eye(self.p)
        return ha.Model(graph, self.model.coefficients, errors)

    @cached_property
    def skewed(self):
        """Rows from that, with errors that are not Gaussian."""
        errors = np.random.default_rng(0).exponential(size=(self.n, self.p))
        return ha.load(ha.rmv_dag(self.n, self.dag_model, err_mat=errors), plain=True)

    @property
    def graph(self):
        """The true graph."""
        return ha.ADMG(self.model.graph.nodes, self.model.graph.edges)

    @property
    def dag(self):
        """Its directed edges."""
        return self.dag_model.graph.to_dag()

    @cached_property
    def twin(self):
        """An equivalent graph."""
        return self.members.representative

    @cached_property
    def other(self):
        """The graph without every tenth edge."""
        return ha.ADMG(self.graph.nodes, [e for i, e in enumerate(self.graph.edges) if i % 10])

    @cached_property
    def loose(self):
        """The graph without every second edge, which leaves many of the rest free to turn."""
        return ha.ADMG(self.graph.nodes, self.graph.edges[::2])

    @cached_property
    def members(self):
        """The graph's class."""
        return ha.equivalence_class(self.graph)

    @cached_property
    def pag(self):
        """Its PAG."""
        return self.graph.to_pag()

    @cached_property
    def text(self):
        """Its arrow text."""
        return str(self.graph)

    @cached_property
    def tiers(self):
        """Its nodes in causal order, ten to a tier."""
        order = self.graph.topological_order()
        return [order[i : i + 10] for i in range(0, self.p, 10)]

    @property
    def fit(self):
        """Its fit."""
        return replace(self._fit)

    @property
    def result(self):
        """What `learn` returns, with nothing yet computed from its draws."""
        return replace(self._result, draws=replace(self._result.draws))

    @cached_property
    def _result(self):
        return ha.learn(self.frame, effort=0.2, progress=False)

    @cached_property
    def effects(self):
        """The result's effects."""
        return self.result.effects()

    @cached_property
    def csv(self):
        """A file of the rows."""
        return self._file("rows.csv", lambda path: _write_csv(self.frame, path))

    @cached_property
    def gappy_csv(self):
        """A file of the rows with gaps."""
        return self._file("gappy.csv", lambda path: _write_csv(self.gappy, path))

    @cached_property
    def parquet(self):
        """A Parquet file of the rows."""
        return self._file("rows.parquet", self.frame.to_parquet)

    @cached_property
    def saved(self):
        """A file of the result."""
        return self._file("result.json", self.result.save)

    @cached_property
    def arrows(self):
        """A file of the graph."""
        return self._file("graph.txt", self.graph.export)

    @cached_property
    def dagitty(self):
        """The same for dagitty."""
        return self._file("graph.dagitty", self.graph.export)

    @cached_property
    def _fit(self):
        return ha.fit(self.graph, self.data)

    def _file(self, name, write):
        write(path := Path(f"{self.p}x{self.n}.{name}"))
        return path


def _write_csv(frame, path):
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame.round(5)), path)


inputs = cache(Inputs)


class Call(NamedTuple):
    """Something to time, at one size or two."""

    name: str
    axis: str
    small: int
    large: int | None
    power: float
    prepare: Callable[[int], Callable[[], object]]
    """Builds the inputs for a size, and returns the job."""


def call(code, axis="variables", sizes=(100, 1_000), power=2, *, p=10, n=None):
    """Describe a line of Python, or a command. `size` in it is the size on the axis."""

    def prepare(size):
        width = size if axis == "variables" else p
        given = inputs(width, size if axis == "rows" else n or max(2_000, 5 * width))
        names = {"ha": ha, "size": size, "math": math}
        used = re.findall(r"{(\w+)}" if is_command else r"(?<![\w.'])(\w+)\b(?!=)", code)
        names |= {name: getattr(given, name) for name in used if name in vars(Inputs)}
        if not is_command:
            return lambda: eval(code, names)
        words = [sys.executable, "-m", *shlex.split(code.format(**names))]
        return lambda: subprocess.run(words, check=True, capture_output=True)

    is_command = code.startswith("pyhybridadmg")
    name = re.sub(r"[{}]|\bha\.|, n_jobs=1| --n-jobs 1", "", code)
    return Call(f"`{name}`", axis, sizes[0], (*sizes, None)[1], power, prepare)


def rows(code, sizes=(100_000, 1_000_000), p=10):
    """Describe a call that must read or write each row."""
    return call(code, "rows", sizes, 1, p=p)


def once(code):
    """Describe a call on ten variables that has no size to grow."""
    return call(code, sizes=(10,))


CALLS = [
    # Data
    rows("ha.load(frame)"),
    call("ha.load(frame)", power=3),
    rows("ha.load(gappy)"),
    call("ha.load(gappy)", sizes=(10, 100), power=3),
    rows("ha.load(csv)"),
    rows("ha.load(gappy_csv)"),
    rows("ha.load(parquet)"),
    call("ha.load(ha.Covariance(data.covariance, n=data.n))", power=3),
    # Simulation
    call("ha.random_admg(size, max_in_degree=3)"),
    call("ha.random_admg(size)", sizes=(20, 200)),
    call("ha.random_model(graph)"),
    rows("ha.simulate(10, size)"),
    call("model.sample(2000)"),
    call("ha.random_dag(size, 3 / size)"),
    rows("ha.rmv_dag(size, dag_model)"),
    # Graphs
    call("ha.ADMG.parse(text)", power=1),
    call("ha.ADMG.from_amat(graph.to_amat('ggm'), 'ggm')"),
    call("graph.m_separated('X1', 'X2', 'X3')", power=1),
    call("graph.to_mag()"),
    call("graph.to_mag(hidden='X1')"),
    call("graph.to_pag()"),
    call("pag.to_mag()"),
    call("dag.to_cpdag().to_dag()", power=1),
    call("ha.shd(graph, other)", power=1),
    call("ha.Knowledge(tiers).allows(graph)"),
    call("ha.equivalent(graph, twin)"),
    call("ha.equivalence_class(graph)"),
    call("ha.equivalence_class(loose)"),
    call("ha.equivalence_class(graph, ha.Knowledge(tiers))"),
    call("ha.compare(other, graph)"),
    # Fits
    call("ha.fit(graph, data)", power=3),
    call("repr(fit)", power=3),
    call("fit.estimates()", power=3),
    call("fit.to_dict()", power=3),
    call("fit.effects()", power=3),
    rows("fit.loglik_of(frame)"),
    rows("fit.sample(size)"),
    # Results
    call("repr(result)"),
    call("result.table()"),
    call("result.to_dict()"),
    call("result.effect('X1', 'X2')", power=3),
    call("effects.table()", power=3),
    call("repr(effects)"),
    call("result.save('out.json')"),
    call("ha.load_result(saved)"),
    call("result.edge_table()", power=3),
    call("result.to_dot()"),
    call("result.to_lavaan()"),
    call("result.to_networkx()"),
    call("result.to_dagitty(), result.to_tetrad()", power=1),
    call("ha.export(graph, 'out.ggm.csv')"),
    call("ha.read_graph(dagitty)", power=1),
    call("result.plot('out.svg')", sizes=(10, 100)),
    call("ha.plot_difference(graph, other, 'out.svg')", sizes=(10, 100)),
    call("result.report('out.html')", power=3),
    # Searches
    once("ha.gauss_ci_test('X1', 'X2', 'X3', data)"),
    rows("ha.KCI(data)(0, 1, [2])", (1_000, 10_000)),
    call("ha.skeleton(data, 0.001, n_jobs=1)"),
    call("ha.pc(data, 0.001, n_jobs=1)"),
    call("ha.rfci(data, 0.001, n_jobs=1)"),
    call("ha.fci(data, 0.001, m_max=2, n_jobs=1)", sizes=(30, 300), power=3),
    call("ha.pc(ha.Oracle(dag))", sizes=(5, 15), power=3),
    call("ha.ges(data)", sizes=(20, 200)),
    call("ha.lingam(skewed)", sizes=(10, 100), power=3),
    call("ha.lrps(data)", sizes=(4, 40), power=3),
    call("ha.lrps_ges(data)", sizes=(4, 40), power=3),
    rows("ha.learn(frame, n_jobs=1)"),
    call("ha.learn(data, method='hybrid', n_jobs=1)", sizes=(5, 20), power=4),
    call("ha.learn(data, method='greedy', n_jobs=1)", sizes=(5, 20), power=4),
    call("ha.bootstrap(data, size, n_jobs=1)", "replicates", (2, 20), 1, n=10_000),
    rows("ha.bootstrap(data, 5, n_jobs=1)"),
    once("ha.crosscheck(data)"),
    call("ha.study(p_values=[5], n_values=[], graphs=size)", "graphs", (1, 10), 1),
    # Commands
    once("pyhybridadmg --help"),
    once("pyhybridadmg learn --help"),
    once("pyhybridadmg learn {csv} --n-jobs 1"),
    call("pyhybridadmg fit {csv} --graph {arrows} --json", sizes=(30, 300), power=3),
    once("pyhybridadmg pc {csv}"),
    once("pyhybridadmg fci {csv}"),
    once("pyhybridadmg rfci {csv}"),
    once("pyhybridadmg ges {csv}"),
    once("pyhybridadmg lingam {csv}"),
    once("pyhybridadmg lrps-ges {csv}"),
    call("pyhybridadmg compare {arrows} {dagitty}"),
    call("pyhybridadmg export {saved} out.dot"),
    rows("pyhybridadmg simulate --n {size} -o out.csv"),
    once("pyhybridadmg crosscheck {csv}"),
    once("pyhybridadmg doctor"),
    once("pyhybridadmg study --p-values 5 --n-values 100 --graphs 1"),
]
