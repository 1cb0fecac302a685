"""The settings of the study, and the runs that they make."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from pyhybridadmg.errors import SettingError
from pyhybridadmg.settings import require_choice, require_count

METHODS: Final = {
    "tempered": "Tempered",
    "hybrid": "Hybrid",
    "greedy": "Greedy",
    "lrps_ges": "LRpS+GES",
}
FIXED_N: Final = 10_000
"""The sample size while the number of variables varies."""
FIXED_P: Final = 10
"""The number of variables while the sample size varies."""
TEST_ROWS: Final = 10_000


class Design(NamedTuple):
    """The two experiments."""

    p_values: Sequence[int]
    n_values: Sequence[int]
    graphs: int


FULL: Final = Design((5, 10, 15, 20, 30), (50, 100, 1_000, 5_000, 10_000), 50)
QUICK: Final = Design((5, 10), (100, 1_000, 10_000), 3)


class Run(NamedTuple):
    """One method on one sample. The graph depends on `p` and `replicate`, but not on `n`."""

    method: str
    p: int
    n: int
    replicate: int


def runs_of(
    design: Design, methods: Sequence[str], fewer: Mapping[tuple[str, int], int]
) -> list[Run]:
    """List the runs, replicate by replicate, so that a study cut short is still balanced."""
    require_count("graphs", design.graphs, 1, 10_000)
    for p in design.p_values:
        require_count("p", p, 2, 200)
    for n in design.n_values:
        require_count("n", n, 2 * FIXED_P, 1_000_000)
    for method in methods:
        require_choice("method", method, METHODS)
    for (method, p), count in fewer.items():
        require_choice("method", method, METHODS)
        require_count("The p in fewer", p, 2)
        require_count("The count in fewer", count)
    settings = [(p, FIXED_N) for p in design.p_values] + [(FIXED_P, n) for n in design.n_values]
    if not settings or not methods:
        raise SettingError("The study needs at least one method, and one value of p or n.")
    runs = (
        Run(method, int(p), int(n), replicate)
        for replicate in range(design.graphs)
        for p, n in sorted(settings)
        for method in methods
        if replicate < fewer.get((method, p), design.graphs)
    )
    return list(dict.fromkeys(runs))
