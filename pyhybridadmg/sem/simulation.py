"""Random bow-free graphs, parameters and samples, as in Turnbull (2024), section 4.1.1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.jit.decorators import kernel
from pyhybridadmg.jit.references import share
from pyhybridadmg.jit.tight import tight
from pyhybridadmg.runtime.control import Control
from pyhybridadmg.settings import require_count

Seed = int | np.random.Generator | np.random.SeedSequence

_MAX_NODES = 2_000
_MAX_CELLS = 500_000_000
_STEPS_PER_CALL = 50_000


@dataclass(frozen=True, eq=False)
class Model:
    """A linear Gaussian model: ``X = Bᵀ X + ε``, with ``ε ~ N(0, Ω)``."""

    graph: ADMG
    coefficients: pd.DataFrame
    """``B``: the row is the cause and the column the effect."""
    error_covariance: pd.DataFrame
    """``Ω``."""

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the observed variables: their part of ``(I − B)⁻ᵀ Ω (I − B)⁻¹``."""
        names = list(self.graph.observed)
        total = self._total_effects()[:, : len(names)]
        return pd.DataFrame(total.T @ self.error_covariance.to_numpy() @ total, names, names)

    def sample(self, n: int, seed: Seed = 0) -> pd.DataFrame:
        """Draw `n` rows of the observed variables."""
        p = len(self.graph.observed)
        require_count("n", n, 1, _MAX_CELLS // p)
        if self.graph.hidden:  # The Ω of an improper solution has no root, though its Σ does.
            mixing = np.linalg.cholesky(self.covariance.to_numpy()).T
        else:
            mixing = np.linalg.cholesky(self.error_covariance.to_numpy()).T @ self._total_effects()
        rows = np.random.default_rng(seed).standard_normal((n, p)) @ mixing
        return pd.DataFrame(rows, columns=list(self.graph.observed))

    def _total_effects(self) -> Floats:
        identity = np.eye(len(self.graph.nodes))
        return np.asarray(np.linalg.inv(identity - self.coefficients.to_numpy()), dtype=float)


@dataclass(frozen=True, eq=False)
class Simulation:
    """A sample and the model that made it."""

    data: pd.DataFrame
    model: Model

    @property
    def graph(self) -> ADMG:
        """The true graph."""
        return self.model.graph


def simulate(
    p: int,
    n: int,
    *,
    max_in_degree: int | None = None,
    seed: Seed = 0,
    progress: bool | None = None,
) -> Simulation:
    """Draw a graph, its parameters and `n` rows: `random_admg`, then `random_model`.

    Examples
    --------
    >>> simulate(p=5, n=100).data.shape
    (100, 5)
    """
    require_count("p", p, 1, _MAX_NODES)
    require_count("n", n, 1, _MAX_CELLS // p)
    rng = np.random.default_rng(seed)
    graph = random_admg(p, max_in_degree=max_in_degree, seed=rng, progress=progress)
    model = random_model(graph, seed=rng)
    return Simulation(model.sample(n, rng), model)


def random_admg(
    p: int, *, max_in_degree: int | None = None, seed: Seed = 0, progress: bool | None = None
) -> ADMG:
    """Draw uniformly from the bow-free graphs on ``X1 … Xp``.

    `max_in_degree` caps the arrowheads at a node, bidirected ones too; it defaults to
    ``ceil(0.3 p)``. The draw is the end of the symmetric chain of Nowzohour et al. (2017).
    """
    require_count("p", p, 1, _MAX_NODES)
    cap = math.ceil(3 * p / 10) if max_in_degree is None else max_in_degree
    require_count("max_in_degree", cap)
    with (
        Control(n_jobs=1, progress=progress) as control,
        control.bar("Drawing a graph", 1) as advance,
    ):
        directed, bidirected = uniform_matrices(p, cap, np.random.default_rng(seed), advance)
    return ADMG.from_matrices([f"X{i + 1}" for i in range(p)], directed, bidirected)


def uniform_matrices(
    p: int, cap: int, rng: np.random.Generator, advance: Callable[[float], object] = lambda _: None
) -> tuple[Bools, Bools]:
    """Return the directed and bidirected edges of a uniform draw. `advance` gets shares of it."""
    directed, bidirected = np.zeros((2, p, p), dtype=bool)
    # Each pair is proposed p² times on small graphs, as Nowzohour et al. advise, and some
    # hundreds of times on large ones. The odd extra step breaks the chain's parity.
    steps = p * p * min(p * p + 10, 1_000, max(200, 10**8 // p**2)) + int(rng.integers(2))
    parents, (heads, queue, seen) = np.zeros((p, p), np.int64), np.zeros((3, p), np.int64)
    chain = _Chain(directed, bidirected, heads, parents, np.arange(p), np.arange(p), queue, seen)
    for done in range(0, steps, _STEPS_PER_CALL):
        _walk(chain, cap, done, rng.random(min(_STEPS_PER_CALL, steps - done)))
        advance(_STEPS_PER_CALL / steps)
    return directed, bidirected


def random_model(graph: ADMG, *, seed: Seed = 0) -> Model:
    """Draw parameters for a graph.

    Weights and error covariances are standard normal. An error variance is the absolute sum of
    its row plus a χ²(1) draw, which makes ``Ω`` positive definite.
    """
    rng = np.random.default_rng(seed)
    names, p = list(graph.nodes), len(graph.nodes)
    weights = np.where(graph.directed, rng.standard_normal((p, p)), 0.0)
    errors = np.where(np.triu(graph.bidirected), rng.standard_normal((p, p)), 0.0)
    errors += errors.T
    errors += np.diag(np.abs(errors).sum(axis=1) + rng.chisquare(1, p))
    return Model(graph, pd.DataFrame(weights, names, names), pd.DataFrame(errors, names, names))


class _Chain(NamedTuple):
    """A graph, and a causal order that follows its changes."""

    directed: Bools
    bidirected: Bools
    heads: Ints
    parents: Ints
    """A node's count of parents, then those parents."""
    order: Ints
    place: Ints
    """Each node's position in `order`."""
    queue: Ints
    seen: Ints
    """The last step whose search reached each node."""


@kernel
def _walk(chain: _Chain, cap: int, done: int, uniforms: Floats) -> None:
    """Toggle ``a -> b`` or ``a <-> b`` at random, wherever the result is allowed."""
    p = len(chain.heads)
    for i in range(len(uniforms)):  # Here the product is not reassociated, which could round it up.
        uniforms[i] = uniforms[i] * 2 * p * p
    _toggle_each(share(chain), cap, done, uniforms)


@tight
def _toggle_each(chain: _Chain, cap: int, done: int, uniforms: Floats) -> None:
    directed, bidirected, heads = chain.directed, chain.bidirected, chain.heads
    p = len(directed)
    reciprocal = 1 / p  # A product is several times quicker than a division of integers.
    for i in range(len(uniforms)):
        draw = int(uniforms[i])
        row, both_ends = int((draw + 0.5) * reciprocal), draw >= p * p
        a, b = draw - row * p, row - p * both_ends
        if heads[b] >= cap and not directed[a, b] | bidirected[a, b]:
            continue  # The usual case under a low cap, before the branch that cannot be predicted.
        if bidirected[a, b] if both_ends else directed[a, b]:
            change = -1
        elif (
            a == b
            or heads[b] >= cap
            or directed[a, b]
            or directed[b, a]
            or bidirected[a, b]
            or (heads[a] >= cap if both_ends else not _put_before(chain, a, b, done + i + 1))
        ):
            continue
        else:
            change = 1
        heads[b] += change
        if both_ends:
            heads[a] += change
            bidirected[a, b] = bidirected[b, a] = change > 0
        else:
            directed[a, b] = change > 0
            _toggle(chain.parents, a, b)


@tight
def _toggle(parents: Ints, a: int, b: int) -> None:
    count = parents[b, 0]
    for i in range(1, count + 1):
        if parents[b, i] == a:
            parents[b, i], parents[b, 0] = parents[b, count], count - 1
            return
    parents[b, count + 1], parents[b, 0] = a, count + 1


@tight
def _put_before(chain: _Chain, a: int, b: int, number: int) -> bool:
    """Make `a` come before `b` in the order, unless it descends from `b`. Say whether it does now.

    Only the ancestors of `a` that follow `b` have to move.
    """
    parents, order, place = chain.parents, chain.order, chain.place
    queue, seen = chain.queue, chain.seen
    first, last = place[b], place[a]
    if last < first:
        return True
    queue[0], seen[a], size, done = a, number, 1, 0
    while done < size:
        for i in range(1, parents[queue[done], 0] + 1):
            parent = parents[queue[done], i]
            if place[parent] > first and seen[parent] != number:
                if chain.directed[b, parent]:
                    return False
                queue[size], seen[parent] = parent, number
                size += 1
        done += 1
    ahead, behind = 0, size
    for position in range(first, last + 1):
        node = order[position]
        if seen[node] == number:
            queue[ahead], ahead = node, ahead + 1
        else:
            queue[behind], behind = node, behind + 1
    for i in range(behind):
        order[first + i], place[queue[i]] = queue[i], first + i
    return True
