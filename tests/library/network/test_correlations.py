import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn.gaussians import correlations


def random_correlation(rng, p):
    return np.corrcoef(rng.normal(size=(p, p)) @ rng.normal(size=(p, 3 * p)))


def random_adjacency(rng, p, density):
    order = rng.permutation(p)
    return np.triu(rng.random((p, p)) < density, 1)[np.ix_(order, order)]


def partial_by_inversion(matrix, first, second, given):
    precision = np.linalg.inv(matrix[np.ix_([first, second, *given], [first, second, *given])])
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


def test_rank_and_pearson_correlations_convert_as_in_a_normal_sample():
    sample = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 200_000)
    assert correlations.to_rank(0.6) == pytest.approx(stats.spearmanr(sample).statistic, abs=0.004)
    assert correlations.to_pearson(correlations.to_rank([-1, 0.6, 1])) == pytest.approx([-1, 0.6, 1])
    assert correlations.to_rank(1) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_networks_matrix_has_the_samples_partial_correlations_and_the_graphs_independences(seed):
    rng = np.random.default_rng(seed)
    sample, adjacency = random_correlation(rng, 7), random_adjacency(rng, 7, 0.5)
    parents = correlations.strongest_parents_first(adjacency, sample)
    partials = correlations.partial_correlations(sample, parents)
    network = correlations.network_correlation(parents, partials)
    reaches = np.linalg.matrix_power(np.eye(7) + adjacency, 7) > 0
    for child in range(7):
        family = sorted(np.flatnonzero(adjacency[:, child]), key=lambda parent: -abs(sample[parent, child]))
        assert parents[child, : len(family)].tolist() == family
        for slot, parent in enumerate(family):
            expected = partial_by_inversion(sample, child, parent, family[:slot])
            assert partials[child, slot] == pytest.approx(expected, abs=1e-8)
            assert partial_by_inversion(network, child, parent, family[:slot]) == pytest.approx(expected, abs=1e-8)
        for other in set(np.flatnonzero(~reaches[child])) - set(family):
            assert partial_by_inversion(network, child, other, family) == pytest.approx(0, abs=1e-8)


def test_a_batch_gives_what_its_networks_give_one_by_one():
    rng = np.random.default_rng(0)
    samples = np.array([random_correlation(rng, 6) for _ in range(5)])
    graphs = np.array([random_adjacency(rng, 6, density) for density in [0, 0.2, 0.5, 0.8, 1]])

    def network(sample, graph):
        parents = correlations.strongest_parents_first(graph, sample)
        return correlations.network_correlation(parents, correlations.partial_correlations(sample, parents))

    together = network(samples, graphs)
    np.testing.assert_allclose(together, list(map(network, samples, graphs)), atol=1e-10)
    np.testing.assert_array_equal(together[0], np.eye(6))
    np.testing.assert_allclose(together[-1], samples[-1], atol=1e-9)
