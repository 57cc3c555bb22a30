"""How the scores depend on each other: a weighted set of Gaussians, conditioned and sampled on plain arrays."""

from pgmpy_npbn.dependence.bounds import Bounds
from pgmpy_npbn.dependence.gaussians import Dependence, Expectation
from pgmpy_npbn.dependence.normal_mixtures import NormalMixtures

__all__ = ["Bounds", "Dependence", "Expectation", "NormalMixtures"]
