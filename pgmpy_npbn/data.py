"""The border: users' frames and arrays in, checked names and floats out."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.int64]

MAX_VARIABLES = 2_000
MAX_CELLS = 1_000_000_000

_NUMERIC_KINDS = "biuf"
_NUMERIC_OBJECTS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}


class Table(NamedTuple):
    """Named columns of finite floats, with NaN for a missing value. It may share the user's memory: never write."""

    names: list[Hashable]
    values: FloatArray


def read_table(data: Any, columns: Iterable[Hashable] | None = None) -> Table:
    """Read all the columns of a frame or array, or just ``columns``, in that order."""
    frame = as_frame(data)
    present = frame.columns.tolist()
    names = present if columns is None else list(columns)
    if not frame.columns.is_unique:
        _refuse_repeats(present, names)
    if names != present:
        require_known(names, present, "column")
        frame = frame[names]
    _refuse_oversize(*frame.shape)

    if not all(isinstance(dtype, np.dtype) and dtype.kind in _NUMERIC_KINDS for dtype in frame.dtypes):
        frame = pd.DataFrame({index: _as_floats(name, frame.iloc[:, index]) for index, name in enumerate(names)})
    values = frame.to_numpy(dtype=np.float64)
    infinite = np.isinf(values)
    if infinite.any():
        name = names[int(infinite.any(axis=0).argmax())]
        raise ValueError(f"Column {name!r} has infinite values. Replace them with numbers, or with NaN if unknown.")
    return Table(names, values)


def require_known(names: Iterable[Hashable], known: Collection[Hashable], what: str = "variable") -> None:
    """Refuse the first of ``names`` that is not ``known``, and suggest the nearest one."""
    for name in names:
        if name not in known:
            spellings = {str(option).casefold(): option for option in known}
            nearest = get_close_matches(str(name).casefold(), spellings, n=1)
            listing = ", ".join(map(repr, list(known)[:20])) + (", ..." if len(known) > 20 else "")
            hint = f"Did you mean {spellings[nearest[0]]!r}?" if nearest else f"There are: {listing}."
            raise ValueError(f"Unknown {what} {name!r}. {hint}")


def require_count(name: str, given: Any, least: int, most: int) -> None:
    """Refuse an option that is not a whole number in its range."""
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, got {given!r}.")


def require_level(level: float) -> None:
    """Refuse a confidence level outside (0, 1)."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, got {level!r}.")


def as_frame(data: Any) -> pd.DataFrame:
    """A frame as it is, and an array as a frame with the columns x0, x1, ..."""
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):  # Polars and Arrow tables have names of their own
        return data.to_pandas()
    array = np.asanyarray(data)  # keeps a mask, which pandas turns into NaN
    if array.ndim != 2:
        raise ValueError(
            f"Expected a frame or a dense 2-D array with a column per variable, got {type(data).__name__} "
            f"of shape {array.shape}. Reshape your data; sparse matrices are not supported."
        )
    return pd.DataFrame(array, columns=[f"x{index}" for index in range(array.shape[1])], copy=False)


def labels(names: list[Hashable]) -> pd.Index:
    """Names as an axis, in which a tuple stays one name."""
    return pd.Index(names, tupleize_cols=False)


def _as_floats(name: Hashable, column: pd.Series) -> FloatArray:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if column.dtype.kind not in _NUMERIC_KINDS and pd.api.types.infer_dtype(column) not in _NUMERIC_OBJECTS:
        stray = next((value for value in column.dropna() if not isinstance(value, Real)), None)
        cause = f"Column {name!r} is not numeric: it " + (
            f"has type {column.dtype}" if stray is None else f"holds {stray!r}"
        )
        if not isinstance(stray, Hashable):  # scikit-learn's checks ask for this type and wording
            raise TypeError(f"{cause}. The argument must be free of strings and containers, with a number per cell.")
        raise ValueError(f"{cause}. Drop it, or convert it to numbers.")
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))


def _refuse_repeats(present: list[Hashable], wanted: list[Hashable]) -> None:
    times = Counter(present)
    for name in wanted:
        if times[name] > 1:
            raise ValueError(f"Column {name!r} appears {times[name]} times. Give each column a name of its own.")


def _refuse_oversize(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_VARIABLES:
        raise ValueError(
            f"The data has {n_columns:,} columns, and the limit is {MAX_VARIABLES:,}. Are rows and columns swapped?"
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The data has {n_rows:,} x {n_columns:,} values, and the limit is {MAX_CELLS:,}. Sample the rows."
        )
