"""A network fitted anew to each resample: slow, but right for mixtures and for every kind of intervention."""

from typing import TYPE_CHECKING

import numpy as np

from pgmpy_npbn.latent.resampling import Counts
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.tables import BoolArray, FloatArray
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.questions import Questions

if TYPE_CHECKING:
    from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

_UNDRAWN_WEIGHT = 1e-3  # keeps a rare level, and so every question, alive in every resample


class RefittedResamples:
    """Answers questions in each resample."""

    batch_size = 10

    def __init__(self, fitted: FittedData, questions: Questions, search: "NonparanormalHillClimb | None") -> None:
        self._fitted, self._questions, self._search = fitted, questions, search

    def answers(self, counts: Counts, graphs: BoolArray | None, rng: np.random.Generator) -> FloatArray:
        """``[resample, question, figure]``. Without ``graphs``, every resample has the model's."""
        answers = []
        for index, drawn in enumerate(counts):
            model = self._refit(drawn, self._fitted.graph if graphs is None else graphs[index], rng)
            answers.append(self._questions.answers(model.joint))
        return np.array(answers)

    def _refit(self, drawn: Counts, graph: BoolArray, rng: np.random.Generator) -> Network:
        fitted, names = self._fitted, self._fitted.table.names
        model = Network()
        model.add_nodes_from(names)
        model.add_edges_from((names[parent], names[child]) for parent, child in np.argwhere(graph))
        weights = np.maximum(drawn, _UNDRAWN_WEIGHT) * (1 if fitted.weights is None else fitted.weights)
        return model.fit(
            fitted.frame,
            sample_weight=weights,
            ties=fitted.options.ties,
            bounds=fitted.options.bounds,
            n_components=fitted.joint.n_components,
            seed=int(rng.integers(2**32)),
        )
