"""Boosted networks: each variable is a regression, with boosted trees, on its parents' values."""
