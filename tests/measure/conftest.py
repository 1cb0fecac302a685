import io
import subprocess

import numpy as np
import pandas as pd
import pytest

CHAIN = {"a": {}, "b": {"a": 0.7}, "c": {"b": 0.7}, "d": {"c": 0.5, "a": -0.5}, "e": {"d": 0.7}}


def _simulate(n=2000, seed=0, errors=None, act=lambda name, value: value):
    rng, frame = np.random.default_rng(seed), pd.DataFrame()
    noise = (errors or (lambda rng, shape: rng.standard_normal(shape)))(rng, (n, len(CHAIN)))
    for (name, causes), error in zip(CHAIN.items(), noise.T, strict=True):
        frame[name] = act(name, error + sum(w * frame[c] for c, w in causes.items()))
    return frame


@pytest.fixture(scope="session")
def simulate():
    """Draw from a -> b -> c -> d -> e with a -> d. `act` changes a node before it acts."""
    return _simulate


@pytest.fixture
def in_lavaan(lavaan, tmp_path):
    """Return the table that an R expression makes of a frame `d`."""

    def run(frame, expression):
        frame.to_csv(tmp_path / "d.csv", index=False)
        script = f'library(lavaan); d <- read.csv("d.csv"); write.csv({expression})'
        done = subprocess.run(
            ["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        return pd.read_csv(io.StringIO(done.stdout), index_col=0)

    return run
