"""Rows of bounds, against scipy's densities and against rejection sampling."""

import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn.gaussians import Bounds, Gaussians, NormalMixtures
from pgmpy_npbn.gaussians.conditional import ConditionalScores
from pgmpy_npbn.gaussians.particles import Intervention

LOW = np.array([[0.3, -np.inf, -0.5, -np.inf, -np.inf]])
HIGH = np.array([[np.inf, 0.8, 1.0, np.inf, np.inf]])


def random_dependence(k, seed, q=5):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(k, q, q + 1)) / np.sqrt(q)
    return Gaussians(rng.dirichlet(np.full(k, 5.0)), rng.normal(0, 0.7, (k, q)), roots @ roots.mT + 0.05 * np.eye(q))


def brute_force(dependence, n=2_000_000):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(n, dependence.weights)
    parts = zip(dependence.means, dependence.covariances, counts, strict=True)
    return np.concatenate([rng.multivariate_normal(mean, covariance, count) for mean, covariance, count in parts])


@pytest.mark.parametrize("k", [1, 3])
def test_the_density_of_a_row_with_missing_values_is_that_of_its_observed_part(k):
    dependence, rng = random_dependence(k, 0), np.random.default_rng(1)
    scores = np.where(rng.random((40, 5)) < 0.3, np.nan, rng.normal(size=(40, 5)))
    scores[:, 0] = rng.normal(size=40)
    expected = [
        sum(
            weight * stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).pdf(row[seen])
            for weight, mean, covariance in zip(*vars(random_dependence(k, 0)).values(), strict=True)
        )
        for row, seen in zip(scores, ~np.isnan(scores), strict=True)
    ]
    np.testing.assert_allclose(dependence.log_density(Bounds.of_scores(scores)), np.log(expected))
    complete = ~np.isnan(scores).any(axis=1)
    np.testing.assert_allclose(dependence.log_density(Bounds.of_scores(scores[complete])), np.log(expected)[complete])


@pytest.mark.parametrize(("k", "seed"), [(1, 0), (1, 1), (3, 2), (3, 3)])
def test_intervals_agree_with_rejection_sampling(k, seed):
    dependence, bounds = random_dependence(k, seed), Bounds(LOW, HIGH)
    rows = brute_force(dependence)
    kept = rows[((rows > LOW) & (rows < HIGH)).all(axis=1)]
    assert np.exp(dependence.log_density(bounds)[0]) == pytest.approx(len(kept) / len(rows), rel=0.03)

    found = dependence.expect(bounds, np.array([2.0]))
    np.testing.assert_allclose(found.expected[0], kept.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(found.products.sum(axis=0) / 2, kept.T @ kept / len(kept), atol=0.06)

    conditionals, levels = (
        dependence.condition_rows(bounds, np.arange(5), np.array([3, 4])),
        np.array([0.05, 0.5, 0.95]),
    )
    for target in range(2):
        quantiles = conditionals.of(target).quantiles(levels)[0]
        np.testing.assert_allclose((kept[:, 3 + target, None] < quantiles).mean(axis=0), levels, atol=0.012)

    drawn = dependence.complete(bounds.take(np.zeros(20_000, dtype=int)), np.random.default_rng(0))
    assert ((drawn >= LOW) & (drawn <= HIGH)).all()
    np.testing.assert_allclose(np.quantile(drawn, levels, axis=0), np.quantile(kept, levels, axis=0), atol=0.09)


@pytest.mark.parametrize(("low", "high"), [(1, np.inf), (-0.5, 0.2), (30, 31), (-np.inf, -40), (2, 2.002), (2, 2.0001)])
def test_one_interval_is_exact_however_narrow_or_remote(low, high):
    found = Gaussians.gaussian(np.eye(1)).expect(Bounds(np.array([[low]], float), np.array([[high]], float)))
    near, far = sorted([-abs(low), -abs(high)], reverse=True) if low * high > 0 else (high, low)
    log_mass = stats.norm.logcdf(near) + np.log1p(-np.exp(stats.norm.logcdf(far) - stats.norm.logcdf(near)))
    assert found.log_density[0] == pytest.approx(log_mass, abs=1e-5)
    assert found.expected[0, 0] == pytest.approx(stats.truncnorm(low, high).mean(), abs=1e-6)


def test_each_component_can_have_evidence_of_its_own():
    dependence, columns, target = random_dependence(3, 0), np.arange(3), np.array([4])
    low = np.random.default_rng(0).normal(size=(2, 3, 3))
    for high in (low, low + np.array([0, 1, np.inf])):
        together = dependence.condition_rows(Bounds(low, high), columns, target)
        for k in range(3):
            alone = Gaussians.gaussian(dependence.covariances[k], dependence.means[k])
            expected = alone.condition_rows(Bounds(low[:, k], high[:, k]), columns, target)
            np.testing.assert_allclose(together.locations[..., k], expected.locations[..., 0])


def test_a_mixtures_copula_has_uniform_margins():
    dependence, grid = random_dependence(3, 0, q=2), np.linspace(-6, 6, 1201)
    for given in (-1.5, 0.4):
        scores = np.column_stack([np.full(len(grid), given), grid])
        density = np.exp(dependence.copula_log_density(Bounds.of_scores(scores))) * stats.norm.pdf(grid)
        assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)
    halves = Bounds(np.array([[0.4, -np.inf], [0.4, 0]]), np.array([[0.4, 0], [0.4, np.inf]]))
    assert np.exp(dependence.copula_log_density(halves)).mean() == pytest.approx(1, abs=1e-3)


def test_quantiles_invert_the_distribution_function_of_far_apart_components():
    rng, levels = np.random.default_rng(0), np.array([0, 1e-9, 0.05, 0.5, 0.999, 1])
    weights = rng.dirichlet(np.ones(4), 200)
    mixtures = NormalMixtures(weights, rng.normal(0, 3, (200, 4)), rng.lognormal(-1, 1, (200, 4)))
    np.testing.assert_allclose(mixtures.cdf(mixtures.quantiles(levels)), np.tile(levels, (200, 1)), rtol=1e-4)


def test_draws_reach_the_tail_when_tied_scores_all_but_copy_each_other():
    dependence = Gaussians.gaussian(np.full((4, 4), 0.995) + 0.005 * np.eye(4))
    rows = brute_force(dependence, 400_000)
    bounds = Bounds(np.zeros((20_000, 4)), np.full((20_000, 4), np.inf))
    drawn = dependence.complete(bounds, np.random.default_rng(0), n_sweeps=10)
    levels = [0.05, 0.5, 0.99]
    expected = np.quantile(rows[(rows > 0).all(axis=1), 0], levels)
    np.testing.assert_allclose(np.quantile(drawn[:, 0], levels), expected, atol=0.07)


@pytest.mark.parametrize("k", [1, 3])
def test_setting_several_dependent_scores_averages_over_what_comes_before(k):
    dependence, earlier = random_dependence(k, 5, q=4), np.array([0])
    low, high = np.array([[-np.inf, -np.inf, 0.2, -np.inf]]), np.array([[np.inf, 0.5, np.inf, np.inf]])
    conditional = ConditionalScores(dependence, Bounds(low, high), [0, 3], [Intervention(earlier, np.array([1, 2]))])
    rows = brute_force(dependence)
    strata = np.searchsorted(np.quantile(rows[:, 0], np.arange(1, 40) / 40), rows[:, 0])
    inside = ((rows > low) & (rows < high)).all(axis=1)
    adjusted = (np.bincount(strata[inside], rows[inside, 3]) / np.bincount(strata[inside])).mean()
    weights, locations, _ = conditional.marginals([3])
    assert np.vdot(weights, locations) == pytest.approx(adjusted, abs=0.02)
    assert conditional.weights @ conditional.points([0]) == pytest.approx(rows[:, 0].mean(), abs=0.005)
