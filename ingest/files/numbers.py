"""Numbers as people and spreadsheets write them: decimal commas, grouped thousands, percent signs."""

import math
import re
import unicodedata
from collections.abc import Iterable

from ingest.errors import IngestError

Cell = str | float

_BLANKS = {"", "-", "--", "—", "NA", "N/A", "#N/A", "#DIV/0!", "INF", "NAN", "NULL", "NONE", "<NA>", "?", "."}
_NUMBER = {
    mark: re.compile(
        rf"""[-+]? (?=[{mark}]?[0-9])
        ([1-9][0-9]{{0,2}} ([{other} '][0-9]{{3}})+ | [0-9]*)  # whole part, perhaps in groups of three
        ([{mark}][0-9]*)? (E[-+]?[0-9]+)?""",
        re.VERBOSE,
    )
    for mark, other in [(".", ","), (",", ".")]
}
_WITH_UNIT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+]?[0-9.,][0-9.,' ]*?) ?"
    r"(?P<after>[%$€£¥₹]|(?<= )[^\W\d][\w/²³]*)?"
)
_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff\u00ad"))
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # As East Asian keyboards type ASCII.
_ACCOUNTANTS_MINUS = re.compile(r"\((.*[0-9].*)\)|(.*[0-9])-")
_PLAIN = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"}) | _FULL_WIDTH


def as_text(cell: Cell) -> str:
    """A cell as it reads, with its spaces tidied. A workbook's 3.0 is 3."""
    text = cell if isinstance(cell, str) else "" if math.isnan(cell) else f"{cell:.15g}"
    return _SPACES_AND_CONTROLS.sub(
        " ", unicodedata.normalize("NFC", text).translate(_INVISIBLE).translate(_FULL_WIDTH)
    ).strip()


def split_unit(cell: Cell) -> tuple[Cell, str]:
    """$1,200 is 1,200 in $, and 12 kg is 12 in kg. Any other cell comes back as it is, with no unit."""
    if isinstance(cell, str) and (parts := _WITH_UNIT.fullmatch(_plain(cell))):
        return parts["sign"] + parts["number"], parts["before"] + (parts["after"] or "")
    return cell, ""


def is_blank(cell: Cell) -> bool:
    return _tidy(cell) in _BLANKS if isinstance(cell, str) else math.isnan(cell)


def is_number(cell: Cell) -> bool:
    return not is_blank(cell) and any(read_number(cell, mark) is not None for mark in _NUMBER)


def decimal_mark(cells: Iterable[Cell], points_by_default: bool = False) -> str:
    """The mark that these cells use. 48,4 and 0.484 show it, while 1,234 could go either way.

    Where nothing shows it, ``points_by_default`` takes 1.234 for a decimal, as a file separated by commas means it.
    """
    votes = dict.fromkeys(_NUMBER, 0)
    ambiguous = []
    for cell in cells:
        point, comma = read_number(cell, "."), read_number(cell, ",")
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
        elif point != comma and not is_blank(cell) and not (points_by_default and "." in str(cell)):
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
    return _plain(text).removesuffix("%").rstrip().upper()


def _plain(text: str) -> str:
    if not text.isascii():
        text = text.translate(_PLAIN).translate(_INVISIBLE)
    text = text.strip()
    negative = _ACCOUNTANTS_MINUS.fullmatch(text) if text.endswith((")", "-")) else None
    return f"-{negative[1] or negative[2]}" if negative else text
