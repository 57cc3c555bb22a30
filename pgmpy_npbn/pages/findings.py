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

LEVEL = 0.9
FALSE_DISCOVERY_RATE = 0.05

_FEWEST_ROWS = 5
_MOST_LEADERS = 3
_BEND_P_VALUE = 0.005


class Side(NamedTuple):
    """Some of the rows, chosen by one variable."""

    rows: BoolArray
    phrase: str
    """As in "higher usage"."""
    rule: str
    """As in "24% or more"."""


class Association(NamedTuple):
    variable: Variable
    phrase: str
    rule: str
    other_rule: str
    mean: float
    other_mean: float
    low: float
    high: float
    p_value: float
    slope: int
    """+1 or -1 as the outcome rises or falls with the variable; 0 for a category or a U."""
    errors: FloatArray
    """Each group's share of the difference's sampling error."""

    @property
    def difference(self) -> float:
        return self.mean - self.other_mean


class Findings(NamedTuple):
    outcome: Outcome
    clear: list[Association]
    """The largest difference first. Each is turned towards a higher outcome, or a lower one if that is better."""
    unclear: list[Association]
    untested: list[Variable]
    """Those with too few rows on one side."""
    leaders: list[Association]
    """The first few, if they stand clearly above all the rest. Their own order is not known."""


def find_associations(
    outcome: Outcome, drivers: Sequence[Variable], groups: IntArray | None, weights: FloatArray | None
) -> Findings:
    comparison = _Comparison(outcome, groups, weights)
    found = {driver: comparison.strongest(driver) for driver in progress_bar("Comparing", drivers)}
    tested = sorted(filter(None, found.values()), key=lambda one: -abs(one.difference))

    # Among many variables, some intervals miss zero by luck. Benjamini and Hochberg's rule allows for that.
    p_values = np.sort([one.p_value for one in tested])
    passed = p_values[p_values <= FALSE_DISCOVERY_RATE * np.arange(1, len(tested) + 1) / max(len(tested), 1)]
    cutoff = passed.max(initial=-1)
    clear, unclear = list[Association](), list[Association]()
    for one in tested:
        (clear if one.p_value <= cutoff and round(one.difference, outcome.decimals) else unclear).append(one)
    return Findings(outcome, clear, unclear, [driver for driver in drivers if not found[driver]], _leaders(clear))


def _leaders(clear: list[Association]) -> list[Association]:
    def is_above(first: Association, second: Association) -> bool:
        error = np.linalg.norm(first.errors - second.errors)
        return bool(abs(first.difference) - abs(second.difference) > max(2 * error, (first.high - first.low) / 4))

    for count in range(1, _MOST_LEADERS + 1):
        if all(is_above(first, second) for first in clear[:count] for second in clear[count:]):
            return clear[:count]
    return []


class _Comparison:
    """Differences in one outcome. Rows of one group are alike, so the standard errors count groups, not rows."""

    def __init__(self, outcome: Outcome, groups: IntArray | None, weights: FloatArray | None) -> None:
        self._outcome, n_rows = outcome, len(outcome.values)
        self._groups = np.arange(n_rows) if groups is None else groups
        self._weights = np.ones(n_rows) if weights is None else weights
        self._known = ~np.isnan(outcome.values) & (self._weights > 0)

    def strongest(self, driver: Variable) -> Association | None:
        known = self._known & ~np.isnan(driver.numbers)
        if not known.any():
            return None
        if driver.is_nominal or len(driver.levels or ()) == 2:
            found = list(filter(None, (self._compare(driver, *sides) for sides in _by_level(driver, known))))
            best = min(found, key=lambda one: one.p_value, default=None)
            return best and best._replace(p_value=min(1, best.p_value * len(found)))  # the best of several tries

        low, middle, high = _by_quarter(driver, known)
        bends = [self._compare(driver, end, middle, slope) for end, slope in [(low, -1), (high, 1)]]
        if all(bend and bend.p_value < _BEND_P_VALUE for bend in bends) and len({b and b.slope for b in bends}) == 2:
            ends = Side(low.rows | high.rows, f"very low or very high {driver.noun}", f"{low.rule}, or {high.rule}")
            return self._compare(driver, ends, middle)
        return self._compare(driver, high, low, slope=1)

    def _compare(self, driver: Variable, first: Side, second: Side, slope: int = 0) -> Association | None:
        sides = [first, second]
        n_groups = [int(np.count_nonzero(np.bincount(self._groups[side.rows]))) for side in sides]
        if min(first.rows.sum(), second.rows.sum()) < _FEWEST_ROWS or min(n_groups) < 2:
            return None
        (mean, errors), (other_mean, other_errors) = map(self._mean, sides, n_groups)
        variance = float(np.sum((errors - other_errors) ** 2))
        if self._outcome.is_share:  # A share of none or of all has no spread in the sample, and is still not certain.
            variance = max(variance, _share_variance(mean, first) + _share_variance(other_mean, second))
        slope *= 1 if mean > other_mean else -1
        if (mean < other_mean) != (self._outcome.better == "lower"):
            first, second, mean, other_mean, errors, other_errors = (
                second,
                first,
                other_mean,
                mean,
                other_errors,
                errors,
            )

        difference, error, freedom = mean - other_mean, variance**0.5, min(n_groups) - 1
        reach = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
        p_value = 2 * float(stdtr(freedom, -abs(difference) / error)) if error else float(difference == 0)
        limit = 100 if self._outcome.is_share else np.inf
        return Association(
            driver,
            first.phrase,
            first.rule,
            second.rule,
            mean,
            other_mean,
            max(difference - reach, -limit),
            min(difference + reach, limit),
            p_value,
            slope,
            errors - other_errors,
        )

    def _mean(self, side: Side, n_groups: int) -> tuple[float, FloatArray]:
        values, weights = self._outcome.values[side.rows], self._weights[side.rows]
        mean = float(np.average(values, weights=weights))
        errors = np.bincount(self._groups[side.rows], weights * (values - mean), self._groups.max() + 1)
        return mean, errors / weights.sum() * np.sqrt(n_groups / (n_groups - 1))


def _share_variance(percent: float, side: Side) -> float:
    """Agresti and Caffo's, with one yes and one no added."""
    n = int(side.rows.sum()) + 2
    share = (percent / 100 * (n - 2) + 1) / n
    return 100**2 * share * (1 - share) / n


def _by_level(driver: Variable, known: BoolArray) -> Iterator[tuple[Side, Side]]:
    """Each level against the rest."""
    texts = [level_text(level) for level in driver.levels or ()]
    sides = [Side(known & (driver.numbers == code), f"{driver.noun} = {text}", text) for code, text in enumerate(texts)]
    if len(sides) == 2:
        yield sides[1], sides[0]
        return
    for side in sides:
        yield side, Side(known & ~side.rows, f"{driver.noun} other than {side.rule}", "any other")


def _by_quarter(driver: Variable, known: BoolArray) -> tuple[Side, Side, Side]:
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

    lower = f"better {driver.noun} (lower)" if driver.label.better == "lower" else f"lower {driver.noun}"
    return (
        Side(numbers <= low, lower, text(low) + " or less" * bool(low > values.min())),
        Side((numbers > low) & (numbers < high), f"middling {driver.noun}", f"between {text(low)} and {text(high)}"),
        Side(numbers >= high, f"higher {driver.noun}", text(high) + " or more" * bool(high < values.max())),
    )
