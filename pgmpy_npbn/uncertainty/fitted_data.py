"""The data that a model was fitted to, with the options of that fit."""

from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.gaussian.scores import ScoreCopula
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.gaussians.correlations import partial_correlations
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import EmpiricalMargin, Margin, NominalMargin, Ties, fit_margins
from pgmpy_npbn.tables import BoolArray, as_frame, read_table, read_weights


class FittedData:
    """The options are read off the model, so a saved one will do. ``margins`` are those of the observed values."""

    def __init__(self, joint: Joint, data: Any, sample_weight: Any) -> None:
        self.joint = joint
        self.table = read_table(data, joint.names, [margin.column_type for margin in joint.margins])
        self.frame = as_frame(data)[joint.names]
        self.weights = read_weights(sample_weight, len(self.frame))
        numbers = {
            name: margin
            for name, margin in zip(joint.names, joint.margins, strict=True)
            if isinstance(margin, EmpiricalMargin) and margin.column_type.levels is None
        }
        self.ties: Ties = "auto" if any(margin.steps.is_atom.any() for margin in numbers.values()) else "midrank"
        self.bounds = {name: margin.limits for name, margin in numbers.items()}
        self.scores = ScoreTable.of(self.table, self.weights, self.ties)
        if not self._is_fit():
            raise ValueError(
                "The model is not the fit of this data, so resamples of the data say nothing about it. "
                "Pass the data and the sample_weight that it was fitted with, and no model that was overridden."
            )

    @cached_property
    def margins(self) -> list[Margin]:
        return fit_margins(self.table, self.weights, self.ties, self.bounds)

    @cached_property
    def graph(self) -> BoolArray:
        """``[parent, child]``."""
        names, parents = self.joint.names, self.joint.parent_names
        return np.array([[parent in parents[child] for child in names] for parent in names])

    def _is_fit(self) -> bool:
        """Fitting again would take too long, so this compares whatever has a closed form."""
        joint = self.joint
        values = self.table.values if self.weights is None else self.table.values[self.weights > 0]
        for margin, least, most in zip(joint.margins, np.nanmin(values, 0), np.nanmax(values, 0), strict=True):
            if not isinstance(margin, EmpiricalMargin | NominalMargin):
                return False
            if least < margin.limits[0] or most > margin.limits[1]:
                return False
        for fitted, found, column in zip(joint.margins, self.margins, values.T, strict=True):
            if isinstance(fitted, EmpiricalMargin) and isinstance(found, EmpiricalMargin):
                theirs, ours = fitted.steps, found.steps
                if len(theirs.values) != len(ours.values) or not np.allclose(theirs.values, ours.values, 1e-6, 0):
                    return False
                if not np.isnan(column).any() and not np.allclose(theirs.end, ours.end, atol=1e-6):
                    return False
        if not self.scores.bounds.all_exact or not isinstance(joint, ScoreCopula):
            return True
        partials = partial_correlations(self.scores.correlation, joint.parents)
        return np.allclose(partials, joint.partials, atol=1e-6)
