"""Answering ``whatif`` for a batch of SQL rows, with one call of each model that they name."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.data import FloatArray, read_table, require_known


def predict_rows(
    model_of: Callable[[str, str], CopulaBayesianNetwork],
    study: pa.ChunkedArray,
    season: pa.ChunkedArray,
    variable: pa.ChunkedArray,
    evidence: pa.ChunkedArray,
) -> pa.Array:
    """A NULL argument gives NULL. A NULL inside the evidence only leaves that variable unknown."""
    questions = pa.table(
        {
            "study": study,
            "season": season,
            "variable": pc.utf8_upper(variable),
            "asked": evidence.is_valid(),
            "row": np.arange(len(study)),
        }
    )
    groups = (
        questions.filter(questions["asked"]).drop_null().group_by(["study", "season", "variable"], use_threads=False)
    )
    maps = evidence.combine_chunks()
    means = np.full(len(study), np.nan)
    for group in groups.aggregate([("row", "list")]).to_pylist():
        rows = np.array(group["row_list"])
        model = model_of(group["study"], group["season"])
        means[rows] = _means(model, group["variable"], _as_frame(maps.take(rows)))
    return pa.array(means, from_pandas=True)


def _as_frame(maps: pa.MapArray) -> pd.DataFrame:
    """A row per map and a column per key, with NaN where a map lacks the key."""
    keys = pc.utf8_upper(maps.keys).dictionary_encode()
    rows = np.repeat(np.arange(len(maps)), np.diff(maps.offsets))
    columns, names = keys.indices.to_numpy(), keys.dictionary.to_pylist()
    if np.bincount(rows * len(names) + columns).max(initial=0) > 1:
        raise ValueError("The evidence names a variable twice, in different letter case.")
    values = np.full((len(maps), len(names)), np.nan)
    values[rows, columns] = maps.items.to_numpy(zero_copy_only=False)
    return pd.DataFrame(values, columns=names)


def _means(model: CopulaBayesianNetwork, variable: str, evidence: pd.DataFrame) -> FloatArray:
    require_known([variable, *evidence], model.nodes)
    read_table(evidence)  # refuses infinite values, in the asked variable too
    means = model.predict(evidence.drop(columns=variable, errors="ignore"))[variable]
    return np.asarray(evidence[variable].fillna(means) if variable in evidence else means)
