"""Networks and samples for the model's tests, and brute-force answers that share no code with the model."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork

RIVER_MARGINS = {
    "rain": stats.gamma(2, scale=10),
    "melt": stats.expon(scale=5),
    "flow": stats.lognorm(0.5, scale=100),
    "damage": stats.weibull_min(1.5, scale=30),
}
RIVER_ARCS = {("rain", "melt"): 0.3, ("rain", "flow"): 0.7, ("melt", "flow"): 0.4, ("flow", "damage"): 0.8}

AWKWARD_SAMPLES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy right tail": lambda rng, n: rng.lognormal(0, 2.5, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "half zeros": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.5),
    "counts": lambda rng, n: rng.poisson(2, n).astype(float),
    "binary": lambda rng, n: (rng.random(n) < 0.2).astype(float),
    "two far modes": lambda rng, n: rng.normal(size=n) + 1e4 * (rng.random(n) < 0.3),
    "large offset": lambda rng, n: 1e9 + rng.normal(size=n),
}


def river():
    return CopulaBayesianNetwork.from_experts(RIVER_MARGINS, RIVER_ARCS)


def river_data(n=400, seed=0):
    return river().simulate(n, seed=seed)


def fitted_river(n=400):
    return CopulaBayesianNetwork(list(RIVER_ARCS)).fit(river_data(n))


def tied_to_a_driver(sample, rng, correlation=0.8):
    """A frame whose column y is the sample, rearranged to depend on a normal column x."""
    x = rng.normal(size=len(sample))
    latent = correlation * x + np.sqrt(1 - correlation**2) * rng.normal(size=len(sample))
    return pd.DataFrame({"x": x, "y": np.sort(sample)[latent.argsort().argsort()]})


def pearson_matrix(model):
    return 2 * np.sin(np.pi / 6 * model.rank_correlations())


def ancestral_sample(model, n, rng, do=None):
    """Draw node after node, each from its regression on its parents. Needs scipy margins."""
    do, pearson, scores = do or {}, pearson_matrix(model), {}
    for node in nx.topological_sort(model):
        if node in do:
            scores[node] = np.full(n, stats.norm.ppf(model.margins[node].distribution.cdf(do[node])))
            continue
        parents = model.get_parents(node)
        cross = pearson.loc[parents, node].to_numpy()
        slopes = np.linalg.solve(pearson.loc[parents, parents].to_numpy(), cross)
        scores[node] = rng.normal(0, np.sqrt(1 - slopes @ cross), n)
        for slope, parent in zip(slopes, parents, strict=True):
            scores[node] += slope * scores[parent]
    return pd.DataFrame({node: model.margins[node].distribution.ppf(stats.norm.cdf(scores[node])) for node in model})


def assert_summary_matches(summary, rows):
    """Each figure lies within five standard errors of the brute-force rows."""
    n = len(rows)
    assert n > 500
    for name, figures in summary.iterrows():
        column = rows[name]
        assert abs(figures["mean"] - column.mean()) < 5 * column.std() / np.sqrt(n)
        squares = (column - column.mean()) ** 2
        assert abs(figures["sd"] ** 2 - column.var()) < 5 * squares.std() / np.sqrt(n)
        for label, level in [("q05", 0.05), ("q50", 0.5), ("q95", 0.95)]:
            assert abs((column <= figures[label]).mean() - level) < 5 * np.sqrt(level * (1 - level) / n)
