"""Turnbull's (2024) hybrid method: FCI proposes MAGs, and a BIC search turns them into an ADMG."""

from pyhybridadmg.discovery.hybrid.augmentation import Starts, arrowhead_augmentation, starting_mags

__all__ = ["Starts", "arrowhead_augmentation", "starting_mags"]
