"""All use of Numba's internals. Look here first if a new Numba fails."""
