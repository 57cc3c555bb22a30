"""Fitting to ties, categories, weights and missing values, checked against the process that made the table."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from statsmodels.datasets import anes96

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.dependence.gaussian import training
from tests.support.mixed_tables import SURVEY_ARCS, survey

ONE_GAUSSIAN = {"n_components": 1}
KNOWN_ARCS = {arc: pearson for arc, pearson in SURVEY_ARCS.items() if pearson is not None}


def fit(data, **options):
    return CopulaBayesianNetwork(list(SURVEY_ARCS)).fit(data, **ONE_GAUSSIAN | options)


def pair(x, y, **options):
    return CopulaBayesianNetwork([("x", "y")]).fit(pd.DataFrame({"x": x, "y": y}), **ONE_GAUSSIAN | options)


def normal_pair(n, correlation, seed=0):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n).T


def hidden_correlations(model):
    ranks = model.arc_correlations().set_index(["parent", "child"])["rank_correlation"]
    return {arc: 2 * np.sin(np.pi / 6 * ranks[arc]) for arc in KNOWN_ARCS}


def shares(column):
    return column.value_counts(normalize=True).to_dict()


@pytest.fixture(params=["all rows", "a long table's shortcuts"])
def either_way(request, monkeypatch):
    if request.param != "all rows":
        monkeypatch.setattr(training, "_MAX_OPERATIONS_PER_STEP", 1e7)


@pytest.mark.usefixtures("either_way")
def test_arcs_between_tied_columns_have_their_hidden_strength():
    assert hidden_correlations(fit(survey(10_000))) == pytest.approx(KNOWN_ARCS, abs=0.03)


def test_mid_ranks_weaken_the_arc_to_a_rare_yes():
    x, y = normal_pair(20_000, 0.6)
    rare = y > stats.norm.ppf(0.9)
    expected = np.corrcoef(x, rare)[0, 1]
    assert pair(x, rare).joint.correlation[0, 1] == pytest.approx(0.6, abs=0.02)
    assert pair(x, rare, ties="midrank").joint.correlation[0, 1] == pytest.approx(expected, abs=0.005)


def test_a_simulation_has_the_dtypes_values_and_shares_of_the_data():
    data = survey(2000)
    rows = fit(data).simulate(100_000, seed=0)[data.columns]
    pd.testing.assert_series_equal(rows.dtypes, data.dtypes)
    for name in ["health", "smoker", "visits", "region"]:
        assert shares(rows[name]) == pytest.approx(shares(data[name]), abs=0.005)
    assert (rows["spending"] == 0).mean() == pytest.approx((data["spending"] == 0).mean(), abs=0.005)
    assert (rows[["spending", "income"]] >= 0).all(axis=None)


@pytest.mark.usefixtures("either_way")
def test_a_category_keeps_its_relation_to_its_parent_and_its_child():
    data = survey(10_000)
    means = [rows.groupby("region")[["age", "income"]].mean() for rows in (data, fit(data).simulate(100_000, seed=0))]
    assert ((means[0] - means[1]).abs() / data[["age", "income"]].std()).max(axis=None) < 0.07


def test_a_category_keeps_its_shares_under_a_mixture():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    y = np.array(["inner", "middle", "outer"])[np.digitize(np.abs(x + 0.2 * rng.normal(size=1500)), [0.4, 1.4])]
    rows = pair(x, y, n_components=4).simulate(100_000, seed=0)
    assert shares(rows["y"]) == pytest.approx(shares(pd.Series(y)), abs=0.005)


def test_simulating_and_refitting_five_times_does_not_drift():
    rows = survey(10_000)
    first = model = fit(rows)
    for seed in range(5):
        model = fit(model.simulate(15_000, seed=seed))
    last = model.simulate(30_000, seed=5)
    for arc, before in hidden_correlations(first).items():
        # Three standard errors of five fits in a row. A rare yes says the least.
        assert hidden_correlations(model)[arc] == pytest.approx(before, abs=0.06 if "smoker" in arc else 0.035)
    for name in ["health", "smoker", "region"]:
        assert shares(last[name]) == pytest.approx(shares(rows[name]), abs=0.02)
    numbers = ["age", "visits", "spending", "income"]
    assert ((last[numbers].mean() - rows[numbers].mean()).abs() < 0.05 * rows[numbers].std()).all()
    np.testing.assert_allclose(last[numbers].std(), rows[numbers].std(), rtol=0.08)


def test_a_perfectly_separated_yes_or_no_gets_a_sharp_but_finite_answer():
    x = np.random.default_rng(0).normal(size=200)
    chances = pair(x, x > 0).predict(pd.DataFrame({"x": [-0.5, 0.5]}))["y"]
    assert 0 < chances[0] < 0.01 < 0.99 < chances[1]


def test_experts_yes_or_no_variables_give_the_bivariate_normal_figure():
    model = CopulaBayesianNetwork.from_experts(dict.fromkeys("ab", stats.bernoulli(0.1)), {("a", "b"): 0.7})
    rho, edge = 2 * np.sin(np.pi / 6 * 0.7), stats.norm.ppf(0.9)
    neither = stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]]).cdf([edge, edge])
    assert model.query(["b"], {"a": 0}).summary().loc["b", "mean"] == pytest.approx(1 - neither / 0.9, abs=0.001)


def test_a_float32_value_is_the_decimal_that_was_typed():
    dose = np.repeat(np.float32([0.1, 0.2, 0.3, 0.4]), [8, 14, 13, 5])
    model = pair(np.random.default_rng(0).normal(size=40), dose)
    assert model.query().probability("y", 0.2, 0.3) == pytest.approx(27 / 40)
    answers = [model.query(["x"], {"y": given}).summary() for given in (0.3, dose[25], float(dose[25]))]
    assert answers[0].equals(answers[1])
    assert answers[0].equals(answers[2])


def test_far_evidence_leaves_an_interval_of_some_width():
    answer = pair(*normal_pair(99, 0.8)).query(["y"], {"x": 12}).summary().loc["y"]
    assert 1 < answer["q95"] - answer["q05"] < 3
    assert answer["q05"] > 2.5


def test_weights_undo_an_unfair_sample():
    everyone = survey(40_000)
    chance = np.where(everyone["health"] == "good", 0.1, 0.5) * np.where(everyone["age"] > 45, 1, 0.4)
    asked = np.random.default_rng(1).random(len(everyone)) < chance
    model = fit(everyone[asked], sample_weight=1 / chance[asked])
    rows = model.simulate(100_000, seed=0)
    assert hidden_correlations(model) == pytest.approx(KNOWN_ARCS, abs=0.04)
    assert rows["age"].mean() == pytest.approx(45, abs=0.4)
    for name in ["health", "region"]:
        assert shares(rows[name]) == pytest.approx(shares(everyone[name]), abs=0.02)


def test_scaling_the_weights_changes_nothing_and_a_weight_of_0_drops_its_row():
    data, weights = survey(400), np.random.default_rng(0).integers(0, 4, 400)
    rows = [
        fit(part, sample_weight=given).simulate(200, seed=0)
        for part, given in [(data, weights), (data, 10 * weights), (data[weights > 0], weights[weights > 0])]
    ]
    pd.testing.assert_frame_equal(rows[0], rows[1])
    pd.testing.assert_frame_equal(rows[0], rows[2])


@pytest.mark.usefixtures("either_way")
def test_margins_are_those_of_all_the_rows_when_another_column_decides_what_is_missing():
    data = survey(8000)
    hidden = np.random.default_rng(1).random(8000) < stats.norm.cdf(data["age"], 47, 8)
    names = ["health", "region"]
    model = fit(data.assign(**{name: data[name].mask(hidden) for name in names}))
    rows = model.simulate(100_000, seed=0)
    for name in names:
        assert shares(data.loc[~hidden, name]) != pytest.approx(shares(data[name]), abs=0.06)
        assert shares(rows[name]) == pytest.approx(shares(data[name]), abs=0.025)


def test_values_hidden_where_another_is_high_are_imputed_without_bias():
    errors, covered = [], []
    for seed in range(10):
        x, y = normal_pair(1000, 0.8, seed)
        hidden = x > 0.3
        model, known = pair(x, np.where(hidden, np.nan, y)), pd.DataFrame({"x": x[hidden]})
        low, high = model.predict_quantiles(known, [0.05, 0.95]).to_numpy().T
        errors.append(model.predict(known)["y"].mean() - y[hidden].mean())
        covered.append(np.mean((low < y[hidden]) & (y[hidden] < high)))
    assert abs(np.mean(errors)) < 0.08
    assert 0.85 < np.mean(covered) < 0.94


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ties": "jitter"}, "ties must be"),
        ({"bounds": (0, 1)}, "bounds must map"),
        ({"bounds": {"Age": (0, 120)}}, "Did you mean 'age'"),
        ({"bounds": {"age": 120}}, r"bounds\['age'\] must be"),
        ({"bounds": {"age": (0, 50)}}, "'age' runs from .* outside its bounds"),
        ({"bounds": {"region": (0, 1)}}, "holds labels"),
        ({"n_components": 0}, "n_components must be"),
        ({"n_components": True}, "n_components must be"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        fit(survey(100), **options)


def test_a_continuous_complete_table_is_fitted_without_numba():
    program = """
import sys, numpy, pgmpy_npbn
pgmpy_npbn.CopulaBayesianNetwork([("x0", "x1")]).fit(numpy.random.default_rng(0).normal(size=(99, 2)))
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


# R's polycor 0.8.2, as polychor(d$PID, d$vote, ML = TRUE, std.err = TRUE), or polyserial on the normal scores of age.
@pytest.mark.parametrize(
    ("x", "y", "estimate", "standard_error"),
    [
        ("PID", "vote", 0.9031, 0.0116),
        ("selfLR", "PID", 0.6321, 0.0218),
        ("ClinLR", "vote", -0.6320, 0.0288),
        ("ClinLR", "DoleLR", -0.2610, 0.0337),
        ("educ", "vote", 0.1140, 0.0423),
        ("TVnews", "educ", -0.0756, 0.0360),
        ("age", "TVnews", 0.3970, 0.0283),
        ("age", "vote", 0.0728, 0.0410),
    ],
)
def test_hidden_correlations_are_those_of_polycor(x, y, estimate, standard_error):
    votes = anes96.load_pandas().data
    assert pair(votes[x], votes[y]).joint.correlation[0, 1] == pytest.approx(estimate, abs=standard_error / 4)


def test_the_density_reaches_values_that_were_all_hidden():
    x, y = normal_pair(3000, 0.9)
    margin = pair(x, np.where(x > 0, np.nan, y)).margins["y"]
    beyond = np.array([1.8, 2.2])
    assert margin.range[1] < beyond[0]
    slopes = (margin.cdf(beyond + 0.01) - margin.cdf(beyond - 0.01)) / 0.02
    np.testing.assert_allclose(np.exp(margin.log_density(beyond)[0]), slopes, rtol=0.1)


def test_a_category_passes_large_differences_between_its_levels_to_its_child():
    flowers = load_iris(as_frame=True).frame
    data = pd.DataFrame({"x": flowers["target"].astype("category"), "y": flowers["petal length (cm)"]})
    rows = pair(**data).simulate(20_000, seed=0)
    means = [frame.groupby("x")["y"].mean() for frame in (rows, data)]
    np.testing.assert_allclose(*means, atol=0.1)


def test_an_arc_from_a_category_fits_as_well_as_the_arc_into_it():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=2000)
    data = pd.DataFrame({"x": pd.Categorical(codes), "y": np.array([0.9, 0.5, -1.4])[codes] + rng.normal(size=2000)})
    out, into = (
        CopulaBayesianNetwork([arc]).fit(data, n_components=1).log_likelihood(data) for arc in [("x", "y"), ("y", "x")]
    )
    assert out > into - 3
