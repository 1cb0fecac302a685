"""Greedy equivalence search (Chickering 2002), with the turning of Hauser and Bühlmann (2012)."""
