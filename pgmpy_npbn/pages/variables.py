"""How the pages name a variable and write its values."""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from pgmpy_npbn.network.evidence_text import format_evidence, parse_evidence
from pgmpy_npbn.plots.histograms import Histogram
from pgmpy_npbn.plots.text import decimals_for, duration_text, level_text, time_text
from pgmpy_npbn.tables import ColumnType, FloatArray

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

    is_time = is_date = False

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
    def n_missing(self) -> int:
        return int(np.isnan(self.numbers).sum())

    @cached_property
    def level_order(self) -> list[int]:
        """The codes in their own order, unless that is the alphabet's, which puts "10-19" before "5-9"."""
        texts = [str(level) for level in self.levels or ()]
        if not self.is_nominal or texts != sorted(texts):
            return list(range(len(texts)))
        parts = [re.split(r"(\d{1,18})", text.replace(",", "")) for text in texts]
        keys = [[int(part) if at % 2 else part for at, part in enumerate(split)] for split in parts]
        return sorted(range(len(texts)), key=keys.__getitem__)

    @property
    def shown_levels(self) -> list[Hashable]:
        return [(self.levels or [])[code] for code in self.level_order]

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
        return self._digits(value, self.decimals)

    def amount(self, value: float) -> str:
        """Return `number`, with a percent sign if that is the unit.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.amount(55.123)
        '55.1%'
        """
        return self.number(value) + "%" * self.is_percent

    def distance(self, value: float) -> str:
        """Return a spread or a gap as text, without a unit that `amount` would add.

        Examples
        --------
        >>> Variable("wins", pd.Series([30.0, 50.0, 70.0])).distance(2.345)
        '2.3'
        """
        return self._digits(value, self.decimals)

    def read(self, text: str, base: float | None = None) -> Any:
        """Return what someone typed as evidence. A change such as "+10%" starts from ``base``, or from the mean.

        Examples
        --------
        >>> Variable("wins", pd.Series([30.0, 50.0, 70.0])).read("+10%")
        55.0
        """
        return parse_evidence(text, self.values, percent=self.is_percent if self.label.unit else None, base=base)

    def change(self, value: float) -> str:
        """Return a difference as text, with its sign.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.change(2.345)
        '+2.3'
        """
        return ("+" if round(value, self.decimals) > 0 else "") + self.distance(value)

    def is_clear(self, low: float, high: float) -> bool:
        """Return whether an interval of a difference stays off zero, also as it is printed.

        Examples
        --------
        >>> wins = Variable("wins", pd.Series([30.0, 50.0, 70.0]), Label("Games won", unit="percent"))
        >>> wins.is_clear(0.5, 3), wins.is_clear(0.01, 3)
        (True, False)
        """
        return Outcome(self).is_clear(low, high)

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
        text = self._digits(value, self.decimals + 1)
        return (text if "e" in text else text.rstrip("0").rstrip(".")) + "%" * self.is_percent

    def outcome(self, label: Any = None) -> "Outcome":
        """Return what is averaged when this is the target: its value, or the share of one label.

        By default that is the yes of yes/no, the top of a scale, the rarer of two labels, or the commonest of more.

        Examples
        --------
        >>> status = Variable("status", pd.Series(["good", "bad", "good"], dtype="category"))
        >>> status.outcome().noun, status.outcome("good").noun
        ('status = bad', 'status = good')
        """
        if self.levels is None:
            if label is not None:
                raise ValueError(f"{self.name} is a number, so it has no label {label!r} to explain.")
            return Outcome(self)
        if label is None:
            return Outcome(self, self._default_level)
        found = label if label in self.levels else parse_evidence(format_evidence(label), self.values)
        if isinstance(found, set):
            raise ValueError(f"Name one label of {self.name} to explain, not {label!r}.")
        return Outcome(self, self.levels.index(found))

    @cached_property
    def outcomes(self) -> list["Outcome"]:
        """The default `outcome`, and with more than two labels the commonest of the others."""
        others = np.argsort(-self._counts, kind="stable").tolist() if len(self.levels or ()) > 2 else []
        return [*dict.fromkeys([self.outcome(), *(Outcome(self, level) for level in others)])][:_MOST_OUTCOMES]

    def _digits(self, value: float, decimals: int) -> str:
        separator = "," if abs(value) >= 10_000 or self._has_large_values else ""  # a year has none
        return (f"{value:z{separator}.{decimals}f}" if abs(value) < 1e15 else f"{value:.3g}").replace("-", "−")

    @cached_property
    def _has_large_values(self) -> bool:
        return bool((np.abs(self.numbers) >= 10_000).any())

    @cached_property
    def _counts(self) -> Any:
        return self.values.value_counts(sort=False).to_numpy()

    @cached_property
    def _default_level(self) -> int:
        if self.values.cat.ordered:
            return int(np.flatnonzero(self._counts).max(initial=0))
        if len(self._counts) != 2:
            return int(self._counts.argmax())
        return next((at for at, level in enumerate(self.levels or ()) if is_yes(level)), int(self._counts.argmin()))


class TimeVariable(Variable):
    """Dates or durations. Their ``values`` are days, and only their text shows what they are."""

    is_time = True

    def __init__(self, name: Hashable, column: pd.Series, label: Label | None, kind: ColumnType) -> None:
        super().__init__(name, column, label)
        self._kind, self.is_date = kind, kind.dtype.kind != "m"

    def number(self, value: float) -> str:
        return time_text(value, self._kind, self.spread)

    def exact(self, value: Any) -> str:
        return self.number(value)

    def distance(self, value: float) -> str:
        return duration_text(value, self.spread)

    def read(self, text: str, base: float | None = None) -> Any:
        found = parse_evidence(text, self._times)
        ends = found if isinstance(found, tuple) else [found]
        days = [None if end is None else float(self._kind.encode([end], self.name)[0]) for end in ends]
        return tuple(days) if isinstance(found, tuple) else days[0]

    @cached_property
    def _times(self) -> pd.Series:
        return pd.Series(self._kind.decode(self.numbers))


@dataclass(frozen=True)
class Outcome:
    """A number that can be averaged over rows: a variable's value, or the percentage that has one of its levels."""

    variable: Variable
    level: int | None = None

    @property
    def values(self) -> FloatArray:
        numbers = self.variable.numbers
        return numbers if self.level is None else np.where(np.isnan(numbers), np.nan, 100.0 * (numbers == self.level))

    @property
    def is_share(self) -> bool:
        return self.level is not None

    @property
    def label(self) -> Hashable:
        return None if self.level is None else (self.variable.levels or [])[self.level]

    @property
    def noun(self) -> str:
        return self.variable.noun + (f" = {level_text(self.label)}" if self.is_share else "")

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

    def is_clear(self, low: float, high: float) -> bool:
        """The one meaning of "clear" on the pages: the interval, as it is printed, lies on one side of zero."""
        return round(low, self.decimals) > 0 or round(high, self.decimals) < 0

    def average(self, weights: FloatArray, rows: Any = slice(None)) -> float:
        """The mean over those of ``rows`` that have a value, or NaN."""
        values, weights = self.values[rows], weights[rows]
        known = ~np.isnan(values) & (weights > 0)
        return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan

    def mean_of(self, histogram: Histogram) -> float:
        return histogram.mean if self.level is None else 100 * float(histogram.probabilities[self.level])


def is_yes(label: Hashable) -> bool:
    return label == 1 or str(label).casefold() in ("yes", "y", "true")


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
