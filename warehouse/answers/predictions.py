"""Answering ``whatif`` for a batch of SQL rows, with one call of each model that they name."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.data import FloatArray, Table, require_known
from pgmpy_npbn.network.prediction import RowPosteriors

_ARGUMENTS = pa.schema(
    {
        "season": pa.string(),
        "variable": pa.string(),
        "evidence": pa.map_(pa.string(), pa.float64()),
        "study": pa.string(),
    }
)


def predict_rows(
    model_of: Callable[[str, str], CopulaBayesianNetwork], arguments: Sequence[pa.ChunkedArray]
) -> pa.Array:
    """A NULL argument gives NULL. A NULL inside the evidence only leaves that variable unknown."""
    season, variable, evidence, study = _read_arguments(arguments).columns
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
        means[rows] = _means(model, group["variable"], _as_table(maps.take(rows)))
    return pa.array(means, from_pandas=True)


def _read_arguments(arguments: Sequence[pa.ChunkedArray]) -> pa.Table:
    study = arguments[3:] or [pa.repeat("paper", len(arguments[0]))]
    try:
        return pa.table([*arguments[:3], *study], _ARGUMENTS.names).cast(_ARGUMENTS)
    except (ValueError, NotImplementedError):
        raise ValueError(
            "whatif takes a season, a variable, a map of numbers and optionally a study, "
            "as in whatif('2019-20', 'WIN', map {'MIN': 26})."
        ) from None


def _as_table(maps: pa.MapArray) -> Table:
    """A row per map and a column per key, with NaN where a map lacks the key."""
    keys = pc.utf8_upper(maps.keys).dictionary_encode()
    rows = np.repeat(np.arange(len(maps)), np.diff(maps.offsets))
    columns, names = keys.indices.to_numpy(), keys.dictionary.to_pylist()
    if np.bincount(rows * len(names) + columns).max(initial=0) > 1:
        raise ValueError("The evidence names a variable twice, in different letter case.")
    values = np.full((len(maps), len(names)), np.nan)
    values[rows, columns] = maps.items.to_numpy(zero_copy_only=False)
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise ValueError(f"The evidence for {names[infinite.argmax()]} is infinite.")
    return Table(names, values)


def _means(model: CopulaBayesianNetwork, variable: str, evidence: Table) -> FloatArray:
    """Only this variable's means: ``model.predict`` would work out those of all that the evidence lacks."""
    require_known([variable, *evidence.names], model.nodes)
    is_asked = np.array([name == variable for name in evidence.names], dtype=bool)
    others = Table([name for name in evidence.names if name != variable], evidence.values[:, ~is_asked])
    means = RowPosteriors(model.parameters, others, [variable]).means(0)
    if not is_asked.any():
        return means
    given = evidence.values[:, is_asked.argmax()]
    return np.where(np.isnan(given), means, given)
