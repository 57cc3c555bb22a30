"""A table with every kind of column, drawn without the library."""

import numpy as np
import pandas as pd
from scipy import stats

SURVEY_ARCS = {
    ("age", "health"): -0.5,
    ("age", "region"): None,
    ("health", "smoker"): -0.6,
    ("health", "visits"): -0.7,
    ("visits", "spending"): 0.8,
    ("region", "income"): None,
}
"""With the correlation of the two hidden scores, where each end has one."""


def survey(n, seed=0):
    rng = np.random.default_rng(seed)

    def child(parent, correlation):
        return correlation * parent + np.sqrt(1 - correlation**2) * rng.normal(size=n)

    age = rng.normal(size=n)
    health = child(age, -0.5)
    visits = child(health, -0.7)
    east, north, south = child(age, 0.7), child(age, -0.6), child(age, 0.5)
    region = np.select([east > 0.8, north > 0.3, south > 0.2], ["east", "north", "south"], "west")
    return pd.DataFrame(
        {
            "age": 45 + 9 * age,
            "health": pd.Categorical.from_codes(np.digitize(health, [-1, 0.3]), ["poor", "fair", "good"], ordered=True),
            "smoker": child(health, -0.6) > stats.norm.ppf(0.9),
            "visits": stats.poisson(2).ppf(stats.norm.cdf(visits)).astype("int64"),
            "spending": 100 * np.expm1(np.maximum(child(visits, 0.8), 0)),
            "region": region,
            "income": np.exp(10 + 0.3 * east - 0.2 * south + 0.3 * rng.normal(size=n)),
        }
    )
