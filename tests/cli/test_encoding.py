import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_name_that_the_output_cannot_encode_is_escaped_and_still_exported(tmp_path, flags):
    rows = np.random.default_rng(0).standard_normal((200, 2)).cumsum(axis=1)
    pd.DataFrame(rows, columns=["Δage", "é"]).to_csv(tmp_path / "data.csv", index=False)
    command = ["ges", tmp_path / "data.csv", "--export", tmp_path / "graph.txt", *flags]
    done = subprocess.run(
        [sys.executable, "-m", "pyhybridadmg", *command],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
        timeout=120,
    )
    printed = done.stdout.decode("cp1252")
    assert json.loads(printed)["nodes"] == ["Δage", "é"] if flags else "\\u0394age" in printed
    assert ha.read_graph(tmp_path / "graph.txt").nodes == ("Δage", "é")
