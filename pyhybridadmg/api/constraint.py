"""pcalg's ``skeleton``, ``pc``, ``fci``, ``rfci`` and ``gaussCItest``, with their defaults."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

from pyhybridadmg.api.pairs import Pairs, pair_matrix
from pyhybridadmg.backends import NATIVE, BackendLike, fci_half
from pyhybridadmg.data.coverage import nearly_empty
from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.data.messages import require_names
from pyhybridadmg.discovery.constraint.column_order import order_check
from pyhybridadmg.discovery.constraint.knowledge_effect import solve_with_knowledge
from pyhybridadmg.discovery.constraint.nearly_empty import add_nearly_empty, without_columns
from pyhybridadmg.discovery.constraint.options import FciType, Jci, Options, SkeletonMethod
from pyhybridadmg.discovery.constraint.problem import Problem
from pyhybridadmg.discovery.constraint.result import ConstraintResult
from pyhybridadmg.discovery.constraint.search import Source
from pyhybridadmg.errors import BackendError, DataError, SettingError
from pyhybridadmg.graphs.design import with_design
from pyhybridadmg.graphs.knowledge import KnowledgeLike, resolve
from pyhybridadmg.graphs.zhang import ALL_RULES
from pyhybridadmg.independence.fisher import FisherZ
from pyhybridadmg.independence.protocol import IndependenceTest
from pyhybridadmg.measure.loading import Reading, load_as_given
from pyhybridadmg.protocols import name_of, versions_of
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_choice

if TYPE_CHECKING:
    from pyhybridadmg.data.intake import Data

type TestFunction = Callable[[int, int, Sequence[int], Dataset], float]


def skeleton(
    data: Data | IndependenceTest,
    alpha: float = 0.05,
    *,
    indep_test: str | TestFunction = "fisher_z",
    method: SkeletonMethod = "stable",
    m_max: int | None = None,
    fixed_gaps: Pairs = None,
    fixed_edges: Pairs = None,
    na_delete: bool = True,
    knowledge: KnowledgeLike = None,
    max_tests: int | None = None,
    backend: BackendLike = "native",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> ConstraintResult:
    """Find the pairs that no set of neighbours makes independent, as pcalg's ``skeleton`` does.

    The graph is an `UndirectedGraph`. `method` is the `skel_method` of `fci`, which explains the
    other arguments too.
    """
    arguments = dict(locals())
    return _run("skeleton", skel_method=arguments.pop("method"), **arguments)


def pc(
    data: Data | IndependenceTest,
    alpha: float = 0.05,
    *,
    indep_test: str | TestFunction = "fisher_z",
    skel_method: SkeletonMethod = "stable",
    m_max: int | None = None,
    fixed_gaps: Pairs = None,
    fixed_edges: Pairs = None,
    na_delete: bool = True,
    conservative: bool = False,
    maj_rule: bool = False,
    solve_confl: bool = False,
    knowledge: KnowledgeLike = None,
    max_tests: int | None = None,
    backend: BackendLike = "native",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> ConstraintResult:
    """Estimate the class of a DAG with no hidden confounders, as pcalg's ``pc`` does.

    The graph is a `CPDAG`, or a `PDAG` where the tests contradict each other or knowledge directs
    more edges. With `solve_confl`, an edge that the tests direct both ways becomes ``<->`` rather
    than taking the last direction. `fci` explains the other arguments.

    Examples
    --------
    >>> from pyhybridadmg import DAG
    >>> from pyhybridadmg.independence.oracle import Oracle
    >>> pc(Oracle(DAG.parse("a -> b -> c <- d"))).graph
    CPDAG.parse('a -- b; b -> c; d -> c')
    """
    return _run("pc", **locals())


def fci(
    data: Data | IndependenceTest,
    alpha: float = 0.05,
    *,
    indep_test: str | TestFunction = "fisher_z",
    skel_method: SkeletonMethod = "stable",
    type: FciType = "normal",
    m_max: int | None = None,
    fixed_gaps: Pairs = None,
    fixed_edges: Pairs = None,
    na_delete: bool = True,
    pdsep_max: int | None = None,
    rules: Sequence[bool] = ALL_RULES,
    do_pdsep: bool = True,
    conservative: bool = False,
    maj_rule: bool = False,
    selection_bias: bool = True,
    jci: Jci = "0",
    context_vars: str | int | Iterable[str | int] | None = None,
    knowledge: KnowledgeLike = None,
    max_tests: int | None = None,
    backend: BackendLike = "native",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> ConstraintResult:
    """Estimate a `PAG`, allowing for hidden confounders and selection, as pcalg's ``fci`` does.

    Parameters
    ----------
    data
        A table, a file or a `Covariance`, which may have more variables than rows. Or a test that
        holds its own data, such as an `Oracle`: any `IndependenceTest`.
    alpha
        The level of each test. A p-value of at least `alpha` removes an edge.
    indep_test
        ``"fisher_z"``, ``"kci"``, or a function of ``(x, y, given, dataset)`` that returns a
        p-value. It gets the variables as positions from 0, and the data as a `Dataset`.
    skel_method
        ``"stable"`` gives a skeleton that does not depend on the order of the columns, and
        ``"stable.fast"`` the same one with no test repeated. ``"original"`` is the first PC's.
    type
        ``"anytime"`` insists on an `m_max`. ``"adaptive"`` limits the sets from Possible-D-SEP to
        the size that the skeleton reached.
    m_max
        The largest conditioning set. The default has no limit, and on a dense graph of more than
        about 30 variables the tests then run into the billions.
    fixed_gaps, fixed_edges
        Pairs that are absent, or present, without a test: a symmetric Boolean matrix, pairs of
        names, or a graph. A fixed gap counts as separated by the empty set.
    na_delete
        Whether a p-value of NaN removes the edge.
    pdsep_max
        Keep an edge untested if its Possible-D-SEP has more members than this.
    rules
        Which of Zhang's ten orientation rules to use.
    do_pdsep
        Whether to test the subsets of Possible-D-SEP at all.
    conservative, maj_rule
        Judge each collider by all the sets of neighbours that separate its ends, and leave it
        unoriented unless all of them, or most, agree.
    selection_bias
        False leaves out the rules that only selection calls for, the fifth to the seventh.
    jci, context_vars
        Joint causal inference, for rows pooled from several conditions. `context_vars` are the
        variables that describe the condition. ``"1"`` assumes that no other variable causes them;
        ``"12"`` that nothing confounds them with the others either; and ``"123"`` that they are
        all confounded with each other. It assumes no selection: give ``selection_bias=False``.
    knowledge
        A `Knowledge`, or its file. Required edges stay, and forbidden ones get an arrowhead at the
        forbidden cause.
    max_tests
        Stop testing after about this many, and orient the edges that remain.
    backend
        ``"native"``, ``"r"`` for pcalg, ``"auto"``, or an object with a method of this name.
    n_jobs
        The threads for Fisher's z; None takes every core. The result does not depend on it.
    progress
        Whether to show a bar on long runs. None shows it in a terminal or a notebook.
    **reading
        The options of `load`, such as ``n`` and ``columns``.

    Examples
    --------
    >>> from pyhybridadmg import DAG
    >>> from pyhybridadmg.independence.oracle import Oracle
    >>> result = fci(Oracle(DAG.parse("a -> b <- u -> c <- d"), hidden="u"))
    >>> print(result.graph)
    a o-> b; b <-> c; d o-> c
    >>> result.separating_set("a", "c"), result.valid
    ((), True)
    """
    return _run("fci", **locals())


def rfci(
    data: Data | IndependenceTest,
    alpha: float = 0.05,
    *,
    indep_test: str | TestFunction = "fisher_z",
    skel_method: SkeletonMethod = "stable",
    m_max: int | None = None,
    fixed_gaps: Pairs = None,
    fixed_edges: Pairs = None,
    na_delete: bool = True,
    rules: Sequence[bool] = ALL_RULES,
    conservative: bool = False,
    maj_rule: bool = False,
    knowledge: KnowledgeLike = None,
    max_tests: int | None = None,
    backend: BackendLike = "native",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> ConstraintResult:
    """Estimate a `PAG` with far fewer tests than `fci`, as pcalg's ``rfci`` does.

    It can keep an edge that FCI would remove. `fci` explains the arguments.
    """
    return _run("rfci", **locals())


def gauss_ci_test(
    x: str | int,
    y: str | int,
    given: str | int | Iterable[str | int] | None,
    data: Data,
    **reading: Unpack[Reading],
) -> float:
    """Return the p-value of Fisher's z test, as pcalg's ``gaussCItest`` does.

    A variable is a name, or a position from 0.

    Examples
    --------
    >>> round(gauss_ci_test("X1", "X2", [], [[1, 0.2], [0.2, 1]], n=100), 4)
    0.0459
    """
    dataset = load_as_given(data, **reading)
    names = [_name(variable, dataset.names) for variable in (x, y, *_several(given))]
    if len(set(names)) < len(names):
        raise SettingError("The two variables and those given must all be different.")
    return FisherZ(dataset.select(names))(0, 1, range(2, len(names)))


def _several(variables: str | int | Iterable[str | int] | None) -> Iterable[str | int]:
    if isinstance(variables, str | int | Integral):
        return [variables]
    return [] if variables is None else variables


def _name(variable: object, names: Sequence[str]) -> str:
    if not isinstance(variable, Integral):
        return str(variable)
    if not 0 <= int(variable) < len(names):
        raise DataError(f"The positions run from 0 to {len(names) - 1}, so {variable} is not one.")
    return names[int(variable)]


def _with_context(options: Options, variables: Any, names: Sequence[str]) -> Options:
    context = [_name(variable, names) for variable in _several(variables)]
    require_names(context, names)
    if options.jci != "0" and not context:
        raise SettingError("jci needs context_vars (--context-vars), which describe the condition.")
    return replace(options, context_vars=tuple(sorted({*map(names.index, context)})))


def _run(
    method: str,
    *,
    data: Data | IndependenceTest,
    indep_test: str | TestFunction,
    fixed_gaps: Pairs,
    fixed_edges: Pairs,
    knowledge: KnowledgeLike,
    backend: BackendLike,
    n_jobs: int | None,
    progress: bool | None,
    reading: Reading,
    context_vars: object = None,
    **settings: Any,
) -> ConstraintResult:
    if unknown := sorted(reading.keys() - Reading.__optional_keys__):
        raise SettingError(f"{method} has no option named {unknown[0]!r}.")
    if isinstance(settings.get("jci"), Integral):
        settings["jci"] = str(settings["jci"])
    options, control = Options(**settings), Control(n_jobs=n_jobs, progress=progress)
    with control.lent():
        holder = _holder(data, indep_test, reading)
    names = tuple(holder.names)
    if method == "fci":
        options = _with_context(options, context_vars, names)
    if fixed_gaps is not None or fixed_edges is not None:
        options = replace(
            options,
            fixed_gaps=pair_matrix("fixed_gaps", fixed_gaps, names),
            fixed_edges=pair_matrix("fixed_edges", fixed_edges, names),
        )
    if isinstance(holder, Dataset):
        knowledge = with_design(knowledge, holder, confounded=False)
    problem = Problem(method, holder, options, resolve(knowledge, names))
    with control:
        if isinstance(holder, Dataset) and not callable(indep_test) and nearly_empty(holder).any():
            others = without_columns(problem, nearly_empty(holder))
            core = _search(others, indep_test, backend, control)
            make_test = FisherZ if indep_test == "fisher_z" else _kci
            return add_nearly_empty(core, problem, make_test, control)
        return _search(problem, indep_test, backend, control)


def _search(
    problem: Problem, indep_test: str | TestFunction, backend: BackendLike, control: Control
) -> ConstraintResult:
    """Join the data to its test, and hand the search to the backend."""
    method, options, constraints = problem.method, problem.options, problem.constraints
    table = problem.source if isinstance(problem.source, Dataset) else None
    source = _source(problem.source, indep_test)
    problem, notes = replace(problem, source=source), [*getattr(source, "notes", ())]
    complete = isinstance(source, Dataset) and not source.has_gaps
    in_pcalg = complete and constraints is None and options.max_tests is None
    half = NATIVE if backend == "auto" and not in_pcalg else fci_half(backend)
    if half is not NATIVE and not isinstance(source, Dataset):
        raise SettingError("Only the native backend takes a test other than Fisher's z.")
    if not hasattr(half, method):
        raise BackendError(f"The backend {name_of(half)!r} has no {method} method.")
    if half is NATIVE and constraints is not None:
        found, problem = solve_with_knowledge(problem, control)
    else:
        found = getattr(half, method)(source, options, constraints, control)
    if not isinstance(found, ConstraintResult):
        found = ConstraintResult(method, found.graph, options, None, getattr(source, "n", None))
    equals_native = half is NATIVE or (name_of(half) == "r" and complete)
    if half is not NATIVE and not complete:
        notes.append(f"The backend {name_of(half)!r} was given that one n for every test.")
    return replace(
        found,
        backend=name_of(half),
        versions=versions_of(half),
        run_notes=tuple(dict.fromkeys((*notes, *found.run_notes))),
        source=table.source if table else None,
        data_checks=table.checks if table else (),
        check_order=order_check(found, problem) if equals_native else None,
    )


@dataclass(frozen=True)
class UserTest:
    """A test function of pcalg's shape, joined to its data."""

    function: TestFunction
    dataset: Dataset

    @property
    def names(self) -> tuple[str, ...]:
        """The variables."""
        return self.dataset.names

    @property
    def n(self) -> int:
        """The sample size."""
        return self.dataset.n

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data."""
        return self.dataset.notes

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the function's p-value."""
        return self.function(x, y, given, self.dataset)


def _holder(data: Data | IndependenceTest, indep_test: object, reading: Reading) -> Source:
    """Return the checked data, or the test that came in its place."""
    if isinstance(data, IndependenceTest):
        if extra := [*reading, *["indep_test"] * (indep_test != "fisher_z")]:
            raise SettingError(f"A test holds its own data, so {extra[0]} does not apply to it.")
        return data.dataset if type(data) is FisherZ else data
    if isinstance(indep_test, IndependenceTest):
        raise SettingError("A test that holds its own data goes in place of the data.")
    if not callable(indep_test):
        require_choice("indep_test", indep_test, ("fisher_z", "kci"))
    return load_as_given(data, **reading)


def _source(holder: Source, indep_test: str | TestFunction) -> Source:
    """Join the data to its test. Data on its own stands for Fisher's z."""
    if not isinstance(holder, Dataset) or indep_test == "fisher_z":
        return holder
    if callable(indep_test):
        return UserTest(indep_test, holder)
    return _kci(holder)


def _kci(dataset: Dataset) -> IndependenceTest:
    from pyhybridadmg.independence.kci import KCI

    return KCI(dataset)
