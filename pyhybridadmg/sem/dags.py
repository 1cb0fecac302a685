"""Random weighted DAGs and samples from them, as pcalg's ``randomDAG`` and ``rmvDAG`` draw them."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyhybridadmg.arrays import Floats
from pyhybridadmg.errors import GraphError, SettingError
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.sem.simulation import Model, Seed
from pyhybridadmg.settings import require_choice, require_count

ErrorDistribution = Literal["normal", "cauchy", "t4", "mix", "mixt3", "mixN100"]

_MAX_NODES = 5_000
_MAX_CELLS = 500_000_000


def random_dag(
    n: int,
    prob: float,
    lb: float = 0.1,
    ub: float = 1.0,
    v: Sequence[str] | None = None,
    *,
    seed: Seed = 0,
) -> Model:
    """Draw a linear model on a DAG whose `n` nodes are in causal order.

    Each node points to each later one with probability `prob`. The weights are uniform between
    `lb` and `ub`, and the errors have variance 1. `v` names the nodes; the default is ``X1 … Xn``.

    Examples
    --------
    >>> print(random_dag(3, prob=1).graph.to_cpdag())
    X1 -- X2; X1 -- X3; X2 -- X3
    """
    require_count("n", n, 1, _MAX_NODES)
    _require_share("prob", prob)
    if not (isinstance(lb, Real) and isinstance(ub, Real) and -math.inf < lb <= ub < math.inf):
        raise SettingError(f"lb and ub must be numbers with lb <= ub, not {lb!r} and {ub!r}.")
    names = [f"X{i + 1}" for i in range(n)] if v is None else list(map(str, v))
    if len(names) != n:
        raise SettingError(f"v must hold {n} names, not {len(names)}.")
    rng = np.random.default_rng(seed)
    directed = np.triu(rng.random((n, n)) < prob, 1)
    weights = np.where(directed, rng.uniform(lb, ub, (n, n)), 0.0)
    frames = (pd.DataFrame(matrix, names, names) for matrix in (weights, np.eye(n)))
    return Model(ADMG.from_matrices(names, directed), *frames)


def rmv_dag(
    n: int,
    dag: Model,
    err_dist: ErrorDistribution = "normal",
    mix: float = 0.1,
    err_mat: ArrayLike | None = None,
    *,
    seed: Seed = 0,
) -> pd.DataFrame:
    """Draw `n` rows from a model on a DAG, with independent errors.

    Parameters
    ----------
    dag
        A `Model` with no bidirected edge, such as `random_dag` gives.
    err_dist
        ``"normal"``, ``"cauchy"`` or ``"t4"``; or normal with a share `mix` of outliers, which are
        Cauchy (``"mix"``), t with 3 degrees of freedom (``"mixt3"``) or normal with variance 100
        (``"mixN100"``). Each error is scaled by the root of its variance in the model.
    err_mat
        The errors themselves, a row for each observation, in place of a draw.

    Examples
    --------
    >>> rmv_dag(100, random_dag(4, prob=0.5), err_dist="t4").shape
    (100, 4)
    """
    if not isinstance(dag, Model) or dag.graph.bidirected.any():
        raise GraphError("dag must be a Model with no bidirected edge, such as random_dag gives.")
    p = len(dag.graph.nodes)
    require_count("n", n, 1, _MAX_CELLS // p)
    require_choice("err_dist", err_dist, get_args(ErrorDistribution))
    _require_share("mix", mix)
    if err_mat is None:
        errors = _errors(n * p, err_dist, mix, np.random.default_rng(seed)).reshape(n, p)
        errors *= np.sqrt(np.diag(dag.error_covariance))
    else:
        errors = np.asarray(err_mat)
        if errors.shape != (n, p) or errors.dtype.kind not in "fiu":
            raise SettingError(f"err_mat must be a numeric matrix of {n} rows and {p} columns.")
    total = np.linalg.inv(np.eye(p) - dag.coefficients.to_numpy())
    return pd.DataFrame(errors @ total, columns=list(dag.graph.nodes))


def _errors(count: int, distribution: str, mix: float, rng: np.random.Generator) -> Floats:
    if distribution in ("cauchy", "t4"):
        return rng.standard_t(1 if distribution == "cauchy" else 4, count)
    errors = rng.standard_normal(count)
    if distribution != "normal":
        outliers = rng.choice(count, round(mix * count), replace=False)
        if distribution == "mixN100":
            errors[outliers] *= 10
        else:
            errors[outliers] = rng.standard_t(1 if distribution == "mix" else 3, len(outliers))
    return errors


def _require_share(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise SettingError(f"{name} must be a number from 0 to 1, not {value!r}.")
