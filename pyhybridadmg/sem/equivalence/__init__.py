"""Which bow-free graphs describe the same covariance matrices."""

from pyhybridadmg.sem.equivalence.classes import (
    EquivalenceClass,
    equivalence_class,
    representative_of,
)
from pyhybridadmg.sem.equivalence.comparison import equivalent

__all__ = ["EquivalenceClass", "equivalence_class", "equivalent", "representative_of"]
