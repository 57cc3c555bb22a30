"""Regression on plain arrays: a penalised additive start, corrected by boosted trees, with held-out predictions."""

from pgmpy_npbn.boosting.ensemble import Ensemble
from pgmpy_npbn.boosting.fitting import N_FOLDS, Regression, assign_folds, fit_regression
from pgmpy_npbn.boosting.inputs import Feature, Grid
from pgmpy_npbn.boosting.losses import Response

__all__ = ["N_FOLDS", "Ensemble", "Feature", "Grid", "Regression", "Response", "assign_folds", "fit_regression"]
