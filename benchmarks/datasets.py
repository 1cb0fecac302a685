"""Find the real tables and the published networks in a folder of data sets.

Each set has a folder with a ``SOURCE.txt``. A network has ``nodes.csv`` and ``edges.csv``. A table
is ``data.csv``, ``NAME.KIND.txt``, or ``matrix.csv`` with a line ``n: ...`` in its source.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from networks import read_network

import pyhybridadmg as ha

USUALLY_LOGGED = {"sachs"}


def networks(folder: Path) -> dict[str, ha.Model]:
    """Return the networks by name."""
    found = sorted(nodes.parent for nodes in folder.glob("*/nodes.csv"))
    return {network.name: read_network(network) for network in found}


def tables(folder: Path, most: int = 15) -> dict[str, ha.Dataset]:
    """Return the tables of at most so many columns that are not simulated, narrowest first."""
    found = {}
    for source in sorted(folder.glob("*/SOURCE.txt")):
        name, about = source.parent.name, source.read_text(encoding="utf-8")
        files = [
            file
            for pattern in ("data.csv", "matrix.csv", "*.*.txt")
            for file in source.parent.glob(pattern)
        ]
        if not files or "SIMULATED" in about:
            continue
        n = re.search(r"^n: (\d+)", about, re.MULTILINE) if files[0].stem == "matrix" else None
        found[name] = ha.load(files[0], n=n and int(n[1]))
        if name in USUALLY_LOGGED:
            found[f"{name}, logged"] = ha.load(np.log(pd.read_csv(files[0])))
    by_width = sorted(found.items(), key=lambda item: item[1].p)
    return {name: data for name, data in by_width if data.p <= most}
