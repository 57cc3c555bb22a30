"""A learned network as a scikit-learn regressor, classifier and imputer."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, RegressorMixin, TransformerMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from pgmpy_npbn.dependence.options import Components
from pgmpy_npbn.model import CopulaBayesianNetwork
from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb
from pgmpy_npbn.tables import ColumnType, FloatArray, as_frame, labels, read_table
from pgmpy_npbn.tables.columns import MAX_LEVELS
from pgmpy_npbn.tables.ranks import MIN_ROWS


class _CopulaEstimator(BaseEstimator):
    def __init__(
        self, search: Any = None, *, dependence: str = "auto", n_components: Components = None, random_state: Any = 0
    ) -> None:
        self.search = search
        self.dependence = dependence
        self.n_components = n_components
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _read(self, X: Any, reset: bool) -> pd.DataFrame:
        """The features as a frame, under the names that they had in `fit`."""
        if not reset:
            check_is_fitted(self)
        if _is_frame(X):
            frame = validate_data(self, as_frame(X), reset=reset, skip_check_array=True)
        else:
            # A list may mix numbers with text, which numpy would turn into text.
            rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            frame = as_frame(validate_data(self, rows, reset=reset, dtype=None, ensure_all_finite=False))
        if reset:
            self._names = frame.columns.tolist()
        return frame.set_axis(labels(self._names), axis=1)

    def _learn(self, frame: pd.DataFrame) -> None:
        """Learn ``network_`` from the columns that can teach it something, which a fold may leave few of."""
        if len(frame) < MIN_ROWS:
            raise ValueError(f"Too few rows: the data has {len(frame)} sample(s), and at least {MIN_ROWS} are needed.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        values = read_table(frame).values
        varies = (np.fmin.reduce(values) < np.fmax.reduce(values)) & ((~np.isnan(values)).sum(axis=0) >= MIN_ROWS)
        if not varies.any():
            raise ValueError(f"No column has {MIN_ROWS} or more values that vary, so there is nothing to learn.")
        frame = frame.loc[:, varies]
        search = NonparanormalHillClimb(n_bootstraps=0, seed=seed) if self.search is None else clone(self.search)
        options: dict[str, Any] = {"dependence": self.dependence, "n_components": self.n_components, "seed": seed}
        self.network_ = CopulaBayesianNetwork.from_data(frame, search, **options)

    def _evidence(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The network's variables. A label that it never saw, or that the frame lacks, is a missing value."""
        evidence = frame.reindex(columns=labels(list(self.network_)))
        for name, margin in self.network_.margins.items():
            if (levels := margin.column_type.levels) is not None:
                evidence[name] = evidence[name].where(evidence[name].isin(levels))
        return evidence


class _CopulaPredictor(_CopulaEstimator):
    def _read_target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self.target_: Hashable = "target" if getattr(y, "name", None) is None else y.name
        while self.target_ in self._names:
            self.target_ = f"{self.target_}_"
        return np.asarray(check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y"))

    def _learn_target(self, frame: pd.DataFrame, target: Any) -> Self:
        check_consistent_length(frame, target)
        frame = _without_rare_labels(frame)
        frame[self.target_] = target
        self._learn(frame)
        if self.target_ not in self.network_:
            raise ValueError("y has only one class or value, so there is nothing to learn.")
        return self

    def _ask(self, question: str, X: Any, **options: Any) -> NDArray[Any]:
        evidence = self._evidence(self._read(X, reset=False))
        return np.array(getattr(self.network_, question)(evidence, variables=[self.target_], **options))


class CopulaRegressor(RegressorMixin, _CopulaPredictor):
    """Predict a number from a network that is learned over the features and the target.

    Features may be numbers, booleans, categories or text, and may have missing values.

    Parameters
    ----------
    search : estimator, optional
        Learns the graph. By default, `NonparanormalHillClimb` without resamples.
    dependence : {"auto", "gaussian", "mixture", "boosted"}, default "auto"
    n_components : int or "auto", optional
        Both as in `CopulaBayesianNetwork.from_data`.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    network_ : CopulaBayesianNetwork
        It leaves out features that were constant or had fewer than five values.
    target_ : str
        The target's node: the name of ``y``, or "target".

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from pgmpy_npbn import CopulaRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = CopulaRegressor().fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.4
    True
    >>> model.predict_quantiles(X[300:], [0.05, 0.95]).shape
    (142, 2)
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the graph and its parameters, and return the estimator.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> regressor = CopulaRegressor(n_components=1).fit(X.iloc[:, :3], X["petal width (cm)"])
        >>> regressor.target_
        'petal width (cm)'
        """
        frame = self._read(X, reset=True)
        return self._learn_target(frame, self._read_target(y).astype(np.float64))

    def predict(self, X: Any) -> FloatArray:
        """Return the target's mean in each row.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> regressor = CopulaRegressor(n_components=1).fit(X.iloc[:, :3], X["petal width (cm)"])
        >>> regressor.predict(X.iloc[[0, 100], :3]).round().tolist()
        [0.0, 2.0]
        """
        return self._ask("predict", X)[:, 0]

    def predict_quantiles(self, X: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> FloatArray:
        """Return the target's quantiles, with a row per row of ``X`` and a column per probability.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> regressor = CopulaRegressor(n_components=1).fit(X.iloc[:, :3], X["petal width (cm)"])
        >>> regressor.predict_quantiles(X.iloc[:5, :3], [0.05, 0.95]).shape
        (5, 2)
        """
        return self._ask("predict_quantiles", X, quantiles=quantiles)


class CopulaClassifier(ClassifierMixin, _CopulaPredictor):
    """Predict a class from a network that is learned over the features and the target.

    The parameters, and what the features may be, are as for `CopulaRegressor`.

    Attributes
    ----------
    classes_ : array
    network_ : CopulaBayesianNetwork
    target_ : str
        The target's node, an unordered category.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from pgmpy_npbn import CopulaClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = CopulaClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.predict_proba(X[1::2]).shape
    (89, 3)
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the graph and its parameters, and return the estimator.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> classifier = CopulaClassifier(n_components=1).fit(X, y)
        >>> classifier.classes_.tolist()
        [0, 1, 2]
        """
        frame = self._read(X, reset=True)
        target = self._read_target(y)
        check_classification_targets(target)
        self.classes_, codes = np.unique(target, return_inverse=True)
        return self._learn_target(frame, pd.Categorical.from_codes(codes, self.classes_.tolist()))

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the probability of each of ``classes_`` in each row.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> classifier = CopulaClassifier(n_components=1).fit(X, y)
        >>> classifier.predict_proba(X[:1]).round().tolist()
        [[1.0, 0.0, 0.0]]
        """
        return self._ask("predict_probability", X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> classifier = CopulaClassifier(n_components=1).fit(X, y)
        >>> classifier.predict(X[::50]).tolist()
        [0, 1, 2]
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class CopulaImputer(OneToOneFeatureMixin, TransformerMixin, _CopulaEstimator):
    """Fill missing values from a network that is learned over the columns.

    Parameters
    ----------
    search, dependence, n_components, random_state
        As for `CopulaRegressor`.
    draw : bool, default False
        Fill with random values instead of best guesses. Each call of `transform` draws anew.

    Attributes
    ----------
    network_ : CopulaBayesianNetwork
        It leaves out columns that were constant or had fewer than five values. Those take their commonest value.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgmpy_npbn import CopulaImputer
    >>> X = load_iris().data
    >>> X[0, 2] = float("nan")  # it was 1.4
    >>> bool(1.2 < CopulaImputer().fit_transform(X)[0, 2] < 1.7)
    True
    """

    def __init__(
        self,
        search: Any = None,
        *,
        dependence: str = "auto",
        n_components: Components = None,
        draw: bool = False,
        random_state: Any = 0,
    ) -> None:
        super().__init__(search, dependence=dependence, n_components=n_components, random_state=random_state)
        self.draw = draw

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the graph and its parameters, and return the estimator. ``y`` is ignored.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> len(CopulaImputer(n_components=1).fit(X).network_)
        4
        """
        frame = self._read(X, reset=True)
        self._learn(_without_rare_labels(frame))
        self._rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1, size=2))
        if empty := [name for name, column in frame.items() if not column.count()]:
            raise ValueError(f"Column {empty[0]!r} has no values to learn from. Drop it.")
        self._usual = {name: _usual_value(column) for name, column in frame.items()}
        return self

    def transform(self, X: Any) -> Any:
        """Return ``X`` with its missing values filled: a frame with its dtypes for a frame, and else an array.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> filled = CopulaImputer(n_components=1).fit(X).transform(X.mask(X > 7))
        >>> int(filled.isna().sum().sum())
        0
        """
        frame = self._read(X, reset=False)
        seed = int(self._rng.integers(2**31)) if self.draw else None
        imputed = self.network_.impute(self._evidence(frame), draw=self.draw, seed=seed)
        filled = frame.copy()
        for name, column in frame.items():
            if name in imputed and column.hasnans:
                filled[name] = _filled(column, imputed[name][column.isna().to_numpy()])
            if count := filled[name].isna().sum():  # the network lacks it, or says that it does not apply
                filled[name] = _filled(filled[name], pd.Series([self._usual[name]] * count))
        if _is_frame(X):
            return filled
        return np.array(filled.infer_objects())


def _is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas")


def _usual_value(column: pd.Series) -> Any:
    """The commonest value, or the middle one of several."""
    modes = column.mode()
    return modes.iloc[len(modes) // 2]


def _filled(column: pd.Series, values: pd.Series) -> pd.Series:
    """The column with ``values`` in place of its missing ones, in order."""
    holes = column.isna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(
            [label for label in values.dropna().unique() if label not in column.cat.categories]
        )
    elif holes.all():  # the dtype of an empty column says nothing
        return values.set_axis(column.index)
    filled = column.copy()
    filled[holes] = values.astype(object).astype(column.dtype).array
    return filled


def _without_rare_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy, in which a feature with more labels than a network takes keeps the commonest ones that repeat."""
    frame = frame.copy()
    for name, column in frame.items():
        if pd.api.types.infer_dtype(column) in ("string", "categorical"):
            try:
                ColumnType.of(column)
            except ValueError:
                counts = column.value_counts().head(MAX_LEVELS)
                frame[name] = column.where(column.isin(counts.index[counts > 1]))
    return frame
