"""What a monitor shows, apart from how it is drawn: the figures and a web page share these numbers."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgmpy_npbn.tables import FloatArray

if TYPE_CHECKING:
    from pgmpy_npbn.margins import Margin
    from pgmpy_npbn.network.evidence import Evidence, Values
    from pgmpy_npbn.network.model import Network
    from pgmpy_npbn.network.posterior import Posterior

_SPAN = (0.002, 0.998)
_MOST_BINS = 30


class Histogram(NamedTuple):
    probabilities: FloatArray
    mean: float
    sd: float
    q05: float
    q95: float


class Monitor(NamedTuple):
    edges: FloatArray
    """Round numbers. The end bins also hold whatever lies beyond them. A category has none."""
    levels: tuple[Hashable, ...] | None
    """A category's labels, one for each bar."""
    prior: Histogram
    conditional: Histogram | None = None
    extrapolated: bool = False

    @property
    def shown(self) -> Histogram:
        return self.conditional or self.prior

    @property
    def applies(self) -> bool:
        """False where a rule says that the variable has no value, as a loan's amount has none without a loan."""
        return bool(self.shown.probabilities.sum() > 0 if self.levels else np.isfinite(self.shown.mean))

    @property
    def is_fixed(self) -> bool:
        """Whether the conditional is a single number, which is drawn as a line."""
        return self.levels is None and self.conditional is not None and self.conditional.sd == 0

    def heights(self) -> list[FloatArray]:
        """The prior's bars, then the conditional's if it has any, on one scale from 0 to 1."""
        bars = [self.prior.probabilities]
        if self.conditional is not None and not self.is_fixed:
            bars.append(self.conditional.probabilities)
        return [heights / np.max(bars) for heights in bars]


class Monitors:
    """The monitors of one model. The bins and the priors are worked out once, for any number of questions."""

    def __init__(self, model: Network, variables: Iterable[Hashable] | None = None) -> None:
        self._model, self._original, margins = in_days(model), model, model.margins
        prior = self._model.query(variables)
        self._levels = {name: category_levels(margins[name]) for name in prior.variables}
        self._edges = {
            name: _bin_edges(margins[name]) if levels is None else np.empty(0) for name, levels in self._levels.items()
        }
        self.priors = {
            name: Monitor(self._edges[name], self._levels[name], histogram)
            for name, histogram in self._histograms(prior).items()
        }

    def given(self, evidence: Evidence | None = None, do: Values | None = None) -> dict[Hashable, Monitor]:
        if not evidence and not do:
            return self.priors
        seen, forced = (evidence_in_days(self._original, given) for given in (evidence, do))
        return self.of(self._model.query(list(self.priors), seen, forced))

    def of(self, posterior: Posterior) -> dict[Hashable, Monitor]:
        """The monitors of a posterior's variables. Its network must be `in_days`."""
        return {
            name: self.priors[name]._replace(conditional=histogram, extrapolated=name in posterior.extrapolated)
            for name, histogram in self._histograms(posterior).items()
        }

    def at(self, name: Hashable, value: Any) -> Monitor:
        """The monitor of a variable whose value or label is known."""
        if (levels := self._levels[name]) is not None:
            certain = Histogram(1.0 * (np.arange(len(levels)) == levels.index(value)), *[math.nan] * 4)
        else:
            certain = Histogram(np.empty(0), value, 0, value, value)
        return self.priors[name]._replace(conditional=certain)

    def _histograms(self, posterior: Posterior) -> dict[Hashable, Histogram]:
        figures = posterior.summary()[["mean", "sd", "q05", "q95"]].to_numpy().tolist()  # of use for numbers only
        return {
            name: Histogram(self._probabilities(posterior, name), *row)
            for name, row in zip(posterior.variables, figures, strict=True)
        }

    def _probabilities(self, posterior: Posterior, name: Hashable) -> FloatArray:
        if self._levels[name] is not None:
            return np.asarray(posterior.probabilities(name))
        return posterior.histogram(name, [-np.inf, *self._edges[name][1:-1], np.inf])


def in_days(model: Network) -> Network:
    """The same network with its dates and durations as numbers of days, which is how charts place them."""
    margins = model.margins
    times = [name for name, margin in margins.items() if margin.column_type.is_time]
    for name in times:
        margins[name] = copy.copy(margins[name])
        margins[name].column_type = replace(margins[name].column_type, dtype=np.dtype(float))
    return model.copy()._holding(model.joint.with_margins([*margins.values()]), model.fit_record) if times else model


def evidence_in_days(model: Network, evidence: Evidence | None) -> Evidence:
    from pgmpy_npbn.network.evidence import read_evidence

    return dict(evidence or {}) | {
        name: seen.low if seen.low == seen.high else (seen.low, seen.high)
        for name, seen in read_evidence(model.joint, evidence).items()
        if model.joint.node(name).margin.column_type.is_time
    }


def category_levels(margin: Margin) -> tuple[Hashable, ...] | None:
    """The labels of a category, or the two values of a yes/no variable. None for any other numbers."""
    if margin.column_type.levels is not None:
        return tuple(margin.column_type.levels)
    if margin.levels is not None and len(margin.levels) == 2 and not margin.column_type.is_time:
        return tuple(margin.column_type.decode(margin.levels).tolist())
    return None


def round_step(span: float, most_steps: int) -> float:
    """The least of ..., 1, 2, 5, 10, ... that covers ``span`` in at most so many steps."""
    power = 10.0 ** math.floor(math.log10(span / most_steps))
    return next(factor * power for factor in (1, 2, 5, 10) if span <= factor * power * most_steps * (1 + 1e-9))


def multiples(step: float, first: int, last: int) -> FloatArray:
    # An edge that is meant to be 0.3 must not be 0.30000000000000004, or the value 0.3 falls in the bin before.
    return np.array([float(f"{number * step:.14g}") for number in range(first, last + 1)])


def _bin_edges(margin: Margin) -> FloatArray:
    low, high = map(float, margin.quantile(_SPAN))
    if low == high:
        low, high = margin.range
    # Widths of 1, 2 or 5 hold equally many whole numbers each, so counts such as ages show no false ripple.
    width = round_step(high - low or 1, _MOST_BINS)
    if width <= 1 and margin.levels is not None and (margin.levels % 1 == 0).all():
        return np.arange(low - 0.5, high + 1)  # a bar around each whole number
    first = math.floor(low / width + 1e-9)
    return multiples(width, first, max(math.ceil(high / width - 1e-9), first + 1))
