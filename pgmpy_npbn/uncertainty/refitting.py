"""Intervals for any kind of network, from a few refits to random halves of the rows.

A fit to half the rows strays from the whole sample's answer about as far as that answer strays from the truth. So a
few halves give a Student's t interval (Lam, 2022; Ohlendorff and others, 2025), where percentiles would need hundreds.
"""

from collections.abc import Iterator
from dataclasses import replace

import networkx as nx
import numpy as np
from scipy.special import stdtrit

from pgmpy_npbn.dependence.fitting import Training, fit_joint
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.mixture.fitting import ROWS_PER_COMPONENT
from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.latent.resampling import Counts
from pgmpy_npbn.tables import BoolArray, FloatArray, Table, read_groups, read_weights
from pgmpy_npbn.tables.ranks import refuse_unlearnable
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.questions import Questions

_UNDRAWN_WEIGHT = 1e-3  # keeps a level alive without informing the fit
# A fit smooths its curves, and a fit to half the rows smooths them more. If that bias falls about as 1 / √n, the whole
# sample's is twice the shift from its answer to the halves' mean.
_BIAS_PER_SHIFT = 2.0
# Part of that bias is the same in the halves, and so unseen. At the best smoothing, a kernel estimate's squared bias is
# a quarter of its variance, and that of steps, such as trees make, is half.
_SHARED_SQUARED_BIAS = {"gaussian": 0.0, "mixture": 0.25, "boosted": 0.5}
_MIN_GROUPS = 4  # with fewer, a half has no groups to hold out


class HalfSamples:
    """Answers questions in a refit to each half."""

    default_count, min_count = 12, 5  # twelve make an interval only 8% wider than any number would
    batch_size = 12

    def __init__(self, joint: Joint, fitted: FittedData, questions: Questions) -> None:
        self._joint, self._fitted, self._questions = joint, fitted, questions

    def draw(self, rng: np.random.Generator, n_resamples: int) -> Counts:
        """``[resample, row]``: 2 for the rows of a half, so that a search weighs them like a whole sample."""
        half, groups = (np.arange(self._fitted.n_units) % 2 == 0) * np.uint8(2), self._fitted.groups
        counts = np.array([rng.permutation(half) for _ in range(n_resamples)])
        return counts if groups is None else counts.take(groups, axis=1)

    def answers(self, counts: Counts, graphs: BoolArray | None, rng: np.random.Generator) -> Iterator[FloatArray]:
        """Each half's ``[question, figure]``. Without ``graphs``, every half has the model's."""
        own = [None] * len(counts) if graphs is None else graphs
        for drawn, graph in zip(counts, own, strict=True):
            joint = self._refit(drawn > 0, graph, rng)
            if isinstance(self._joint, FormulaJoint):
                joint = replace(self._joint, inner=joint)
            yield self._questions.answers(joint)

    def interval(self, draws: FloatArray, estimates: FloatArray, level: float, n_units: int) -> FloatArray:
        """The low and the high ends. Both the few halves and the few units cost degrees of freedom."""
        n_left = n_units // 2
        bias = _BIAS_PER_SHIFT * (draws.mean(axis=0) - estimates)
        variances = draws.var(axis=0) * (n_units - n_left) / n_left
        variances = variances * (1 + _SHARED_SQUARED_BIAS[self._joint.kind]) + bias**2
        half_width = stdtrit(1 / (1 / len(draws) + 1 / (n_units - 1)), (1 + level) / 2) * np.sqrt(variances)
        return np.array([estimates - half_width, estimates + half_width])

    def _refit(self, is_drawn: BoolArray, graph: BoolArray | None, rng: np.random.Generator) -> Joint:
        fitted, table = self._fitted, self._fitted.table
        weights = np.where(is_drawn, 1, _UNDRAWN_WEIGHT) * (1 if fitted.weights is None else fitted.weights)
        is_long = is_drawn.sum() >= ROWS_PER_COMPONENT * fitted.joint.n_components
        rows = is_drawn if is_long and _stands_alone(table, is_drawn & (weights > 0)) else slice(None)
        half, groups = replace(table, values=table.values[rows]), None
        if fitted.groups is not None and fitted.n_units >= _MIN_GROUPS:
            groups = read_groups(fitted.groups[rows], len(half.values))
        training = Training(half, read_weights(weights[rows], len(half.values)), groups)
        options = replace(fitted.options, parent_order={}, seed=int(rng.integers(2**32)))
        return fit_joint(training, self._graph(graph).pred, options).joint

    def _graph(self, own: BoolArray | None) -> nx.DiGraph:
        """The half's own arcs, and the model's where they close no cycle: a fit may have added those to a search's."""
        graph = nx.from_numpy_array(self._fitted.graph if own is None else own, create_using=nx.DiGraph)
        for parent, child in np.argwhere(self._fitted.graph).tolist():
            if not nx.has_path(graph, child, parent):
                graph.add_edge(parent, child)
        return nx.relabel_nodes(graph, dict(enumerate(self._fitted.table.names)))


def _stands_alone(table: Table, rows: BoolArray) -> bool:
    """Whether these rows can be fitted without the others, and hold every label that a question might name."""
    try:
        refuse_unlearnable(replace(table, values=table.values[rows]))
    except ValueError:
        return False
    labelled = (column for column, kind in zip(table.values.T, table.types, strict=True) if kind.levels is not None)
    return all(np.isin(column[~np.isnan(column)], column[rows]).all() for column in labelled)
