"""Calling any R function, with graphs in the form and coding that it expects."""

import re
from collections.abc import Callable, Set
from typing import Any, Final

import numpy as np
import pandas as pd

from pyhybridadmg.errors import BackendError, GraphError, SettingError
from pyhybridadmg.formats.codings import Coding
from pyhybridadmg.graphs.base import Graph
from pyhybridadmg.graphs.distance import over_observed
from pyhybridadmg.graphs.types import (
    ADMG,
    CPDAG,
    DAG,
    MAG,
    PAG,
    PDAG,
    AncestralGraph,
    UndirectedGraph,
)
from r_bridge import session
from r_bridge.convert import as_list, from_r, is_numeric, matrix_to_r, to_r
from r_bridge.diagnosis import diagnose
from r_bridge.errors import RError, StartError
from r_bridge.wire import Value

_GRAPH_OBJECTS: Final = {
    *("dag", "essgraph", "g", "g1", "g2", "gl", "graph", "graphEst", "graphObj", "gt"),
}
"""pcalg's parameters that take an object of the graph package, not a matrix."""
_TAKES_MARKS: Final = {
    *("dreach", "dsepAM", "dsepAMTest", "legal.path", "pag2anc", "pag2conf", "pag2edge"),
    *("pag2magAM", "plotAG", "possibleDe", "qreach", "searchAM", "udag2apag", "udag2pag"),
    "visibleEdge",
}
"""pcalg's functions that read the "pag" coding. The others read "cpdag", whatever the graph."""
_TAKES_CIRCLES: Final = {"pag2anc", "pag2conf", "pag2edge", "pag2magAM", "possibleDe"}
"""Those of them for which an edge that can point either way is ``o-o``."""
_PAIRS: Final = {"fixedEdges", "fixedGaps"}
"""pcalg's parameters that take a symmetric logical matrix."""
_TAKES_TYPE: Final = {"adjustment": "amat.type"} | dict.fromkeys(
    ("backdoor", "gac", "isValidGraph", "pcalg2dagitty", "possAn", "possDe"), "type"
)
"""pcalg's functions that read a matrix in the coding that another parameter implies."""
_TAKES_NAMES: Final = {"addBgKnowledge", "dsep"}
"""pcalg's functions that know nodes by name. The others know them by position."""
_POSITIONS: Final = {*"abcijkxyzXYSL", "x.pos", "y.pos", "y.pos.set", "contextVars"}
_RETURNS_SET: Final = {
    *("backdoor", "dreach", "optAdjSet", "possAn", "possDe", "possibleDe", "qreach", "searchAM"),
}
"""pcalg's functions that return the positions of a set of nodes."""
_GGM_MIXED: Final = {
    *("AG", "MAG", "MRG", "MSG", "MarkEqMag", "MarkEqRcg", "Max", "RG", "RepMarBG", "RepMarDAG"),
    *("RepMarUG", "SG", "drawGraph", "fitAncestralGraph", "icfmag", "isADMG", "isAG", "msep"),
    *("plotGraph", "unmakeMG"),
}
"""ggm's functions for mixed graphs. The others read a 1 in both places as an undirected edge."""
_RETURNS: Final[dict[str, tuple[type[Graph], Coding]]] = {
    "pcalg::addBgKnowledge": (PDAG, "cpdag"),
    "pcalg::dag2cpdag": (CPDAG, "cpdag"),
    "pcalg::pag2magAM": (MAG, "pag"),
    "pcalg::udag2pag": (PAG, "pag"),
    "ggm::AG": (AncestralGraph, "ggm"),
    "ggm::DAG": (DAG, "ggm"),
    "ggm::MAG": (MAG, "ggm"),
    "ggm::inducedDAG": (DAG, "ggm"),
}


def call(function: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call an R function, such as ``"pcalg::ida"``, converting its arguments and its result.

    Keywords may be in snake case: ``m_max`` is R's ``m.max``. A graph goes to pcalg or ggm in the
    form that the parameter takes, with any hidden nodes projected out, and where pcalg asks for
    the positions of nodes, their names will do. Numbers are passed as they are, so positions count
    from 1. A set of nodes that pcalg returns as positions comes back as a list of names.

    Examples
    --------
    ::

        call("pcalg::ida", "x", "y", frame.cov(), cpdag)
        call("ggm::fitAncestralGraph", graph, frame.cov(), n=len(frame))["dev"]
    """
    parts = re.fullmatch(r"([A-Za-z][\w.]*)::([^:].*)", str(function))
    if not parts:
        raise SettingError(f"Name the function with its package, as in 'pcalg::ida': {function!r}.")
    package, name = parts.groups()
    require(package)
    parameters = run("parameters", package, name)
    named = {_parameter(keyword, parameters): value for keyword, value in kwargs.items()}
    free = [parameter for parameter in parameters if parameter not in named]
    free = free[: free.index("...")] if "..." in free else free
    bound = [*zip([*free, *[""] * len(args)], args, strict=False), *named.items()]
    bound = [(key, over_observed(v) if isinstance(v, Graph) else v) for key, v in bound]
    nodes = _common_order([value for _, value in bound]) if package == "pcalg" else None
    if package == "pcalg" and name in _TAKES_TYPE:
        bound = _with_type(name, bound)
    if package == "pcalg":
        bound = _with_oracle(name, bound)
    arguments = as_list([_argument(package, name, *pair, nodes) for pair in bound])
    if keywords := [parameter for parameter, _ in bound[len(args) :]]:
        arguments = arguments._replace(attributes={"names": to_r([""] * len(args) + keywords)})
    result = run("call_function", package, name, arguments)
    if function in _RETURNS:
        return _as_graph(result, *_RETURNS[function])
    return _with_names(name, result, nodes) if nodes else result


def evaluate(source: str) -> Any:
    """Run R code and convert its value. This is how to get a formula or a function to pass on.

    Examples
    --------
    ::

        call("ggm::DAG", evaluate("y ~ x + z"))
    """
    require("base")
    return run("evaluate", source)


def run(name: str, *arguments: Any, stopped: Callable[[], bool] = lambda: False) -> Any:
    """Call one of the bridge's own R functions, giving up once `stopped` says so."""
    return from_r(session.request(name, as_list(list(arguments)), stopped))


def require(package: str) -> dict[str, str]:
    """Load a package and return R's version and its own, or say exactly why that fails."""
    try:
        r_version, version = run("package_versions", package)
    except (RError, StartError) as error:
        report = diagnose([package])
        raise BackendError(str(report) if report.problems else str(error)) from None
    return {"R": r_version, package: version}


def _parameter(keyword: str, parameters: list[str]) -> str:
    """Return the parameter that a keyword names, whether R spells it with dots or capitals."""
    if keyword in parameters:
        return keyword
    if "_" in keyword:
        for parameter in parameters:
            if re.sub("[._]", "", parameter).lower() == keyword.replace("_", "").lower():
                return parameter
    return keyword


def _common_order(values: list[Any]) -> tuple[str, ...] | None:
    """Return the nodes of the graphs in a call. pcalg would pair them with others by position."""
    values = [item for v in values for item in (v.values() if isinstance(v, dict) else [v])]
    graphs = [
        getattr(value, "graph", value) for value in values if not isinstance(value, pd.DataFrame)
    ]
    orders = [graph.nodes for graph in graphs if isinstance(graph, Graph)]
    frames = [tuple(map(str, value)) for value in values if isinstance(value, pd.DataFrame)]
    if not orders:
        return frames[0] if len(set(frames)) == 1 else None
    for other in orders + frames:
        if other != orders[0] and set(other) & set(orders[0]):
            raise SettingError(
                f"pcalg matches variables by position, but one argument has {list(orders[0])} and "
                f"another {list(other)}. Give them one order, as with graph.reordered(names)."
            )
    return orders[0]


def _with_type(function: str, bound: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Code a graph as its stated type demands, and state its own type if the call does not."""
    graph = next((value for _, value in bound if isinstance(value, Graph)), None)
    if graph is None:
        return bound
    parameter = _TAKES_TYPE[function]
    if parameter not in dict(bound):
        is_dag = (
            isinstance(graph, ADMG) and not isinstance(graph, MAG) and not graph.bidirected_edges
        )
        bound = [*bound, (parameter, "dag" if is_dag else type(graph).__name__.lower())]
    kind = dict(bound)[parameter]
    if kind not in ("dag", "cpdag", "pdag", "mag", "pag"):
        raise SettingError(f"pcalg's {parameter} is dag, cpdag, pdag, mag or pag, not {kind!r}.")
    has_marks = kind in ("mag", "pag")
    matrix: Any = _marks(graph, circles=kind == "pag") if has_marks else _arrows(function, graph)
    if function == "backdoor":
        # It reads labels as positions, and a DAG or CPDAG as the transpose of the usual coding.
        numbers = [str(i + 1) for i in range(len(matrix))]
        matrix = pd.DataFrame((matrix if has_marks else matrix.T).to_numpy(), numbers, numbers)
    return [(name, matrix if value is graph else value) for name, value in bound]


def _with_oracle(function: str, bound: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Code the graph in ``suffStat`` for ``dsepAMTest``, if that is the test that will read it."""
    statistics, test = dict(bound).get("suffStat"), dict(bound).get("indepTest")
    if not (isinstance(statistics, dict) and isinstance(statistics.get("g"), Graph)):
        return bound
    if function != "dsepAMTest" and not run("identical", test, evaluate("pcalg::dsepAMTest")):
        return bound
    coded = statistics | {"g": _marks(statistics["g"], circles=False)}
    return [(name, coded if value is statistics else value) for name, value in bound]


def _argument(
    package: str, function: str, parameter: str, value: Any, nodes: tuple[str, ...] | None
) -> Value:
    if package not in ("pcalg", "ggm"):
        if isinstance(value, Graph):
            raise SettingError(f"Name the coding that {package} reads, with graph.to_amat(coding).")
        return to_r(value)
    if isinstance(value, Graph):
        return (
            _for_ggm(function, value)
            if package == "ggm"
            else _for_pcalg(function, parameter, value)
        )
    if isinstance(value, pd.DataFrame) and is_numeric(value):
        return matrix_to_r(value)
    if isinstance(value, dict):  # Such as suffStat.
        return to_r(
            {key: _argument(package, function, key, item, None) for key, item in value.items()}
        )
    if nodes and parameter in _POSITIONS and function not in _TAKES_NAMES:
        names = np.atleast_1d(sorted(value) if isinstance(value, Set) else value).tolist()
        if isinstance(value, Set) and not value:
            return to_r(None)
        if names and all(isinstance(name, str) for name in names):
            return to_r([Graph(nodes).index(name) + 1 for name in names])
    return to_r(value)


def _for_ggm(function: str, graph: Graph) -> Value:
    plain = isinstance(graph, UndirectedGraph) and function not in _GGM_MIXED
    return to_r(graph.to_amat("ggm").clip(upper=1) if plain else graph.to_amat("ggm"))


def _for_pcalg(function: str, parameter: str, graph: Graph) -> Value:
    if parameter in _PAIRS or function == "find.unsh.triple":
        return to_r(graph.adjacent)
    if function in _TAKES_MARKS:
        return to_r(_marks(graph, circles=function in _TAKES_CIRCLES))
    if parameter in _GRAPH_OBJECTS:
        return Value("graphNEL", [], {"amat": to_r(_arrows(function, graph).T)})
    return to_r(_arrows(function, graph))


def _marks(graph: Graph, *, circles: bool) -> pd.DataFrame:
    """Return the "pag" matrix. With `circles`, a CPDAG's ``--`` is ``o-o``, and not selection."""
    matrix = graph.to_amat("pag")
    return (
        matrix.mask(graph.undirected, 1) if circles and isinstance(graph, CPDAG | PDAG) else matrix
    )


def _arrows(function: str, graph: Graph) -> pd.DataFrame:
    """Return the "cpdag" matrix."""
    for link in graph.edges:
        if link.arrow not in ("->", "--"):
            raise GraphError(f"pcalg::{function} takes no graph with {link.arrow} edges here.")
    return graph.to_amat("cpdag")


def _with_names(function: str, result: Any, nodes: tuple[str, ...]) -> Any:
    """Replace the positions of nodes in a result of pcalg's by their names."""

    def named(positions: Any) -> list[str] | None:
        numbers = np.ravel([] if positions is None else positions).astype(float)
        return None if np.isnan(numbers).any() else [nodes[int(i) - 1] for i in numbers]

    if function in _RETURNS_SET:
        return named(result)
    if function == "adjustment":
        return [named(each) for each in (result.values() if isinstance(result, dict) else result)]
    if function == "gac":
        return result | {"f": named(result["f"])}
    if function == "find.unsh.triple":
        return result | {
            "unshTripl": [named(triple) for triple in np.asarray(result["unshTripl"]).T]
        }
    if function == "idaFast" and isinstance(result, pd.DataFrame):
        return result.set_axis(named(result.index) or [])
    return result


def _as_graph(result: Any, kind: type[Graph], coding: Coding) -> Any:
    """Return a function's result as the graph that it should be. R's NULL stays None."""
    if isinstance(result, Graph):
        return kind(result.nodes, result.edges)
    return kind.from_amat(result, coding) if isinstance(result, pd.DataFrame) else result
