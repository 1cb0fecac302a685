"""Print the CPU seconds of causal-learn's KCI on the first two columns of a .npy file."""

import sys
import time

import numpy as np
from causallearn.utils.cit import CIT

rows = np.load(sys.argv[1])
began = time.process_time()
CIT(rows, "kci")(0, 1, list(range(2, rows.shape[1])))
print(time.process_time() - began)
