"""The nonparanormal graphical lasso."""

import warnings
from numbers import Real
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator
from sklearn.covariance import graphical_lasso

from pgmpy_npbn.data import FloatArray, labels, read_table
from pgmpy_npbn.scores import MIN_ROWS, rows_in_common, score_correlations, training_scores


class NonparanormalGraphicalLasso(BaseEstimator):
    """Learn a sparse undirected graph from the Winsorized normal scores.

    Parameters
    ----------
    alpha : float, optional
        The L1 penalty, ``lambda`` in R's huge; as there, it covers the diagonal too. The default,
        ``2 * sqrt(ln(p) / n)``, is about the largest correlation that chance gives among p variables in n rows.
    max_iter : int, default=500
        The limit on the solver's sweeps.

    Attributes
    ----------
    graph_ : networkx.Graph
        Every variable, joined where the precision is not zero. Edges carry their ``partial_correlation``.
    precision_, covariance_ : pandas.DataFrame
        The estimates, on the scale of standardised scores.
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

    def __init__(self, alpha: float | None = None, max_iter: int = 500) -> None:
        self.alpha = alpha
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the graph from a frame or array. It may have gaps, and more columns than rows. ``y`` is ignored."""
        if self.alpha is not None and not (isinstance(self.alpha, Real) and 0 < self.alpha < np.inf):
            raise ValueError(f"alpha must be a number above 0, or None, got {self.alpha!r}.")
        table = read_table(X)
        scores = training_scores(table, winsorize=True)
        self.n_features_in_ = len(table.names)
        n_rows = max(np.median(rows_in_common(scores)), MIN_ROWS)
        self.alpha_ = float(self.alpha or 2 * np.sqrt(np.log(self.n_features_in_) / n_rows))
        covariance, precision = _solve(score_correlations(scores), self.alpha_, self.max_iter)

        names = labels(table.names)
        self.covariance_ = pd.DataFrame(covariance, index=names, columns=names)
        self.precision_ = pd.DataFrame(precision, index=names, columns=names)
        scale = np.sqrt(np.diag(precision))
        self.graph_ = nx.Graph()
        self.graph_.add_nodes_from(table.names)
        for i, j in np.argwhere(np.triu(precision, 1)):
            partial = float(-precision[i, j] / (scale[i] * scale[j]))
            self.graph_.add_edge(table.names[i], table.names[j], partial_correlation=partial)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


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
