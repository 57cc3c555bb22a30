"""Simulated studies of a treatment t and an outcome y, whose true average effect is known."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit


class Simulated(NamedTuple):
    data: pd.DataFrame
    effect: float
    groups: Any = None

    @property
    def causes(self):
        return [name for name in self.data if name not in ("t", "y")]


def _start(n_rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, n_rows))
    return rng, x, pd.DataFrame(x.T, columns=list("abcdef"))


def _treat(rng, data, log_odds, untreated, gain):
    t = rng.random(len(data)) < expit(log_odds)
    return data.assign(t=t, y=untreated + gain * t + rng.normal(size=len(data)))


def curves(n_rows, seed):
    rng, (a, b, c, *_), data = _start(n_rows, seed)
    log_odds = np.sin(2 * a) + 0.8 * (np.abs(b) - 0.8) + 0.3 * c
    return Simulated(_treat(rng, data, log_odds, 1.5 * np.sin(2 * a) + b**2 + np.exp(c / 2), 1), 1)


def interactions(n_rows, seed):
    rng, (a, b, c, d, *_), data = _start(n_rows, seed)
    log_odds = np.tanh(a * b) + (c > 0) * (d > 0) - 0.3
    return Simulated(_treat(rng, data, log_odds, a * b + 2 * (c > 0) * (d > 0) + c, 1 + 0.5 * a), 1)


def categories(n_rows, seed):
    rng, (a, *_), data = _start(n_rows, seed)
    town, job = rng.integers(15, size=n_rows), rng.integers(4, size=n_rows)
    wealth = rng.normal(size=15)[town]
    data = data.assign(town=[f"town {code}" for code in town], job=np.array(list("wxyz"))[job])
    log_odds = 0.7 * wealth + 0.6 * (job == 1) * a
    return Simulated(_treat(rng, data, log_odds, 1.5 * wealth + (job == 1) * a + job % 2, 0.5 + job % 2), 1)


def rare_treatment(n_rows, seed):
    rng, (a, b, c, *_), data = _start(n_rows, seed)
    return Simulated(_treat(rng, data, 0.6 * a + 0.5 * (b > 0) - 3.3, a + np.maximum(b, 0) + c**2 / 2, 1), 1)


def clusters(n_rows, seed):
    """Schools of 25 pupils get the treatment as a whole, and each has luck of its own."""
    rng, (a, *_), data = _start(n_rows, seed)
    school = np.arange(n_rows) // 25
    size, luck, draw = rng.normal(size=(3, school.max() + 1))[:, school]
    t = 0.4 * size + draw > 0
    return Simulated(data.assign(size=size, t=t, y=t + size + a + luck / 2 + rng.normal(size=n_rows)), 1, school)


def dose(n_rows, seed):
    rng, (a, b, c, *_), data = _start(n_rows, seed)
    t = np.abs(a) + 0.5 * b * c + 0.5 * b + rng.normal(size=n_rows)
    return Simulated(data.assign(t=t, y=t + a**2 + b * c + b + rng.normal(size=n_rows)), 1)


DESIGNS = {
    design.__name__.replace("_", " "): design
    for design in (curves, interactions, categories, rare_treatment, clusters, dose)
}
