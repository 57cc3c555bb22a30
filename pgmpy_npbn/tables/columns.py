"""Kinds of column: how labels, booleans, numbers and times become floats, and how floats become them again."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from pgmpy_npbn.tables import times

FloatArray = NDArray[np.float64]

MAX_LEVELS = 250  # room for the world's countries; the booster holds a level in one byte
NUMERIC_KINDS = "biuf"

_FLOAT64 = np.dtype(np.float64)
_NUMERIC_OBJECTS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
_FEW_LEVELS = 10
_MOST_DECIMALS = 6  # more than that is the output of a calculation, not the precision of a record
_VALUES_IN_CACHE = 1 << 13
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all that a float holds exactly


@dataclass(frozen=True)
class ColumnType:
    """What a column holds.

    Attributes
    ----------
    levels : tuple or None
        The labels of a category or of text, which the codes 0, 1, ... stand for. None for numbers and booleans.
    ordered : bool
        Whether the values have an order. Numbers do.
    dtype : numpy or pandas dtype
    whole : bool
        Whether only whole numbers occur, as in counts that are stored as floats, or dates without a time of day.
    subdivisions : int
        Otherwise, the parts of a unit to which values are recorded: 100 for cents, 24 for hours, and 0 if any value
        occurs. Dates and durations are encoded as days.

    Examples
    --------
    >>> region = ColumnType.of(pd.Series(["south", "north", "south"]))
    >>> region.levels, region.encode(["south", None]).tolist(), list(region.decode([0.0]))
    (('north', 'south'), [1.0, nan], ['north'])
    """

    levels: tuple[Any, ...] | None = None
    ordered: bool = True
    dtype: Any = _FLOAT64
    whole: bool = False
    subdivisions: int = 0

    @classmethod
    def of(cls, column: pd.Series) -> "ColumnType":
        """The type of a column. One that cannot be modelled is refused under the series' name."""
        column = plain_column(column)
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            # Its order places a level that never occurs. Without one, nothing is known of it.
            levels = dtype.categories if dtype.ordered else column.cat.remove_unused_categories().cat.categories
            return cls(_checked_levels(column, levels), bool(dtype.ordered), dtype)
        if (of_times := times.time_dtype(column)) is not None:
            return cls.of_numbers(of_times, times.steps_per_day(column, of_times))
        if dtype.kind not in NUMERIC_KINDS:
            objects = column.dropna().astype(object)
            held = pd.api.types.infer_dtype(objects)
            if held == "string":
                text = dtype if pd.api.types.is_string_dtype(dtype) else np.dtype(object)
                return cls(tuple(sorted(_checked_levels(column, objects.unique()))), False, text)
            dtype = pd.BooleanDtype() if held == "boolean" else _FLOAT64
        values = cls(dtype=dtype).encode(column, column.name)
        return cls.of_numbers(dtype, count_subdivisions(values[:, None])[0])

    @classmethod
    def of_numbers(cls, dtype: Any, subdivisions: int) -> "ColumnType":
        """The type of values that are recorded to these parts of a unit, where 1 means whole numbers."""
        return cls(None, True, dtype, subdivisions == 1, 0 if subdivisions == 1 else subdivisions)

    @cached_property
    def is_time(self) -> bool:
        """Whether the column holds dates (``dtype.kind == "M"``) or durations (``"m"``)."""
        return self.levels is None and self.dtype.kind in times.TIME_KINDS

    @property
    def n_scores(self) -> int:
        """How many normal scores stand for a value: one, or one fewer than an unordered category's levels."""
        return 1 if self.levels is None or self.ordered else max(len(self.levels) - 1, 1)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether the column is float32 or float16, whose values `encode` reads as the decimals that were typed."""
        return is_narrow_float(_numpy_dtype(self.dtype))

    def encode(self, values: Any, name: Hashable = None) -> FloatArray:
        """A sequence of values as floats: labels as their codes, and NaN where missing. ``name`` is for errors."""
        column = plain_column(values if isinstance(values, pd.Series) else pd.Series(values))
        if self.levels is not None:
            return self._codes(column, self.levels, name)
        if self.is_time:
            return times.to_days(column, self.dtype, self.whole, name)
        floats = _as_floats(column, name)
        for dtype in {_numpy_dtype(self.dtype), _numpy_dtype(column.dtype)}:
            if is_narrow_float(dtype):
                floats = _as_typed(floats, dtype)
        return floats

    def rounded(self, floats: FloatArray, low: float = -np.inf, high: float = np.inf) -> FloatArray | None:
        """The nearest values from ``low`` to ``high`` that the column could record, or None if there is none."""
        steps = self._steps
        if not steps:
            return floats
        first, last = np.rint(low * steps), np.rint(high * steps)
        first, last = first + (first / steps < low), last - (last / steps > high)
        return None if first > last else np.asarray(np.rint(floats * steps).clip(first, last) / steps + 0.0)  # no -0.0

    def shown(self, floats: FloatArray) -> Any:
        """Figures such as means and quantiles: labels, dates or durations where the column holds those, else floats."""
        if self.is_time and self.dtype.kind == "m":
            return times.as_durations(floats)
        return self.decode(floats) if self.is_time or self.levels is not None else floats

    def decode(self, floats: ArrayLike) -> Any:
        """Floats as an array with the column's dtype and precision. It is nullable if it must hold NaN."""
        floats = np.asarray(floats, dtype=np.float64)
        missing, dtype = np.isnan(floats), _numpy_dtype(self.dtype)
        if self.levels is not None:
            codes = np.where(missing, -1, np.rint(floats)).astype(np.int64)
            found = pd.Series(list(self.levels), dtype=self.dtype).array.take(codes, allow_fill=True)
            # Only in an index does text stay of dtype object on its way into a frame.
            return pd.Index(found, dtype=object) if pd.api.types.is_object_dtype(self.dtype) else found
        if self.is_time:
            return times.from_days(floats, self.dtype, self._steps, self.whole)
        if self._steps:
            floats = np.rint(floats * self._steps) / self._steps + 0.0  # not -0.0
        if dtype.kind == "f":
            plain = floats.astype(dtype, copy=False)
        else:
            low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            highest = float(high) if float(high) <= high else np.nextafter(float(high), 0)
            plain = np.where(missing, 0, floats).clip(low, highest).astype(dtype)
        if isinstance(self.dtype, np.dtype) and (dtype.kind == "f" or not missing.any()):
            return plain
        nullable = pd.array(plain) if isinstance(self.dtype, np.dtype) else pd.array(plain, dtype=self.dtype)
        nullable[missing] = pd.NA
        return nullable

    @cached_property
    def _steps(self) -> int:
        return self.subdivisions or int(self.whole or _numpy_dtype(self.dtype).kind in "biu")

    @staticmethod
    def _codes(column: pd.Series, levels: tuple[Any, ...], name: Hashable) -> FloatArray:
        positions, found = column.factorize()
        known = {level: float(code) for code, level in enumerate(levels)}
        for label in found:
            if label not in known:
                owner = "" if name is None else f" of {name!r}"
                raise ValueError(f"Unknown level {label!r}{owner}. There are: {', '.join(map(repr, levels))}.")
        return np.asarray(np.array([*(known[label] for label in found), np.nan])[positions])


NUMBER = ColumnType()


def plain_column(column: pd.Series) -> pd.Series:
    """A sparse column as a dense one, an Arrow dictionary as a category, and periods as their first moments."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.start_time
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        return pd.Series(pa.array(column).to_pandas().array, column.index, name=column.name)
    return column


def count_subdivisions(values: FloatArray) -> list[int]:
    """Per column, ten to the power of its decimals, or 0 if it has more than `_MOST_DECIMALS`."""
    powers = _POWERS_OF_TEN[: _MOST_DECIMALS + 1]

    def fit(numbers: FloatArray, power: Any) -> Any:
        with np.errstate(over="ignore", invalid="ignore"):
            return ~(np.abs(np.rint(numbers * power) / power - numbers) > 0).any(axis=0)

    heads = fit(values[:32, :, None], powers)  # clears nearly every column that was never rounded
    return [
        next((int(power) for power in powers[possible] if fit(column, power)), 0)
        for column, possible in zip(values.T, heads, strict=True)
    ]


def is_narrow_float(dtype: Any) -> bool:
    """Whether this numpy dtype is float16 or float32."""
    return bool(dtype.kind == "f" and dtype.itemsize < _FLOAT64.itemsize)


def _numpy_dtype(dtype: Any) -> np.dtype[Any]:
    plain = getattr(dtype, "numpy_dtype", dtype)
    return plain if isinstance(plain, np.dtype) else np.dtype(object)


def _as_typed(floats: FloatArray, dtype: np.dtype[Any]) -> FloatArray:
    """Turn float32's 0.300000012 back into the 0.3 that it stands for, so that it equals a 0.3 in a question."""
    typed = floats.copy()
    with np.errstate(all="ignore"):
        for start in range(0, len(typed), _VALUES_IN_CACHE):
            block = typed[start : start + _VALUES_IN_CACHE]
            narrow = block.astype(dtype)
            places = np.finfo(dtype).precision - np.floor(np.log10(np.abs(narrow), dtype=np.float32))
            places, is_narrow = np.fmin(places, len(_POWERS_OF_TEN)).astype(np.intp), narrow == block
            scales = [_POWERS_OF_TEN.take(places - fewer, mode="clip") for fewer in (0, 1)]
            for decimal in [np.rint(block * scale) / scale for scale in scales]:  # the shorter one wins
                block[:] = np.where(is_narrow & (decimal.astype(dtype) == narrow), decimal, block)
    return typed


def _checked_levels(column: pd.Series, levels: Any) -> tuple[Any, ...]:
    advice = "If it is an ID or free text, drop it. Otherwise merge rare levels, or convert it to numbers or dates."
    if len(levels) > MAX_LEVELS:
        raise ValueError(f"Column {column.name!r} has {len(levels):,} levels, and the limit is {MAX_LEVELS}. {advice}")
    if (found := column.nunique()) > max(_FEW_LEVELS, column.count() / 2):
        raise ValueError(f"Column {column.name!r} has {found} levels in only {column.count()} values. {advice}")
    return tuple(levels.tolist())


def _as_floats(column: pd.Series, name: Hashable) -> FloatArray:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if column.dtype.kind not in NUMERIC_KINDS:
        objects = column.dropna().astype(object)
        if pd.api.types.infer_dtype(objects) not in _NUMERIC_OBJECTS:
            stray = next((value for value in objects if not isinstance(value, Real | np.bool_)), None)
            cause = f"Column {name!r} is not numeric: it holds {stray!r}"
            if not isinstance(stray, Hashable):  # scikit-learn's checks ask for this type and wording
                raise TypeError(f"{cause}. The argument must be a string or a number in every cell.")
            if stray is not None:
                raise ValueError(f"{cause}. Convert it to numbers, or to labels with astype('category').")
        column = column.astype(object)
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
