"""Threads, progress, time limits, and writing files whole."""
