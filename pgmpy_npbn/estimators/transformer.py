"""Winsorized normal scores as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pgmpy_npbn.margins.ranks import RankedValues, interpolate
from pgmpy_npbn.tables import FloatArray, Table, read_table
from pgmpy_npbn.tables.ranks import winsorized


class NormalScoreTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replace each value by the normal score of its rank in the training data.

    Ties share their mid-rank, missing values stay missing, and new values are interpolated. Values beyond the
    training range get the score of its nearest end. An ordered category is ranked in its own order.

    Parameters
    ----------
    winsorize : bool, default=True
        Whether to clip the scores' tails, as the nonparanormal estimator does.

    References
    ----------
    Liu, Lafferty and Wasserman (2009). The nonparanormal: semiparametric estimation of high dimensional undirected
    graphs. Journal of Machine Learning Research 10.

    Examples
    --------
    >>> from pgmpy_npbn import NormalScoreTransformer
    >>> NormalScoreTransformer().fit_transform([[1], [10], [1000]]).round(2).ravel().tolist()
    [-0.67, 0.0, 0.67]
    """

    def __init__(self, winsorize: bool = True) -> None:
        self.winsorize = winsorize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember each column's values and their ranks, and return the transformer. ``y`` is ignored.

        Examples
        --------
        >>> from pgmpy_npbn import NormalScoreTransformer
        >>> NormalScoreTransformer().fit([[1], [10], [1000]]).n_features_in_
        1
        """
        table = self._read(X, reset=True)
        self.ranked_ = [RankedValues.of_sample(column) for column in table.values.T]
        self.column_types_ = table.types
        for name, kind, ranked in zip(table.names, table.types, self.ranked_, strict=True):
            if kind.n_scores > 1:
                raise ValueError(f"Column {name!r} has no order, so it has no ranks. Drop it or order it.")
            if not len(ranked.values):
                raise ValueError(f"Column {name!r} has no values to rank.")
        return self

    def transform(self, X: Any) -> FloatArray:
        """Return the normal scores of ``X``, as an array of its shape.

        Examples
        --------
        >>> from pgmpy_npbn import NormalScoreTransformer
        >>> NormalScoreTransformer().fit([[1], [10], [1000]]).transform([[10]])
        array([[0.]])
        """
        check_is_fitted(self)
        scores = []
        for column, ranked in zip(self._read(X, reset=False).values.T, self.ranked_, strict=True):
            found = interpolate(column, ranked.values, ranked.mid_scores())
            if self.winsorize:
                found = winsorized(found, int(ranked.last[-1]))
            scores.append(np.where(np.isnan(column), np.nan, found))  # a constant column would fill its missing values
        return np.column_stack(scores)

    def inverse_transform(self, X: Any) -> FloatArray:
        """Return the values at the normal scores ``X``, as an array in which a label is its level's position.

        What Winsorizing clipped does not come back.

        Examples
        --------
        >>> from pgmpy_npbn import NormalScoreTransformer
        >>> NormalScoreTransformer().fit([[1], [10], [1000]]).inverse_transform([[0]])
        array([[10.]])
        """
        check_is_fitted(self)
        scores = read_table(X).values
        if scores.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {scores.shape[1]} columns, but the transformer has {self.n_features_in_}.")
        columns = zip(scores.T, self.ranked_, strict=True)
        return np.column_stack([interpolate(column, *ranked.curve()) for column, ranked in columns])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any, reset: bool) -> Table:
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=reset, ensure_all_finite=False)
        else:
            # scikit-learn would refuse a mix of text and other names, and miss numbered columns that are out of order.
            named = X if all(isinstance(name, str) for name in X.columns) else X.rename(columns=str)
            validate_data(self, named, reset=reset, skip_check_array=True)
        return read_table(X, types=None if reset else self.column_types_)
