"""What is regressed, with its log-likelihood and that one's derivatives by the location and the log of the scale."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erfcx

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray

SQUARED, LOGISTIC, INTERVAL = range(3)
# This share of the noise is this many times as wide, so that an outlier moves neither the mean nor the spread.
WIDE_SHARE, WIDE_SCALE = 0.005, 3.0

_CENSORED_SHARE = 0.5  # beyond it, location and scale stand in for each other, and plain steps in the scale go astray
_ROOT_2PI = math.sqrt(2 * math.pi)
_NARROW = 0.25  # in sds. Over a shorter interval, the density is all but straight.
_REMOTE = 30.0  # in sds. Further out, probabilities underflow.
# Exponentials are most of a fit's time. One gives both components' bells, exp(-x² / 2): they differ by a whole power.
_WIDE_VARIANCE = int(WIDE_SCALE**2)
_WIDE_EXPONENT = -0.5 / _WIDE_VARIANCE
# A normal tail is its bell times a smooth ratio (Mills's), which is tabulated evenly in 1 / (1 + x), to 7 digits.
_N_RATIOS = 4096
_TAIL_RATIOS = np.append(0.0, erfcx((_N_RATIOS / np.arange(1, _N_RATIOS + 2) - 1) / math.sqrt(2)) / 2)


class Response(NamedTuple):
    """Per row, the ends between which the response lies. Outputs are ``[row, 2]``: a location and a log scale."""

    loss: int
    low: FloatArray
    high: FloatArray

    @classmethod
    def numbers(cls, values: FloatArray) -> "Response":
        """For the mean, by squared error."""
        return cls(SQUARED, values, values)

    @classmethod
    def answers(cls, is_yes: Any) -> "Response":
        """For the log odds of a yes."""
        values = np.asarray(is_yes, dtype=np.float64)
        return cls(LOGISTIC, values, values)

    @classmethod
    def intervals(cls, low: FloatArray, high: FloatArray) -> "Response":
        """For the middle and the spread of a score that is known exactly, or to lie in an interval."""
        return cls(INTERVAL, low, high)

    @property
    def is_censored(self) -> bool:
        """Whether many rows are known only to lie beyond a limit, as in a pile at zero."""
        return bool(np.isinf(self.high - self.low).mean() > _CENSORED_SHARE)

    def take(self, rows: Any) -> "Response":
        return Response(self.loss, self.low[rows], self.high[rows])

    def terms(self, outputs: FloatArray) -> FloatArray:
        """``[row, 5]``: the log-likelihood, then its slope and curvature by the location, and by the log scale."""
        found = np.empty((len(outputs), 5))
        low, high, outputs = (np.require(part, np.float64, ["C", "W"]) for part in (self.low, self.high, outputs))
        fill_terms(self.loss, low, high, outputs, found)
        return found

    def log_likelihoods(self, outputs: FloatArray) -> FloatArray:
        """``[row]``."""
        return self.terms(outputs)[:, 0]


@kernel
def fill_terms(loss: int, low: FloatArray, high: FloatArray, outputs: FloatArray, out: FloatArray) -> None:
    """Write `Response.terms` into ``out``."""
    last_log_scale, precision = 0.0, 1.0
    for row in range(len(low)):
        location, log_scale = outputs[row, 0], outputs[row, 1]
        if loss == LOGISTIC:
            odds = math.exp(-abs(location))
            rarer = odds / (1 + odds)
            wrong = (location > 0) != (low[row] > 0)
            error = 1 - rarer if wrong else rarer
            log_likelihood = -math.log(1 + odds) - (abs(location) if wrong else 0.0)
            terms = log_likelihood, error if low[row] > 0 else -error, rarer * (1 - rarer), 0.0, 0.0
        else:
            if log_scale != last_log_scale:
                last_log_scale, precision = log_scale, math.exp(-log_scale)
            start, end = (low[row] - location) * precision, (high[row] - location) * precision
            if loss == SQUARED:
                terms = -start * start / 2 - log_scale, start * precision, precision**2, start * start - 1, 2.0
            else:
                log_mass, slope, information, square = _contaminated(start, end)
                log_likelihood = log_mass - (log_scale if low[row] == high[row] else 0.0)
                terms = log_likelihood, slope * precision, information * precision**2, square, 2 * information
        out[row, 0], out[row, 1], out[row, 2], out[row, 3], out[row, 4] = terms


@subroutine
def _contaminated(start: float, end: float) -> tuple[float, float, float, float]:
    """The log density or probability of the noise, and its components' mean slope, information and excess square."""
    sign = -1.0 if start > -end else 1.0  # probabilities are precise in the lower tail only
    start, end = (start, end) if sign > 0 else (-end, -start)
    if end < -_REMOTE * WIDE_SCALE:
        far = end / WIDE_SCALE
        return math.log(WIDE_SHARE) - far * far / 2, sign * far / WIDE_SCALE, WIDE_SCALE**-2, far * far
    if (end - start) * (1 - start) < _NARROW:
        middle = (start + end) / 2
        bell = math.exp(_WIDE_EXPONENT * middle * middle)
        usual, wide = (1 - WIDE_SHARE) * bell ** (_WIDE_VARIANCE - 1), WIDE_SHARE / WIDE_SCALE
        precision = (usual + wide / _WIDE_VARIANCE) / (usual + wide)
        mass = bell * (usual + wide) * (end - start if end > start else 1.0) / _ROOT_2PI
        return math.log(mass + 1e-300), sign * middle * precision, precision, middle * middle * precision - 1
    start, end = max(start, -1.1 * _REMOTE * WIDE_SCALE), min(end, _REMOTE * WIDE_SCALE)
    bell_a, bell_b = math.exp(_WIDE_EXPONENT * start * start), math.exp(_WIDE_EXPONENT * end * end)
    usuals = _moments(start, end, bell_a**_WIDE_VARIANCE, bell_b**_WIDE_VARIANCE, 1 - WIDE_SHARE, 1.0)
    wides = _moments(start, end, bell_a, bell_b, WIDE_SHARE, 1 / WIDE_SCALE)
    total = usuals[0] + wides[0] + 1e-300
    slope, information, square = usuals[1] + wides[1], usuals[2] + wides[2], usuals[3] + wides[3]
    return math.log(total), sign * slope / total, information / total, square / total


@subroutine
def _moments(
    start: float, end: float, bell_a: float, bell_b: float, share: float, inverse_sd: float
) -> tuple[float, float, float, float]:
    """One component's mass between the ends, and that times its slope, information and excess square."""
    a, b = start * inverse_sd, end * inverse_sd
    beyond_b = bell_b * _tail_over_bell(b)
    mass = (1 - beyond_b if b > 0 else beyond_b) - bell_a * _tail_over_bell(a)
    first, square = (bell_a - bell_b) * (1 / _ROOT_2PI), (a * bell_a - b * bell_b) * (1 / _ROOT_2PI)
    information = max(first * (first / (mass + 1e-300)) - square, 0.0)
    return share * mass, share * first * inverse_sd, share * information * inverse_sd**2, share * square


@subroutine
def _tail_over_bell(x: float) -> float:
    place = _N_RATIOS / (1 + abs(x))
    at = int(place) if place > 0 else 0  # NaN is no index
    return _TAIL_RATIOS[at] + (place - at) * (_TAIL_RATIOS[at + 1] - _TAIL_RATIOS[at])  # type: ignore[no-any-return]
