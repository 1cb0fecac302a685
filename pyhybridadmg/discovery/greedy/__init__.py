"""Hill climbing over bow-free graphs (Nowzohour, Maathuis, Evans and Bühlmann 2017)."""

from pyhybridadmg.discovery.greedy.climb import GreedyOptions
from pyhybridadmg.discovery.greedy.restarts import search

__all__ = ["GreedyOptions", "search"]
