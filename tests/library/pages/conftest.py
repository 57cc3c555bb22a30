import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.browsers import browser, page

__all__ = ["browser", "page"]

SOILS = ["clay", "loam, wet", "<b>sand</b>"]


@pytest.fixture(scope="session")
def plots():
    """Garden plots, with categories, missing values, and names that a page's own controls have too."""
    rng, n = np.random.default_rng(0), 600
    soil, (rain, sun, noise, luck) = rng.choice(3, n, p=[0.5, 0.3, 0.2]), rng.normal(size=(4, n))
    growth = rain + 0.9 * (soil == 0) + 0.6 * rng.normal(size=n)
    data = pd.DataFrame(
        {
            "soil": pd.Series(SOILS).iloc[soil].to_numpy(),
            "rain": 60 + 10 * rain,
            "children": 5 + noise,
            "care": pd.cut(sun, [-9, -0.5, 0.5, 9], labels=["poor", "fair", "good"]),
            "height": 50 + 10 * growth,
            "flowers": growth + luck > 1,
            "target": 200 + 30 * (growth + 0.5 * sun + 0.5 * rng.normal(size=n)),
        },
        index=[f"Plot {number}" for number in range(n)],
    )
    for name in ["soil", "care"]:
        data[name] = data[name].mask((rng.random(n) < 0.1) & (np.arange(n) > 4))
    return data


@pytest.fixture(scope="session")
def garden(plots):
    arcs = [("soil", "height"), ("rain", "height"), ("height", "flowers"), ("height", "target"), ("care", "target")]
    model = CopulaBayesianNetwork(arcs)
    model.add_node("children")
    return model.fit(plots)


@pytest.fixture(scope="session")
def births():
    rng = np.random.default_rng(0)
    age, noise, habit = rng.normal(size=(3, 300))
    smokes = rng.random(300) < 0.4
    data = pd.DataFrame({"age": (28 + 4 * age).round(), "smokes": smokes})
    data["cigarettes"] = np.where(smokes, (12 + 3 * habit).round(1), np.nan)
    data["weight"] = (3000 + 200 * age - 400 * smokes + 400 * noise).round()
    data["low"], data["months"] = data["weight"] < 2500, 12 * data["age"]
    formulas = {"low": "weight < 2500", "months": "12 * age", "cigarettes": "cigarettes if smokes else missing"}
    model = CopulaBayesianNetwork([("age", "weight"), ("smokes", "weight"), ("smokes", "cigarettes")])
    return model.fit(data, formulas=formulas, dependence="gaussian"), data
