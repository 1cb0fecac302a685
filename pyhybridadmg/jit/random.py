"""Random numbers for compiled code, from Marsaglia's (2003) xorshift generator.

A NumPy generator takes longer to pass to a kernel than a short run takes to make.
"""

import math
from typing import Final

import numpy as np

from pyhybridadmg.arrays import Floats, Ints
from pyhybridadmg.jit.lanes import LANES
from pyhybridadmg.jit.tight import tight, tight_inline

TABLE: Final = 1024
_BITS: Final = 53


def logistic_table() -> Floats:
    """Return a row of logistic quantiles in a fixed disorder, to be read a lane at a time."""
    shares = (np.random.default_rng(0).permutation(TABLE + LANES) + 0.5) / (TABLE + LANES)
    return np.asarray(np.log(shares / (1 - shares))[None], dtype=float)


def reseed(seed: Ints, rng: np.random.Generator) -> None:
    """Start the generator whose state is the one cell of `seed`."""
    seed[0] = rng.bit_generator.random_raw() >> 1 | 1


@tight_inline
def random_bits(seed: Ints) -> int:
    """Return a random integer of 53 bits."""
    word = seed[0]
    word ^= word << 13
    word ^= word >> 7 & (1 << 57) - 1
    word ^= word << 17
    seed[0] = word
    return int(word >> 64 - _BITS & (1 << _BITS) - 1)


@tight_inline
def uniform(seed: Ints) -> float:
    """Return a draw from [0, 1)."""
    return random_bits(seed) * 0.5**_BITS


@tight
def gamma(seed: Ints, shape: float) -> float:
    """Return a draw from the gamma distribution (Marsaglia and Tsang 2000)."""
    d = shape + 2 / 3  # Draws at a shape of one more, and scales that down.
    while True:
        normal = math.sqrt(2.0 * exponential(seed)) * math.cos(2.0 * math.pi * uniform(seed))
        root = 1.0 + normal / math.sqrt(9.0 * d)
        cube = root * root * root
        if cube > 0.0 and exponential(seed) > d * (cube - 1.0 - math.log(cube)) - normal**2 / 2:
            return d * cube * math.exp(-exponential(seed) / shape)


@tight_inline
def exponential(seed: Ints) -> float:
    """Return a positive draw with mean 1."""
    return 1e-12 - math.log(1.0 - uniform(seed))
