import pytest

from pyhybridadmg import ADMG

ODD_NAMES = ("Âge (ans)", "NA", "a->b; c", "<b>chol</b>", "=SUM(A1)", '风险 "x"')


@pytest.fixture(scope="session")
def odd_graph():
    """The graph age -> bmi -> bp -> risk; diet -> chol -> risk; bmi <-> chol, under odd names."""
    edges = [(0, "->", 2), (2, "->", 4), (4, "->", 5), (1, "->", 3), (3, "->", 5), (2, "<->", 3)]
    return ADMG(ODD_NAMES, [(ODD_NAMES[a], arrow, ODD_NAMES[b]) for a, arrow, b in edges])
