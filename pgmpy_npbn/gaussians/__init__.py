"""A weighted set of Gaussians, conditioned and sampled on plain arrays."""

from pgmpy_npbn.gaussians.bounds import Bounds
from pgmpy_npbn.gaussians.gaussians import Expectation, Gaussians
from pgmpy_npbn.gaussians.normal_mixtures import NormalMixtures

__all__ = ["Bounds", "Expectation", "Gaussians", "NormalMixtures"]
