"""The simulation study of Turnbull (2024), chapter 4."""

from pyhybridadmg.evaluation.study.results import Study
from pyhybridadmg.evaluation.study.runner import study

__all__ = ["Study", "study"]
