import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

from pgmpy_npbn import CopulaClassifier, CopulaImputer, CopulaRegressor, NonparanormalHillClimb
from tests.support.mixed_tables import survey

ESTIMATORS = [CopulaRegressor(), CopulaClassifier(), CopulaImputer()]


def with_holes(data, share=0.15):
    return data.astype({"smoker": "boolean", "visits": "Int64"}).mask(
        np.random.default_rng(0).random(data.shape) < share
    )


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked_as_in_scikit_learn(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_the_imputer_names_its_output():
    estimator_checks.check_set_output_transform_pandas("CopulaImputer", CopulaImputer())
    estimator_checks.check_transformer_get_feature_names_out_pandas("CopulaImputer", CopulaImputer())


def test_the_classifier_tells_wines_apart_in_a_pipeline():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(make_pipeline(StandardScaler(), CopulaClassifier()), X, y).mean() >= 0.93


def test_the_regressor_is_about_as_good_as_least_squares_on_diabetes():
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = (cross_val_score(model, X, y, cv=3).mean() for model in (CopulaRegressor(), LinearRegression()))
    assert ours > theirs - 0.04


def test_features_may_be_of_any_kind_missing_or_new():
    data = survey(900)
    X, y = with_holes(data).drop(columns="health"), data["health"].astype(str)
    model = CopulaClassifier(n_components=1).fit(X[:600], y[:600])
    assert model.classes_.tolist() == ["fair", "good", "poor"]
    assert model.score(X[600:], y[600:]) > y.value_counts(normalize=True).max() + 0.08
    np.testing.assert_allclose(
        model.predict_proba(X.assign(region="abroad")), model.predict_proba(X.assign(region=None))
    )


def test_constant_and_repeated_features_do_no_harm():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    padded = X.assign(one=1, bmi_again=X["bmi"], bmi_cubed=X["bmi"] ** 3, other_sex=-X["sex"])
    scores = [
        CopulaRegressor(n_components=1).fit(part[:300], y[:300]).score(part[300:], y[300:]) for part in (X, padded)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.03)


def test_the_given_search_is_used_and_left_unfitted():
    search = NonparanormalHillClimb(max_indegree=1, n_bootstraps=0)
    network = CopulaRegressor(search, n_components=1).fit(*load_diabetes(return_X_y=True)).network_
    assert max(degree for _, degree in network.in_degree) == 1
    assert not hasattr(search, "causal_graph_")


def test_the_imputer_keeps_dtypes_and_known_values():
    data = with_holes(survey(400)).assign(country=["uk", None] * 200)
    imputer = CopulaImputer(n_components=1).fit(data)
    data.loc[0, "region"] = "abroad"
    filled = imputer.transform(data)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(data.isna()), data)
    assert set(filled["country"]) == {"uk"}


def test_each_random_state_draws_another_imputation():
    data = with_holes(survey(200))
    first, again, other = (
        CopulaImputer(n_components=1, draw=True, random_state=s).fit_transform(data) for s in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_the_imputer_refuses_a_column_without_values():
    with pytest.raises(ValueError, match="'age' has no values"):
        CopulaImputer(n_components=1).fit(survey(100).assign(age=np.nan))


def test_rows_that_are_sent_one_at_a_time_get_noise_of_their_own():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    imputer = CopulaImputer(dependence="gaussian", draw=True).fit(np.c_[x, x + noise])
    drawn = [imputer.transform([[0.0, np.nan]])[0, 1] for _ in range(100)]
    assert np.std(drawn) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("draw", [False, True])
def test_the_imputer_fills_a_categorical_that_has_other_labels_than_in_training(draw):
    data = survey(200).astype({"region": "category"}).assign(country=pd.Categorical(["uk"] * 200))
    imputer = CopulaImputer(dependence="gaussian", draw=draw).fit(data)
    new = data[:2].assign(region=pd.Categorical(["abroad", None]), country=pd.Categorical(["fr", None]))
    filled = imputer.transform(new)
    assert filled["country"].tolist() == ["fr", "uk"]
    assert filled.loc[0, "region"] == "abroad"
    assert filled.loc[1, "region"] in set(data["region"])
    assert filled.dtypes.astype(str).equals(new.dtypes.astype(str))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_sparse_text_feature_keeps_the_labels_that_repeat(dtype):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    notes = ["leak"] * 20 + ["fine"] * 20 + [f"note {row}" for row in range(60)] + [None] * 200
    X = pd.DataFrame({"x": x, "note": pd.Series(notes, dtype=dtype), "id": [f"row {row}" for row in range(300)]})
    model = CopulaRegressor(dependence="gaussian").fit(X, x + 0.3 * noise)
    assert set(model.network_.margins["note"].column_type.levels) == {"fine", "leak"}
    assert "id" not in model.network_
    assert model.score(X, x) > 0.9
    assert CopulaImputer(dependence="gaussian").fit_transform(X)["note"][:100].tolist() == notes[:100]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_tags_say_that_categories_and_text_are_taken(estimator):
    tags = get_tags(estimator).input_tags
    assert tags.categorical
    assert tags.string


def test_a_target_that_is_a_sum_of_the_features_is_predicted_exactly():
    X = np.random.default_rng(0).normal(size=(200, 3))
    np.testing.assert_allclose(CopulaRegressor().fit(X[:150], X[:150].sum(1)).predict(X[150:]), X[150:].sum(1))


def test_the_imputer_leaves_no_hole_where_a_column_does_not_apply():
    x, amount = np.random.default_rng(0).normal(size=(2, 300))
    data = pd.DataFrame({"x": x, "loan": np.arange(300) % 2, "amount": np.where(np.arange(300) % 2, amount, np.nan)})
    imputer = CopulaImputer().fit(data)
    assert "amount" in imputer.network_.formulas
    assert imputer.transform(data).notna().all(axis=None)


@pytest.mark.parametrize("dependence", ["gaussian", "mixture", "boosted"])
def test_each_kind_of_dependence_can_be_asked_for(dependence):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = CopulaRegressor(dependence=dependence).fit(X[:300], y[:300])
    assert model.network_.dependence == dependence
    assert model.score(X[300:], y[300:]) > 0.35
