"""Dates and durations as numbers of days, and back. A date counts from 1 January 1970."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

TIME_KINDS = "Mm"

_SECONDS = 86_400
_PER_DAY = {"D": 1, "h": 24, "min": 1_440, "s": _SECONDS} | {
    unit: _SECONDS * 1000**power for power, unit in enumerate(["ms", "us", "ns"], 1)
}
FINEST = _PER_DAY["ns"]
_DATES = {"date", "datetime", "datetime64"}
_DURATIONS = {"timedelta", "timedelta64"}
_MOST_TICKS = 2.0**63 - 2.0**48  # leaves room for a time zone's offset


def time_dtype(column: pd.Series) -> Any:
    """The dtype in which a column of dates or durations is given back, and None for any other column."""
    if column.dtype.kind in TIME_KINDS:
        return column.dtype
    held = pd.api.types.infer_dtype(column) if column.dtype == object else None
    if held == "date":
        return pd.ArrowDtype(pa.date32())  # whose values are `datetime.date` objects again
    if held not in _DATES | _DURATIONS:
        return None
    zones = {str(getattr(value, "tzinfo", None)) for value in column.dropna()}
    return (pd.to_timedelta(column) if held in _DURATIONS else pd.to_datetime(column, utc=len(zones) > 1)).dtype


def steps_per_day(column: pd.Series, dtype: Any) -> int:
    """The coarsest unit in which every value is whole: 1 for days, 24 for hours, and so on."""
    times = _as_times(column.dropna(), dtype, column.name)
    if zone_of(dtype) is not None:
        if not (times.tz_localize(None).asi8 % _PER_DAY[times.unit]).any():
            return 1
        least = _PER_DAY["h"]  # with 1, `to_days` would read the local calendar
    else:
        least = 1
    ticks = _PER_DAY[times.unit]
    return next(steps for steps in _PER_DAY.values() if steps >= least and not (times.asi8 % (ticks // steps)).any())


def to_days(column: pd.Series, dtype: Any, whole: bool, name: Hashable) -> NDArray[np.float64]:
    """Values as days. ``whole`` days are those of the local calendar, which summer time does not shift."""
    times = _as_times(column, dtype, name)
    if whole and zone_of(dtype) is not None:
        times = times.tz_localize(None)
    return np.where(times.isna(), np.nan, times.asi8 / _PER_DAY[times.unit])


def from_days(days: NDArray[np.float64], dtype: Any, steps: int, whole: bool) -> Any:
    """The inverse of `to_days`, to the nearest of ``steps`` parts of a day."""
    plain = dtype.numpy_dtype if isinstance(dtype, pd.ArrowDtype) else dtype.base
    unit = np.datetime_data(plain)[0]
    steps = min(steps or FINEST, _PER_DAY[unit])
    ticks, missing = _PER_DAY[unit] // steps, np.isnan(days)
    counts = np.rint(np.where(missing, 0, days) * steps).clip(-_MOST_TICKS / ticks, _MOST_TICKS / ticks)
    times = pd.Index((counts.astype(np.int64) * ticks).view(plain)).where(~missing)
    if (zone := zone_of(dtype)) is not None:
        times = _localized(times, zone) if whole else times.tz_localize("UTC").tz_convert(zone)
    return times.array.astype(dtype)


def as_durations(days: NDArray[np.float64]) -> Any:
    """Days as durations, to the microsecond."""
    return from_days(days, np.dtype("m8[us]"), _PER_DAY["us"], False)


def _as_times(column: pd.Series, dtype: Any, name: Hashable) -> Any:
    """An index of dates in the zone of ``dtype``, or of durations. A date without a zone is local to that zone."""
    is_date, zone, own = dtype.kind == "M", zone_of(dtype), time_dtype(column)
    if column.isna().all():
        return pd.DatetimeIndex([pd.NaT] * len(column), tz=zone)
    if own is None or own.kind != dtype.kind:
        wanted = "dates, such as pd.Timestamp('2024-03-01')" if is_date else "durations, such as pd.Timedelta('3 days')"
        raise ValueError(f"{name!r} takes {wanted}, got {column.dropna().tolist()[0]!r}.")
    if not is_date:
        return pd.TimedeltaIndex(column.astype(own))
    if isinstance(own, pd.ArrowDtype):
        column = pa.array(column.astype(own)).to_pandas(date_as_object=False)
    times = pd.DatetimeIndex(pd.to_datetime(column, utc=zone_of(own) is not None))
    if zone is not None:
        return _localized(times, zone) if times.tz is None else times.tz_convert(zone)
    if times.tz is not None:
        raise ValueError(f"The dates of {name!r} have no time zone, and {column.dropna().iloc[0]!r} has one.")
    return times


def _localized(times: Any, zone: Any) -> Any:
    return times.tz_localize(zone, ambiguous=np.ones(len(times), dtype=bool), nonexistent="shift_forward")


def zone_of(dtype: Any) -> Any:
    """The time zone of a pandas or Arrow dtype, or None."""
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
