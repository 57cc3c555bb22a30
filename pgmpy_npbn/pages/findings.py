"""What goes with the target, measured on the table itself: two sets of rows, and the difference of their means.

No model stands between these figures and the data, so anyone can check them with a filter and an average.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from pgmpy_npbn.pages.variables import Outcome, Variable
from pgmpy_npbn.plots.text import level_text
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_MISS_RATE = 0.1  # of the intervals: they are 90% ones, like every other on the pages
FEWEST_ROWS = 5
_MOST_LEADERS = 3
_SURE_P_VALUE = 0.005  # what it takes to depart from the plain comparison of the two ends


class Side(NamedTuple):
    """Some of the rows, chosen by one variable, and the outcome among them."""

    phrase: str
    """As in "higher usage"."""
    rule: str
    """As in "24% or more"."""
    n_rows: int
    mean: float


class Association(NamedTuple):
    variable: Variable
    side: Side
    other: Side
    error: float
    freedom: int
    tries: int = 1
    """How many comparisons this one was picked from."""
    is_of_missing: bool = False
    low: float = np.nan
    high: float = np.nan

    @property
    def phrase(self) -> str:
        names_both = self.variable.is_nominal and not self.is_of_missing
        return self.side.phrase + f" rather than {self.other.rule}" * names_both

    @property
    def difference(self) -> float:
        return self.side.mean - self.other.mean

    @property
    def p_value(self) -> float:
        if not self.error:
            return float(self.difference == 0)
        return min(1, 2 * self.tries * float(stdtr(self.freedom, -abs(self.difference) / self.error)))

    def with_interval(self, miss_rate: float, limit: float) -> "Association":
        reach = -float(stdtrit(self.freedom, miss_rate / 2 / self.tries)) * self.error
        return self._replace(low=max(self.difference - reach, -limit), high=min(self.difference + reach, limit))


class Findings(NamedTuple):
    outcome: Outcome
    clear: list[Association]
    """The largest difference first. Each is turned towards a higher outcome, or a lower one if that is better."""
    unclear: list[Association]
    untested: list[Variable]
    """Those with too few rows on one side."""

    @property
    def leaders(self) -> list[Association]:
        """The first few, if their intervals lie beyond those of all the other clear ones."""
        near, far = np.sort(np.abs([[one.low, one.high] for one in self.clear]).reshape(-1, 2)).T
        for count in range(1, min(_MOST_LEADERS, len(self.clear)) + 1):
            if near[:count].min() > far[count:].max(initial=0):
                return self.clear[:count]
        return []


def find_associations(
    outcome: Outcome, drivers: Sequence[Variable], groups: IntArray | None, weights: FloatArray | None
) -> Findings:
    """Compare the outcome along each driver, and between the rows that have and that lack its value."""
    comparison = _Comparison(outcome, groups, weights)
    found = {driver: comparison.strongest(driver) for driver in progress_bar("Comparing", drivers)}
    tested = [*filter(None, [*found.values(), *map(comparison.of_missing, drivers)])]
    tested.sort(key=lambda one: -abs(one.difference))

    # Among many variables, some intervals miss zero by luck. Widened as in Benjamini and Yekutieli (2005), those that
    # still do hold the truth nine times in ten.
    rates = _MISS_RATE * np.arange(1, len(tested) + 1) / max(len(tested), 1)
    rate = rates[np.sort([one.p_value for one in tested]) <= rates].max(initial=rates.min(initial=1))
    clear, unclear = list[Association](), list[Association]()
    for one in tested:
        one = one.with_interval(rate, 100 if outcome.is_share else np.inf)
        (clear if outcome.is_clear(one.low, one.high) else unclear).append(one)
    return Findings(outcome, clear, unclear, [driver for driver in drivers if not found[driver]])


class _Rows(NamedTuple):
    chosen: BoolArray
    phrase: str
    rule: str


class _Sample(NamedTuple):
    side: Side
    n_groups: int
    errors: FloatArray
    """Each group's share of the mean's sampling error."""


class _Comparison:
    """Differences in one outcome. Rows of one group are alike, so the standard errors count groups, not rows."""

    def __init__(self, outcome: Outcome, groups: IntArray | None, weights: FloatArray | None) -> None:
        self._outcome, self._values = outcome, outcome.values
        self._groups = np.arange(len(self._values)) if groups is None else groups
        self._weights = np.ones(len(self._values)) if weights is None else weights
        self._known = ~np.isnan(self._values) & (self._weights > 0)

    def strongest(self, driver: Variable) -> Association | None:
        known = self._known & ~np.isnan(driver.numbers)
        if not known.any():
            return None
        if driver.is_nominal or len(driver.levels or ()) == 2:
            return self._of_labels(driver, known)

        low, middle, high = _by_quarter(driver, known)
        bends = [self._compare(driver, end, middle) for end in (low, high)]
        favours_middle = [bend.side.rule == middle.rule for bend in bends if bend and bend.p_value < _SURE_P_VALUE]
        if favours_middle in ([True, True], [False, False]):
            ends = "very early or very late" if driver.is_date else "very low or very high"
            phrase, rule = f"{ends} {driver.noun}", f"{low.rule}, or {high.rule}"
            return self._compare(driver, _Rows(low.chosen | high.chosen, phrase, rule), middle)
        return self._compare(driver, high, low)

    def of_missing(self, driver: Variable) -> Association | None:
        if not driver.n_missing:
            return None
        lacks = np.isnan(driver.numbers)
        missing = _Rows(self._known & lacks, f"{driver.noun} missing", "missing")
        found = self._compare(driver, missing, _Rows(self._known & ~lacks, f"{driver.noun} not missing", "known"))
        return found and found._replace(is_of_missing=True)

    def _of_labels(self, driver: Variable, known: BoolArray) -> Association | None:
        """The highest label against the lowest. If one of them is too rare to tell, the surest pair."""
        labels = list(_by_level(driver, known))
        ranges = {}
        for at, sample in enumerate(map(self._sample, labels)):
            if sample:
                ranges[at] = sample.side.mean, self._variance(sample.errors, [sample]) ** 0.5
        tries, best = len(ranges) * (len(ranges) - 1) // 2, None
        for caution in (0, 2):
            high = max(ranges, key=lambda at: ranges[at][0] - caution * ranges[at][1], default=0)
            low = min(sorted(ranges.keys() - {high}), key=lambda at: ranges[at][0] + caution * ranges[at][1], default=0)
            found = tries and self._compare(driver, labels[high], labels[low])
            if found and (best is None or best.p_value > _SURE_P_VALUE > found.p_value * tries):
                best = found._replace(tries=tries)
        return best

    def _compare(self, driver: Variable, *sides: _Rows) -> Association | None:
        first, second = map(self._sample, sides)
        if not first or not second:
            return None
        if (first.side.mean < second.side.mean) != (self._outcome.better == "lower"):
            first, second = second, first
        error = self._variance(first.errors - second.errors, [first, second]) ** 0.5
        return Association(driver, first.side, second.side, error, min(first.n_groups, second.n_groups) - 1)

    def _sample(self, rows: _Rows) -> _Sample | None:
        values, weights, groups = self._values[rows.chosen], self._weights[rows.chosen], self._groups[rows.chosen]
        n_groups = int(np.count_nonzero(np.bincount(groups)))
        if len(values) < FEWEST_ROWS or n_groups < 2:
            return None
        mean = float(np.average(values, weights=weights))
        errors = np.bincount(groups, weights * (values - mean), self._groups.max() + 1) / weights.sum()
        side = Side(rows.phrase, rows.rule, len(values), mean)
        return _Sample(side, n_groups, errors * np.sqrt(n_groups / (n_groups - 1)))

    def _variance(self, errors: FloatArray, samples: list[_Sample]) -> float:
        # A share of none or of all has no spread in the sample, and is still not certain.
        least = sum(_share_variance(sample.side) for sample in samples) if self._outcome.is_share else 0
        return max(float(errors @ errors), least)


def _share_variance(side: Side) -> float:
    """Agresti and Caffo's, with one yes and one no added."""
    share = (side.mean / 100 * side.n_rows + 1) / (side.n_rows + 2)
    return 100**2 * share * (1 - share) / (side.n_rows + 2)


def _by_level(driver: Variable, known: BoolArray) -> Iterator[_Rows]:
    for code, text in enumerate(map(level_text, driver.levels or ())):
        yield _Rows(known & (driver.numbers == code), f"{driver.noun} = {text}", text)


def _by_quarter(driver: Variable, known: BoolArray) -> tuple[_Rows, _Rows, _Rows]:
    """The lowest quarter, the middle and the highest quarter. Equal values stay together."""
    numbers = np.where(known, driver.numbers, np.nan)
    values = numbers[known]
    low, high = np.quantile(values, 0.25, method="lower"), np.quantile(values, 0.75, method="higher")
    if low == high:  # most rows share one value, so it is set against the fuller of its two sides
        if (values > high).sum() >= (values < low).sum():
            high = values[values > high].min(initial=np.inf)
        else:
            low = values[values < low].max()

    def text(number: float) -> str:
        return driver.exact(number if driver.levels is None else driver.levels[int(min(number, values.max()))])

    down, up, less, more = ("earlier", "later") * 2 if driver.is_date else ("lower", "higher", "less", "more")
    lower = f"better {driver.noun} ({down})" if driver.label.better == "lower" else f"{down} {driver.noun}"
    return (
        _Rows(numbers <= low, lower, text(low) + f" or {less}" * bool(low > values.min())),
        _Rows((numbers > low) & (numbers < high), f"middling {driver.noun}", f"between {text(low)} and {text(high)}"),
        _Rows(numbers >= high, f"{up} {driver.noun}", text(high) + f" or {more}" * bool(high < values.max())),
    )
