"""The structure learning algorithms."""
