"""The peer: pgmpy's hill climb under its Gaussian scores."""

from functools import cache

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from pgmpy.structure_score import BaseStructureScore


class GaussianScore(BaseStructureScore):
    """The values of pgmpy's "bic-g" and "aic-g". Those fit a GLM per family and keep too few for wide tables."""

    def __init__(self, data: pd.DataFrame, scoring_method: str) -> None:
        super().__init__(data)
        self.scoring_method = scoring_method
        self._penalty = np.log(len(data)) / 2 if scoring_method == "bic-g" else 1.0
        self._covariance = np.cov(data.T, ddof=0)
        self._cached_local_score = cache(self._local_score)

    def _local_score(self, variable: str, parents: tuple[str, ...]) -> float:
        family = [self.variables.index(name) for name in (*parents, variable)]
        variance = np.linalg.cholesky(self._covariance[np.ix_(family, family)])[-1, -1] ** 2
        return -len(self.data) / 2 * (np.log(2 * np.pi * variance) + 1) - self._penalty * (len(parents) + 2)


def gaussian_graph(data: pd.DataFrame, scoring_method: str, tiers: list[list[str]] | None = None) -> DAG:
    search = HillClimbSearch(
        scoring_method=GaussianScore(data, scoring_method),
        expert_knowledge=ExpertKnowledge(temporal_order=tiers),
        return_type="dag",
        show_progress=False,
    )
    return search.fit(data).causal_graph_
