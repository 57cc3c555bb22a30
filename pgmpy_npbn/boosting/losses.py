"""What is regressed, with its log-likelihood and that one's derivatives by the location and the log of the scale."""

import math
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray

SQUARED, LOGISTIC, INTERVAL = range(3)
# This share of the noise is this many times as wide, so that an outlier moves neither the mean nor the spread.
WIDE_SHARE, WIDE_SCALE = 0.005, 3.0

_CENSORED_SHARE = 0.5  # beyond it, location and scale stand in for each other, and plain steps in the scale go astray
_ROOT_2PI = math.sqrt(2 * math.pi)
_NARROW = 0.25  # in sds. Over a shorter interval, the density is all but straight.
_REMOTE = 30.0  # in sds. Further out, probabilities underflow.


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
            precision = math.exp(-log_scale)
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
    total = slope = information = square = 0.0
    for component in range(2):
        share, inverse = (WIDE_SHARE, 1 / WIDE_SCALE) if component else (1 - WIDE_SHARE, 1.0)
        a, b = max(start * inverse, -2 * _REMOTE), min(end * inverse, 2 * _REMOTE)
        if (b - a) * (1 - a) < _NARROW:
            mean = (a + b) / 2
            mass = math.exp(-mean * mean / 2) / _ROOT_2PI * (b - a if b > a else inverse)
            second = mean * mean
        else:
            mass = (math.erfc(-b / math.sqrt(2)) - math.erfc(-a / math.sqrt(2))) / 2
            at_a, at_b = math.exp(-a * a / 2) / _ROOT_2PI, math.exp(-b * b / 2) / _ROOT_2PI
            mean, second = (at_a - at_b) / (mass + 1e-300), 1 + (a * at_a - b * at_b) / (mass + 1e-300)
        mass *= share
        total += mass
        slope += mass * mean * inverse
        information += mass * max(1 - second + mean * mean, 0.0) * inverse * inverse
        square += mass * (second - 1)
    total += 1e-300
    return math.log(total), sign * slope / total, information / total, square / total
