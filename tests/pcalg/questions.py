"""Random questions about graphs for pcalg and dagitty, and how our answers compare."""

from contextlib import suppress
from itertools import islice
from string import ascii_lowercase

import numpy as np

import pyhybridadmg as ha
from tests.graphs.naive import random_dag

KINDS = {"dag": ha.DAG, "cpdag": ha.CPDAG, "pdag": ha.PDAG, "mag": ha.MAG, "pag": ha.PAG}


def random_graph(kind, p, rng, degree=None):
    """Return a graph of a kind in `KINDS`, or an ``"admg"``, on the nodes a, b, c and so on."""
    hidden = int(rng.integers(1, 4)) * (kind in ("mag", "pag"))
    directed = random_dag(rng, p + hidden, degree or rng.uniform(1.5, 3.5)).directed
    names = [*ascii_lowercase, *map(str, range(p + hidden))][: p + hidden]
    dag = ha.DAG.from_matrices(names, directed)
    if kind == "admg":
        return ha.ADMG.from_matrices(names, directed, rng.random((p, p)) < np.tri(p, k=-1) / p)
    if kind == "pdag":
        known = directed & (rng.random((p, p)) < 0.25) | dag.to_cpdag().directed
        pdag = ha.PDAG.from_matrices(names, known, undirected=directed & ~known)
        return closed(pdag)
    if hidden:
        return getattr(dag, f"to_{kind}")(hidden=names[p:])
    return dag.to_cpdag() if kind == "cpdag" else dag


def closed(pdag):
    """Direct the edges that cannot go both ways, as pcalg wants of a PDAG."""
    edges = [edge for edge in pdag.edges if edge.arrow == "->"]
    for a, b in pdag.undirected_edges:
        others, ways = [e for e in pdag.edges if e != (a, "--", b)], []
        for way in (a, "->", b), (b, "->", a):
            with suppress(ha.GraphError):
                if ha.PDAG(pdag.nodes, [*others, way]).to_cpdag() == pdag.to_cpdag():
                    ways.append(way)
        edges += ways if len(ways) == 1 else [(a, "--", b)]
    return ha.PDAG(pdag.nodes, edges)


def random_question(kind, p, rng):
    """Return a graph, causes and outcomes: often the one of many with the most minimal sets."""
    asked = []
    for _ in range(rng.choice([1, 4])):
        graph = random_graph(kind, p, rng)
        asked += [(graph, *_random_ends(graph, rng)) for _ in range(rng.choice([1, 12]))]
    return max(asked, key=lambda q: sum(1 + len(z) for z in q[0].adjustment_sets(*q[1:])))


def _random_ends(graph, rng, several=0.25):
    """Draw causes and outcomes. Most outcomes can be caused, and often only by directed edges."""
    order = [str(name) for name in rng.permutation(graph.nodes)]
    if graph.directed_edges and rng.random() < 0.7:
        order.sort(key=graph.directed_edges[rng.integers(len(graph.directed_edges))][0].__ne__)
    size = 1 + (rng.random() < several)
    x, rest = order[:size], order[size:]
    if rng.random() < 0.85:
        rest.sort(key=lambda name: name not in graph.possible_descendants(x))
    return x, rest[: 1 + (rng.random() < several / 2)]


def coding(kind):
    return "pag" if kind in ("mag", "pag") else "cpdag"


def criterion(kind, rng):
    graph, *ends = random_question(kind, int(rng.integers(6, 12)), rng)
    x, y = ([*map(graph.index, names)] for names in ends)
    rest = np.setdiff1d(range(len(graph.nodes)), x + y)
    sets = [{"z": rest[rng.random(len(rest)) < share].tolist()} for share in (0, 0.2, 0.5)]
    for found in islice(graph.adjustment_sets(*ends), 2):
        near = {*map(graph.index, found)} ^ {int(rng.choice(rest))}
        sets += [{"z": [*map(graph.index, found)]}, {"z": sorted(near)}]
    amat = graph.to_amat(coding(kind)).to_numpy().tolist()
    return {"call": "gac", "type": kind, "amat": amat, "x": x, "y": y, "sets": sets}


def listing(kind, rng):
    graph, x, y = random_question(kind, int(rng.integers(6, 10)), rng)
    edges = "; ".join(" ".join(e).replace(" o", " @").replace("-o", "-@") for e in graph.edges)
    header = {"admg": "dag", "cpdag": "pdag"}.get(kind, kind)
    text = f"{header} {{ {' '.join(graph.nodes)}; {edges} }}"
    return {"call": "adjustment", "type": kind, "graph": text, "x": x, "y": y}


def effects(kind, rng):
    p = int(rng.integers(5, 9))
    graph = random_graph(kind, p, rng)
    order = rng.permutation(p).tolist()
    rows = rng.standard_normal((4 * p, p)) @ rng.standard_normal((p, p)) + rng.normal(
        size=(4 * p, p)
    )
    return {
        "call": "ida",
        "type": kind,
        "amat": graph.to_amat("cpdag").to_numpy().tolist(),
        "covariance": np.cov(rows, rowvar=False).round(2).tolist(),
        "x": order[1 : rng.choice([3, 3, 4, 5])],
        "y": order[0],
    }


def draw(count, seed):
    """Return `count` problems for each function."""
    rng = np.random.default_rng(seed)
    kinds = {
        criterion: list(KINDS),
        listing: ["dag", "cpdag", "mag", "pag", "admg"],
        effects: ["cpdag", "cpdag", "pdag"],
    }
    return [make(cycle[i % len(cycle)], rng) for make, cycle in kinds.items() for i in range(count)]


def graph_in(record):
    return KINDS[record["type"]].from_amat(record["amat"], coding(record["type"]))


def compare_criterion(record, answer):
    graph = graph_in(record)

    def names(positions):
        return tuple(graph.nodes[i] for i in positions)

    def only(kind):
        with suppress(ha.GraphError):
            return next(graph.adjustment_sets(x, y, kind), None)

    x, y = names(record["x"]), names(record["y"])
    valid = [graph.is_adjustment_set(x, y, names(given["z"])) for given in record["sets"]]
    same = {"gac": valid == answer["gac"]}
    if record["type"] != "mag":  # pcalg has these for every other kind.
        same["possDe"] = graph.possible_descendants(x[0]) == names(answer["possDe"])
        same["possAn"] = graph.possible_ancestors(x[0]) == names(answer["possAn"])
    if answer["has_backdoor"] is not None:
        same["backdoor"] = only("backdoor") == (
            names(answer["backdoor"]) if answer["has_backdoor"] else None
        )
    if coding(record["type"]) == "cpdag" and set(y) <= set(graph.possible_descendants(x)):
        optimal = answer["optAdjSet"]
        same["optAdjSet"] = only("optimal") == (None if optimal is None else names(optimal))
    return same


def compare_listing(record, answer):
    graph = ha.read_graph(record["graph"], KINDS.get(record["type"], ha.ADMG))
    return {
        kind: sorted(sets)
        == sorted("".join(sorted(z)) for z in graph.adjustment_sets(record["x"], record["y"], kind))
        for kind, sets in answer.items()
    }


def compare_effects(record, answer):
    graph = graph_in(record)
    data = ha.load(ha.Covariance(np.array(record["covariance"]), 100))
    x, y = [graph.nodes[i] for i in record["x"]], graph.nodes[record["y"]]
    ours = {name: ha.ida(data, x[0], y, graph, name) for name in ("local", "global", "optimal")}
    ours["y_notparent"] = ha.ida(data, x[0], y, graph, y_notparent=True)
    ours["several"] = ha.ida(data, x, y, graph, "optimal")
    ours |= {name: ha.joint_ida(data, x, y, graph, name) for name in ("RRC", "MCD")}
    return {name: _same_cases(found.effects.T, answer[name], name) for name, found in ours.items()}


def _same_cases(ours, theirs, name):
    def ordered(cases):
        cases = np.array(cases, object).reshape(len(cases), -1)
        cases = np.where(cases == "NA", np.nan, cases).astype(float)
        cases = np.nan_to_num(cases, nan=1e9).round(7).tolist()
        # For a CPDAG, jointIda repeats a case in proportion to its DAGs.
        return sorted(set(map(tuple, cases)) if name in ("RRC", "MCD") else cases)

    if theirs is None:
        return False
    ours, theirs = ordered(ours), ordered(theirs)
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, atol=1e-6)


COMPARERS = {"gac": compare_criterion, "adjustment": compare_listing, "ida": compare_effects}
