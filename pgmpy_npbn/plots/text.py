"""Names and numbers as the plots and the pages write them."""

import math
import textwrap
from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmpy_npbn.tables import ColumnType

_TIME_UNITS = {"days": 1, "h": 24, "min": 1_440, "s": 86_400, "ms": 86_400_000}


def wrapped(name: Hashable, width: int = 22) -> str:
    return textwrap.fill(str(name), width)


def shortened(name: Hashable, width: int) -> str:
    """One line of at most `width` characters. The middle goes, since names tend to differ at their ends."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def signed(value: float, decimals: int = 2) -> str:
    """A number with its sign, and a true minus."""
    return f"{value:+z.{decimals}f}".replace("-", "−")


def decimals_for(spread: float) -> int:
    """Enough decimals to tell apart the values of a variable with this standard deviation."""
    if not spread > 0:
        return 2
    return 0 if spread >= 100 else max(1, 1 - math.floor(math.log10(spread)))


def level_text(level: Hashable) -> str:
    """A category's label. A level that is a number loses its rounding noise."""
    return f"{level:g}" if isinstance(level, float) else str(level)


def duration_text(days: float, spread: float) -> str:
    """A duration in the largest unit that suits its variable's spread, written as evidence is."""
    unit, per_day = next((pair for pair in _TIME_UNITS.items() if spread * pair[1] >= 2), ("ms", _TIME_UNITS["ms"]))
    return f"{days * per_day:z.{0 if spread * per_day >= 20 else 1}f} {unit}"


def time_text(days: float, kind: ColumnType, spread: float) -> str:
    """A date or a duration, written as evidence is. A date has a time of day only if its spread is a few days."""
    if kind.dtype.kind == "m":
        return duration_text(days, spread)
    form = "%Y-%m-%d" + ("" if kind.whole or spread >= 5 else " %H:%M" if spread >= 0.01 else " %H:%M:%S")
    return str(pd.Timestamp(kind.shown(np.array([days]))[0]).strftime(form))
