"""A variable as the dependence sees it: where its scores are, and how they stand for its values."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import Margin, NominalMargin
from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.margins.quadrature import Quadrature
from pgmpy_npbn.tables import FloatArray

_BENDS = np.arange(-6, 6.01, 0.125)  # normal scores between which a warp is all but straight


@dataclass(frozen=True, eq=False)
class Node:
    """A margin, read on the scale of the dependence's scores. One Gaussian needs no ``warps``."""

    name: Hashable
    margin: Margin
    scores: list[int]
    warps: list[Warp]

    @cached_property
    def is_nominal(self) -> bool:
        """Whether it is an unordered category of three or more levels, which has a score for each but the last."""
        return len(self.scores) > 1

    @cached_property
    def has_labels(self) -> bool:
        return self.margin.column_type.levels is not None

    @property
    def levels(self) -> FloatArray:
        if self.margin.levels is None:
            raise ValueError(f"{self.name!r} is not discrete, so it has no levels. Ask for a range or for quantiles.")
        return self.margin.levels

    @property
    def level_columns(self) -> list[str]:
        """The names of the columns that hold its levels' probabilities."""
        return [f"{self.name}_{level}" for level in self.decode(self.levels)]

    def require_order(self, wanted: str) -> None:
        if self.is_nominal:
            raise ValueError(f"The levels of {self.name!r} have no order, so it has no {wanted}.")

    def decode(self, values: FloatArray) -> Any:
        """Possible values, in the column's own type."""
        return self.margin.column_type.decode(values)

    def shown(self, values: FloatArray) -> Any:
        """Labels, dates or durations where the column holds those, and floats for anything else."""
        return self.margin.column_type.shown(values)

    def bounds(self, values: ArrayLike) -> Bounds:
        """``[value, score]``."""
        low, high = self.margin.score_bounds(values)
        start = self._to_latent(low)
        return Bounds(start, start if high is low else self._to_latent(high))

    def point(self, values: ArrayLike) -> FloatArray:
        """One finite score for each value, even a tied or an impossible one."""
        return self._on_scale(self.margin.score(values))

    def lowest_score(self, values: ArrayLike) -> FloatArray:
        """The score from which values are at least these."""
        return self._on_scale(self.margin.lowest_score(np.ceil(values) - 0.5 if self._rounds else values))

    def highest_score(self, values: ArrayLike) -> FloatArray:
        """The score up to which values are at most these."""
        return self._on_scale(self.margin.highest_score(np.floor(values) + 0.5 if self._rounds else values))

    def value(self, scores: FloatArray) -> FloatArray:
        """The values at these scores. A nominal variable's run along the last axis."""
        if self.is_nominal:
            normal = [warp.to_normal(score) for warp, score in zip(self.warps, scores.T, strict=False)]
            return self.margin.value(np.column_stack(normal) if normal else scores)
        values = self.margin.value(self.warps[0].to_normal(scores) if self.warps else scores)
        return np.rint(values) if self._rounds else values

    def value_of_rows(self, scores: FloatArray) -> FloatArray:
        """The values at ``scores[row, score]``."""
        return self.value(scores if self.is_nominal else scores[:, 0])

    @property
    def thresholds(self) -> FloatArray:
        assert isinstance(self.margin, NominalMargin)
        return self._to_latent(self.margin.thresholds[None]).ravel()

    @cached_property
    def curve(self) -> Curve:
        """`value` as straight pieces, for integrals."""
        curve = self.margin.curve
        if not self.warps:
            return curve
        slots = curve.scores.searchsorted(_BENDS)
        is_long = curve.scores[slots] - curve.scores[slots - 1] > _BENDS[1] - _BENDS[0]
        bends = is_long & (curve.values[slots] > curve.values[slots - 1])
        scores = np.insert(curve.scores, slots[bends], _BENDS[bends])
        values = np.insert(curve.values, slots[bends], np.interp(_BENDS[bends], *curve))
        return Curve.through(self._on_scale(scores[1:-1]), values[1:-1])

    @cached_property
    def quadrature(self) -> Quadrature:
        return Quadrature(self.curve)

    @cached_property
    def _rounds(self) -> bool:
        """Whole numbers with too many values to be discrete have a continuous margin, which a simulation rounds."""
        return self.margin.column_type.whole and self.margin.levels is None

    def _on_scale(self, normal: FloatArray) -> FloatArray:
        return self.warps[0].to_latent(normal) if self.warps else normal

    def _to_latent(self, normal: FloatArray) -> FloatArray:
        if not self.warps:
            return normal
        if not self.is_nominal:
            return self._on_scale(normal)
        return np.column_stack([warp.to_latent(score) for warp, score in zip(self.warps, normal.T, strict=True)])
