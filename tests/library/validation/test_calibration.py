import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork, copula_test, d_calibration
from tests.support.copula_samples import chain


def test_the_cities_scores_are_pybanshees(reference_data):
    expected = json.loads((reference_data / "uninet" / "pybanshee_results.json").read_text())["cities"]
    cities = pd.read_csv(reference_data / "uninet" / "cities.csv")[expected["variables"]]
    arcs = [(parent, child) for child, parents in expected["parents"].items() for parent in parents]
    model = CopulaBayesianNetwork(arcs).fit(cities, parent_order=expected["parents"])
    test = copula_test(cities)
    scores = d_calibration(test.empirical, test.normal), d_calibration(test.normal, model.rank_correlations())
    assert scores == pytest.approx([expected["d_calibration"][key] for key in ("D_ERC", "D_BNRC")], abs=1e-9)


def test_the_score_is_one_minus_the_hellinger_distance():
    first, second = [[1, 0.2], [0.2, 1]], [[1, 0.7], [0.7, 1]]
    grid = np.mgrid[-9:9:0.05, -9:9:0.05].T
    densities = [stats.multivariate_normal(cov=matrix).pdf(grid) for matrix in (first, second)]
    distance = np.sqrt(np.sum((np.sqrt(densities[0]) - np.sqrt(densities[1])) ** 2) * 0.05**2 / 2)
    assert d_calibration(first, second) == pytest.approx(1 - distance)


def test_frames_are_matched_by_label():
    matrix = chain(100, 4).corr("spearman")
    shuffled = ["x2", "x0", "x3", "x1"]
    assert d_calibration(matrix, matrix.loc[shuffled, shuffled]) == 1
    with pytest.raises(ValueError, match="Unknown variable 'x3'"):
        d_calibration(matrix, matrix.iloc[:3, :3])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (np.eye(2), "same size"),
        (np.ones((5, 3)), "square"),
        (2 * np.eye(3), "ones on its diagonal"),
        (np.full((3, 3), np.nan), "no missing values"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "not positive definite"),
    ],
)
def test_refusals(second, message):
    with pytest.raises(ValueError, match=message):
        d_calibration(np.eye(3), second)
