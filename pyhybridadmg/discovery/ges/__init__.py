"""Greedy equivalence search (Chickering 2002), with turning and experiments (GIES)."""
