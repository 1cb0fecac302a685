"""Fisher's information when the last nodes of a graph are hidden.

Each parameter moves the covariance ``C`` of the observed nodes by ``x yᵀ + y xᵀ``, where ``x`` and
``y`` are the observed columns of two rows of ``Σ`` stacked on ``T``:

==================  =========  =========
weight of u -> v    ``Σ[u]``   ``T[v]``
``Ω[a, b]``         ``T[a]``   ``T[b]``
==================  =========  =========

halved for a variance. One row of data carries ``tr(C⁻¹ dC C⁻¹ dC') / 2`` on two parameters, which
takes only the inner products of those rows under ``C⁻¹``. The matrix still has a block for each
district, once each hidden node is joined to its children.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from pyhybridadmg.arrays import Bools, Floats, Ints
from pyhybridadmg.sem.districts import districts
from pyhybridadmg.sem.information import WEIGHT, Information, Parameters

_FLAT = 1e-11
"""An eigenvalue of the information below this, once its diagonal is 1, is taken for zero."""


def margin_districts(directed: Bools, bidirected: Bools, p: int) -> Ints:
    """Label the districts of the projection on the first `p` nodes, with their hidden nodes."""
    loadings = directed.copy()
    loadings[:p] = False
    return districts(bidirected | loadings | loadings.T)


class HiddenInformation(Information):
    """The `Information` in the margin of the observed nodes.

    A hidden node has no scale of its own, so one parameter of each is held. `markers` has for each
    the child whose loading that is, or the node itself for its error variance.
    """

    def __init__(
        self,
        directed: Bools,
        bidirected: Bools,
        weights: Floats,
        errors: Floats,
        n: float | Ints,
        markers: Ints,
    ) -> None:
        super().__init__(directed, bidirected, weights, errors, n)
        self.p = len(directed) - len(markers)
        self.district = margin_districts(directed, bidirected, self.p)
        kind, left, right = self.parameters
        held = np.concatenate([np.full(self.p, -1), markers])[left] == right
        self.free = ~(held & ((kind == WEIGHT) | (left == right)))

    @cached_property
    def precision(self) -> Floats:
        """``T C⁻¹ Tᵀ``, which is ``K`` where nothing is hidden."""
        return self._products[len(self.total) :, len(self.total) :]

    def between(
        self, rows: Parameters, columns: Parameters, sample: Floats | None = None
    ) -> Floats:
        """Return the expected information in a row of data or, given the `sample`, the observed."""
        x, y = self._ends(rows)
        z, w = self._ends(columns)

        def corners(matrix: Floats) -> list[Floats]:
            return [part.take(j, axis=1) for part in (matrix[x], matrix[y]) for j in (z, w)]

        xz, xw, yz, yw = corners(self._products)
        matrix = xz * yw + xw * yz
        if sample is not None:
            # The second derivatives of C add the terms in Σ and T.
            size, unexplained = len(self.total), self._products.copy()
            unexplained[:size, :size] -= self.implied
            unexplained[:size, size:] -= self.total.T
            unexplained[size:, :size] -= self.total
            excess = corners(self._weighted @ self._residuals(sample) @ self._weighted.T)
            for first, second in zip(corners(unexplained), excess[::-1], strict=True):
                matrix += first * second
        return matrix * rows.halves[:, None] * columns.halves

    def slopes(self, correlation: Floats, along: Parameters) -> Floats:
        """Return the gradient of one row's log-likelihood."""
        x, y = self._ends(along)
        halfway = self._weighted @ self._residuals(correlation)
        return np.asarray((halfway[x] * self._weighted[y]).sum(axis=1) * along.halves)

    @cached_property
    def flat(self) -> Floats:
        """Columns of unit length, along which the parameters can move and leave the fit alone."""
        pieces = []
        for positions, (_, directions) in zip(self._shelves, self._bases, strict=True):
            pieces.append(np.zeros((len(self.free), directions.shape[1])))
            pieces[-1][positions] = directions
        flat = np.hstack(pieces)
        return np.asarray(flat / np.linalg.norm(flat, axis=0))

    @property
    def _inverses(self) -> Iterator[Floats]:
        """A generalized inverse on each of `_shelves`, with zeros for the parameters held."""
        for positions, (root, _) in zip(self._shelves, self._bases, strict=True):
            if self._sample is None:
                yield root @ root.T
            else:
                here = self.parameters.at(positions)
                yield root @ np.linalg.solve(
                    root.T @ self.between(here, here, self._sample) @ root, root.T
                )

    @cached_property
    def _bases(self) -> list[tuple[Floats, Floats]]:
        """On each of `_shelves`, orthogonal directions of unit information, and those of none."""
        bases = []
        for positions in self._shelves:
            free = self.free[positions]
            here = self.parameters.at(positions[free])
            information = self.between(here, here)
            own = np.diag(information)
            scale = np.sqrt(np.where(own > _FLAT**2, own, 1.0))
            found, rank = _whitening(information / scale / scale[:, None])
            directions = np.zeros((len(free), len(found)))
            directions[free] = found / scale[:, None]
            bases.append((directions[:, :rank], directions[:, rank:]))
        return bases

    def _ends(self, parameters: Parameters) -> tuple[Ints, Ints]:
        """Return the rows of the stack that are each parameter's ``x`` and ``y``."""
        kind, left, right = parameters
        return left + len(self.total) * (kind != WEIGHT), right + len(self.total)

    def _residuals(self, sample: Floats) -> Floats:
        return sample - self.implied[: self.p, : self.p]

    @cached_property
    def _stack(self) -> Floats:
        return np.vstack([self.implied[:, : self.p], self.total[:, : self.p]])

    @cached_property
    def _weighted(self) -> Floats:
        return self._stack @ np.linalg.inv(self.implied[: self.p, : self.p])

    @cached_property
    def _products(self) -> Floats:
        return self._weighted @ self._stack.T


def _whitening(matrix: Floats) -> tuple[Floats, int]:
    """Return columns that turn a matrix into the identity, then its null space; and its rank."""
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.inv(np.linalg.cholesky(matrix)).T
        if np.vdot(root, root) < 1 / _FLAT:
            return root, len(root)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(matrix))
    is_flat = values < _FLAT
    return vectors / np.sqrt(np.where(is_flat, 1, values)), int(np.sum(~is_flat))
