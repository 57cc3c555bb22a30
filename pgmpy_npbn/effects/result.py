"""An estimated effect, and the sentences that report it."""

import math
import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pgmpy_npbn.effects.contrasts import Contrast
from pgmpy_npbn.effects.study import Study
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray, labels

_LINE_WIDTH = 100
_NAMES_LISTED = 12
_NEARLY_ALL = 0.98  # fewer rows than the rest are not worth describing


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """What `estimate_effect` found. It prints as a few sentences.

    If the treatment has three or more levels, each figure is a series by level, and ``rows`` has a column for each.

    Attributes
    ----------
    estimate, low, high : float
        The change in the outcome's mean or probability, and its confidence interval.
    adjusted_for : list
        The variables that were held fixed.
    overlap : float
        The share of the rows asked about that have counterparts with the other treatment. The answer holds for those.
    rows : Series of bool
        Which of the data's rows those are. One with a missing value is not among them.
    robustness : float
        The share of the unexplained variance, of both the treatment and the outcome, that a hidden cause would have to
        account for to bring the effect to 0.
    paragraphs : list of str
        The printed text.

    Examples
    --------
    >>> from pgmpy_npbn import estimate_effect, example_network
    >>> effect = estimate_effect(example_network().simulate(500, seed=0), "flow", "damage", adjust=["rain"])
    >>> effect.low < effect.estimate < effect.high, effect.adjusted_for
    (True, ['rain'])
    """

    estimate: Any
    low: Any
    high: Any
    adjusted_for: list[Hashable]
    overlap: Any
    rows: Any
    robustness: Any
    paragraphs: list[str]

    def __repr__(self) -> str:
        return "\n".join(textwrap.fill(paragraph, _LINE_WIDTH) for paragraph in self.paragraphs)


def report(
    study: Study,
    contrasts: Sequence[Contrast],
    arms: Sequence[Any],
    level: float,
    index: pd.Index,
    n_incomplete: int,
    is_imputed: bool,
) -> Effect:
    """``arms`` has the control's label and then each contrast's. A numeric treatment has none."""
    treatment, outcome = study.table.names[:2]
    figures, rows, paragraphs = [], np.zeros((len(index), len(contrasts)), bool), []
    for at, contrast in enumerate(contrasts):
        margin = stdtrit(contrast.freedom, (1 + level) / 2) * contrast.standard_error
        estimate, low, high = contrast.estimate, float(contrast.estimate - margin), float(contrast.estimate + margin)
        overlap = float(study.weights[contrast.covered].sum() / study.weights[contrast.asked].sum())
        figures.append((estimate, low, high, overlap, contrast.robustness))
        rows[study.rows, at] = contrast.covered
        change = f"{treatment} = {arms[at + 1]}, rather than {arms[0]}," if arms else f"Each 1 more of {treatment}"
        sentences = [_size(study, change, estimate, low, high, level), _reach(study, contrast, overlap)]
        if study.held_fixed or not low <= 0 <= high:
            sentences.append(
                f"To explain the estimate away, a hidden cause would have to account for "
                f"{_percent(contrast.robustness)} of the remaining variance of both {treatment} and {outcome}."
            )
        paragraphs.append(" ".join(sentences))
    paragraphs.append(_held_fixed(study.held_fixed))
    if is_imputed:
        paragraphs[-1] += " Few rows had all of these, so their missing values were imputed."
    if n_incomplete:
        paragraphs[-1] += f" Similar rows stand in for those with missing values ({n_incomplete:,})."

    if len(contrasts) == 1:
        (*interval, overlaps, robustness), covered = figures[0], pd.Series(rows[:, 0], index)
    else:
        names = labels(list(arms[1:]))
        *interval, overlaps, robustness = (pd.Series(own, names) for own in zip(*figures, strict=True))
        covered = pd.DataFrame(rows, index, names)
    return Effect(interval[0], interval[1], interval[2], study.held_fixed, overlaps, covered, robustness, paragraphs)


def _size(study: Study, change: str, estimate: float, low: float, high: float, level: float) -> str:
    name, kind, scale, unit = study.table.names[1], study.table.types[1], 1, " on average"
    if np.isin(study.outcome, (0, 1)).all():
        name, scale, unit = f"the chance of {name} = {kind.decode([1.0])[0]}", 100, " percentage points"
    elif kind.is_time:
        unit = " days on average"
    decimals = _decimals(scale * (high - low))
    size, start, end = (f"{scale * x:z,.{decimals}f}" for x in (abs(estimate), low, high))
    doubt = " That includes 0, so the data cannot tell whether there is any effect." if low <= 0 <= high else ""
    return (
        f"{change} {'lowers' if estimate < 0 else 'raises'} {name} by an estimated {size}{unit}. "
        f"With {100 * level:g}% confidence, the change is between {start} and {end}.{doubt}"
    )


def _reach(study: Study, contrast: Contrast, overlap: float) -> str:
    """For which rows the answer holds."""
    asked, covered = contrast.asked, contrast.covered
    whole = f"{asked.sum():,} {'rows' if asked.all() else 'treated rows'}"
    if (asked == covered).all():
        return f"It holds for the {whole} as a whole."
    if overlap > _NEARLY_ALL:
        return f"It holds for the {whole}, except {(asked & ~covered).sum():,} with nothing to compare to (see .rows)."
    columns = list(zip(study.table.names, study.table.types, study.table.values.T, strict=True))[2:]
    _, difference = max(_difference(*column, asked & ~covered, covered) for column in columns)
    return (
        f"It holds for only {covered.sum():,} of the {whole} ({_percent(overlap)}; see .rows). Rows like the others "
        f"nearly all get the same treatment, so nothing compares with them. They differ most in {difference}."
    )


def _difference(
    name: Hashable, kind: ColumnType, values: FloatArray, these: BoolArray, others: BoolArray
) -> tuple[float, str]:
    """How far two sets of rows differ in a column, as Kolmogorov's distance, and in words."""
    distinct, codes = np.unique_inverse(values)
    own, other = (np.bincount(codes[rows], minlength=len(distinct)) / rows.sum() for rows in (these, others))
    if kind.levels is not None or len(distinct) <= 2:
        at = (own - other).argmax()
        shares = f"{own[at]:.0%} of them have {kind.decode(distinct[[at]])[0]}, against {other[at]:.0%}"
        return own[at] - other[at], f"{name}: {shares}"
    gaps = (own - other).cumsum()
    at = np.abs(gaps).argmax()
    below = own[: at + 1].sum(), other[: at + 1].sum()
    side, (first, second) = ("at most", below) if gaps[at] > 0 else ("above", 1 - np.array(below))
    cut = kind.decode(distinct[[at]])[0]
    shown = f"{cut:z,.{_decimals(values.std())}f}" if isinstance(cut, np.floating) else cut
    return abs(gaps[at]), f"{name}: it is {side} {shown} in {abs(first):.0%} of them, against {abs(second):.0%}"


def _held_fixed(names: list[Hashable]) -> str:
    if not names:
        return "Nothing was held fixed, so this is an effect only if the treatment was as good as random."
    more = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
    return f"Held fixed: {', '.join(map(str, names[:_NAMES_LISTED]))}{more}."


def _decimals(spread: float) -> int:
    """Enough to show two digits of the spread."""
    return max(1 - math.floor(math.log10(spread)), 0) if spread > 1e-15 else 2


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share <= 0.99 else f"{share:.1%}"
