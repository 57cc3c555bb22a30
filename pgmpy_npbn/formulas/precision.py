"""How finely a column of numbers was written down."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.tables import ColumnType, FloatArray

SIX_DIGITS = 5e-6  # what printing, or a float32 on the way, may have cost

_ROWS_LOOKED_AT = 64
_SCALES = 10.0 ** np.arange(9)[:, None]
_FEW_COUNTS = 20  # whole numbers of a narrower range are counts, in which half a unit of rounding would fit any line


class Precision(NamedTuple):
    """The column's ``decimals``, or None if it is not rounded. An ``exact`` one holds counts, not rounded numbers."""

    decimals: int | None
    exact: bool = False

    @classmethod
    def of(cls, column: FloatArray, kind: ColumnType) -> "Precision":
        if kind.whole or kind.levels is not None:
            width = np.fmax.reduce(column, initial=np.nan) - np.fmin.reduce(column, initial=np.nan)
            return cls(0, exact=not width > _FEW_COUNTS)
        if kind.subdivisions or kind.is_time:
            return cls(None if kind.is_time else round(np.log10(kind.subdivisions)))
        # The type knows neither of more than six decimals, nor of cents that have passed through a float32.
        values = np.unique(column[: 16 * _ROWS_LOOKED_AT])
        values = values[~np.isnan(values)][:: len(values) // _ROWS_LOOKED_AT + 1]
        with np.errstate(all="ignore"):
            rounded, sizes = np.rint(values * _SCALES) / _SCALES, np.abs(values) * _SCALES
            fits = (np.abs(rounded - values) <= 1e-13 * np.abs(values)) & (sizes < 1e11)
            fits |= (rounded.astype(np.float32) == values) & (sizes < 1e6)
        found = np.flatnonzero(fits[1:].all(axis=1))
        return cls(int(found[0]) + 1 if found.size else None)

    @property
    def unit(self) -> float:
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def rounding(self, text: str) -> str:
        """A formula, rounded as the column is."""
        if self.decimals is None:
            return text
        return f"round({text}, {self.decimals})" if self.decimals else f"round({text})"

    def errors(self, values: FloatArray) -> FloatArray:
        """How far each value may be from the number that it stands for."""
        return (0.0 if self.exact else self.unit / 2) + np.abs(values) * (1e-12 if self.decimals == 0 else SIX_DIGITS)
