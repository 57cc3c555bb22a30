"""Interactions among discrete columns, categories of many levels, and rare levels: where one Gaussian fails."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import grunfeld, randhie

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb

KINDS = "gaussian", "auto"
CHANCES = pd.DataFrame(
    {"sex": np.repeat(["f", "m"], 3), "ward": ["a", "b", "c"] * 2, "chance": [0.95, 0.85, 0.45, 0.35, 0.15, 0.3]}
)


def test_each_combination_of_two_categories_gets_its_own_share():
    rng = np.random.default_rng(0)
    data = CHANCES.sample(2400, replace=True, random_state=0, ignore_index=True)
    data["lived"] = rng.random(len(data)) < data.pop("chance")
    shares = data.groupby(["sex", "ward"])["lived"].mean().to_numpy()
    one, several = (CopulaBayesianNetwork.from_data(data, dependence=kind) for kind in KINDS)
    assert np.abs(one.predict(CHANCES)["lived"] - shares).max() > 0.1
    np.testing.assert_allclose(several.predict(CHANCES)["lived"], shares, atol=0.05)


def test_a_rare_level_keeps_most_of_its_effect():
    data = randhie.load_pandas().data  # 1.5% are in poor health
    model = CopulaBayesianNetwork.from_data(data, NonparanormalHillClimb(n_bootstraps=0, seed=0))
    means = model.predict(pd.DataFrame({"hlthp": [0, 1]}), ["mdvis", "disea", "physlm"])
    kept = means.diff().iloc[1] / data.groupby("hlthp")[means.columns].mean().diff().iloc[1]
    assert kept.between(0.6, 1.2).all()


def test_an_interaction_of_binary_columns_is_learned():
    a, b, flipped = np.random.default_rng(0).random((3, 1000)) < [[0.5], [0.5], [0.1]]
    data = pd.DataFrame({"a": a, "b": b, "c": a ^ b ^ flipped}).astype(int)
    cases = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    predicted = CopulaBayesianNetwork.from_data(data).predict(cases)["c"]
    assert predicted.to_numpy() == pytest.approx(data.groupby(["a", "b"])["c"].mean().to_numpy(), abs=0.06)


def test_a_long_table_shows_an_interaction_among_many_binary_columns():
    z = np.random.default_rng(0).normal(size=(8000, 10))
    z[:, 1:] += 0.7 * z[:, :-1]
    z[:, 1:8:2] *= np.sign(z[:, :1])
    data, search = pd.DataFrame(z > 0), NonparanormalHillClimb(n_bootstraps=0, seed=0)
    one, auto = (
        CopulaBayesianNetwork.from_data(data[:7000], search, dependence=kind).score_samples(data[7000:]).mean()
        for kind in KINDS
    )
    assert auto > one + 0.1


def test_a_slope_may_differ_by_category():
    rng = np.random.default_rng(0)
    slopes, x = pd.Series({"up": 1.0, "flat": 0.0, "down": -1.0}), rng.normal(size=1500)
    kind = rng.choice(slopes.index, len(x))
    data = pd.DataFrame({"kind": kind, "x": x, "y": slopes[kind].to_numpy() * x + rng.normal(0, 0.3, len(x))})
    predicted = CopulaBayesianNetwork.from_data(data).predict(pd.DataFrame({"kind": slopes.index, "x": 1.0}))
    assert predicted["y"].to_numpy() == pytest.approx(slopes.to_numpy(), abs=0.2)


def test_the_levels_of_a_category_may_each_have_their_own_place():
    rng = np.random.default_rng(0)
    centres, town = rng.normal(size=(15, 2)), rng.integers(15, size=800)
    data = pd.DataFrame(centres[town] + rng.normal(0, 0.3, (800, 2)), columns=["a", "b"]).assign(town=town.astype(str))
    model = CopulaBayesianNetwork([("b", "a"), ("b", "town"), ("town", "a")])
    one, auto = (model.fit(data[:500], dependence=kind).score_samples(data[500:]).mean() for kind in KINDS)
    assert auto > one + 0.3


def test_eleven_firms_of_twenty_rows_get_means_nearer_their_own():
    data = grunfeld.load_pandas().data
    means = data.groupby("firm", as_index=False)["invest"].mean()
    models = (CopulaBayesianNetwork.from_data(data, dependence=kind) for kind in KINDS)
    one, auto = (np.log(model.predict(means[["firm"]])["invest"] / means["invest"]).abs().mean() for model in models)
    assert auto < 0.75 * one
