"""Run DCD over bow-free graphs, with one restart and otherwise its defaults.

Usage: dcd_bow_free.py CHECKOUT ROWS.npy ANSWER.csv SEED
Writes the graph in the "ggm" coding, and prints the seconds that the search took.
"""

import importlib
import sys
import time
import types

import numpy as np
import pandas as pd

checkout, rows, answer, seed = sys.argv[1:]
# Its modules import each other from a package called dcd, whatever the folder's name.
sys.modules["dcd"] = types.ModuleType("dcd")
sys.modules["dcd"].__path__ = [checkout]
discovery = importlib.import_module("dcd.admg_discovery").Discovery()

data = pd.DataFrame(np.load(rows)).rename(columns=str)
np.random.seed(int(seed))  # noqa: NPY002 (DCD draws from the global generator)
began = time.perf_counter()
found = discovery.discover_admg(data - data.mean(), "bowfree", num_restarts=1)
seconds = time.perf_counter() - began

amat = np.zeros((data.shape[1],) * 2, int)
for a, b in found.di_edges:
    amat[int(a), int(b)] += 1
for a, b in found.bi_edges:
    amat[[int(a), int(b)], [int(b), int(a)]] += 100
np.savetxt(answer, amat, fmt="%d", delimiter=",")
print(seconds)
