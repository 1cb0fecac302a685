"""The low-rank plus sparse estimate of a precision matrix (Frot, Nandy and Maathuis 2019)."""
