"""Text to graph and back: a module for each format, with `parse` and `write` on a plain `View`."""
