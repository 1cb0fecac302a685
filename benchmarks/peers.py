"""Run the published R programs on a data frame.

Each function returns the peer's graph and the seconds of its search alone, without R's start-up.
An environment variable names the folder of each peer's source:

- ``ADMG_HL``: ``stevturn3/ADMG-HL``, which needs pcalg, ggm and the tidyverse;
- ``GREEDY_BAPS``: ``cnowzohour/greedyBAPs``, which needs ggm.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pyhybridadmg import ADMG
from pyhybridadmg.graphs.codings import Coding

DRIVERS = Path(__file__).parent / "drivers"
VARIABLES = {"turnbull": "ADMG_HL", "greedy_baps": "GREEDY_BAPS"}


class Run(NamedTuple):
    """What a peer found, and how long it took."""

    graph: ADMG | None
    """None when the run was stopped at the cap, which is then its `seconds`."""
    seconds: float


class PeerError(RuntimeError):
    """A peer is not installed, or stopped with an error."""


def installed(peer: str) -> bool:
    """Say whether R and the source of ``"turnbull"`` or ``"greedy_baps"`` are here."""
    folder = os.environ.get(VARIABLES[peer])
    return bool(folder and Path(folder).is_dir() and shutil.which("Rscript"))


def turnbull(frame: pd.DataFrame, *, alpha: float = 0.05, cap: float = 600) -> Run:
    """Run Turnbull's hybrid method, for at most `cap` seconds."""
    return _run("turnbull", frame, "pag", cap, alpha)


def greedy_baps(
    frame: pd.DataFrame, *, random_starts: int = 0, seed: int = 0, cap: float = 600
) -> Run:
    """Run Nowzohour's hill climbing from random graphs or, given none, from the empty one."""
    return _run("greedy_baps", frame, "ggm", cap, random_starts, seed)


def _run(peer: str, frame: pd.DataFrame, coding: Coding, cap: float, *settings: float) -> Run:
    if not installed(peer):
        raise PeerError(f"{peer} needs Rscript, and its source in ${VARIABLES[peer]}.")
    source = Path(os.environ[VARIABLES[peer]]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.csv"), Path(folder, "answer.csv")
        frame.to_csv(data, index=False, header=[f"V{i + 1}" for i in range(frame.shape[1])])
        command = ["Rscript", DRIVERS / f"{peer}.R", source, data, answer, *map(str, settings)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=cap)
        except subprocess.TimeoutExpired:
            return Run(None, cap)
        if done.returncode:
            raise PeerError(f"{peer} failed:\n{done.stderr[-1000:]}")
        matrix = pd.read_csv(answer).set_axis(frame.columns, axis="columns")
    return Run(ADMG.from_amat(matrix, coding), float(done.stdout.split()[-1]))
