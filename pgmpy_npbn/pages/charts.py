"""The geometry of the pages' small charts, which the templates draw as SVG. matplotlib is too slow for a click."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.pages.findings import FEWEST_ROWS, Findings
from pgmpy_npbn.pages.variables import Outcome, Variable
from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.plots.histograms import multiples, round_step
from pgmpy_npbn.plots.text import level_text
from pgmpy_npbn.tables import FloatArray

_MOST_TICKS = 5
_TICK_LETTERS = 21
_MOST_PROFILES = 6
_PROFILE_BINS = 8
_FLAT = 0.03  # of the data's range: less is the noise of the network's draws


def position(value: float, among: Iterable[float]) -> str:
    """Where a value lies between the first and the last of ``among``, as an SVG percentage. It stays inside."""
    start, *_, end = among
    share = (value - start) / (end - start) if end != start else 0.5
    return f"{min(max(share, 0), 1):.2%}"


def ticks(variable: Variable, ends: Sequence[float], finest: float = 0, unit: str = "") -> list[tuple[float, str]]:
    """Round numbers between two ends, each with its text: as many as fit the narrowest chart."""
    low, high = min(ends), max(ends)
    if variable.is_time:  # a date is so long that there is room for two
        return [(value, variable.exact(value)) for value in (0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high)]
    for most in range(_MOST_TICKS, 1, -1):
        step = max(round_step(high - low or 1, most), finest)
        values = multiples(step, math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)).tolist()
        texts = [_short(value, step) for value in values]
        if (max(map(len, texts), default=0) + 1) * (high - low) / step <= _TICK_LETTERS:
            break
    return [(value, text + unit) for value, text in zip(values, texts, strict=True)]


def _short(value: float, step: float) -> str:
    for size, suffix in [(1e9, "bn"), (1e6, "m"), (1e3, "k")]:
        if value and step >= size:
            return _short(value / size, 0) + suffix
    return f"{value:z.12g}".replace("-", "−")


def bars(heights: FloatArray, width: float) -> str:
    """Path data for bars in a box that is one unit wide per bin and one high. ``width`` is a share of the bin."""
    return "".join(
        f"M{number + (1 - width) / 2:.2f} 1v-{height:.3f}h{width}V1z" for number, height in enumerate(heights.tolist())
    )


class Profile(NamedTuple):
    """An outcome along one variable."""

    variable: Variable
    x: list[float]
    """The middle of each slice of the rows, or a category's codes."""
    counts: list[int]
    means: list[float]
    estimates: list[float]
    """The network's means at ``x``. Empty for a category, or for the reason in ``note``."""
    note: str = ""

    def labels(self, most: int) -> list[tuple[str, int, float]]:
        """A category's labels with their counts and means: a scale in its order, and others from the highest down."""
        levels = self.variable.levels or []
        rows = list(zip([level_text(levels[int(code)]) for code in self.x], self.counts, self.means, strict=True))
        kept = sorted(rows, key=lambda row: -row[1])[:most]
        return sorted(kept, key=(lambda row: -row[2]) if self.variable.is_nominal else rows.index)


def profiles(view: ModelView, findings: Findings) -> list[Profile]:
    """Those of the leading variables. One with two labels has nothing to add to its finding."""
    drivers = [one.variable for one in findings.clear if not one.is_of_missing and len(one.variable.levels or ()) != 2]
    return [_profile(view, findings.outcome, driver) for driver in drivers[:_MOST_PROFILES]]


def profile_scale(found: Iterable[Profile]) -> list[float]:
    """The top and the bottom of one axis for all the curves."""
    values = [value for one in found if one.variable.levels is None for value in one.means + one.estimates]
    return [max(values, default=1), min(values, default=0)]


def _profile(view: ModelView, outcome: Outcome, driver: Variable) -> Profile:
    rows = pd.DataFrame({"x": driver.numbers, "y": outcome.values, "w": view.row_weights})
    rows = rows[rows["w"] > 0].dropna()
    rows = rows.assign(y=rows["y"] * rows["w"], slice=rows["x"])
    if driver.levels is None:
        n_slices = min(_PROFILE_BINS, len(rows) // FEWEST_ROWS)
        if rows["x"].nunique() > n_slices:
            rows["slice"] = np.ceil(rows["x"].rank(pct=True) * n_slices)
        full = rows[rows.groupby("slice")["x"].transform("size") >= FEWEST_ROWS]  # readers are told to trust the dots
        rows = full if full["slice"].nunique() > 1 else rows
    slices = rows.groupby("slice")
    x = slices["x"].quantile(0.5, interpolation="lower").to_numpy()  # a value that occurs, for a discrete variable
    means = (slices["y"].sum() / slices["w"].sum()).tolist()
    dots = Profile(driver, x.tolist(), slices.size().tolist(), means, [])
    if driver.levels is not None:
        return dots
    try:
        estimates = view.estimates(outcome, driver.name, x)
    except ValueError:  # too few draws may meet one value of a formula
        return dots._replace(note="the model cannot answer")
    if np.ptp(estimates) > _FLAT * np.ptp(means):
        return dots._replace(estimates=estimates.tolist())
    return dots._replace(note="the model finds no link")
