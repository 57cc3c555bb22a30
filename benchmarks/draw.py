"""Fresh random data for the benchmarks."""

import numpy as np
import pandas as pd


def skewed_network_data(n_rows: int, n_columns: int, parents_per_node: float = 2.0) -> pd.DataFrame:
    """Rows of a new random linear network, with the columns shuffled and made log-normal."""
    rng = np.random.default_rng()
    values = rng.standard_normal((n_columns, n_rows))
    for child in range(1, n_columns):
        parents = np.flatnonzero(rng.random(child) < 2 * parents_per_node / (n_columns - 1))
        weights = rng.uniform(0.25, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        values[child] += weights @ values[parents]
        values[child] /= values[child].std()
    return pd.DataFrame({f"v{index}": np.exp(column) for index, column in enumerate(rng.permutation(values))})
