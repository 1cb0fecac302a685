"""Print the CPU seconds of causal-learn's FCI.

The arguments are a .npy file, alpha, depth and, optionally, a file for the PAG in the "pag" coding.
"""

import sys
import time

import numpy as np
from causallearn.search.ConstraintBased.FCI import fci

rows = np.load(sys.argv[1])
began = time.process_time()
found, _ = fci(rows, "fisherz", float(sys.argv[2]), depth=int(sys.argv[3]), show_progress=False)
seconds = time.process_time() - began
if len(sys.argv) > 4:
    # Its [a, b] is the mark at a: 2 for a circle, 1 for a head and -1 for a tail.
    marks = found.graph.T
    amat = np.select([marks == 2, marks == 1, marks == -1], [1, 2, 3])
    np.savetxt(sys.argv[4], amat, fmt="%d", delimiter=",")
print(seconds)
