"""The numbers that were chosen by measurement. docs/benchmarks/search.md says what they are worth.

A sweep updates every node once; `p` is the number of nodes, and the degree is edges per node. The
unit of temperature, and of a warm sweep's rows and prices, is a third of an edge's price.
"""

from typing import Final, NamedTuple

from pyhybridadmg.jit.decorators import track


class Tuning(NamedTuple):
    """The settings of the search. The curves that they go into are in `schedules`."""

    # Thresholds on p.
    exhaustive_up_to: int = 4  # Every graph is tried, unless the effort is under 1.
    exact_up_to: int = 15  # Chains can be expected to reach the very same score.
    unsplit_up_to: int = 32  # A chain works on the entire graph, and above this on parts.
    staged_above: int = 128  # The first annealing is `anneal_in_stages`.

    # Annealing.
    chains: tuple[int, int] = (4, 2)  # The second of each of these is for above `staged_above`.
    pilot_sweeps: tuple[int, int] = (10, 5)
    pilot_share: float = 0.75  # The best graph has about this share of the pilot run's edges.
    first_rows: float = 5.0
    warm_prices: tuple[float, float] = (4.0, 5.0)  # An edge's price, first and last.
    cooling: float = 0.17  # Sweeps of cooling for each warm one.
    coldest: float = 0.22  # The temperature at which cooling ends.
    ridge: float = 0.5  # Keeps a warm chain from a near-singular Ω, where it loses accuracy.
    stage_penalty: float = 6.0  # The first stage multiplies an edge's price by this.
    stage_epochs: int = 5

    # Forced moves.
    evictions: float = 0.09  # The chance that a warm sweep tries to evict an edge.
    outside_triangles: float = 0.1  # Scales the chances for an edge that is in no triangle.
    mean_loss: float = 2.5  # The mean loss that a forced move may make, in temperatures.
    hopeless: float = 3.0  # A move that is so many edges' prices over that adapts no further.

    # Starting from an order.
    ordered_from: float = 2.0  # The least degree at which a chain does,
    ordered_up_to: int = 64  # and the most nodes.
    order_sweeps: float = 0.6  # For each sweep of the annealing that follows.
    order_temperatures: tuple[float, float] = (1.2, 0.25)  # In edges.
    order_rows: tuple[float, float] = (40.0, 1000.0)  # That annealing's first and last warm rows.

    # Hops.
    hop_prices: tuple[float, float] = (4.5, 5.5)
    hop_cooling: float = 0.7
    discounts: tuple[float, float] = (1.1, 0.5)  # Off a bidirected edge, in alternate schedules.
    hop_loss: float = 1.0  # The mean loss that a hop may make, in edges' prices.
    stuck: float = 1.6  # A chain starts afresh when its work has grown so since its last gain.
    memory: int = 8  # How many graphs a chain remembers.

    # Parts.
    part_sizes: tuple[int, int] = (4, 18)  # The nodes that can move, beyond the centre's degree.
    nodes_per_centre: int = 40  # A part has one more centre for so many nodes of its district.
    part_rows: tuple[float, float] = (4.0, 60.0)  # The range of rows that a hop starts from.
    part_hop: int = 8  # Its warm sweeps.
    part_epoch: int = 50  # The sweeps in an epoch.
    first_coverage: float = 0.7  # A node's due of parts, over the root of its triangles' number.
    coverage: tuple[float, float] = (0.1, 1.5)  # In `resume`, what each is due, and that rate.
    falloff: float = 4.0  # A part counts half for the node that is so many places from its centre.

    # Resuming.
    resumed_share: float = 0.25  # A chain's sweeps, as a share of all that the search made,
    resumed: tuple[float, float] = (40, 200)  # within these bounds.

    # Stopping.
    excesses: tuple[float, ...] = (0.3, 0.8, 1.5)  # At these excesses of deviance, agreement is
    waits: tuple[float, ...] = (1.5, 8.0, 16.0)  # trusted after so many annealings' work,
    wait_of_two: float = 2.5  # and no sooner than this if only two chains have the same score.
    longest_hunt: tuple[float, float] = (11.0, 25.0)  # Or are only near; the second if patient.
    patient_wait: float = 5.0  # The least wait of a patient search.
    wait_fades: tuple[int, int] = (200, 550)  # Over these lengths of an annealing,
    faded_wait: float = 0.2  # all these waits fall to this share.
    weak_edges_from: int = 20  # Above so many nodes, a true graph's weak edges raise its deviance.
    same: float = 0.2  # Two scores so close agree.
    near_tie: float = 3.0  # A score so close to the best is a near tie.
    few_ties: int = 5  # More near ties than this lengthen the search,
    most_patience: float = 25.0  # by at most this factor,
    longest_wait: float = 2e6  # and to at most so many sweeps, over p².
    doubt: float = 2.5  # Up to ten nodes, each chain that disagrees lengthens it by this factor.
    budget: int = 50_000  # The most sweeps of a chain on a small graph.
    brief_patience: float = 3.0  # These two stand in where the search is not patient.
    brief_budget: int = 3_000
    work_per_strength: float = 0.2  # Its most annealings' work, over `Problem.strength`,
    least_budget: float = 4.0  # or this if it is more.


@track  # So that kernels are compiled again when this file changes.
def _defaults() -> Tuning:
    return Tuning()


TUNING: Final = _defaults()
