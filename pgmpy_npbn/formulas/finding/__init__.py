"""Finding the exact rules between a table's columns."""

from pgmpy_npbn.formulas.finding.choosing import find_formulas

__all__ = ["find_formulas"]
