"""How the library runs: compiled kernels and progress bars."""
