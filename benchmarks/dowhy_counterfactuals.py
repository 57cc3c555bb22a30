"""Equations whose noise is known. Run as a module, in DoWhy's own environment, it prints DoWhy's errors as CSV."""

import time
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd

N_ROWS, N_TABLES = 1500, 5

ARCS = [("z", "x"), ("x", "m"), ("z", "y"), ("m", "y"), ("x", "y")]
# Per design: m from x and its noise, and y from z, x, m and its noise.
EQUATIONS: dict[str, tuple[Callable, Callable]] = {
    "straight lines": (lambda x, e: 0.8 * x + e, lambda z, x, m, e: z + 0.5 * x - m + e),
    "curves": (lambda x, e: x**2 + e, lambda z, x, m, e: np.sin(2 * z) + 2 * np.tanh(x) + 0.5 * m + e),
    "an interaction": (lambda x, e: np.tanh(x) + e, lambda z, x, m, e: z * x + m + e),
    "noise that multiplies": (
        lambda x, e: np.exp(0.4 * x + 0.5 * e),
        lambda z, x, m, e: m * np.exp(0.3 * z + 0.2 * x + 0.5 * e),
    ),
}


def generate(design: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows as they are, and as they would be with x = 1."""
    mediator, outcome = EQUATIONS[design]
    z, *noise = np.random.default_rng(seed).normal(size=(4, N_ROWS))

    def rows(x: np.ndarray) -> pd.DataFrame:
        m = mediator(x, noise[1] / 2)
        return pd.DataFrame({"z": z, "x": x, "m": m, "y": outcome(z, x, m, noise[2] / 2)})

    return rows(0.6 * z + 0.8 * noise[0]), rows(np.ones(N_ROWS))


def dowhy(data: pd.DataFrame) -> pd.DataFrame:
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    model = gcm.InvertibleStructuralCausalModel(nx.DiGraph(ARCS))
    gcm.auto.assign_causal_mechanisms(model, data)
    gcm.fit(model, data)
    return gcm.counterfactual_samples(model, {"x": lambda _: 1.0}, observed_data=data)


def counterfactual_errors(method: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The mean absolute error of y, as a share of y's true change."""
    found = []
    for design in EQUATIONS:
        for data, truth in (generate(design, seed) for seed in range(N_TABLES)):
            start, error = time.process_time(), (method(data) - truth)["y"].abs().mean()
            found.append((design, error / (data - truth)["y"].abs().mean(), time.process_time() - start))
    return pd.DataFrame(found, columns=["design", "error", "seconds"]).groupby("design", sort=False).mean()


if __name__ == "__main__":
    print(counterfactual_errors(dowhy).to_csv())
