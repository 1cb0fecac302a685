import signal
from pathlib import Path

import pytest

from pyhybridadmg import ADMG, learn, random_admg, random_model

SHARED = Path(__file__).resolve().parents[2] / "shared"
ODD_NAMES = ("Âge (ans)", "NA", "a->b; c", "<b>chol</b>", "=SUM(A1)", '风险 "x"')


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_interrupts():
    """Restore Ctrl-C, which a background job starts out ignoring, for the tests that send it."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the reference folder ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def odd_graph():
    """The graph age -> bmi -> bp -> risk; diet -> chol -> risk; bmi <-> chol, under odd names."""
    edges = [(0, "->", 2), (2, "->", 4), (4, "->", 5), (1, "->", 3), (3, "->", 5), (2, "<->", 3)]
    return ADMG(ODD_NAMES, [(ODD_NAMES[a], arrow, ODD_NAMES[b]) for a, arrow, b in edges])


@pytest.fixture(scope="session")
def tangle():
    """A result with too many edges to draw clearly."""
    return learn(random_model(random_admg(15, seed=1), seed=1).sample(2000), effort=0.2)


@pytest.fixture(scope="session")
def result(odd_graph, tmp_path_factory):
    """What `learn` makes of a file with odd names, a text column and a missing cell."""
    rows = random_model(odd_graph, seed=3).sample(400).assign(**{"site, town": "east"})
    rows.iloc[3, 2] = None
    rows.to_csv(path := tmp_path_factory.mktemp("study") / "my <i>data.csv", index=False)
    return learn(path, exclude="site, town", seed=2, effort=0.5)
