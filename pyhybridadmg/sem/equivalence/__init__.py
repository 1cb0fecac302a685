"""Which bow-free graphs describe the same covariance matrices."""

from pyhybridadmg.sem.equivalence.classes import (
    EquivalenceClass,
    equivalence_class,
    equivalent,
    representative_of,
)

__all__ = ["EquivalenceClass", "equivalence_class", "equivalent", "representative_of"]
