"""Non-parametric Bayesian networks for pgmpy: each variable's own distribution, joined by a Gaussian copula."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that a query never waits for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
