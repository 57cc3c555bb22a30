"""A margin as experts state it: a distribution of scipy's, or the probability of each label or value."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.margins.base import Margin
from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.margins.parametric import ParametricMargin
from pgmpy_npbn.margins.steps import Steps
from pgmpy_npbn.tables import ColumnType
from pgmpy_npbn.tables.columns import MAX_LEVELS

_ROUNDING = 0.0101  # three times 0.33 is taken for 1
_ROWS = 1_000_000  # a value that is not listed is as unlikely as in a sample of this size


def stated_margin(given: Any) -> Margin:
    """The margin that ``given`` describes. Anything else raises `TypeError` or `ValueError` with the cause."""
    if isinstance(given, Margin):
        return given
    return _listed_margin(dict(given)) if isinstance(given, Mapping | pd.Series) else ParametricMargin(given)


def _listed_margin(given: dict[Any, Any]) -> Margin:
    """Labels keep the order in which they are listed, which a rank correlation refers to."""
    if not all(isinstance(value, Real) and 0 <= float(value) <= 1 for value in given.values()):
        raise ValueError(f"each probability must be a number from 0 to 1, got {given!r}")
    probabilities = np.array(list(given.values()), dtype=np.float64)
    if abs(probabilities.sum() - 1) > _ROUNDING:
        raise ValueError(f"its probabilities add up to {probabilities.sum():g}, not to 1")
    if not 2 <= np.count_nonzero(probabilities) <= len(probabilities) <= MAX_LEVELS:
        raise ValueError(f"it needs from 2 to {MAX_LEVELS} possible values. Give a constant as a formula")
    keys = pd.Series(list(given))
    if keys.dtype.kind in "biuf":
        kind = ColumnType.of(keys)
    else:
        kind = ColumnType(tuple(given), True, pd.CategoricalDtype(list(given), ordered=True))
    values = kind.encode(keys)
    if not np.isfinite(values).all():
        raise ValueError("its values must be finite")
    order = [at for at in values.argsort() if probabilities[at]]
    ends = np.append(0, probabilities[order].cumsum())
    ends /= ends[-1]
    return EmpiricalMargin(Steps(values[order], ends[:-1], ends[1:], np.ones(len(order), bool), _ROWS), None, kind)
