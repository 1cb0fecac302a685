"""From a checked table to correlations and an honest n: scales, junk rows, design and checks."""
