"""Run Relcadilac's reinforcement learning over bow-free graphs, with its defaults, on the CPU.

Usage: relcadilac_ppo.py CHECKOUT ROWS.npy ANSWER.csv SEED CAP
Writes the graph in the "ggm" coding, and prints the seconds of training. After CAP seconds the
training stops, and the answer is its best graph so far.
"""

import importlib
import inspect
import multiprocessing
import os
import sys
import time

import numpy as np


def main(checkout, rows, answer, seed, cap):
    """Train, and write the best graph."""
    # Its environments are child processes. This way they share one import of PyTorch.
    sys.path.insert(0, checkout)
    os.environ["PYTHONPATH"] = checkout
    multiprocessing.set_forkserver_preload(["relcadilac.relcadilac"])
    peer = importlib.import_module("relcadilac.relcadilac")
    clock = {}

    class Capped(peer.TrackingCallback):
        def _on_step(self):
            # The clock starts after the first step, in which each environment loads its kernel.
            now = time.perf_counter()
            clock["seconds"] = now - clock.setdefault("began", now)
            return super()._on_step() and clock["seconds"] < float(cap)

    peer.TrackingCallback = Capped
    peer.convert_admg_to_pag = lambda *_: None  # It needs Tetrad, and follows the search.

    data = np.load(rows)
    data = np.ascontiguousarray(data - data.mean(axis=0))
    covariance, empty = np.cov(data.T), np.zeros((data.shape[1],) * 2)
    importlib.import_module("relcadilac.utils").get_bic(empty, empty, data, covariance)  # Compiles.
    defaults = inspect.signature(peer.relcadilac).parameters["rl_params"].default
    parents, spouses, *_ = peer.relcadilac(
        data,
        covariance,
        "bow-free",
        rl_params={**defaults, "device": "cpu"},
        verbose=0,
        random_state=int(seed),
    )
    np.savetxt(answer, parents.T + 100 * spouses, fmt="%d", delimiter=",")
    print(clock["seconds"])


if __name__ == "__main__":
    main(*sys.argv[1:])
