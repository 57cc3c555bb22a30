"""What a column of an unknown table holds: numbers, labels, or nothing that can be a variable."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from ingest.errors import IngestError
from ingest.files.numbers import Cell, as_text, is_blank, is_number, read_number, split_unit

MAX_LABELS = 100

_ID_HEADING = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|zip|zip ?code|post ?code|postal[\W_]?code|phone)|^(index|row|rownames?|#|no\.|nr\.?"
    r"|unnamed: 0|__index_level_[0-9]+__))$|[a-z](Id|ID)$|^(?i:id)[\W_]"
)
_DATE_HEADING = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp|datum|dob|birthdate)($|[\W_]))|[a-z]Date$")
_LEAST_DATE_SERIAL = 3_000  # Excel counts days from 1900. A year or a duration is smaller.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"[0-9]{1,2}:[0-9]{2}"
_DATE = re.compile(
    rf"""([a-z]+,?\ )?  # the day of the week
    ( [0-9]{{4}} ([-/.]) [0-9]{{1,2}} \3 [0-9]{{1,2}} | [0-9]{{1,2}} ([-/.]) [0-9]{{1,2}} \4 [0-9]{{2,4}}
    | [0-9]{{1,2}} \.? [-\ ] {_MONTH} [-\ ,]+ [0-9]{{2,4}} | {_MONTH} \ [0-9]{{1,2}} [a-z]* ,? \ [0-9]{{4}} )
    ([t\ ,]+ {_TIME} .*)? | {_TIME} (:[0-9.]+)? (\ ?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
_MISSING_LABELS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "?", ".", "-", "--", "—"}
_FEW_WORDS, _FEW_NUMBERS = 3, 20


class LeftOut(NamedTuple):
    reason: str
    text: pd.Series | None = None
    """The column's words, if they can name the rows."""


def read_column(heading: str, cells: pd.Series, mark: str) -> pd.Series | LeftOut:
    """Numbers as floats or integers, and labels as a category. ``cells`` is indexed by row number."""
    if not heading or _ID_HEADING.search(heading):
        return LeftOut("an identifier" if heading else "it has no heading", cells.map(as_text))
    values = _plain_numbers(cells, mark)
    if values is None:
        if not holds_numbers(cells):
            labels = _read_labels(cells)
            counts, words = _count_words(cells)
            if isinstance(labels, LeftOut) and 2 * words.total() < counts.total():
                row = cells.isin(words).idxmax()
                return labels._replace(reason=f"it mixes numbers with text, such as {cells[row]!r:.40} in row {row}")
            return labels
        values = written_numbers(heading, cells, mark)
    return _checked_numbers(heading, cells, values)


def _plain_numbers(cells: pd.Series, mark: str) -> pd.Series | None:
    """The quick way, for a column that Python reads as it is."""
    text = "".join(cell for cell in cells.tolist() if isinstance(cell, str))
    if "_" in text or (mark != "." and "." in text):
        return None
    try:
        return pd.Series([np.nan if cell == "" else float(cell) for cell in cells.tolist()], cells.index, float)
    except ValueError:
        return None


def _count_words(cells: pd.Series) -> tuple[Counter[Cell], Counter[Cell]]:
    """The cells that are not blank, and those of them that are no number."""
    counts = Counter({cell: count for cell, count in Counter(cells.tolist()).items() if not is_blank(cell)})
    return counts, Counter({cell: count for cell, count in counts.items() if not is_number(split_unit(cell)[0])})


def holds_numbers(cells: pd.Series) -> bool:
    """Whether any words are strays among numbers. In 0, 1, 2, 3+ or in ticket codes, the numbers are labels too."""
    counts, words = _count_words(cells)
    n_words, n_cells = words.total(), counts.total()
    if n_words <= max(_FEW_WORDS, 0.02 * n_cells):
        return 2 * n_words < n_cells or not n_words
    return len(words) <= _FEW_WORDS and len(counts) - len(words) > _FEW_NUMBERS


def written_numbers(heading: str, cells: pd.Series, mark: str) -> pd.Series:
    """Floats from cells such as $1,200. A stray word or unit is an error that names its row."""
    parts = {cell: split_unit(cell) for cell in cells.unique()}
    numbers = {cell: read_number(number, mark) for cell, (number, _) in parts.items()}
    unreadable = cells.isin([cell for cell, number in numbers.items() if number is None])
    _refuse_first(
        heading, cells, unreadable, "which is no number as this file writes them. Correct it or empty the cell."
    )
    values = cells.map(numbers).astype(float)
    units = cells[values.notna() & (values != 0)].map({cell: unit for cell, (_, unit) in parts.items()})
    if units.nunique() > 1:
        usual = units.mode()[0]
        _refuse_first(
            heading, cells, units != usual, f"while most rows are {f'in {usual}' if usual else 'plain numbers'}."
        )
    return values


def _checked_numbers(heading: str, cells: pd.Series, values: pd.Series) -> pd.Series | LeftOut:
    _refuse_first(heading, cells, np.isinf(values), "and a variable must be finite. Correct it or empty the cell.")
    if values.nunique() < 2:
        return LeftOut("the same in every row" if values.count() else "empty")
    if values.iloc[0] in (0, 1) and (values.diff().iloc[1:] == 1).all():
        return LeftOut("row numbers")
    known = values.dropna()
    if _DATE_HEADING.search(heading) and known.min() > _LEAST_DATE_SERIAL:
        return LeftOut("dates or times")
    if (known % 1 == 0).all() and known.abs().max() < 2**53:
        return values.astype("Int64" if values.hasnans else "int64")
    return values


def tidy_labels(cells: pd.Series) -> pd.Series:
    """Each cell as text in its label's usual spelling, or NaN if it stands for a missing value."""
    text = cells.map({cell: as_text(cell) for cell in cells.unique()})
    # Among EU and AS, NA is a place.
    are_codes = text[~text.isin(_MISSING_LABELS)].str.fullmatch("[A-Z]{2}").all()
    text = text.mask(text.isin(_MISSING_LABELS - {"NA"} if are_codes else _MISSING_LABELS))
    return text.map(_usual_spellings(text.value_counts()))


def _read_labels(cells: pd.Series) -> pd.Series | LeftOut:
    text = tidy_labels(cells)
    counts = text.value_counts()
    if counts[[bool(_DATE.fullmatch(label)) for label in counts.index]].sum() > 0.9 * counts.sum():
        return LeftOut("dates or times")
    n_labels = text.nunique()
    if n_labels < 2:
        return LeftOut("the same in every row" if n_labels else "empty")
    if n_labels > min(MAX_LABELS, text.count() / 2, max(10, text.count() / 5)):
        return LeftOut(f"names or free text, with {n_labels:,} different values", text)
    return text.astype("category")


def _usual_spellings(counts: pd.Series) -> dict[str, str]:
    """Male, male and Male. are one label. In codes as short as Aa and aa, the case may be the point."""

    def key(label: str) -> str:
        return label.casefold().removesuffix(".") if len(label) > 2 or label.casefold() == "no" else label

    usual = {key(label): label for label in reversed(counts.index)}
    return {label: usual[key(label)] for label in counts.index}


def _refuse_first(heading: str, cells: pd.Series, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        row = wrong.idxmax()
        others = f" The column has {wrong.sum():,} such cells." if wrong.sum() > 1 else ""
        raise IngestError(f"{heading} is {cells[row]!r:.40} in row {row}, {problem}{others}")
