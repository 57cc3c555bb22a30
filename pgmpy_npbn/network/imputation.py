"""Multiple imputation: completed frames that differ by the uncertainty of the fit, as well as of the values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.network.prediction import impute
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import MAX_CELLS, FloatArray, read_groups, read_weights, require_count

MAX_IMPUTATIONS = 1_000


def imputations(
    refit: Callable[[FloatArray], Joint],
    frame: pd.DataFrame,
    n: int,
    groups: Any,
    sample_weight: Any,
    rng: np.random.Generator,
) -> list[pd.DataFrame]:
    """``n`` draws, each from a fit with random weights on the rows (Rubin's Bayesian bootstrap).

    Unlike drawing rows, that loses no rare label and makes no ties.
    """
    require_count("n", n, 1, min(MAX_IMPUTATIONS, MAX_CELLS // max(frame.size, 1)))
    weights, units = read_weights(sample_weight, len(frame)), read_groups(groups, len(frame))
    completed = []
    for _ in progress_bar("Imputations", range(n)):
        resample = rng.exponential(size=len(frame))[slice(None) if units is None else units]
        completed.append(impute(refit(resample if weights is None else resample * weights), frame, rng))
    return completed
