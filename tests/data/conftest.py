import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Sixty correlated rows, at two decimals."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((60, 4)) @ np.triu(np.ones((4, 4))) * [1, 10, 900, 3]
    return pd.DataFrame(
        (values + np.array([0, 50, 4000, -2])).round(2), columns=["age", "bmi", "pay", "bp"]
    )
