"""Draws of graphs, and the probabilities and intervals that they give."""
