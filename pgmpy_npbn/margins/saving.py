"""The saved form of a margin: structs that hold data only."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd
from scipy import stats

from pgmpy_npbn.margins.base import Margin
from pgmpy_npbn.margins.constant import ConstantMargin
from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.margins.nominal import NominalMargin
from pgmpy_npbn.margins.parametric import ParametricMargin
from pgmpy_npbn.margins.ranks import RankedValues
from pgmpy_npbn.margins.scipy_variables import mixed_parts, mixture_of
from pgmpy_npbn.margins.steps import Steps
from pgmpy_npbn.tables import ColumnType
from pgmpy_npbn.tables.columns import NUMERIC_KINDS
from pgmpy_npbn.tables.times import FINEST, TIME_KINDS

_Number = float | Literal["inf", "-inf"]  # JSON has no infinity
_BASES = (stats.rv_continuous, stats.rv_discrete)


class _Interval(msgspec.Struct):
    """A label as `pandas.cut` makes them."""

    left: int | _Number
    right: int | _Number
    closed: Literal["left", "right", "both", "neither"]


_Label = str | bool | int | float | _Interval


class _Column(msgspec.Struct, omit_defaults=True):
    dtype: str
    whole: bool = False
    ordered: bool = True
    levels: list[_Label] | None = None
    categories: list[_Label] | None = None
    subdivisions: Annotated[int, msgspec.Meta(ge=0, le=FINEST)] = 0


class _Ranks(msgspec.Struct, tag="empirical"):
    """Format 1's margin, which has neither atoms nor tails."""

    values: list[float]
    first_ranks: list[int]
    last_ranks: list[int]


class _Steps(msgspec.Struct, tag="steps"):
    column: _Column
    n: int
    limits: tuple[_Number, _Number]
    values: list[float]
    start: list[float]
    end: list[float]
    atoms: list[int]


class _Nominal(msgspec.Struct, tag="nominal"):
    column: _Column
    thresholds: list[float]


class _Constant(msgspec.Struct, tag="constant"):
    column: _Column
    value: float


class _Scipy(msgspec.Struct, tag="scipy"):
    name: str
    args: list[_Number]
    kwds: dict[str, _Number]


class _Mixture(msgspec.Struct, tag="mixture"):
    parts: Annotated[list[_Scipy], msgspec.Meta(min_length=1, max_length=100)]
    weights: list[float]


SavedMargin = _Ranks | _Steps | _Nominal | _Constant | _Scipy | _Mixture


def encode_margin(name: Hashable, margin: Margin) -> SavedMargin:
    """The struct that `decode_margin` turns back into the margin of the variable ``name``."""
    if isinstance(margin, EmpiricalMargin):
        values, start, end, is_atom, n = margin.steps
        limits = _encode_number(margin.limits[0]), _encode_number(margin.limits[1])
        arrays = values.tolist(), start.tolist(), end.tolist(), np.flatnonzero(is_atom).tolist()
        return _Steps(_encode_column(name, margin.column_type), n, limits, *arrays)
    if isinstance(margin, NominalMargin):
        return _Nominal(_encode_column(name, margin.column_type), margin.thresholds.tolist())
    if isinstance(margin, ConstantMargin):
        return _Constant(_encode_column(name, margin.column_type), margin.constant)
    if isinstance(margin, ParametricMargin):
        if mixed := mixed_parts(margin.distribution):
            return _Mixture([_encode_frozen(part) for part in mixed[0]], mixed[1])
        family = getattr(margin.distribution, "dist", None)
        if family and isinstance(getattr(stats, str(family.name), None), type(family)) and type(family) not in _BASES:
            return _encode_frozen(margin.distribution)
    raise ValueError(
        f"Cannot save the margin of {name!r}: it is not one of scipy.stats' own, or a Mixture of Normal and "
        "Uniform parts. Use pickle."
    )


def decode_margin(saved: SavedMargin | None) -> Margin:
    """A saved margin of any format. A damaged one raises `ValueError` or `TypeError` with the cause."""
    match saved:
        case _Steps():
            return _decode_steps(saved)
        case _Ranks():
            return _decode_ranks(saved)
        case _Nominal():
            column = _decode_column(saved.column)
            require(1 < column.n_scores == len(saved.thresholds), "a category's levels and thresholds do not match")
            return NominalMargin(saved.thresholds, column)
        case _Constant():
            column = _decode_column(saved.column)
            require(column.levels is None or saved.value in range(len(column.levels)), "a constant is no level")
            return ConstantMargin(saved.value, column)
        case _Scipy():
            return ParametricMargin(_decode_frozen(saved))
        case _Mixture():
            require(all(part.name in ("norm", "uniform") for part in saved.parts), "a mixture has an unknown part")
            return ParametricMargin(mixture_of([_decode_frozen(part) for part in saved.parts], saved.weights))
    raise ValueError("a margin is missing")


def _encode_frozen(given: Any) -> _Scipy:
    kwds = {key: _encode_number(value) for key, value in given.kwds.items()}
    return _Scipy(given.dist.name, [_encode_number(value) for value in given.args], kwds)


def _decode_frozen(saved: _Scipy) -> Any:
    family: Any = getattr(stats, saved.name, None)
    require(isinstance(family, _BASES), f"scipy.stats has no distribution {saved.name!r}")
    return family(*map(float, saved.args), **{key: float(value) for key, value in saved.kwds.items()})


def _decode_ranks(saved: _Ranks) -> Margin:
    values = np.array(saved.values)
    first, last = np.array(saved.first_ranks, dtype=np.int64), np.array(saved.last_ranks, dtype=np.int64)
    require(2 <= len(values) == len(first) == len(last), "a margin's values and ranks do not match")
    rising = (np.diff(values) > 0).all() and first[0] == 1 and (last >= first).all() and (first[1:] > last[:-1]).all()
    require(rising, "a margin is out of order")
    return EmpiricalMargin(Steps.of_ranks(RankedValues(values, first, last)))


def _decode_steps(saved: _Steps) -> Margin:
    values, start, end = np.array(saved.values), np.array(saved.start), np.array(saved.end)
    require(2 <= len(values) == len(start) == len(end) <= saved.n, "a margin's values and probabilities do not match")
    is_atom, (low, high) = np.isin(np.arange(len(values)), saved.atoms), map(float, saved.limits)
    probabilities = np.concatenate([[0], np.column_stack([start, end]).ravel(), [1]])
    rising = (np.diff(values) > 0).all() and (np.diff(probabilities) >= 0).all()
    require(rising and low <= values[0] and values[-1] <= high, "a margin is out of order")
    require(np.where(is_atom, start < end, (start > 0) & (end < 1)).all(), "a margin has an impossible value")
    column = _decode_column(saved.column)
    if column.levels is not None:
        are_codes = is_atom.all() and np.isin(values, np.arange(len(column.levels))).all()
        require(are_codes and column.n_scores == 1, "a margin's values and levels do not match")
    return EmpiricalMargin(Steps(values, start, end, is_atom, saved.n), (low, high), column)


def _encode_column(name: Hashable, column: ColumnType) -> _Column:
    dtype = str(column.dtype)
    if column.is_time and "(" in dtype:  # one of dateutil's objects
        raise ValueError(f"Cannot save the time zone of {name!r}. Give it by name, as in tz_convert('Europe/Paris').")
    saved = _Column(dtype, column.whole, column.ordered, subdivisions=column.subdivisions)
    if column.levels is not None:
        saved.levels = [_encode_label(name, label) for label in column.levels]
    if isinstance(column.dtype, pd.CategoricalDtype):
        saved.categories = [_encode_label(name, label) for label in column.dtype.categories.tolist()]
    return saved


def _decode_column(saved: _Column) -> ColumnType:
    if saved.categories is None:
        dtype = pd.api.types.pandas_dtype(saved.dtype)
    else:
        dtype = pd.CategoricalDtype([_decode_label(label) for label in saved.categories], saved.ordered)
    if saved.levels is None:
        require(dtype.kind in NUMERIC_KINDS + TIME_KINDS, f"numbers cannot have the type {saved.dtype!r}")
        return ColumnType(dtype=dtype, whole=saved.whole, subdivisions=saved.subdivisions)
    levels = tuple(map(_decode_label, saved.levels))
    require(len(set(levels)) == len(levels), "a level is repeated")
    return ColumnType(levels, saved.ordered, dtype)


def _encode_label(name: Hashable, label: Any) -> _Label:
    if isinstance(label, pd.Interval) and isinstance(label.left, int | float | np.number):
        left, right = (
            int(end) if isinstance(end, int | np.integer) else _encode_number(float(end))
            for end in (label.left, label.right)
        )
        return _Interval(left, right, label.closed)
    plain = label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label
    if not isinstance(plain, str | int | float) or (isinstance(plain, float) and np.isinf(plain)):
        raise ValueError(f"Cannot save the level {label!r} of {name!r}: it is not text or a number. Use pickle.")
    return plain


def _decode_label(label: _Label) -> Any:
    if not isinstance(label, _Interval):
        return label
    left, right = (float(end) if isinstance(end, str) else end for end in (label.left, label.right))
    return pd.Interval(left, right, label.closed)


def _encode_number(value: float) -> _Number:
    return float(value) if np.isfinite(value) else "inf" if value > 0 else "-inf"


def require(condition: Any, otherwise: str) -> None:
    """Refuse a damaged file, with this cause."""
    if not condition:
        raise ValueError(otherwise)
