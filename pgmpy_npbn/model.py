"""The public network: all that `network.model.Network` does, and the ways to show it."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from pgmpy_npbn.network.model import Network


class CopulaBayesianNetwork(Network):
    """A Bayesian network of numbers and categories with any distributions, joined by a Gaussian copula or several.

    Each node has its own margin, and each arc a conditional rank correlation. Questions and answers are in the
    data's units. Methods that `pgmpy.models.LinearGaussianBayesianNetwork` also has take the same arguments.

    Parameters
    ----------
    ebunch : list of (parent, child), or a DAG, optional
        The graph. A DAG is copied with its roles, and left unchanged.
    latents, exposures, outcomes, roles : optional
        As in `pgmpy.base.DAG`.

    References
    ----------
    D'Urso, De Giovanni and Vitale (2023), Annals of Operations Research 325, 419-440, doi:10.1007/s10479-022-04871-5.

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> data = CopulaBayesianNetwork.get_random(3, edge_prob=1, node_names=["a", "b", "c"], seed=1).simulate(seed=1)
    >>> model = CopulaBayesianNetwork([("a", "b"), ("b", "c")]).fit(data)
    >>> model.query(["a", "b"], evidence={"c": (5, None)}).summary().shape
    (2, 5)
    >>> model.predict(data[["a"]]).columns.tolist()
    ['b', 'c']
    """

    def explore(self, data: Any = None, target: Hashable = None, **options: Any) -> Any:
        """Open the network in the browser, and return the running explorer. See `pgmpy_npbn.pages.explore`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().explore(target="damage", block=False).close()
        """
        from pgmpy_npbn.pages import explore  # loads Flask and matplotlib

        return explore(self, data, target, **options)

    def report(self, path: str | os.PathLike[str], data: Any = None, target: Hashable = None, **options: Any) -> Path:
        """Write the findings as one HTML page, and return its path. See `pgmpy_npbn.pages.report`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     example_network().report(f"{folder}/river.html", target="damage").name
        'river.html'
        """
        from pgmpy_npbn.pages import report

        return report(self, path, data, target, **options)

    def _repr_svg_(self) -> str | None:
        from pgmpy_npbn.plots.network import can_draw, network_svg  # loads matplotlib

        return network_svg(self) if can_draw(self) else None
