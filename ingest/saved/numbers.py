"""Numbers as people and spreadsheets write them: decimal commas, grouped thousands, percent signs."""

import math
import re
from collections.abc import Iterable

from ingest.errors import IngestError

Cell = str | float

_BLANKS = {"", "-", "--", "—", "NA", "N/A", "#N/A", "#DIV/0!", "INF", "NAN", "NULL", "NONE", "<NA>"}
_NUMBER = {
    mark: re.compile(
        rf"""[-+]? (?=[{mark}]?[0-9])
        ([1-9][0-9]{{0,2}} ([{other} '][0-9]{{3}})+ | [0-9]*)  # whole part, perhaps in groups of three
        ([{mark}][0-9]*)? (E[-+]?[0-9]+)?""",
        re.VERBOSE,
    )
    for mark, other in [(".", ","), (",", ".")]
}
_PLAIN = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"})


def is_blank(cell: Cell) -> bool:
    return _tidy(cell) in _BLANKS if isinstance(cell, str) else math.isnan(cell)


def is_number(cell: Cell) -> bool:
    return not is_blank(cell) and any(read_number(cell, mark) is not None for mark in _NUMBER)


def decimal_mark(cells: Iterable[Cell]) -> str:
    """The mark that these cells use. 48,4 and 0.484 show it, while 1,234 could go either way."""
    votes = dict.fromkeys(_NUMBER, 0)
    ambiguous = []
    for cell in cells:
        point, comma = read_number(cell, "."), read_number(cell, ",")
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
        elif point != comma and not is_blank(cell):
            ambiguous.append(cell)
    if ambiguous and not any(votes.values()):
        raise IngestError(
            f"{min(ambiguous)!r} is ambiguous: nothing shows whether its mark stands for decimals or for thousands. "
            "Save the numbers without thousands separators."
        )
    return max(votes, key=votes.__getitem__)


def read_number(cell: Cell, mark: str) -> float | None:
    """The cell's value, NaN if it is blank, or None if it is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    text = _tidy(cell)
    if text in _BLANKS:
        return math.nan
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^-+0-9E{mark}]", "", text).replace(mark, "."))


def _tidy(text: str) -> str:
    return text.translate(_PLAIN).strip().removesuffix("%").rstrip().upper()
