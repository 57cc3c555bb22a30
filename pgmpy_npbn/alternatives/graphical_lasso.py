"""The nonparanormal graphical lasso."""

import warnings
from collections.abc import Hashable
from numbers import Real
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator
from sklearn.covariance import graphical_lasso

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.tables import FloatArray, IntArray, Table, labels, read_table
from pgmpy_npbn.tables.ranks import MIN_ROWS


class NonparanormalGraphicalLasso(BaseEstimator):
    """Learn a sparse undirected graph from the Winsorized normal scores.

    Parameters
    ----------
    alpha : float, optional
        The L1 penalty, ``lambda`` in R's huge; as there, it covers the diagonal too. The default,
        ``2 * sqrt(ln(p) / n)``, is about the largest correlation that chance gives among p variables in n rows.
    max_iter : int, default=500
        The limit on the solver's sweeps.
    ties : {"auto", "midrank"}, default="auto"
        With "auto", a value that many rows share stands for an interval of the normal score. With "midrank" it
        stands for one score, as in huge.
        A tied variable's correlations are less sure, so with "auto" its penalty is higher.

    Attributes
    ----------
    graph_ : networkx.Graph
        Every variable, joined where the precision is not zero. Edges carry their ``partial_correlation``; for
        an unordered category, the strongest among its scores.
    precision_, covariance_ : pandas.DataFrame
        The estimates, on the scale of standardised scores. An unordered category has a score, labelled
        ``<variable>_<level>``, for each level but the last.
    alpha_ : float
        The penalty that was used.

    See Also
    --------
    NormalScoreTransformer : The scores, and the reference for the method.

    Examples
    --------
    >>> import numpy as np
    >>> from pgmpy_npbn import NonparanormalGraphicalLasso
    >>> rng = np.random.default_rng(0)
    >>> a, b, c = rng.normal(size=(3, 500))
    >>> list(NonparanormalGraphicalLasso().fit(np.exp(np.column_stack([a, a + b, c]))).graph_.edges)
    [('x0', 'x1')]
    """

    def __init__(self, alpha: float | None = None, max_iter: int = 500, ties: Ties = "auto") -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.ties = ties

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the graph and return the estimator. ``y`` is ignored.

        ``X`` may have missing values, and more columns than rows.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgmpy_npbn import NonparanormalGraphicalLasso
        >>> NonparanormalGraphicalLasso().fit(load_iris().data).graph_.has_edge("x2", "x3")
        True
        """
        if self.alpha is not None and not (isinstance(self.alpha, Real) and 0 < self.alpha < np.inf):
            raise ValueError(f"alpha must be a number above 0, or None, got {self.alpha!r}.")
        table = read_table(X)
        scores = ScoreTable.of(table, ties=self.ties, winsorize=True)
        self.n_features_in_ = len(table.names)
        n_rows = max(np.median(scores.rows_in_common), MIN_ROWS)
        self.alpha_ = float(self.alpha or 2 * np.sqrt(np.log(scores.n_scores) / n_rows))
        # Scaling a score down raises its penalty, here in step with its correlations' standard errors.
        reliability = np.sqrt(scores.information_fractions(np.ones(scores.n_scores)))
        scales = np.outer(reliability, reliability)
        covariance, precision = _solve(scores.correlation * scales, self.alpha_, self.max_iter)

        names = _score_labels(table)
        self.covariance_ = pd.DataFrame(covariance / scales, index=names, columns=names)
        self.precision_ = pd.DataFrame(precision * scales, index=names, columns=names)
        self.graph_ = _graph_of(precision, table.names, scores.nodes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _score_labels(table: Table) -> pd.Index:
    names: list[Hashable] = []
    for name, kind in zip(table.names, table.types, strict=True):
        names += [f"{name}_{level}" for level in kind.levels[:-1]] if kind.levels and kind.n_scores > 1 else [name]
    return labels(names)


def _graph_of(precision: FloatArray, names: list[Hashable], nodes: IntArray) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from(names)
    partials = -standardized(precision)
    for i, j in np.argwhere((precision != 0) & (nodes[:, None] < nodes)):
        edge = names[nodes[i]], names[nodes[j]]
        if not graph.has_edge(*edge) or abs(partials[i, j]) > abs(graph.edges[edge]["partial_correlation"]):
            graph.add_edge(*edge, partial_correlation=float(partials[i, j]))
    return graph


def _solve(correlations: FloatArray, alpha: float, max_iter: int) -> tuple[FloatArray, FloatArray]:
    # scikit-learn leaves the diagonal unpenalised. Adding the penalty to it beforehand comes to the same as huge.
    shifted = correlations + alpha * np.eye(len(correlations))
    covariance, precision = np.diag(np.diag(shifted)), np.diag(1 / np.diag(shifted))
    # Groups of variables that no correlation above the penalty links are separate, and far cheaper, problems.
    _, groups = connected_components(np.abs(correlations) > alpha)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        block = np.ix_(groups == group, groups == group)
        covariance[block], precision[block] = _solve_group(shifted[block], alpha, max_iter)
    return covariance, precision + 0.0  # no negative zeros


def _solve_group(shifted: FloatArray, alpha: float, max_iter: int) -> tuple[FloatArray, FloatArray]:
    with warnings.catch_warnings():
        # Early sweeps may miss the tight inner tolerance, without which the outer one is often never reached.
        # The outer solver still warns if it does not converge.
        warnings.filterwarnings("ignore", "Objective did not converge")
        try:
            covariance, precision = graphical_lasso(shifted, alpha, enet_tol=1e-8, max_iter=max_iter)
        except FloatingPointError as error:
            raise ValueError(f"alpha={alpha:g} is too small for columns as collinear as these. Raise it.") from error
    return covariance, precision
