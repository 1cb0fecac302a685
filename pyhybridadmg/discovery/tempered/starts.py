"""Where the first chain begins: in a MAG of FCI's answer."""

from typing import Final

from pyhybridadmg.data.dataset import Dataset
from pyhybridadmg.discovery.candidate import Candidate
from pyhybridadmg.discovery.constraint.options import Options
from pyhybridadmg.discovery.hybrid.augmentation import arrowhead_augmentation, pag_of
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.protocols import FciBackend
from pyhybridadmg.runtime.control import Control

_MOST_NODES: Final = 150
"""Beyond this, orienting a skeleton that the tests left unfinished would outlast the search."""
_TESTS_PER_PAIR: Final = 1_000


def from_fci(
    dataset: Dataset, problem: Problem, backend: FciBackend, bounded: bool, control: Control
) -> Candidate:
    """Return a MAG of FCI's PAG, or the empty graph where there is no time for that.

    Only our own FCI can be `bounded` by a count of tests, so any other skips Possible-D-SEP.
    """
    p = problem.p
    if p > _MOST_NODES:
        return problem.start()
    most = _TESTS_PER_PAIR * p * (p - 1) // 2 + 1 if bounded else None
    options = Options(
        alpha=min(0.01, 0.1 / p), m_max=3, selection_bias=False, do_pdsep=bounded, max_tests=most
    )
    pag = pag_of(dataset, backend, options, control)
    if control.cut_short:
        return problem.start()
    mag = arrowhead_augmentation(pag, dataset.names[0], problem.constraints).graphs[0]
    return Candidate.of(mag.directed, mag.bidirected)
