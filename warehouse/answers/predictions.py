"""Answering ``whatif`` and ``whatif_extrapolates`` for a batch of SQL rows, with one call of each model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmpy_npbn import CopulaBayesianNetwork, Posterior, require_known
from warehouse.studies import Study
from warehouse.studies.evidence import require_possible, resolve_evidence

_USAGE = (
    "whatif takes a season, a variable, a map or struct of evidence and optionally a study, "
    "as in whatif('2019-20', 'WIN', map {'MIN': 26}). whatif_extrapolates takes the same without the variable."
)

_Given = dict[str, pa.Array]
"""A column of evidence for each variable, with NULL where a row has none."""


class StoredModel(NamedTuple):
    network: CopulaBayesianNetwork
    study: Study
    rows: pd.DataFrame
    """What it was trained on."""


ModelOf = Callable[[str, str], StoredModel]
"""The model of a study and a season."""


def predict_rows(model_of: ModelOf, arguments: Sequence[pa.ChunkedArray]) -> pa.Array:
    """``whatif``. A NULL argument gives NULL. A NULL inside the evidence only leaves that variable unknown."""
    return _answer(model_of, arguments, _means, has_variable=True)


def flag_rows(model_of: ModelOf, arguments: Sequence[pa.ChunkedArray]) -> pa.Array:
    """``whatif_extrapolates``: whether a value is outside the rows' range, or all together are unlike any row."""
    return _answer(model_of, arguments, _flags, has_variable=False).cast(pa.bool_())


def _answer(
    model_of: ModelOf, arguments: Sequence[pa.ChunkedArray], ask: Callable[..., np.ndarray], has_variable: bool
) -> pa.Array:
    """Group the rows by season, study and variable, and ``ask`` each group's model."""
    if len(arguments) - has_variable not in (2, 3):
        raise ValueError(_USAGE)
    keys = [argument.combine_chunks() for argument in arguments]
    evidence = keys.pop(1 + has_variable)
    answers = np.full(len(evidence), np.nan)
    for (season, *names), rows in _groups(keys, evidence.is_valid().to_numpy(zero_copy_only=False)):
        model = model_of(names.pop() if len(names) > has_variable else "paper", season)
        given = _columns(evidence if len(rows) == len(evidence) else evidence.take(rows))
        require_known([*map(str.upper, names), *given], model.network.nodes)
        answers[rows] = ask(model, given, len(rows), *map(str.upper, names))
    return pa.array(answers, from_pandas=True)


def _groups(keys: list[pa.Array], asked: np.ndarray) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each combination of the keys, with the rows that have it."""
    combination = np.zeros(len(asked))
    for key in keys:
        codes = key.dictionary_encode()
        combination = combination * len(codes.dictionary) + codes.indices.to_numpy(zero_copy_only=False)  # NULL is NaN
    for code in pd.unique(combination[asked & ~np.isnan(combination)]):
        rows = np.flatnonzero(asked & (combination == code))
        yield [str(key[rows[0]].as_py()) for key in keys], rows


def _columns(evidence: pa.Array) -> _Given:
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


def _means(model: StoredModel, given: _Given, n_rows: int, variable: str) -> np.ndarray:
    if model.network.margins[variable].column_type.levels is not None:
        raise ValueError(f"{variable} has labels, and so no mean. Use warehouse.load_model for their probabilities.")
    if (values := _plain_columns(model, given)) is None:
        return _query_each(model, variable, given, lambda posterior: posterior.summary().at[variable, "mean"])
    known = values.pop(variable, None)
    frame = pd.DataFrame(values or {variable: np.full(n_rows, np.nan)}, copy=False)
    means: np.ndarray = model.network.predict(frame, [variable]).to_numpy()[:, 0]
    return means if known is None else np.where(np.isnan(known), means, known)


def _flags(model: StoredModel, given: _Given, n_rows: int) -> np.ndarray:
    if (values := _plain_columns(model, given)) is None:
        return _query_each(model, model.study.target, given, lambda p: bool(p.extrapolated) or p.implausible)
    return model.network.extrapolates(pd.DataFrame(values, copy=False)).to_numpy() if values else np.zeros(n_rows)


def _plain_columns(model: StoredModel, given: _Given) -> dict[str, np.ndarray] | None:
    """The evidence as numbers and labels, or None if some of it has to be read. Impossible values are refused."""
    columns = {}
    for name, column in given.items():
        labels = model.network.margins[name].column_type.levels
        if (values := _plain_values(name, column, labels)) is None:
            return None
        if labels is None and not np.isnan(values).all():
            for extreme in (np.nanmin(values), np.nanmax(values)):
                require_possible(model.study, model.rows[name], float(extreme))
        columns[name] = values
    return columns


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


def _query_each(model: StoredModel, variable: str, given: _Given, read: Callable[[Posterior], float]) -> np.ndarray:
    """One query for each distinct row, whose text is read as `npbn whatif` reads it."""
    rows = list(zip(*(column.cast(pa.string()).to_pylist() for column in given.values()), strict=True))
    answers = {}
    for row in dict.fromkeys(rows):
        written = {name: text for name, text in zip(given, row, strict=True) if text is not None}
        answers[row] = read(model.network.query([variable], resolve_evidence(model.study, written, model.rows)))
    return np.array([answers[row] for row in rows])
