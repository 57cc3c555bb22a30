"""How finely a column of numbers was written down."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.tables import FloatArray

_ROWS_LOOKED_AT = 1024
_MOST_DECIMALS = 8
_SIX_DIGITS = 5e-6  # what printing, or a float32 on the way, may have cost
_FEW_COUNTS = 20


class Precision(NamedTuple):
    """The column's ``decimals``, or None if it is not rounded. An ``exact`` one holds counts, not rounded numbers."""

    decimals: int | None
    exact: bool = False

    @classmethod
    def of(cls, column: FloatArray) -> "Precision":
        values = column[:: len(column) // _ROWS_LOOKED_AT + 1]
        values = values[~np.isnan(values)]
        scales = 10.0 ** np.arange(_MOST_DECIMALS + 1)[:, None]
        with np.errstate(all="ignore"):
            rounded = np.rint(values * scales) / scales
            fits = np.abs(rounded - values) <= 1e-13 * np.abs(values)
            fits |= (rounded.astype(np.float32) == values) & (np.abs(values) * scales < 1e6)
        if not (found := np.flatnonzero(fits.all(axis=1))).size or (
            np.abs(values).max(initial=0) * scales[found[0], 0] > 1e11 and found[0]
        ):
            return cls(None)
        return cls(int(found[0]), found[0] == 0 and np.ptp(values if len(values) else [0]) <= _FEW_COUNTS)

    @property
    def unit(self) -> float:
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def errors(self, values: FloatArray) -> FloatArray:
        """How far each value may be from the number that it stands for."""
        return (0.0 if self.exact else self.unit / 2) + np.abs(values) * (1e-12 if self.decimals == 0 else _SIX_DIGITS)
