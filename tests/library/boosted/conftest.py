from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.curved_networks import CurvedNetwork


def shop(n_rows, seed=0):
    """Every kind of column: a category, a count, a pile at zero, an ordered rating, list prices and a yes/no."""
    rng = np.random.default_rng(seed)
    region, size = rng.choice(["east", "north", "west"], n_rows, p=[0.2, 0.5, 0.3]), rng.lognormal(0, 0.5, n_rows)
    visits = rng.poisson(3 * size * np.where(region == "north", 2, 1))
    spent = np.maximum(visits - 3 + 2 * rng.normal(size=n_rows), 0) * 10
    stars = np.digitize(np.log(size) * np.where(region == "east", -3, 3) + rng.normal(size=n_rows), [-0.7, 0.7])
    price = np.where(rng.random(n_rows) < np.where(region == "west", 0.5, 0), 9, 5) + rng.integers(-4, 5, n_rows) * 0.25
    price = np.where((region == "west") & (price < 7), price - 4, price)
    rating = pd.Categorical.from_codes(stars, ["poor", "fair", "good"], ordered=True)
    returns = rng.random(n_rows) < np.where(stars == 0, 0.5, 0.1)
    columns = {"region": region, "size": size, "visits": visits, "spent": spent, "rating": rating, "price": price}
    return pd.DataFrame(columns).assign(returns=returns)


SHOP_ARCS = [
    *[("region", "visits"), ("size", "visits"), ("visits", "spent"), ("region", "rating"), ("size", "rating")],
    *[("region", "price"), ("rating", "returns")],
]


@cache
def case(name):
    """A table, its boosted network on the true graph, and a long simulation of that."""
    truth = None if name == "shop" else CurvedNetwork(name)
    data = shop(3000) if truth is None else truth.simulate(3000)
    model = CopulaBayesianNetwork(SHOP_ARCS if truth is None else truth.graph).fit(data, dependence="boosted")
    return SimpleNamespace(truth=truth, data=data, model=model, simulated=model.simulate(200_000, seed=0))


@pytest.fixture(params=["shop", 0, 1])
def fitted(request):
    return case(request.param)


@pytest.fixture
def store():
    return case("shop")
