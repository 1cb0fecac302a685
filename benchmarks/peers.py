"""Run other people's programs on a data frame.

Each function returns the peer's graph and the seconds of its search alone, without its start-up.
Environment variables say where the peers are:

- ``ADMG_HL``: the source of ``stevturn3/ADMG-HL``, which needs R, pcalg, ggm and the tidyverse;
- ``GREEDY_BAPS``: that of ``cnowzohour/greedyBAPs``, which needs R and ggm;
- ``DCD``: that of ``tiagodsilva/dcd``, with ``DCD_PYTHON``, a Python that has its requirements;
- ``RELCADILAC``: that of ``TheDansmod/thesis-relcadilac``, with ``RELCADILAC_PYTHON``;
- ``CAUSAL_LEARN_PYTHON``: a Python that has causal-learn;
- ``TETRAD``: the class path of Tetrad 7.6.10, with ``TETRAD_JAVA``, the ``java`` of a JDK 21.

pcalg is used if ``Rscript`` finds it.
"""

import contextlib
import functools
import math
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg import ADMG, PAG
from pyhybridadmg.formats.codings import Coding

DRIVERS = Path(__file__).parent / "drivers"
VARIABLES = {
    "turnbull": "ADMG_HL",
    "greedy_baps": "GREEDY_BAPS",
    "dcd": "DCD",
    "relcadilac": "RELCADILAC",
}
INTERPRETERS = {
    "causal_learn": "CAUSAL_LEARN_PYTHON",
    "dcd": "DCD_PYTHON",
    "fcit": "TETRAD_JAVA",
    "relcadilac": "RELCADILAC_PYTHON",
}
START_UP = 10.0
"""The seconds that a process gets beyond its cap, so that the search itself has had all of that."""


class Run(NamedTuple):
    """What a peer found, and how long it took."""

    graph: ADMG | PAG | None
    """None when the run was stopped at the cap with no answer."""
    seconds: float
    """The cap, exactly, when the run was stopped there."""


class PeerError(RuntimeError):
    """A peer is not installed, or stopped with an error."""


@functools.cache
def installed(peer: str) -> bool:
    """Say whether a peer is here. It goes by the name of its function in this module."""
    if not shutil.which(_interpreter(peer)):
        return False
    if peer == "pcalg":
        probe = ["Rscript", "-e", "quit(status = !nzchar(system.file(package = 'pcalg')))"]
        return not subprocess.run(probe, capture_output=True).returncode
    if peer == "fcit":
        return bool(os.environ.get("TETRAD"))
    if peer not in VARIABLES:
        return True
    folder = os.environ.get(VARIABLES[peer])
    return bool(folder and Path(folder).is_dir())


def turnbull(frame: pd.DataFrame, *, alpha: float = 0.05, cap: float = 600) -> Run:
    """Run Turnbull's hybrid method, for at most `cap` seconds."""
    return _from_r_source("turnbull", frame, "pag", cap, alpha)


def greedy_baps(
    frame: pd.DataFrame, *, random_starts: int = 0, seed: int = 0, cap: float = 600
) -> Run:
    """Run Nowzohour's hill climbing from random graphs or, given none, from the empty one."""
    return _from_r_source("greedy_baps", frame, "ggm", cap, random_starts, seed)


def pcalg(frame: pd.DataFrame, *, alpha: float = 0.05, m_max: int = 4, cap: float = 600) -> Run:
    """Run ``pcalg::fci`` on the correlation matrix."""
    with _files("pcalg", "correlation.csv") as (matrix, answer):
        np.savetxt(matrix, frame.corr(), delimiter=",")
        arguments = matrix, len(frame), "fci", alpha, m_max, answer
        seconds = _drive("pcalg", "pcalg_searches.R", arguments, cap + START_UP)
        if seconds >= cap:
            return Run(None, cap)
        return Run(PAG.from_amat(_matrix(answer, frame), "pag"), seconds)


def causal_learn(
    frame: pd.DataFrame, *, alpha: float = 0.05, depth: int = 4, cap: float = 600
) -> Run:
    """Run causal-learn's FCI, with Fisher's z test."""
    with _files("causal_learn", "rows.npy") as (rows, answer):
        np.save(rows, frame)
        arguments = rows, alpha, depth, answer
        seconds = _drive("causal_learn", "causal_learn_fci.py", arguments, cap + START_UP)
        if seconds >= cap:
            return Run(None, cap)
        return Run(PAG.from_amat(_matrix(answer, frame), "pag"), seconds)


def dcd(frame: pd.DataFrame, *, seed: int = 0, cap: float = 600) -> Run:
    """Run the differentiable search of Bhattacharya et al. (2021), from one start."""
    with _files("dcd", "rows.npy") as (rows, answer):
        np.save(rows, frame)
        arguments = _source("dcd"), rows, answer, seed
        seconds = _drive("dcd", "dcd_bow_free.py", arguments, cap + START_UP)
        if seconds >= cap:
            return Run(None, cap)
        return Run(ADMG.from_amat(_matrix(answer, frame), "ggm"), seconds)


def relcadilac(frame: pd.DataFrame, *, seed: int = 0, cap: float = 600) -> Run:
    """Run Relcadilac's reinforcement learning. At the cap, it gives its best graph so far."""
    with _files("relcadilac", "rows.npy") as (rows, answer):
        np.save(rows, frame)
        arguments = _source("relcadilac"), rows, answer, seed, cap
        # It stops itself. Before that it compiles a kernel, and starts eight processes.
        seconds = _drive("relcadilac", "relcadilac_ppo.py", arguments, cap + 12 * START_UP)
        graph = ADMG.from_amat(_matrix(answer, frame), "ggm") if answer.exists() else None
        return Run(graph, min(seconds, cap))


def fcit(
    frames: Sequence[pd.DataFrame],
    *,
    alpha: float = 0.01,
    penalty_discount: float = 2,
    warm_up: float = 30,
    cap: float = 600,
) -> list[Run]:
    """Run Tetrad's FCIT on each frame, with the SEM BIC score and Fisher's z test.

    The seconds are the process's CPU time, from rows in memory. One JVM takes all the frames, after
    running on them for `warm_up` CPU seconds; after only 10, its times are nearly twice as long.
    Its clock ticks every 10 ms, so take means. `cap` is for the whole batch.
    """
    with _files("fcit", "0.bin") as (first, _):
        stems = [first.with_name(str(number)) for number in range(len(frames))]
        for stem, frame in zip(stems, frames, strict=True):
            shape = np.array(frame.shape, ">i4").tobytes()
            stem.with_suffix(".bin").write_bytes(shape + frame.to_numpy(">f8").tobytes())
        arguments = first.parent, len(frames), alpha, penalty_discount, warm_up
        # Its nested parallel streams deadlock in a pool of one thread, or of none.
        pool = "-Djava.util.concurrent.ForkJoinPool.common.parallelism=8"
        options = "-XX:ActiveProcessorCount=1", pool, "-cp", os.environ["TETRAD"]
        if (
            _drive("fcit", "TetradFcit.java", arguments, cap + warm_up + START_UP, options)
            == math.inf
        ):
            raise PeerError(f"fcit did not finish in {cap:g} s.")
        return [
            Run(
                PAG.from_amat(_matrix(stem.with_suffix(".csv"), frame), "pag"),
                float(stem.with_suffix(".seconds").read_text()),
            )
            for stem, frame in zip(stems, frames, strict=True)
        ]


def _from_r_source(
    peer: str, frame: pd.DataFrame, coding: Coding, cap: float, *settings: float
) -> Run:
    with _files(peer, "data.csv") as (data, answer):
        frame.to_csv(data, index=False, header=[f"V{i + 1}" for i in range(frame.shape[1])])
        arguments = _source(peer), data, answer, *settings
        seconds = _drive(peer, f"{peer}.R", arguments, cap + START_UP)
        if seconds >= cap:
            return Run(None, cap)
        return Run(ADMG.from_amat(_matrix(answer, frame, header=0), coding), seconds)


def _interpreter(peer: str) -> str:
    return os.environ.get(INTERPRETERS[peer], "") if peer in INTERPRETERS else "Rscript"


def _source(peer: str) -> Path:
    return Path(os.environ[VARIABLES[peer]]).resolve()


@contextlib.contextmanager
def _files(peer: str, given: str) -> Iterator[tuple[Path, Path]]:
    """Yield the temporary paths of a peer's input and of its answer."""
    if not installed(peer):
        raise PeerError(f"{peer} is not installed; see {Path(__file__).name}.")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, given), Path(folder, "answer.csv")


def _drive(
    peer: str,
    driver: str,
    arguments: tuple[object, ...],
    timeout: float,
    options: tuple[str, ...] = (),
) -> float:
    """Return the seconds that a driver prints last, or infinity if it had to be stopped."""
    command = [_interpreter(peer), *options, str(DRIVERS / driver), *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return math.inf
        finally:
            if process.returncode is None:  # Its workers go too, or they would slow the next run.
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise PeerError(f"{peer} failed:\n{errors[-1000:]}")
    return float(output.split()[-1])


def _matrix(answer: Path, frame: pd.DataFrame, header: int | None = None) -> pd.DataFrame:
    return pd.read_csv(answer, header=header).set_axis(frame.columns, axis="columns")
