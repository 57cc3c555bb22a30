"""Goodness-of-fit tests of the Gaussian copula and of a fitted network."""

from pgmpy_npbn.validation.calibration import d_calibration
from pgmpy_npbn.validation.determinant import CopulaTest, copula_test
from pgmpy_npbn.validation.pairs import pair_tests

__all__ = ["CopulaTest", "copula_test", "d_calibration", "pair_tests"]
