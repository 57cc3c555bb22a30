"""A network fitted anew to each resample: slow, but right for mixtures and for every kind of intervention."""

import numpy as np

from pgmpy_npbn.data import BoolArray, FloatArray
from pgmpy_npbn.latent.resampling import Counts
from pgmpy_npbn.network.model import CopulaBayesianNetwork
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.questions import Questions

_UNDRAWN_WEIGHT = 1e-3  # keeps a rare level, and so every question, alive in every resample


class RefittedResamples:
    """Answers questions in each resample."""

    batch_size = 10

    def __init__(self, sample: FittedData, questions: Questions) -> None:
        self._sample, self._questions = sample, questions

    def answers(self, counts: Counts, graphs: BoolArray | None, rng: np.random.Generator) -> FloatArray:
        """``[resample, question, figure]``. Without ``graphs``, every resample has the model's."""
        answers = []
        for index, drawn in enumerate(counts):
            model = self._refit(drawn, self._sample.graph if graphs is None else graphs[index], rng)
            answers.append(self._questions.answers(model.parameters, self._questions.posteriors(model)))
        return np.array(answers)

    def _refit(self, drawn: Counts, graph: BoolArray, rng: np.random.Generator) -> CopulaBayesianNetwork:
        sample, names = self._sample, self._sample.table.names
        model = CopulaBayesianNetwork()
        model.add_nodes_from(names)
        model.add_edges_from((names[parent], names[child]) for parent, child in np.argwhere(graph))
        return model.fit(
            sample.frame,
            sample_weight=np.maximum(drawn, _UNDRAWN_WEIGHT) * (1 if sample.weights is None else sample.weights),
            ties=sample.ties,
            bounds=sample.bounds,
            n_components=sample.parameters.n_components,
            seed=int(rng.integers(2**32)),
        )
