"""Fitting several Gaussians on one graph, for dependence that one cannot show."""

from pgmpy_npbn.mixture.arcs import add_curved_arcs
from pgmpy_npbn.mixture.fitting import MAX_COMPONENTS, Mixture, check_n_components, fit_mixture

__all__ = ["MAX_COMPONENTS", "Mixture", "add_curved_arcs", "check_n_components", "fit_mixture"]
