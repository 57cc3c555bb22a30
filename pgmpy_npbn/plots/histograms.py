"""What a monitor shows, apart from how it is drawn: the figures and a web page share these numbers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from pgmpy_npbn.data import FloatArray

if TYPE_CHECKING:
    from pgmpy_npbn import CopulaBayesianNetwork, Posterior
    from pgmpy_npbn.network.evidence import Evidence, Values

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
    """Round numbers. The end bins also hold whatever lies beyond them."""
    prior: Histogram
    conditional: Histogram | None = None
    extrapolated: bool = False

    @property
    def is_fixed(self) -> bool:
        """Whether the conditional is a single value, which is drawn as a line."""
        return self.conditional is not None and self.conditional.sd == 0

    def heights(self) -> list[FloatArray]:
        """The prior's bars, then the conditional's if it has any, on one scale from 0 to 1."""
        bars = [self.prior.probabilities]
        if self.conditional is not None and not self.is_fixed:
            bars.append(self.conditional.probabilities)
        return [heights / np.max(bars) for heights in bars]


class Monitors:
    """The monitors of one model. The bins and the priors are worked out once, for any number of questions."""

    def __init__(self, model: CopulaBayesianNetwork, variables: Iterable[Hashable] | None = None) -> None:
        self._model = model
        prior = model.query(variables)
        self._edges = {name: _round_edges(*span) for name, span in prior.quantiles(_SPAN).iterrows()}
        self._priors = self._histograms(prior)

    def given(self, evidence: Evidence | None = None, do: Values | None = None) -> dict[Hashable, Monitor]:
        if not evidence and not do:
            return {name: Monitor(edges, self._priors[name]) for name, edges in self._edges.items()}
        posterior = self._model.query(list(self._edges), evidence=evidence, do=do)
        return {
            name: Monitor(self._edges[name], self._priors[name], histogram, name in posterior.extrapolated)
            for name, histogram in self._histograms(posterior).items()
        }

    def _histograms(self, posterior: Posterior) -> dict[Hashable, Histogram]:
        figures = posterior.summary()[["mean", "sd", "q05", "q95"]].to_numpy().tolist()
        return {
            name: Histogram(posterior.histogram(name, [-np.inf, *edges[1:-1], np.inf]), *row)
            for (name, edges), row in zip(self._edges.items(), figures, strict=True)
        }


def _round_edges(low: float, high: float) -> FloatArray:
    # Widths of 1, 2 or 5 hold equally many whole numbers each, so counts such as ages show no false ripple.
    edges = MaxNLocator(_MOST_BINS, steps=[1, 2, 5, 10]).tick_values(low, high)
    # An edge that is meant to be 0.3 must not be 0.30000000000000004, or the value 0.3 falls in the bin before.
    return np.array([float(f"{edge:.14g}") for edge in edges])
