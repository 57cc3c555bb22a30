import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn.tables import read_table
from pgmpy_npbn.tables.ranks import mid_ranks, normal_scores, refuse_unlearnable

CORRELATIONS = np.array([[1, 0.7, 0.3], [0.7, 1, -0.2], [0.3, -0.2, 1]])


def gaussian(n, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(3), CORRELATIONS, n)


@pytest.mark.parametrize("n", [1, 40, 70_000])
def test_ranks_share_ties_and_skip_missing_values(n):
    values = gaussian(n)
    values[:, 0] = values[:, 0].round()
    values[values[:, 2] > 0.5, :2] = np.nan
    np.testing.assert_array_equal(mid_ranks(values), pd.DataFrame(values).rank())


def test_scores_are_clipped_only_when_asked():
    values = np.arange(445.0)[:, None]
    assert normal_scores(values)[0, 0] == pytest.approx(stats.norm.ppf(1 / 446))
    assert stats.norm.cdf(normal_scores(values, winsorize=True)[[0, 222, -1], 0]) == pytest.approx(
        [0.012436, 0.5, 0.987564], abs=1e-6
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.head(4), "Too few rows"),
        (lambda data: data.assign(d=data["a"].head(4)), "column 'd' has 4 values"),
        (lambda data: data.assign(d=3), "'d' is constant"),
        (lambda data: data.assign(d=np.exp(data["b"])), "'b' and 'd' are monotone copies"),
        (lambda data: data.assign(d=-(data["c"].iloc[::3] ** 3)), "'c' and 'd' are monotone copies"),
        (lambda data: data.assign(d=data["a"] > 2, e=data["a"] <= 2), "'d' and 'e' are monotone copies"),
    ],
)
def test_columns_that_teach_nothing_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        refuse_unlearnable(read_table(change(pd.DataFrame(gaussian(1_000), columns=["a", "b", "c"]))))


def test_a_coarser_or_nearly_equal_column_is_no_copy():
    values = np.arange(1_000.0)
    swapped = values[[1, 0, *range(2, 1_000)]]
    assert refuse_unlearnable(read_table(np.column_stack([values, values // 2, swapped]))) is None
