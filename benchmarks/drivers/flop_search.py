"""Print the CPU seconds of FLOP.

The arguments are a .npy file, the number of restarts, and a .npy file for its matrix.
"""

import sys
import time

import flopsearch
import numpy as np

rows = np.load(sys.argv[1])
began = time.process_time()
found = flopsearch.flop(rows, 2.0, restarts=int(sys.argv[2]))
print(time.process_time() - began)
np.save(sys.argv[3], found)
