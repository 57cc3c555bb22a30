"""Interactions among discrete columns, and rare levels."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import randhie

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from tests.support.copula_samples import chain

CHANCES = pd.DataFrame(
    {"sex": np.repeat(["f", "m"], 3), "ward": ["a", "b", "c"] * 2, "chance": [0.95, 0.85, 0.45, 0.35, 0.15, 0.3]}
)


@pytest.mark.parametrize("n_components", ["auto", 8])
def test_each_combination_of_two_categories_gets_its_own_share(n_components):
    rng = np.random.default_rng(0)
    data = CHANCES.sample(2400, replace=True, random_state=0, ignore_index=True)
    data["lived"] = rng.random(len(data)) < data.pop("chance")
    shares = data.groupby(["sex", "ward"])["lived"].mean().to_numpy()
    one, several = (CopulaBayesianNetwork.from_data(data, n_components=k) for k in (1, n_components))
    assert np.abs(one.predict(CHANCES)["lived"] - shares).max() > 0.1
    np.testing.assert_allclose(several.predict(CHANCES)["lived"], shares, atol=0.05)


@pytest.mark.parametrize("correlation", [0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_the_cells_of_a_gaussian_copula_need_one_component(correlation, seed):
    data = chain(3000, 5, correlation, seed) > 0.3
    arcs = [(f"x{at}", f"x{at + 1}") for at in range(4)]
    assert CopulaBayesianNetwork(arcs).fit(data, n_components="auto").n_components == 1


def test_a_rare_level_keeps_most_of_its_effect_in_a_table_that_uses_up_the_components():
    data = randhie.load_pandas().data  # 1.5% are in poor health
    model = CopulaBayesianNetwork.from_data(data, NonparanormalHillClimb(n_bootstraps=0, seed=0))
    means = model.predict(pd.DataFrame({"hlthp": [0, 1]}), ["mdvis", "disea", "physlm"])
    kept = means.diff().iloc[1] / data.groupby("hlthp")[means.columns].mean().diff().iloc[1]
    assert kept.between(0.6, 1.2).all()
