"""The untidy inputs of real data, through each method beside the search and the network."""

import numpy as np
import pandas as pd
import pytest

import pgmpy_npbn as npbn
from tests.support.copula_samples import chain, with_missing


def score_gain(data):
    score = npbn.NonparanormalScore(data)
    return score.local_score(data.columns[1], (data.columns[0],)) - score.local_score(data.columns[1], ())


# Each gives figures that depend on the data's ranks alone.
METHODS = {
    "copula_test": lambda data: npbn.copula_test(data, 50).pairs["gap"],
    "pair_tests": lambda data: npbn.pair_tests(data, 20)["statistic"],
    "lasso": lambda data: npbn.NonparanormalGraphicalLasso().fit(data).precision_,
    "pruning": lambda data: npbn.SaturatedPruning(n_simulations=50).fit(data).adjacency_matrix_,
    "score": score_gain,
    "independence": lambda data: npbn.RankFisherZ(data).run_test(*data.columns[:2], [data.columns[2]]),
}


@pytest.fixture(params=METHODS.values(), ids=METHODS)
def method(request):
    return request.param


@pytest.fixture
def counts():
    """Whole numbers with many zeros and missing values."""
    return with_missing((3 * chain(300, 3)).round().clip(lower=0), 0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "disguise",
    [
        pytest.param(lambda data: data.set_axis([7, "3P% (home)", ("a", 1)], axis=1), id="odd names"),
        pytest.param(lambda data: data.astype("Int64"), id="nullable"),
        pytest.param(lambda data: data.convert_dtypes(dtype_backend="pyarrow"), id="arrow"),
        pytest.param(lambda data: np.exp(data) * [1e-9, 1, 1e12], id="units"),
    ],
)
def test_names_types_and_units_change_nothing(method, counts, disguise):
    given = disguise(counts)
    untouched = given.copy()
    np.testing.assert_allclose(method(given), method(counts), equal_nan=False)
    pd.testing.assert_frame_equal(given, untouched)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.inf, "'bad' has infinite"),
        (1.5, "'bad' is constant"),
        ("text", r"'bad' is constant \(always 'text'\)"),
        (pd.Timestamp("2020-01-01"), "'bad' is constant"),
        (lambda data: [object() for _ in data.index], "'bad' is not numeric"),
        (lambda data: -np.exp(data["x1"]), "'x1' and 'bad' are monotone copies"),
    ],
)
def test_a_bad_column_is_named(method, counts, column, message):
    with pytest.raises(ValueError, match=message):
        method(counts.assign(bad=column))


def test_too_few_rows_are_refused(method):
    with pytest.raises(ValueError, match="Too few rows"):
        method(chain(3, 3))


def test_with_30_percent_missing_the_correlations_stay_within_sampling_error():
    result = npbn.copula_test(with_missing(np.exp(chain(4000, 3))), 50)
    truth = 6 / np.pi * np.arcsin(np.array([1, 0.7, 0.49]) / 2)
    np.testing.assert_allclose([result.empirical["x0"], result.normal["x0"]], [truth, truth], atol=0.04)
