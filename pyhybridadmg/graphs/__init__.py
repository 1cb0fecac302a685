"""Graph types, their text and matrix forms, and algorithms that need no data."""
