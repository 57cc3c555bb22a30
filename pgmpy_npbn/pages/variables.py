"""How the pages name a variable and write its values."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from pgmpy_npbn.plots.histograms import Histogram
from pgmpy_npbn.plots.text import decimals_for, level_text
from pgmpy_npbn.tables import FloatArray

_MOST_OUTCOMES = 5


@dataclass(frozen=True)
class Label:
    """What readers are told about a variable.

    Attributes
    ----------
    name, unit : str
        With the unit ``"percent"``, values are written with a percent sign.
    better : "higher", "lower" or None
    note : str
        What the name leaves unsaid.
    topic : str
        What follows "What goes with" in a title, if not the name.
    limits : (low, high)
        The values that are possible at all. The explorer refuses any other.

    Examples
    --------
    >>> Label("Blood pressure", "mm Hg", better="lower", limits=(0, 300)).unit
    'mm Hg'
    """

    name: str
    unit: str = ""
    _: KW_ONLY
    better: Literal["higher", "lower"] | None = None
    note: str = ""
    topic: str = ""
    limits: tuple[float, float] = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        if self.better not in ("higher", "lower", None):
            raise ValueError(f"better is 'higher', 'lower' or None, got {self.better!r}.")


class Variable:
    """A column with its label. A category's ``values`` are a pandas category, and any other column's are floats.

    Examples
    --------
    >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
    >>> wins.noun
    'games won'
    """

    def __init__(self, name: Hashable, column: pd.Series, label: Label | None = None) -> None:
        self.name, self.values = name, column
        self.label = label or Label(str(name))
        self.title = self.label.name
        self.code = "" if self.title == str(name) else str(name)
        # A column's own name keeps its case, and so does an abbreviation.
        self.noun = self.title[0].lower() + self.title[1:] if self.code and self.title[1:2].islower() else self.title
        self.levels: list[Hashable] | None = column.cat.categories.tolist() if hasattr(column, "cat") else None
        self.is_nominal = len(self.levels or ()) > 2 and not column.cat.ordered
        self.is_percent = self.label.unit in ("percent", "%")

    @cached_property
    def numbers(self) -> FloatArray:
        """The values, or a category's codes, with NaN where one is missing."""
        return np.asarray(
            self.values if self.levels is None else self.values.cat.codes.where(self.values.notna()), float
        )

    @cached_property
    def spread(self) -> float:
        return float(pd.Series(self.numbers).std())

    @cached_property
    def decimals(self) -> int:
        # A long tail would make the standard deviation too coarse a guide.
        numbers = pd.Series(self.numbers)
        return decimals_for(float((numbers - numbers.median()).abs().mean()) * 1.25)

    def number(self, value: float) -> str:
        """Return the value as text, with as many decimals as the column's spread calls for.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.number(55.123)
        '55.1'
        """
        return _digits(value, self.decimals)

    def amount(self, value: float) -> str:
        """Return `number`, with a percent sign if that is the unit.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.amount(55.123)
        '55.1%'
        """
        return self.number(value) + "%" * self.is_percent

    def change(self, value: float) -> str:
        """Return a difference as text, with its sign.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.change(2.345)
        '+2.3'
        """
        return ("+" if round(value, self.decimals) > 0 else "") + self.number(value)

    def is_clear(self, low: float, high: float) -> bool:
        """Return whether an interval of a difference stays off zero, also as it is printed.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.is_clear(0.5, 3), wins.is_clear(0.01, 3)
        (True, False)
        """
        return round(low, self.decimals) > 0 or round(high, self.decimals) < 0

    def exact(self, value: Any) -> str:
        """Return one row's value or one piece of evidence as text, without a mean's trailing zeros.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.exact(55.0)
        '55%'
        """
        if self.levels is not None:
            return level_text(value)
        text = _digits(value, self.decimals + 1)
        return (text if "e" in text else text.rstrip("0").rstrip(".")) + "%" * self.is_percent

    @cached_property
    def outcomes(self) -> list["Outcome"]:
        """What is averaged when this is the target: its value, the yes of yes/no, or each of its commonest levels."""
        if self.levels is None:
            return [Outcome(self)]
        if len(self.levels) == 2:
            return [Outcome(self, 1)]
        commonest = self.values.value_counts(sort=False).to_numpy().argsort(kind="stable")[::-1][:_MOST_OUTCOMES]
        return [Outcome(self, level) for level in sorted(commonest.tolist())]


@dataclass(frozen=True)
class Outcome:
    """A number that can be averaged over rows: a variable's value, or the percentage that has one of its levels."""

    variable: Variable
    level: int | None = None

    @cached_property
    def values(self) -> FloatArray:
        numbers = self.variable.numbers
        return numbers if self.level is None else np.where(np.isnan(numbers), np.nan, 100.0 * (numbers == self.level))

    @property
    def is_share(self) -> bool:
        return self.level is not None

    @property
    def noun(self) -> str:
        if self.level is None:
            return self.variable.noun
        return f"{self.variable.noun} = {level_text(self.variable.values.cat.categories.tolist()[self.level])}"

    @property
    def better(self) -> str | None:
        return None if self.is_share else self.variable.label.better

    @property
    def decimals(self) -> int:
        return 1 if self.is_share else self.variable.decimals

    def amount(self, value: float) -> str:
        return percentage(value / 100) if self.is_share else self.variable.amount(value)

    def change(self, value: float) -> str:
        return f"{value:+z.1f}".replace("-", "−") if self.is_share else self.variable.change(value)

    def mean_of(self, histogram: Histogram) -> float:
        return histogram.mean if self.level is None else 100 * float(histogram.probabilities[self.level])


def _digits(value: float, decimals: int) -> str:
    separator = "," if abs(value) >= 10_000 else ""  # a year has none
    return (f"{value:z{separator}.{decimals}f}" if abs(value) < 1e15 else f"{value:.3g}").replace("-", "−")


def percentage(share: float) -> str:
    """A share in percent. It reads 0% or 100% only if it is exactly that."""
    if 1e-12 < share < 0.0005:
        return "<0.1%"
    if 1e-12 < 1 - share < 0.0005:
        return ">99.9%"
    return f"{share:z.1%}".replace(".0%", "%")


def page_column(column: pd.Series, levels: Sequence[Hashable] | None, ordered: bool = False) -> pd.Series:
    """A column as `Variable` wants it: a category of ``levels`` if there are any, and floats otherwise."""
    if levels is None:
        return pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
    codes = {level: code for code, level in enumerate(levels)}
    found = column.astype(object).map(codes).fillna(-1).to_numpy(dtype=int)
    return pd.Series(pd.Categorical.from_codes(found, pd.Index(levels, tupleize_cols=False), ordered))
