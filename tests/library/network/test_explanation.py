import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.library.network.mixed import mixed_network, mixed_table
from tests.support.networks import pearson_matrix


def normal_network(n_nodes):
    model = CopulaBayesianNetwork.get_random(n_nodes, edge_prob=0.4, scale=0.6, seed=n_nodes)
    return model.override(margins=dict.fromkeys(model, stats.norm()))


def closed_form(model, rows, target):
    """Shapley's formula over all the coalitions, whose worth is a linear regression."""
    others = [name for name in model if name != target]
    matrix, n = pearson_matrix(model).loc[[*others, target], [*others, target]].to_numpy(), len(others)
    values, shares = rows[others].to_numpy(), np.zeros((len(rows), n))
    for size in range(1, n + 1):
        for known in map(list, itertools.combinations(range(n), size)):
            worth = values[:, known] @ np.linalg.solve(matrix[np.ix_(known, known)], matrix[known, -1])
            weights = np.full(n, -1 / (n * math.comb(n - 1, size)) if size < n else 0.0)
            weights[known] = 1 / (n * math.comb(n - 1, size - 1))
            shares += np.outer(worth, weights)
    return pd.DataFrame(shares, rows.index, others)


@pytest.mark.parametrize(("n_nodes", "tolerance"), [(2, 1e-4), (3, 1e-4), (7, 1e-4), (12, 1e-4), (15, 0.02)])
def test_the_shares_match_the_closed_form(n_nodes, tolerance):
    model = normal_network(n_nodes)
    rows, target = model.simulate(4, seed=0), max(model, key=model.degree)
    assert (model.explain(rows, target) - closed_form(model, rows, target)).abs().max(axis=None) < tolerance


@pytest.mark.parametrize("n_numbers", [9, 18])
def test_a_wide_boosted_network_credits_lines_curves_and_labels(n_numbers):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, n_numbers))).add_prefix("x").assign(town=rng.choice(list("abc"), 3000))
    parts = (data.drop(columns="town") * np.linspace(0, 1, n_numbers)).assign(x0=data["x0"] ** 2 - 1)
    parts["town"] = data["town"].map({"a": 0.0, "b": 1.5, "c": -1.5})
    data["y"] = parts.sum(axis=1) + rng.normal(0, 0.5, 3000)
    model = CopulaBayesianNetwork([(name, "y") for name in parts]).fit(data, dependence="boosted")
    shares = model.explain(data[:100], "y")
    assert np.linalg.norm(shares - parts[:100]) < 0.2 * np.linalg.norm(parts[:100])
    gaps = model.predict(data[:100], ["y"])["y"] - model.query(["y"]).summary()["mean"].item()
    assert np.allclose(shares.sum(axis=1), gaps)


def test_a_long_frame_gets_the_shares_of_its_single_rows():
    model = normal_network(5)
    rows, target = model.simulate(3000, seed=0), max(model, key=model.degree)
    assert np.allclose(model.explain(rows, target)[:3], model.explain(rows[:3], target), atol=1e-4)


@pytest.mark.parametrize("options", [{"n_components": 1}, {"n_components": 2}, {"dependence": "boosted"}])
def test_an_independent_variable_and_a_missing_value_get_nothing(options):
    data, arcs = mixed_table(0)
    data = data.assign(dice=np.random.default_rng(0).normal(size=len(data)))
    model = CopulaBayesianNetwork(arcs)
    model.add_node("dice")
    rows = data[:6].assign(spend=[np.nan, 1, 0, np.nan, 2, 0])
    shares = model.fit(data, **options).explain(rows, "size")
    assert (shares["dice"] == 0).all()
    assert (shares["spend"] == 0).equals(rows["spend"].isna())
    gaps = model.predict(rows, ["size"])["size"] - model.query(["size"]).summary()["mean"].item()
    assert np.allclose(shares.sum(axis=1), gaps, atol=1e-3)


@pytest.mark.parametrize(("target", "level"), [("region", "north"), ("region", None), ("grade", "fair"), ("visits", 1)])
def test_a_levels_probability_is_explained(target, level):
    model, rows = mixed_network(0), mixed_table(0)[0][:5]
    levels = model.predict(rows, [target])[target] if level is None else [level] * len(rows)
    predicted, usual = model.predict_probability(rows, [target]), model.query([target]).probabilities(target)
    gaps = [predicted.loc[row, f"{target}_{own}"] - usual[own] for row, own in enumerate(levels)]
    assert np.allclose(model.explain(rows, target, level).sum(axis=1), gaps, atol=5e-3)


def test_no_rows_and_no_other_columns_give_empty_answers():
    model, rows = mixed_network(0), mixed_table(0)[0]
    assert model.explain(rows[:0], "region").shape == (0, 6)
    assert model.explain(rows[["size"]][:2], "size").shape == (2, 0)


@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_column_that_applies_to_some_rows_leaves_no_share_missing(target):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 7))).add_prefix("x")
    arcs = [*((name, "y") for name in data), ("y", "amount"), ("loan", "amount")]
    data = data.assign(y=data.sum(axis=1) + rng.normal(size=400), loan=np.arange(400) % 2 == 0)
    data["amount"] = (data["y"] + rng.normal(size=400)).where(data["loan"])
    model = CopulaBayesianNetwork(arcs).fit(
        data, dependence="boosted", formulas={"amount": "amount if loan else missing"}
    )
    gap = model.predict(data[:1], [target]).iloc[0, 0] - model.query([target]).summary()["mean"].item()
    assert model.explain(data[:1], target).sum(axis=1, skipna=False).item() == pytest.approx(gap, abs=0.02)
