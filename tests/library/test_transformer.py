import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_npbn import NormalScoreTransformer
from tests.support.copula_samples import chain, winsorized_scores, with_missing


@parametrize_with_checks([NormalScoreTransformer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_training_data_gets_its_winsorized_scores():
    data = np.exp(chain(5000, 3)).round(2)
    scores = NormalScoreTransformer().set_output(transform="pandas").fit_transform(data)
    pd.testing.assert_frame_equal(scores, winsorized_scores(data))


def test_missing_values_stay_and_get_no_rank():
    data = with_missing(chain(300, 2))
    scores = NormalScoreTransformer().fit_transform(data)
    np.testing.assert_allclose(scores[:, 1], winsorized_scores(data[["x1"]].dropna())["x1"].reindex(data.index))


def test_new_values_are_interpolated_and_level_beyond_the_range():
    transformer = NormalScoreTransformer(winsorize=False).fit([[1], [2], [4]])
    top = stats.norm.ppf(0.75)
    assert transformer.transform([[3], [-1e300], [9]]).ravel() == pytest.approx([top / 2, -top, top])


def test_unclipped_scores_map_back_to_the_data():
    data = with_missing(chain(300, 3).clip(lower=0) * 1e-9)
    transformer = NormalScoreTransformer(winsorize=False).fit(data)
    np.testing.assert_allclose(transformer.inverse_transform(transformer.transform(data)), data, atol=1e-20)


def test_a_column_that_is_constant_in_a_fold_scores_zero():
    scores = NormalScoreTransformer().fit([[5], [5]]).transform([[5], [7], [np.nan]])
    np.testing.assert_array_equal(scores.ravel(), [0, 0, np.nan])


@pytest.mark.parametrize("names", [["a", "b"], [7, 8], [7, "3P% (home)"]])
def test_columns_out_of_order_are_refused(names):
    data = chain(50, 2).set_axis(names, axis=1)
    with pytest.raises(ValueError, match="same order"):
        NormalScoreTransformer().fit(data).transform(data[names[::-1]])


def test_an_ordered_category_keeps_its_order_in_new_rows():
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "M", "L"], categories=["S", "M", "L"], ordered=True)})
    found = NormalScoreTransformer(winsorize=False).fit(sizes).transform(pd.DataFrame({"size": ["L", "S"]}))
    np.testing.assert_allclose(found[:, 0], [0.6745, -0.6745], atol=1e-4)


def test_dates_are_ranked():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-03-01", "1999-12-31", "2024-02-29"])})
    found = NormalScoreTransformer(winsorize=False).fit_transform(days)
    np.testing.assert_allclose(found[:, 0], [0.6745, -0.6745, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "no values"), (np.inf, "infinite"), (object(), "not numeric"), (list("abcde") * 10, "no order")],
)
def test_a_bad_column_is_named(value, message):
    with pytest.raises(ValueError, match=f"'bad'.*{message}"):
        NormalScoreTransformer().fit(chain(50, 2).assign(bad=value))
