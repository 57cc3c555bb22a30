"""SciPy's newer distributions, such as `stats.Normal` and `stats.Mixture`, with the methods of its frozen ones."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from pgmpy_npbn.tables import FloatArray


def as_frozen(given: Any) -> Any:
    """The frozen twin of a newer distribution, or else a `RandomVariable`. Anything else is returned as it is."""
    if isinstance(given, type) or not hasattr(given, "icdf") or not hasattr(given, "iccdf"):
        return given
    match type(given).__name__ if np.ndim(given.median()) == 0 else None:
        case "Normal" | "StandardNormal":
            return stats.norm(float(given.mu), float(given.sigma))
        case "Uniform":
            return stats.uniform(float(given.a), float(given.b - given.a))
        case "Binomial":
            return stats.binom(float(given.n), float(given.p))
    return RandomVariable(given)


class RandomVariable:
    """Any of the newer distributions: one that is truncated, transformed or mixed, or made by `make_distribution`."""

    def __init__(self, variable: Any) -> None:
        self.variable = variable
        self.is_discrete = any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__)

    def __getattr__(self, name: str) -> Any:
        if name not in ("median", "support", "pmf", "logpmf", "logpdf", "ppf", "isf"):
            raise AttributeError(name)
        return getattr(self.variable, {"ppf": "icdf", "isf": "iccdf"}.get(name, name))

    def cdf(self, x: ArrayLike) -> FloatArray:
        return np.asarray(self.variable.cdf(np.floor(x) if self.is_discrete else x))

    def sf(self, x: ArrayLike) -> FloatArray:
        return np.asarray(self.variable.ccdf(np.floor(x) if self.is_discrete else x))


def mixed_parts(distribution: Any) -> tuple[list[Any], list[float]] | None:
    """The frozen parts and the weights of a mixture of normal and uniform distributions. None for any other."""
    if not isinstance(mixture := getattr(distribution, "variable", None), stats.Mixture):
        return None
    parts = [as_frozen(part) for part in mixture.components]
    return None if any(isinstance(part, RandomVariable) for part in parts) else (parts, mixture.weights.tolist())


def mixture_of(parts: list[Any], weights: list[float]) -> Any:
    """The inverse of `mixed_parts`."""
    components = [
        stats.Normal(mu=part.mean(), sigma=part.std())
        if part.dist.name == "norm"
        else stats.Uniform(a=part.support()[0], b=part.support()[1])
        for part in parts
    ]
    return stats.Mixture(components, weights=weights)
