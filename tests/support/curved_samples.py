"""Tables that one Gaussian copula cannot describe."""

import numpy as np
import pandas as pd


def parabola(n_rows, n_other_columns=0, seed=0):
    """y = x² + noise of deviation 0.3. x is symmetric in the sample too, so no search finds a correlation."""
    rng = np.random.default_rng(seed)
    half = rng.normal(size=n_rows // 2)
    x = rng.permutation(np.r_[half, -half])
    others = {f"other{index}": rng.normal(size=len(x)) for index in range(n_other_columns)}
    return pd.DataFrame({"x": x, "y": x**2 + rng.normal(0, 0.3, len(x)), **others})


def students_t(n_rows, n_columns, seed=0):
    """Correlations of 0.5 and three degrees of freedom, so that extremes come together."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return pd.DataFrame(normal / np.sqrt(rng.chisquare(3, (n_rows, 1)))).add_prefix("x")
