"""A formula as a tree of NumPy operations. An unknown value is NaN, and makes what depends on it unknown."""

from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pgmpy_npbn.tables import FloatArray

Values = Mapping[Hashable, FloatArray]


class Term(NamedTuple):
    """One of `OPERATIONS` on other terms. A "variable" holds its name instead, and a "constant" its value."""

    operation: str
    arguments: tuple[Any, ...]

    def evaluate(self, values: Values) -> Any:
        if self.operation == "variable":
            return values[self.arguments[0]]
        if self.operation == "constant":
            return self.arguments[0]
        return OPERATIONS[self.operation](*(term.evaluate(values) for term in self.arguments))

    @property
    def can_be_missing(self) -> bool:
        """Whether it says "missing" somewhere, so that NaN is an answer and no fault."""
        if self.operation in ("variable", "constant"):
            return self.operation == "constant" and bool(np.isnan(self.arguments[0]).any())
        return any(term.can_be_missing for term in self.arguments)


def constant(value: Any) -> Term:
    return Term("constant", (np.asarray(value, dtype=np.float64),))


def _test(compare: Callable[..., Any]) -> Callable[..., Any]:
    return lambda left, right: np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))


def _choose(condition: Any, then: Any, otherwise: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


def _look_up(x: Any, keys: FloatArray, results: FloatArray) -> Any:
    at = keys.searchsorted(x).clip(max=len(keys) - 1)
    return np.where(keys[at] == x, results[at], np.nan)


def _round(x: Any, decimals: Any = 0.0) -> Any:
    return np.rint(x * 10.0**decimals) / 10.0**decimals + 0.0


# Each with the least and the greatest number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int, float]] = {
    **{
        name: (getattr(np, name), 1, 1)
        for name in "abs sqrt exp expm1 log log2 log10 log1p floor ceil sign sin cos tan arctan tanh".split()  # noqa: SIM905
    },
    "logit": (special.logit, 1, 1),
    "expit": (special.expit, 1, 1),
    "round": (_round, 1, 2),
    "clip": (np.clip, 3, 3),
    "where": (_choose, 3, 3),
    "min": (lambda *terms: reduce(np.minimum, terms), 2, np.inf),
    "max": (lambda *terms: reduce(np.maximum, terms), 2, np.inf),
    "sum": (lambda *terms: sum(terms), 2, np.inf),
    "mean": (lambda *terms: sum(terms) / len(terms), 2, np.inf),
    "interp": (np.interp, 3, 3),
    "cut": (lambda x, edges, results: np.where(np.isnan(x), np.nan, results[edges.searchsorted(x, "right")]), 3, 3),
}
# Operators go by their names in Python's syntax tree.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: function for name, (function, _, _) in FUNCTIONS.items()},
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "FloorDiv": np.floor_divide,
    "Mod": np.mod,
    "Pow": np.power,
    "USub": np.negative,
    "UAdd": np.positive,
    "Not": lambda x: _choose(x, 0.0, 1.0),
    "And": _test(np.logical_and),
    "Or": _test(np.logical_or),
    "Eq": _test(np.equal),
    "NotEq": _test(np.not_equal),
    "Lt": _test(np.less),
    "LtE": _test(np.less_equal),
    "Gt": _test(np.greater),
    "GtE": _test(np.greater_equal),
    "In": lambda x, members: np.where(np.isnan(x), np.nan, np.isin(x, members)),
    "NotIn": lambda x, members: np.where(np.isnan(x), np.nan, ~np.isin(x, members)),
    "Subscript": _look_up,
}
