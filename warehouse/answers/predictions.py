"""Answering ``whatif`` and ``whatif_extrapolates`` for a batch of SQL rows, with one call of each model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmpy_npbn import CopulaBayesianNetwork, require_known
from warehouse.studies import Study
from warehouse.studies.evidence import Evidence, require_possible, resolve_evidence

_USAGE = (
    "whatif takes a season, a variable, a map or struct of evidence and optionally a study, "
    "as in whatif('2019-20', 'WIN', map {'MIN': 26}). whatif_extrapolates takes the same without the variable."
)


class StoredModel(NamedTuple):
    network: CopulaBayesianNetwork
    study: Study
    rows: pd.DataFrame
    """What it was trained on."""


ModelOf = Callable[[str, str], StoredModel]
"""The model of a study and a season."""


class _Evidence:
    """The evidence of some rows, read as `npbn whatif` reads it. What is impossible raises a ValueError."""

    def __init__(self, model: StoredModel, given: dict[str, pa.Array]) -> None:
        self._model = model
        self.are_points = True
        """False if any row has a range or a set of labels, which a frame cannot hold."""
        self.columns = {name: self._read(name, column) for name, column in given.items()}

    def ask_each(self, ask: Callable[[Evidence], float]) -> np.ndarray:
        """Answer row by row, and equal rows once."""
        answers: dict[str, float] = {}
        found = []
        for row in zip(*(column.tolist() for column in self.columns.values()), strict=True):
            if (key := repr(row)) not in answers:
                answers[key] = ask({n: v for n, v in zip(self.columns, row, strict=True) if not pd.isna(v)})
            found.append(answers[key])
        return np.array(found)

    def _read(self, name: str, column: pa.Array) -> np.ndarray:
        study, rows = self._model.study, self._model.rows
        is_number = rows[name].dtype.kind == "f"
        try:
            column = column.cast(pa.float64() if is_number else pa.string(), safe=False)
        except pa.ArrowInvalid:
            pass  # text such as q90 or 20..25
        except pa.ArrowNotImplementedError:
            raise ValueError(f"The evidence for {name} must be a number or text, not {column.type}.") from None
        if pa.types.is_floating(column.type):
            for extreme in pc.min_max(column).as_py().values() if column.null_count < len(column) else ():
                if np.isinf(extreme):
                    raise ValueError(f"The evidence for {name} is infinite.")
                require_possible(study, rows[name], extreme)
            values: np.ndarray = column.to_numpy(zero_copy_only=False)
            return values
        codes, texts = pd.factorize(column.to_numpy(zero_copy_only=False))
        meanings = [resolve_evidence(study, {name: text}, rows)[name] for text in texts]
        are_points = not any(isinstance(meaning, tuple | set) for meaning in meanings)
        self.are_points &= are_points
        # A NULL has the code -1, and so takes the None at the end.
        choices = pd.Series([*meanings, None], dtype=float if is_number and are_points else object)
        return np.asarray(choices.iloc[codes])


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
        answers[rows] = ask(model, _Evidence(model, given), len(rows), *map(str.upper, names))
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


def _columns(evidence: pa.Array) -> dict[str, pa.Array]:
    """Return a column for each variable that the evidence names, with NULL where a row does not."""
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


def _means(model: StoredModel, evidence: _Evidence, n_rows: int, variable: str) -> np.ndarray:
    network = model.network
    if network.margins[variable].column_type.levels is not None:
        raise ValueError(f"{variable} has labels, and so no mean. Use warehouse.load_model for their probabilities.")
    if not evidence.are_points:
        return evidence.ask_each(lambda given: network.query([variable], given).summary().at[variable, "mean"])
    values = dict(evidence.columns)
    known = values.pop(variable, None)
    frame = pd.DataFrame(values or {variable: np.full(n_rows, np.nan)}, copy=False)
    means: np.ndarray = network.predict(frame, [variable]).to_numpy()[:, 0]
    return means if known is None else np.where(np.isnan(known), means, known)


def _flags(model: StoredModel, evidence: _Evidence, n_rows: int) -> np.ndarray:
    def is_flagged(given: Evidence) -> bool:
        posterior = model.network.query([model.study.target], given)
        return bool(posterior.extrapolated) or posterior.implausible

    if not evidence.are_points:
        return evidence.ask_each(is_flagged)
    if not evidence.columns:
        return np.zeros(n_rows)
    flags: np.ndarray = model.network.extrapolates(pd.DataFrame(evidence.columns, copy=False)).to_numpy()
    return flags
