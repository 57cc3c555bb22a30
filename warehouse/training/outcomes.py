"""What became of a model in a run, and the hash that tells whether it needs training."""

import hashlib
from functools import cache
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import msgspec
import pandas as pd

PART_OF_THE_LEAGUE = "the imported season is only part of the league"


class ModelOutcome(NamedTuple):
    study: str
    season: str
    status: Literal["trained", "unchanged", "waiting", "failed"]
    detail: str


def hash_rows(rows: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(rows, index=False).to_numpy().tobytes()).hexdigest()


def hash_inputs(*inputs: Any) -> str:
    """Hash a model's inputs together with the release, since a new one may compute differently."""
    return hashlib.sha256(msgspec.json.encode([_release(), *inputs])).hexdigest()


@cache
def _release() -> str:
    return version("pgmpy-npbn")
