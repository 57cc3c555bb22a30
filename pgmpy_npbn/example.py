"""A small network to try things on."""

from scipy import stats

from pgmpy_npbn.model import CopulaBayesianNetwork


def example_network() -> CopulaBayesianNetwork:
    """Return a made-up river: ``rain`` raises the ``flow``, which brings ``damage`` and may leave a town ``flooded``.

    Examples
    --------
    >>> example_network().simulate(3, seed=0).columns.tolist()
    ['rain', 'flow', 'damage', 'flooded']
    """
    margins = {
        "rain": stats.gamma(2, scale=10),
        "flow": stats.lognorm(0.5, scale=100),
        "damage": stats.expon(scale=30),
        "flooded": stats.bernoulli(0.1),
    }
    arcs = {("rain", "flow"): 0.7, ("flow", "damage"): 0.8, ("flow", "flooded"): 0.85}
    return CopulaBayesianNetwork.from_experts(margins, arcs)
