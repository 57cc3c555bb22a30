"""scikit-learn estimators that hold a network or its margins."""

from typing import Any

from pgmpy_npbn.network.pickling import refuse_unversioned


def __getattr__(name: str) -> Any:
    return refuse_unversioned(__name__, name, ("CopulaRegressor", "CopulaClassifier", "CopulaImputer"))
