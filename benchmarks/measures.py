"""Time one search on one problem, and judge its answer. Each measure is a dict of plain numbers."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import peers
import problems

import pyhybridadmg as ha
from pyhybridadmg.discovery.hybrid.augmentation import arrowhead_augmentation

LONG_EFFORT = 10
_warm = set()


def ours(case, **options):
    """Time the whole call of `learn`, with its draws."""
    return _judged(*_timed(case.data, options), case)


def ours_and_longer(case, **options):
    """Add what a much longer search finds: about the best that the score allows."""
    usual, longer = ours(case, **options), ours(case, **options | {"effort": LONG_EFFORT})
    return usual | {"long_gap": longer["gap"], "long_f1": longer["f1"]}


def ours_with_memory(case, **options):
    """Add the peak memory of a new process that holds the data and runs the search."""
    _warm_up(options, large=True)  # The child must load its kernels, not compile them.
    # A spawned child would inherit our own peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as child:
        return child.submit(_in_child, case, options).result()


def ours_as_pag(case, **options):
    """Add the score by which FCI can be judged too."""
    result, seconds = _timed(case.data, options)
    return _judged(result, seconds, case) | {"pag_f1": _pag_f1(result.graph, case)}


def peer(case, name, cap):
    """Score a peer's graph by our own fit of it. A PAG is fitted as one of its MAGs."""
    graph, seconds = getattr(peers, name)(case.data, cap=cap)
    measure = {"seconds": seconds, "stopped": seconds >= cap}
    if graph is None:
        return measure
    measure["pag_f1"] = _pag_f1(graph, case)
    if isinstance(graph, ha.PAG):
        graph = arrowhead_augmentation(graph, graph.nodes[0]).graphs[0]
    gap = problems.gap(ha.fit(graph, case.data), case)
    return measure | {"gap": gap, "f1": ha.compare(graph, case.model.graph).f1}


def real(data, **options):
    """Time `learn` on a table, which has no true graph."""
    result, seconds = _timed(data, options)
    return {"seconds": seconds, "score": result.score, "agreed": result.agreed}


def _timed(data, options):
    _warm_up(options, large=(data.p if isinstance(data, ha.Dataset) else data.shape[1]) > 30)
    began = time.perf_counter()
    result = ha.learn(data, progress=False, **options)
    seconds = time.perf_counter() - began
    if result.cut_short:  # `learn` takes Ctrl-C as a request for its best graph so far.
        raise KeyboardInterrupt
    return result, seconds


def _warm_up(options, large):
    """Compile or load the kernels before any timing. Large graphs have some of their own."""
    method = options.get("method", "tempered")
    for p in (4, 6, 40) if large and method == "tempered" else (4, 6):
        if (method, p) not in _warm:
            data = ha.simulate(p, 1000, max_in_degree=2).data
            ha.learn(data, method=method, effort=0.1, progress=False)
            _warm.add((method, p))


def _in_child(case, options):
    result, seconds = _timed(case.data, options)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return _judged(result, seconds, case) | {"gigabytes": peak / 1e9}


def _judged(result, seconds, case):
    return {
        "seconds": seconds,
        "gap": problems.gap(result.fit, case, result.penalty),
        "f1": ha.compare(result.graph, case.model.graph).f1,
        "agreed": result.agreed,
    }


def _pag_f1(graph, case):
    return ha.compare(graph, case.model.graph.to_pag()).f1
