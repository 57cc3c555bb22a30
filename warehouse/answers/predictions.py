"""Answering ``whatif`` for a batch of SQL rows, with one call of each model that they name."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmpy_npbn import CopulaBayesianNetwork, require_known

_USAGE = (
    "whatif takes a season, a variable, a map or struct of evidence and optionally a study, "
    "as in whatif('2019-20', 'WIN', map {'MIN': 26})."
)


def predict_rows(
    model_of: Callable[[str, str], CopulaBayesianNetwork], arguments: Sequence[pa.ChunkedArray]
) -> pa.Array:
    """A NULL argument gives NULL. A NULL inside the evidence only leaves that variable unknown."""
    if len(arguments) not in (3, 4):
        raise ValueError(_USAGE)
    season, variable, evidence, *study = (argument.combine_chunks() for argument in arguments)
    means = np.full(len(season), np.nan)
    asked = evidence.is_valid().to_numpy(zero_copy_only=False)
    for (season_name, name, *study_name), rows in _groups([season, variable, *study], asked):
        model = model_of(study_name[0] if study else "paper", season_name)
        given = _columns(evidence if len(rows) == len(evidence) else evidence.take(rows))
        means[rows] = _means(model, name.upper(), given, len(rows))
    return pa.array(means, from_pandas=True)


def _groups(keys: list[pa.Array], asked: np.ndarray) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each combination of the keys, with the rows that have it."""
    combination = np.zeros(len(asked))
    for key in keys:
        codes = key.dictionary_encode()
        combination = combination * len(codes.dictionary) + codes.indices.to_numpy(zero_copy_only=False)  # NULL is NaN
    for code in pd.unique(combination[asked & ~np.isnan(combination)]):
        rows = np.flatnonzero(asked & (combination == code))
        yield [str(key[rows[0]].as_py()) for key in keys], rows


def _columns(evidence: pa.Array) -> dict[str, pa.Array]:
    """A column for each variable that the evidence names, with NULL where a row does not."""
    if pa.types.is_struct(evidence.type):
        return {field.name.upper(): column for field, column in zip(evidence.type, evidence.flatten(), strict=True)}
    if not pa.types.is_map(evidence.type):
        raise ValueError(_USAGE)
    keys = evidence.keys.dictionary_encode()
    names = [str(name).upper() for name in keys.dictionary.to_pylist()]
    distinct = list(dict.fromkeys(names))
    columns = np.array([distinct.index(name) for name in names], dtype=int)[keys.indices.to_numpy()]
    rows = np.repeat(np.arange(len(evidence)), np.diff(evidence.offsets))
    places = np.full((len(distinct), len(evidence)), -1)
    places[columns, rows] = np.arange(len(rows))
    if (places >= 0).sum() < len(rows):
        raise ValueError("The evidence names a variable twice, in different letter case.")
    return {
        name: evidence.items.take(pa.array(place, mask=place < 0)) for name, place in zip(distinct, places, strict=True)
    }


def _means(model: CopulaBayesianNetwork, variable: str, given: dict[str, pa.Array], n_rows: int) -> np.ndarray:
    require_known([variable, *given], model.nodes)
    margins = model.margins
    if margins[variable].column_type.levels is not None:
        raise ValueError(f"{variable} has labels, and so no mean. Use warehouse.load_model for their probabilities.")
    values = {name: _plain_values(name, column, margins[name].column_type.levels) for name, column in given.items()}
    if any(column is None for column in values.values()):
        return _query_each(model, variable, given)
    known = values.pop(variable, None)
    frame = pd.DataFrame(values or {variable: np.full(n_rows, np.nan)}, copy=False)
    means: np.ndarray = model.predict(frame, [variable]).to_numpy()[:, 0]
    return means if known is None else np.where(np.isnan(known), means, known)


def _plain_values(name: str, column: pa.Array, labels: tuple[str, ...] | None) -> np.ndarray | None:
    """The column as numbers or labels, or None if it holds text that has to be read, such as a range."""
    try:
        column = column.cast(pa.float64() if labels is None else pa.string(), safe=False)
    except pa.ArrowInvalid:
        return None
    except pa.ArrowNotImplementedError:
        raise ValueError(f"The evidence for {name} must be a number or text, not {column.type}.") from None
    if labels is not None and not set(pc.unique(column).to_pylist()) <= {*labels, None}:
        return None
    values: np.ndarray = column.to_numpy(zero_copy_only=False)
    if labels is None and np.isinf(values).any():
        raise ValueError(f"The evidence for {name} is infinite.")
    return values


def _query_each(model: CopulaBayesianNetwork, variable: str, given: dict[str, pa.Array]) -> np.ndarray:
    rows = list(zip(*(column.cast(pa.string()).to_pylist() for column in given.values()), strict=True))
    means = {}
    for row in set(rows):
        evidence = {name: text for name, text in zip(given, row, strict=True) if text is not None}
        means[row] = model.query([variable], evidence).summary().at[variable, "mean"]
    return np.array([means[row] for row in rows])
