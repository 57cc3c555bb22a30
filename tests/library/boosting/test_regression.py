import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from pgmpy_npbn.boosting import Feature, Response, assign_folds, fit_regression
from pgmpy_npbn.boosting.design import DesignByLevel


def fitted(columns, response, n_levels=(), weights=None):
    """The regression, and a function from new columns to its outputs."""
    features = [Feature.of(column, dict(n_levels).get(at, 0)) for at, column in enumerate(columns)]
    folds = assign_folds(len(columns[0]), np.random.default_rng(0))
    found = fit_regression(features, response, np.ones(len(folds)) if weights is None else weights, folds)

    def predict(*new):
        return found.ensemble.predict(np.array([f.grid.positions(x) for f, x in zip(features, new, strict=True)]))

    positions = np.array([feature.positions for feature in features])
    np.testing.assert_allclose(found.predict_held_out(positions, folds), found.held_out, atol=1e-4)
    return found, predict


def noise_cdf(residuals):
    return 0.995 * stats.norm.cdf(residuals) + 0.005 * stats.norm.cdf(residuals / 3)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (-np.inf, -60),
        (-20, -19),
        (-np.inf, -2),
        (-np.inf, 0.1),
        (-np.inf, 4),
        (-1, 3),
        (0.5, 0.52),
        (3, np.inf),
        (-9, np.inf),
    ],
)
def test_an_intervals_likelihood_and_slopes_are_those_of_its_probability(low, high):
    def expected(location, log_scale):
        return np.log(np.diff(noise_cdf((np.array([low, high]) - location) / np.exp(log_scale)))[0])

    found = Response.intervals(np.array([low], float), np.array([high], float)).terms(np.array([[0.3, -0.2]]))[0]
    by_location = (expected(0.3001, -0.2) - expected(0.2999, -0.2)) / 2e-4
    by_scale = (expected(0.3, -0.1999) - expected(0.3, -0.2001)) / 2e-4
    assert found[[0, 1, 3]] == pytest.approx([expected(0.3, -0.2), by_location, by_scale], abs=2e-3)


TRUTHS = {
    "a line": lambda x, z, level: 2 * x - z,
    "a wave": lambda x, z, level: np.sin(3 * x),
    "a slope per level": lambda x, z, level: x * (level - 1),
    "a corner": lambda x, z, level: 2.0 * (x > 0) * (z > 0) * (level != 1),
}


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_a_mean_is_found(truth):
    rng = np.random.default_rng(0)
    old, new = ([*rng.uniform(-2, 2, (2, 2000)), rng.integers(3, size=2000).astype(float)] for _ in range(2))
    _, predict = fitted(old, Response.numbers(truth(*old) + rng.normal(0, 0.5, 2000)), {2: 3})
    assert np.std(predict(*new)[:, 0] - truth(*new)) < 0.17


def test_a_spread_is_found_from_censored_values():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    y = x + np.exp(0.7 * x) * rng.normal(size=4000)
    _, predict = fitted([x], Response.intervals(np.where(y < -0.5, -np.inf, y), np.maximum(y, -0.5)))
    np.testing.assert_allclose(predict([-0.3, 0.7]), [[-0.3, -0.21], [0.7, 0.49]], atol=0.15)


def test_each_code_of_a_heaped_number_gets_its_own_effect():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(120, size=2400), rng.normal(size=120)
    _, predict = fitted([codes.astype(float)], Response.numbers(effects[codes] + rng.normal(size=2400)))
    assert np.std(predict(np.arange(120))[:, 0] - effects) < 0.3  # a code's own mean errs by 0.22


def test_solving_level_by_level_is_ridge_regression():
    rng = np.random.default_rng(0)
    levels, (x, y), weights = rng.integers(7, size=60), rng.normal(size=(2, 60)), rng.random(60)
    ones, others, indicators = np.ones(60), rng.normal(size=(2, 60)), np.eye(8)[levels].T  # the last level has no row
    terms, penalties = np.vstack([ones, indicators, others, indicators * x]), rng.random(19)
    design = DesignByLevel([ones[None], ones, others, x], np.array([0, 25, 60]), levels, 8)
    grams, targets = design.equations(weights, weights * y)
    coefficients, variances = design.solve(grams, np.tile(penalties, (2, 1)), targets)
    for fold, rows in enumerate([np.s_[:25], np.s_[25:]]):
        gram = (terms * weights)[:, rows] @ terms[:, rows].T
        covariance = np.linalg.inv(gram + np.diag(penalties))
        assert design.diagonal(grams)[fold] == pytest.approx(gram.diagonal())
        assert coefficients[fold] == pytest.approx(covariance @ terms[:, rows] @ (weights * y)[rows])
        assert variances[fold] == pytest.approx(covariance.diagonal())
    assert design.values(coefficients) == pytest.approx(coefficients @ terms)


def test_each_of_many_levels_gets_its_own_line():
    rng = np.random.default_rng(0)
    levels, x, (heights, slopes) = rng.integers(150, size=3000), rng.normal(size=3000), rng.normal(1, 1, (2, 150))
    y = heights[levels] + slopes[levels] * x + 0.5 * rng.normal(size=3000)
    _, predict = fitted([levels.astype(float), x], Response.numbers(y), {0: 150})
    errors = predict(np.arange(150), np.ones(150))[:, 0] - heights - slopes
    assert np.sqrt(np.mean(errors**2)) < 0.21  # a level's own regression errs by 0.17


def test_a_rare_answer_gets_its_odds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    _, predict = fitted([x], Response.answers(rng.random(20_000) < expit(3 * x - 8)))
    assert predict([1.5, 2.5])[:, 0] == pytest.approx([-3.5, -0.5], abs=0.4)


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_a_small_group_gets_its_own_rate_of_a_rare_answer(rate):
    rng = np.random.default_rng(0)
    is_member = rng.random(30_000) < 0.03
    is_yes, feature = rng.random(30_000) < np.where(is_member, rate, 0.001), Feature.of(is_member * 1.0)
    found = fit_regression([feature], Response.answers(is_yes), np.ones(30_000), assign_folds(30_000, rng), trees=False)
    rates = expit(found.ensemble.predict(feature.grid.positions([[0, 1]]))[:, 0])
    assert rates == pytest.approx([is_yes[~is_member].mean(), is_yes[is_member].mean()], rel=0.2)


def test_noise_gets_no_trees_and_weights_count():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 1000))
    found, predict = fitted([x], Response.numbers(y), weights=np.where(y > 0, 1.1, 1.1 / 9))
    assert not len(found.ensemble.splits)
    assert predict([0.0])[0, 0] == pytest.approx(np.average(y, weights=np.where(y > 0, 9, 1)), abs=0.05)


def test_groups_stay_in_one_fold():
    groups = np.arange(200) // 10
    folds = assign_folds(200, np.random.default_rng(0), groups).reshape(20, 10)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:, 0]).tolist() == [5] * 4
