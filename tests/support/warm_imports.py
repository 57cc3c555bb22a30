"""Loaded once by the server that `tests.support.service` forks its commands from."""

import importlib

import numpy as np

from pgmpy_npbn import NonparanormalHillClimb

for module in ("cli", "loading.offline", "loading.refresh", "training.tables"):
    importlib.import_module(f"warehouse.{module}")

NonparanormalHillClimb.paper(n_bootstraps=2, seed=0, show_progress=False).fit(
    np.random.default_rng(0).normal(size=(50, 3))
)
