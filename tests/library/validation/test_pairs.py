import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.distributions.copula.api import ClaytonCopula, FrankCopula, GumbelCopula

from pgmpy_npbn import pair_tests
from pgmpy_npbn.validation.copulas import joint_counts
from tests.support.copula_samples import chain, with_missing


@pytest.mark.parametrize("correlation", [-0.6, 0.0, 0.95])
def test_the_statistic_follows_its_definition(correlation):
    data = chain(150, 2, correlation)
    u = data.rank().to_numpy() / 151
    fitted = stats.multivariate_normal(cov=np.corrcoef(stats.norm.ppf(u).T)).cdf(stats.norm.ppf(u))
    empirical = (u[None] <= u[:, None]).all(axis=2).sum(axis=1) / 151
    assert pair_tests(data, 20).loc[0, "statistic"] == pytest.approx(np.sum((empirical - fitted) ** 2), rel=1e-4)


def test_the_cities_statistics_are_pybanshees_but_for_ties(reference_data):
    expected = json.loads((reference_data / "uninet" / "pybanshee_results.json").read_text())["cities"]
    cities = pd.read_csv(reference_data / "uninet" / "cities.csv")[expected["variables"]]
    ours = pair_tests(cities, 20).set_index(["first", "second"])["statistic"]
    for pair in expected["cramer_von_mises"]:
        assert ours[pair["Var1"], pair["Var2"]] == pytest.approx(pair["Gaussian"], abs=0.004)


@pytest.mark.parametrize("n_rows", [1, 7, 64, 100])
def test_joint_counts_equal_a_comparison_of_all_rows(n_rows):
    first, second = stats.rankdata(np.random.default_rng(n_rows).integers(30, size=(2, 5, n_rows)), "max", axis=2)
    expected = ((first[:, None] <= first[..., None]) & (second[:, None] <= second[..., None])).sum(axis=2)
    np.testing.assert_array_equal(joint_counts(first.astype(int), second.astype(int)), expected)


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda seed: chain(60, 2, -0.5, seed), id="short"),
        pytest.param(lambda seed: chain(3000, 2, 0.8, seed), id="longer than the bootstrap"),
        pytest.param(lambda seed: chain(3000, 2, seed=seed).clip(lower=0), id="half zeros"),
        pytest.param(lambda seed: chain(1500, 2, seed=seed).clip(lower=1.65), id="95% tied"),
        pytest.param(lambda seed: chain(200, 2, seed=seed).round(), id="integers"),
        pytest.param(lambda seed: with_missing(chain(300, 2, seed=seed), seed=seed), id="gaps"),
    ],
)
def test_p_values_are_uniform_under_a_gaussian_copula(draw):
    p_values = [pair_tests(draw(seed), 50, seed=1000 + seed).loc[0, "p_value"] for seed in range(60)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.005


@pytest.mark.parametrize(
    ("copula", "signs", "family", "hint"),
    [
        (ClaytonCopula(2), [1, 1], "Clayton", "tightest where a is low and b is low"),
        (ClaytonCopula(2), [-1, -1], "Clayton", "tightest where a is high and b is high"),
        (ClaytonCopula(2), [-1, 1], "Clayton", "tightest where a is high and b is low"),
        (GumbelCopula(2), [1, 1], "Gumbel", "tightest where a is high and b is high"),
        (GumbelCopula(2), [1, -1], "Gumbel", "tightest where a is high and b is low"),
        (FrankCopula(6), [1, -1], "Frank", "looser at both extremes than a Gaussian copula"),
    ],
)
def test_other_copulas_are_rejected_and_recognised(copula, signs, family, hint):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(copula.rvs(3000, (), rng) * signs, columns=["a", "b"]).assign(noise=rng.random(3000))
    worst = pair_tests(data, 100).iloc[0]
    assert worst[["first", "second", "p_value", "better_fit", "hint"]].tolist() == ["a", "b", 1 / 101, family, hint]


def test_a_pair_that_fits_gets_no_hint():
    result = pair_tests(chain(300, 2), 100).iloc[0]
    assert result["p_value"] > 0.05
    assert result[["better_fit", "hint"]].isna().all()


def test_a_pairs_result_does_not_depend_on_the_other_columns():
    data = chain(200, 4)
    among_others = pair_tests(data, 100).query("first == 'x2'").reset_index(drop=True)
    assert among_others["p_value"].equals(pair_tests(data[["x2", "x3"]], 100)["p_value"])


def test_pairs_that_cannot_be_tested_say_why():
    data = chain(100, 4, 0.3)
    data[["x0", "x1"]] = data[["x0", "x1"]] > 0
    data.loc[55:, "x2"] = data.loc[:44, "x3"] = np.nan
    untested = pair_tests(data, 20).query("p_value.isna()")
    assert untested[["first", "second", "n_rows", "hint"]].to_numpy().tolist() == [
        ["x0", "x1", 100, "not tested: with so few distinct values, any copula fits"],
        ["x2", "x3", 10, "not tested: fewer than 20 rows have both"],
    ]


def test_a_rare_event_is_not_tested():
    result = pair_tests(chain(5000, 1).assign(flood=np.arange(5000) == 7)).iloc[0]
    assert np.isnan(result["p_value"])
    assert result["hint"] == "not tested: flood is nearly always the same"


def test_too_many_pairs_are_refused():
    with pytest.raises(ValueError, match="at most 200 variables"):
        pair_tests(np.zeros((30, 201)))
