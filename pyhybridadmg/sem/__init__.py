"""Linear Gaussian structural equation models: fitting, equivalence and simulation."""
