"""Distribution functions of two-variable copulas: the empirical one, the Gaussian one and its rivals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.tables import FloatArray, IntArray

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def joint_counts(first: IntArray, second: IntArray) -> IntArray:
    """For each row, how many rows are at or below it in both variables.

    The arguments hold one sample per line, as ranks in which ties share the highest. This is a range count on a
    wavelet matrix: it takes one pass per bit of the ranks, where comparing all rows would take one pass per row.
    """
    n_samples, n_rows = first.shape
    sequence = np.take_along_axis(second, np.argsort(first), axis=1).ravel().astype(np.int32) - 1
    start = np.repeat(np.arange(n_samples) * n_rows, n_rows)
    stop, limit = start + first.ravel(), second.ravel().astype(np.int32)
    counts = np.zeros_like(start)
    zeros_before = np.zeros(len(sequence) + 1, dtype=np.int64)
    for bit in reversed(range(n_rows.bit_length())):
        is_zero = sequence & (1 << bit) == 0
        np.cumsum(is_zero, out=zeros_before[1:])
        above = (limit >> bit) & 1
        low, high = zeros_before[start], zeros_before[stop]
        counts += above * (high - low)
        start = low + above * (zeros_before[-1] + start - 2 * low)
        stop = high + above * (zeros_before[-1] + stop - 2 * high)
        sequence = np.concatenate([sequence.compress(is_zero), sequence.compress(~is_zero)])
    return counts.reshape(first.shape)


def gaussian_copula(u: FloatArray, v: FloatArray, correlation: FloatArray | float) -> FloatArray:
    """By quadrature of Sheppard's integral, since scipy's normal distribution function takes one point at a time."""
    x, y = ndtri(u), ndtri(v)
    product, squares = x * y, (x * x + y * y) / 2
    half_angle = np.arcsin(correlation) / 2
    integral = np.zeros_like(product)
    for node, weight in zip(_NODES, _WEIGHTS, strict=True):
        sine = np.sin(half_angle * (node + 1))
        integral += weight * np.exp((sine * product - squares) / (1 - sine**2))
    return np.asarray(u * v + integral * half_angle / (2 * np.pi))


@dataclass(frozen=True)
class Rival:
    """An Archimedean copula, with either variable's direction turned round if asked."""

    family: str
    turn_first: bool
    turn_second: bool

    def cdf(self, u: FloatArray, v: FloatArray, strength: float) -> FloatArray:
        """`strength` runs from 0 (independence) towards 1 (a perfect tie), and is roughly Kendall's tau."""
        # statsmodels takes a second to import, and the determinant test does not need it.
        from statsmodels.distributions.copula.api import ClaytonCopula, FrankCopula, GumbelCopula

        odds = strength / (1 - strength)
        copula, theta = {
            "Clayton": (ClaytonCopula, 2 * odds),
            "Gumbel": (GumbelCopula, 1 + odds),
            # Frank's formula loses all its digits past 30.
            "Frank": (FrankCopula, min(6 * odds, 30)),
        }[self.family]
        a, b = 1 - u if self.turn_first else u, 1 - v if self.turn_second else v
        values = copula(theta).cdf(np.column_stack([a, b]))
        if self.turn_first:
            values = b - values
        return np.asarray(u - values if self.turn_second else values)

    def describe(self, first: object, second: object) -> str:
        if self.family == "Frank":
            return "looser at both extremes than a Gaussian copula"
        # Before any turn, Clayton's copula is tightest among low values and Gumbel's among high ones.
        ends = ("low", "high") if self.family == "Clayton" else ("high", "low")
        return f"tightest where {first} is {ends[self.turn_first]} and {second} is {ends[self.turn_second]}"


def rivals(correlation: float) -> list[Rival]:
    """Every family and rotation whose dependence has the sign of `correlation`."""
    negative = correlation < 0
    turned = [Rival(family, turn, turn != negative) for family in ("Clayton", "Gumbel") for turn in (False, True)]
    return [*turned, Rival("Frank", False, negative)]
