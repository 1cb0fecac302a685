"""Judging results: metrics, resampling, cross-checks and the simulation study."""
