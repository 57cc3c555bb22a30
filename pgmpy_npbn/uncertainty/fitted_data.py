"""The data that a model was fitted to, with the options of that fit."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.fitting import Fitted, Training
from pgmpy_npbn.dependence.gaussian.fitting import is_shrunk
from pgmpy_npbn.dependence.gaussian.scores import ScoreCopula
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.options import FitOptions, hash_rows
from pgmpy_npbn.formulas.joint import sources_joint
from pgmpy_npbn.gaussians.correlations import partial_correlations
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import EmpiricalMargin, Margin, NominalMargin, fit_margins
from pgmpy_npbn.network.derived import learn_around
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.tables import BoolArray, as_frame, read_groups, read_table, read_weights


class FittedData:
    """The rows of a model's fit. Any others are refused.

    ``joint``, ``frame``, ``table``, ``search`` and ``options`` are those of the variables that are not formulas.
    """

    def __init__(self, model: Network, data: Any, sample_weight: Any, groups: Any, search: Any) -> None:
        self.joint, record, frame = sources_joint(model.joint), model.fit_record, as_frame(data)
        if record.method == "experts":
            raise ValueError(
                "The model holds experts' figures, so it is not the fit of this data, and resamples of the data say "
                "nothing about it. Pass a model that comes from fit() or from_data(), without override()."
            )
        record.require_groups(groups)
        names = [name for name in model.joint.names if name in frame or name in self.joint.nodes]
        self.table = read_table(frame, names, [model.joint.nodes[name].margin.column_type for name in names])
        self.weights, self.groups = read_weights(sample_weight, len(frame)), read_groups(groups, len(frame))
        self.n_units = len(frame) if self.groups is None else int(self.groups.max()) + 1
        self._is_recorded = record.data_hash is not None
        self.options = record.options if self._is_recorded else replace(record.options, bounds=_limits(self.joint))
        if not (record.data_hash == hash_rows(self.table, self.weights) if self._is_recorded else self._looks_fitted()):
            raise ValueError(
                "The model is not the fit of this data, so resamples of the data say nothing about it. "
                "Pass the rows and the sample_weight that it was fitted with."
            )

        def keep_sources(rest: Any, training: Training, own: Any, options: FitOptions) -> tuple[nx.DiGraph, Fitted]:
            self.frame, self.table, self.search, self.options = rest, training.table, own, options
            return nx.DiGraph(), Fitted(self.joint, record, {})

        learn_around(keep_sources, frame[names], Training(self.table, self.weights), search, self.options)

    @cached_property
    def scores(self) -> ScoreTable:
        return ScoreTable.of(self.table, self.weights, self.options.ties)

    @property
    def is_shrunk(self) -> bool:
        """Whether a Gaussian's slopes were shrunk, which the releases without a record never did."""
        return self._is_recorded and is_shrunk(self.options.ties, self.scores.effective_size)

    @cached_property
    def margins(self) -> list[Margin]:
        """Those of the observed values."""
        return fit_margins(self.table, self.weights, self.options.ties, self.options.bounds)

    @cached_property
    def graph(self) -> BoolArray:
        """``[parent, child]``."""
        names, parents = self.joint.names, self.joint.parent_names
        return np.array([[parent in parents[child] for child in names] for parent in names])

    def _looks_fitted(self) -> bool:
        """For a file of format 1 or 2, which has no hash of its rows: compare whatever has a closed form."""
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


def _limits(joint: Joint) -> dict[Hashable, tuple[float, float]]:
    """Bounds that give the same rows the same margins again."""
    return {name: node.margin.limits for name, node in joint.nodes.items() if not node.has_labels}
