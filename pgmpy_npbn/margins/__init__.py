"""Each variable's own distribution, as a map between its values and normal scores."""

from pgmpy_npbn.margins.base import Margin, read_probabilities
from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.margins.parametric import ParametricMargin

__all__ = ["EmpiricalMargin", "Margin", "ParametricMargin", "read_probabilities"]
