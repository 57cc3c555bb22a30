"""The three ways to a curve's mean (piece by piece, by quadrature, from a table) agree with plain integration."""

import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn.dependence.marginals import FreeValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import NormalMixtures
from pgmpy_npbn.margins import fit_margin, integrals, quadrature
from tests.support.networks import AWKWARD_SAMPLES


@pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)
@pytest.mark.parametrize(("location", "sd"), [(0.0, 1.0), (1.3, 0.3), (-2.0, 0.6)])
def test_moments(draw, location, sd):
    margin = fit_margin(draw(np.random.default_rng(0), 300))
    curve, span = margin.curve, np.ptp(margin.range)
    scores = np.linspace(-9, 9, 400_001)
    weights, values = stats.norm.pdf(scores) / stats.norm.pdf(scores).sum(), margin.value(location + sd * scores)
    mean = values[0] + weights @ (values - values[0])
    expected = pytest.approx([mean, np.sqrt(weights @ (values - mean) ** 2)], rel=0, abs=2e-5 * span)

    one = np.ones((1, 1))
    assert quadrature.suits(location * one, sd * one)
    assert quadrature.Quadrature(curve).moments(quadrature.densities(one, location * one, sd * one)[0]) == expected
    assert integrals.mixture_moments(curve, one[0], location * one[0], sd * one[0]) == expected
    sds = np.append(sd, np.linspace(0.25, 1, 20_000))
    means = integrals.normal_means(curve, np.append(location, np.linspace(-3, 3, 20_000)), sds)
    assert means[0] == pytest.approx(mean, rel=0, abs=3e-5 * span)


def test_a_mixture_of_wide_and_narrow_normals_has_the_moments_of_the_whole():
    node = Node("x", fit_margin(np.random.default_rng(0).lognormal(size=300)), [0], [])
    mixture = NormalMixtures(*np.array([[[0.5, 0.3, 0.2]], [[-1, 0.5, 2]], [[0.8, 0.05, 0.1]]]))
    scores = np.linspace(-9, 9, 400_001)
    weights = stats.norm.pdf(scores[:, None], mixture.locations, mixture.sds) @ mixture.weights[0]
    mean = np.average(node.value(scores), weights=weights)
    sd = np.sqrt(np.average((node.value(scores) - mean) ** 2, weights=weights))
    assert FreeValues(node, mixture).moments() == pytest.approx((mean, sd), rel=1e-5)
