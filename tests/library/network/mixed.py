"""Random tables with every kind of column, and networks fitted to them."""

from functools import cache

import numpy as np
import pandas as pd

from pgmpy_npbn import CopulaBayesianNetwork

GRADES = pd.CategoricalDtype(["poor", "fair", "good", "great"], ordered=True)
KINDS = {
    "size": lambda z, rng: np.exp(z / 2),
    "flag": lambda z, rng: z > 0.7,
    "grade": lambda z, rng: pd.Categorical.from_codes(np.digitize(z, [-1, 0, 0.8]), dtype=GRADES),
    "spend": lambda z, rng: np.maximum(z, 0) ** 1.5,
    "visits": lambda z, rng: np.floor(np.exp(z / 2 + 0.3)).astype(int),
    "region": lambda z, rng: np.array(["east", "north", "west"])[
        (np.outer(z, [0, 1.5, -1]) + rng.gumbel(size=(len(z), 3))).argmax(axis=1)
    ],
    "score": lambda z, rng: z,
}


@cache
def mixed_table(seed, n_rows=1500):
    """The table, and the arcs that made it. Some effects are curved."""
    rng = np.random.default_rng(seed)
    order, scores, arcs = rng.permutation(list(KINDS)).tolist(), {}, []
    for at, name in enumerate(order):
        score = rng.normal(size=n_rows)
        for parent in rng.permutation(order[:at])[:2].tolist():
            score += (
                rng.choice([-1, 1]) * rng.uniform(0.5, 1) * scores[parent] + rng.normal(0, 0.25) * scores[parent] ** 2
            )
            arcs.append((parent, name))
        scores[name] = (score - score.mean()) / score.std()
    return pd.DataFrame({name: kind(scores[name], rng) for name, kind in KINDS.items()}), arcs


@cache
def mixed_network(seed, n_components=1):
    data, arcs = mixed_table(seed)
    return CopulaBayesianNetwork(arcs).fit(data, n_components=n_components)


DEPENDENCES = ["gaussian", "mixture", "boosted"]


@cache
def network_of_kind(seed, kind):
    if kind != "boosted":
        return mixed_network(seed, 1 + (kind == "mixture"))
    data, arcs = mixed_table(seed)
    return CopulaBayesianNetwork(arcs).fit(data, dependence=kind)
