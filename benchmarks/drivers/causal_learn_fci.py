"""Print the CPU seconds of causal-learn's FCI. The arguments are a .npy file, alpha and depth."""

import sys
import time

import numpy as np
from causallearn.search.ConstraintBased.FCI import fci

rows = np.load(sys.argv[1])
began = time.process_time()
fci(rows, "fisherz", float(sys.argv[2]), depth=int(sys.argv[3]), show_progress=False)
print(time.process_time() - began)
