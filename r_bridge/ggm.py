"""The RICF half in R: ggm's ``fitAncestralGraph``."""

import math

import numpy as np

from pyhybridadmg.arrays import Bools, Floats
from pyhybridadmg.errors import BackendError
from pyhybridadmg.sem.ricf import MAX_ITER, TOL, Estimate
from r_bridge.calls import require, run


class Ggm:
    """Fits graphs with ggm. Making one raises `BackendError` if that cannot be done here."""

    name = "r"

    def __init__(self) -> None:
        self.versions = require("ggm")

    def ricf(
        self,
        correlation: Floats,
        directed: Bools,
        bidirected: Bools,
        *,
        undirected: Bools | None = None,
        start: tuple[Floats, Floats] | None = None,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
    ) -> Estimate:
        """Fit a bow-free graph. ggm has no warm start, so `start` is ignored.

        ggm watches the change in the parameters, of which the change in the misfit is about the
        square, so it is given the root of `tol`. A fit stopped at `max_iter` sweeps comes back as
        it stands, and one that ends in a singular system with NaN and an infinite misfit.
        """
        if (directed & bidirected).any():
            raise BackendError("ggm cannot fit a graph with a bow; the native backend can.")
        amat = directed + 100.0 * bidirected + (0.0 if undirected is None else 10.0 * undirected)
        fit = run("fit_graph", amat, correlation, max_iter, math.sqrt(tol))
        if fit is None or not math.isfinite(fit["misfit"]):
            unknown = np.full(correlation.shape, math.nan)
            return Estimate(unknown, unknown, math.inf, 0, converged=False)
        return Estimate(**fit | {"sweeps": int(fit["sweeps"])})
