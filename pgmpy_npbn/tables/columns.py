"""Kinds of column: how labels, booleans and numbers become floats, and how floats become them again."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]

MAX_LEVELS = 100
NUMERIC_KINDS = "biuf"

_FLOAT64 = np.dtype(np.float64)
_NUMERIC_OBJECTS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
_FEW_LEVELS = 10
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
        Whether only whole numbers occur, as in counts that are stored as floats.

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

    @classmethod
    def of(cls, column: pd.Series) -> "ColumnType":
        """The type of a column. One that cannot be modelled is refused under the series' name."""
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            # Its order places a level that never occurs. Without one, nothing is known of it.
            levels = dtype.categories if dtype.ordered else column.cat.remove_unused_categories().cat.categories
            return cls(_checked_levels(column, levels), bool(dtype.ordered), dtype)
        if dtype.kind not in NUMERIC_KINDS:
            objects = column.dropna().astype(object)
            held = pd.api.types.infer_dtype(objects)
            if held == "string":
                text = dtype if pd.api.types.is_string_dtype(dtype) else np.dtype(object)
                return cls(tuple(sorted(_checked_levels(column, objects.unique()))), False, text)
            dtype = pd.BooleanDtype() if held == "boolean" else _FLOAT64
        values = _as_floats(column, column.name)
        return cls(dtype=dtype, whole=bool(are_whole(values[:, None])[0]))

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
        column = values if isinstance(values, pd.Series) else pd.Series(values)
        if self.levels is not None:
            return self._codes(column, self.levels, name)
        floats = _as_floats(column, name)
        for dtype in {_numpy_dtype(self.dtype), _numpy_dtype(column.dtype)}:
            if is_narrow_float(dtype):
                floats = _as_typed(floats, dtype)
        return floats

    def decode(self, floats: ArrayLike) -> Any:
        """A sequence of floats as a numpy or pandas array of the column's dtype, nullable if it must hold NaN."""
        floats = np.asarray(floats, dtype=np.float64)
        missing, dtype = np.isnan(floats), _numpy_dtype(self.dtype)
        if self.levels is not None:
            codes = np.where(missing, -1, np.rint(floats)).astype(np.int64)
            found = pd.Series(list(self.levels), dtype=self.dtype).array.take(codes, allow_fill=True)
            # Only in an index does text stay of dtype object on its way into a frame.
            return pd.Index(found, dtype=object) if pd.api.types.is_object_dtype(self.dtype) else found
        if self.whole or dtype.kind != "f":
            floats = np.rint(floats) + 0.0  # not -0.0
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


def are_whole(values: FloatArray) -> NDArray[np.bool_]:
    """Per column, whether every value is a whole number or missing."""
    head = values[:32]  # clears nearly every column of measurements
    whole = np.asarray(~(np.floor(head) < head).any(axis=0))
    for index in np.flatnonzero(whole):
        whole[index] = not (np.floor(values[:, index]) < values[:, index]).any()
    return whole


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
    advice = "If it is an ID or free text, drop it. Otherwise merge its rare levels, or convert it to numbers."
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
                raise ValueError(f"{cause}. Drop it, or convert it to numbers.")
        column = column.astype(object)
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
