"""The border: users' frames and arrays in, checked names and floats out."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgmpy_npbn.tables.columns import NUMBER, NUMERIC_KINDS, count_subdivisions, is_narrow_float
from pgmpy_npbn.tables.columns import ColumnType as ColumnType

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.int64]

MAX_VARIABLES = 2_000
MAX_CELLS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of finite floats, with NaN for a missing value. It may share the user's memory: never write.

    Labels are held as their codes. Without ``types``, every column holds numbers.
    """

    names: list[Hashable]
    values: FloatArray
    types: Sequence[ColumnType] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", list(self.types) or [NUMBER] * len(self.names))

    def counted(self, weights: FloatArray | None) -> "Table":
        """Without the rows of weight 0."""
        return self if weights is None or weights.all() else Table(self.names, self.values[weights > 0], self.types)


ONE_EMPTY_ROW = Table([], np.empty((1, 0)))


def read_table(
    data: Any, columns: Iterable[Hashable] | None = None, types: Sequence[ColumnType] | None = None
) -> Table:
    """Read all the columns of a frame or array, or just ``columns``, in that order.

    ``types`` has one entry per column read, as a fitted network knows them. By default they are recognised.
    """
    names = None if columns is None else list(columns)
    shape: Any = getattr(data, "shape", ())
    if len(shape) == 2:  # before anything is converted or copied
        refuse_oversize(shape[0], shape[1] if names is None else len(names))
    frame = as_frame(data)
    present = frame.columns.tolist()
    names = present if names is None else names
    refuse_oversize(len(frame), len(names))
    if not frame.columns.is_unique:
        _refuse_repeats(present, names)
    if names != present:
        if types is not None and (absent := [name for name in names if name not in frame.columns]):
            raise ValueError(f"The data lacks the model's columns {absent}. Add them, as NaN if they are unknown.")
        require_known(names, present, "column")
        frame = frame[names]

    dtypes = frame.dtypes.tolist()
    if all(map(_is_plain, {*dtypes})) and all(kind.levels is None and _is_plain(kind.dtype) for kind in types or ()):
        values = frame.to_numpy(dtype=np.float64)
        if types is None:
            types = list(map(ColumnType.of_numbers, dtypes, count_subdivisions(values)))
    else:
        series = [column for _, column in frame.items()]
        types = types or [ColumnType.of(column) for column in series]
        values = np.empty(frame.shape, order="F")
        for out, name, kind, column in zip(values.T, names, types, series, strict=True):
            out[:] = kind.encode(column, name)
    infinite = np.isinf(values)
    if infinite.any():
        name = names[int(infinite.any(axis=0).argmax())]
        raise ValueError(f"Column {name!r} has infinite values. Replace them with numbers, or with NaN if unknown.")
    return Table(names, values, types)


def read_weights(sample_weight: Any, n_rows: int) -> FloatArray | None:
    """Survey weights scaled to a mean of 1, or None if every row counts alike. A weight may be 0."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold a number for every row.") from None
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must hold one number per row: its shape is {weights.shape}, not ({n_rows},).")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative, with no missing values.")
    if not weights.any():
        raise ValueError("sample_weight must hold at least one weight above zero.")
    weights = weights / weights.max()
    return None if weights.min() == 1 else np.asarray(weights / weights.mean())


def effective_size(weights: FloatArray) -> Any:
    """Along the last axis, the number of equally weighted rows that would be worth as much (Kish)."""
    return weights.sum(axis=-1) ** 2 / np.vecdot(weights, weights)


def read_groups(groups: Any, n_rows: int) -> IntArray | None:
    """Number the groups from 0, in the order in which they first appear."""
    if groups is None:
        return None
    if np.ndim(groups) != 1 or len(groups) != n_rows:
        raise ValueError(f"groups must hold one label for each of the {n_rows} rows, but has shape {np.shape(groups)}.")
    codes, labels = pd.factorize(pd.Series(groups))
    if codes.min() < 0:
        raise ValueError(f"groups has no label for the row at position {codes.argmin()}.")
    if len(labels) < 2:
        raise ValueError("groups has one label only, so every resample would be the same. At least 2 are needed.")
    return np.asarray(codes, dtype=np.int64)


def require_known(names: Iterable[Hashable], known: Collection[Hashable], what: str = "variable") -> None:
    """Refuse the first of ``names`` that is not ``known``, and suggest the nearest one.

    Examples
    --------
    >>> require_known(["rian"], ["rain", "flow"])
    Traceback (most recent call last):
    ValueError: Unknown variable 'rian'. Did you mean 'rain'?
    """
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


def _is_plain(dtype: Any) -> bool:
    """Whether a cast to float64 is all that this dtype needs."""
    return isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_KINDS and not is_narrow_float(dtype)


def _refuse_repeats(present: list[Hashable], wanted: list[Hashable]) -> None:
    times = Counter(present)
    for name in wanted:
        if times[name] > 1:
            raise ValueError(f"Column {name!r} appears {times[name]} times. Give each column a name of its own.")


def refuse_oversize(n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limits. Call it before the table is allocated."""
    if n_columns > MAX_VARIABLES:
        raise ValueError(
            f"The data has {n_columns:,} columns, and the limit is {MAX_VARIABLES:,}. Are rows and columns swapped?"
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The data has {n_rows:,} x {n_columns:,} values, and the limit is {MAX_CELLS:,}. Sample the rows."
        )
