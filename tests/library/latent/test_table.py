from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.tables import read_table, read_weights
from tests.support.copula_samples import chain, tied, winsorized_scores, with_missing


def table_of(data, weights=None, **options):
    return ScoreTable.of(read_table(data), read_weights(weights, len(data)), **options)


def chain_matrix(size, correlation):
    return correlation ** np.abs(np.subtract.outer(range(size), range(size)))


def polychoric(first, second):
    """Olsson's two-step estimate: thresholds from the margins, then maximum likelihood on the cross table."""
    counts = pd.crosstab(first, second).to_numpy()
    edges = [stats.norm.ppf(np.r_[0, counts.sum(axis=axis).cumsum()] / counts.sum()).clip(-8, 8) for axis in (1, 0)]
    corners = np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)

    def loss(correlation):
        below = stats.multivariate_normal.cdf(corners, cov=[[1, correlation], [correlation, 1]])
        return -np.sum(counts * np.log(np.diff(np.diff(below, axis=0), axis=1).clip(min=1e-12)))

    return optimize.minimize_scalar(loss, bounds=(-0.99, 0.99)).x


@pytest.mark.parametrize("correlation", [-0.5, 0.3, 0.85])
def test_ordinal_columns_get_their_polychoric_correlations(correlation):
    cuts = {"x0": [0.8], "x1": [-0.3], "x2": [-1, 0, 0.5]}
    data = chain(3_000, 3, correlation).apply(lambda column: np.digitize(column, cuts[column.name]))
    found = table_of(data).correlation
    for i, j in combinations(range(3), 2):
        assert found[i, j] == pytest.approx(polychoric(data.iloc[:, i], data.iloc[:, j]), abs=0.01)


@pytest.mark.parametrize("share_missing", [0, 0.2])
def test_every_kind_of_tie_gives_the_hidden_correlations_back(share_missing):
    data, truth = with_missing(tied(chain(20_000, 8)), share_missing), chain_matrix(8, 0.7)
    np.testing.assert_allclose(table_of(data).correlation, truth, atol=0.035)
    assert np.abs(table_of(data, ties="midrank").correlation - truth).max() > 0.15


def test_mid_ranks_give_the_correlations_of_huges_scores():
    data = tied(chain(300, 4))
    expected = winsorized_scores(data).corr()
    np.testing.assert_allclose(table_of(data, ties="midrank", winsorize=True).correlation, expected, atol=1e-12)


def test_weights_undo_a_biased_sample_whatever_their_scale():
    hidden = chain(40_000, 4)
    chances = np.where(hidden["x0"] * hidden["x1"] > 0, 0.2, 1)
    kept = np.random.default_rng(1).random(len(hidden)) < chances
    data, weights = tied(hidden)[kept], 1 / chances[kept]
    table = table_of(data, weights)
    np.testing.assert_allclose(table.correlation, chain_matrix(4, 0.7), atol=0.035)
    np.testing.assert_allclose(table_of(data, 10 * weights).correlation, table.correlation, atol=1e-9)
    np.testing.assert_allclose(table.rows_in_common, weights.sum() ** 2 / np.sum(weights**2))
    assert table_of(data).correlation[0, 1] < 0.5


def test_a_category_is_a_score_per_level_but_the_last():
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 20_000))
    kind = np.select([first > 0.5, second > -0.2], ["a", "b"], "c")
    table = table_of(with_missing(pd.DataFrame({"kind": kind, "y": 0.48 * first - 0.6 * second + 0.64 * noise}), 0.1))
    assert table.nodes.tolist() == [0, 0, 1]
    implied = 0.48 * -0.6  # no row shows how the two scores of the category go together
    expected = [[1, implied, 0.48], [implied, 1, -0.6], [0.48, -0.6, 1]]
    np.testing.assert_allclose(table.correlation, expected, atol=0.025)


def test_a_coin_reveals_two_over_pi_of_a_row_and_less_where_it_is_predictable():
    def share(correlation):
        data = chain(20_000, 2, correlation)
        table = table_of(data.assign(x0=data["x0"] > 0))
        return table.effective_rows(table.correlation)[0, 1] / len(data)

    assert share(0.0) == pytest.approx(2 / np.pi, abs=0.002)
    # Fisher's information about a probit's intercept.
    index = np.random.default_rng(0).normal(0, 0.9 / np.sqrt(1 - 0.9**2), 100_000)
    information = stats.norm.pdf(index) ** 2 / (stats.norm.cdf(index) * stats.norm.sf(index))
    assert share(0.9) == pytest.approx(information.mean(), rel=0.05)


def test_rare_values_that_never_meet_are_no_strong_dependence():
    rows = np.arange(500)
    assert -0.3 < table_of(pd.DataFrame({"a": rows < 10, "b": rows >= 490})).correlation[0, 1] < 0


def test_a_class_that_is_too_well_separated_leaves_the_other_correlations_alone():
    is_sick = np.arange(1_000) % 2 == 0
    data = chain(1_000, 3, 0.2).add(6 * is_sick, axis=0)
    correlation = table_of(data.assign(sick=is_sick)).correlation
    np.testing.assert_allclose(correlation[:3, :3], table_of(data).correlation, atol=1e-8)
    assert np.linalg.eigvalsh(correlation).min() > 0.001
    assert correlation[3, :3].min() > 0.8


def test_an_unknown_treatment_of_ties_is_refused():
    with pytest.raises(ValueError, match="'auto' or 'midrank'"):
        table_of(chain(50, 2), ties="average")
