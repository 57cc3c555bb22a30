"""Each variable's own distribution, as a map between its values and normal scores."""

from pgmpy_npbn.margins.base import Margin, read_probabilities
from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.margins.estimation import Ties, ValueBounds, fit_margin, fit_margins, require_ties
from pgmpy_npbn.margins.nominal import NominalMargin
from pgmpy_npbn.margins.parametric import ParametricMargin
from pgmpy_npbn.margins.steps import is_tied

__all__ = [
    "EmpiricalMargin",
    "Margin",
    "NominalMargin",
    "ParametricMargin",
    "Ties",
    "ValueBounds",
    "fit_margin",
    "fit_margins",
    "is_tied",
    "read_probabilities",
    "require_ties",
]
