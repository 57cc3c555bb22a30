"""Numbers as people and spreadsheets write them: decimal commas, grouped thousands, percent signs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

Cell = str | float

MISSING = {"", "NA", "N/A", "#N/A", "#NULL!", "#DIV/0!", "NAN", "NULL", "<NA>", "?", "."}
DASHES = {"-", "--", "–", "—"}
FEW_VALUES = 12  # as many as months, and more than any common scale has

_BLANKS = MISSING | DASHES | {"INF", "NONE"}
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
_LIMIT = re.compile(r"([<>≤≥]=?) ?(.+)|(.+?)(?: ?\+| (?:or|and) (?:more|over|older))")
_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
# Without invisible characters, and without the full width in which East Asian keyboards type ASCII
_VISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff\u00ad")) | {c: c - 0xFEE0 for c in range(0xFF01, 0xFF5F)}
_ACCOUNTANTS_MINUS = re.compile(r"\((.*[0-9].*)\)|(.*[0-9])-")
_PLAIN = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"}) | _VISIBLE


def as_text(cell: Cell) -> str:
    """A cell as it reads, with its spaces tidied. A workbook's 3.0 is 3."""
    text = cell if isinstance(cell, str) else "" if math.isnan(cell) else f"{cell:.15g}"
    return _SPACES_AND_CONTROLS.sub(" ", unicodedata.normalize("NFC", text).translate(_VISIBLE)).strip()


def split_unit(cell: Cell) -> tuple[Cell, str]:
    """$1,200 is 1,200 in $, and 12 kg is 12 in kg. Any other cell comes back as it is, with no unit."""
    if isinstance(cell, str) and (parts := _WITH_UNIT.fullmatch(_plain(cell))):
        return parts["sign"] + parts["number"], parts["before"] + re.sub("(?<=..)s$", "", parts["after"] or "")
    return cell, ""


def is_blank(cell: Cell) -> bool:
    return _tidy(cell) in _BLANKS if isinstance(cell, str) else math.isnan(cell)


def is_number(cell: Cell) -> bool:
    return not is_blank(cell) and any(read_number(cell, mark) is not None for mark in _NUMBER)


def shown_mark(cells: Iterable[Cell]) -> str | None:
    """The decimal mark that most of these cells show, if any does. 48,4 and 0.484 do, while 1,234 does not."""
    votes = Counter(tuple(mark for mark in _NUMBER if read_number(cell, mark) is not None) for cell in cells)
    return max(_NUMBER, key=lambda mark: votes[mark,]) if votes[".",] or votes[",",] else None


def read_number(cell: Cell, mark: str) -> float | None:
    """The cell's value, NaN if it is blank, or None if it is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    if _NUMBER[mark].fullmatch(text := _tidy(cell)):
        return float(re.sub(rf"[^-+0-9E{mark}]", "", text).replace(mark, "."))
    return math.nan if text in _BLANKS else None


def read_limit(cell: Cell, mark: str) -> float | None:
    """The number that stands for a limit such as 90+. As is usual for a limit of detection, <5 is half of 5."""
    parts = _LIMIT.fullmatch(as_text(cell))
    limit = read_number(split_unit(parts[2] or parts[3])[0], mark) if parts else None
    return limit / 2 if parts and parts[1] == "<" and limit and limit > 0 else limit


def many_numbers(cells: pd.Series) -> tuple[dict[Cell, Cell], bool]:
    """Each number in the column's usual unit, without it, and whether they are too many to be labels."""
    parts = {cell: split_unit(cell) for cell in cells.dropna().unique()}
    units = Counter(unit for number, unit in parts.values() if is_number(number))
    usual = max(units, key=units.__getitem__, default="")
    plain = {cell: n for cell, (n, unit) in parts.items() if is_number(n) and (unit == usual or n == "0")}
    return plain, len(plain) > min(FEW_VALUES, cells.count() / 2)


def _tidy(text: str) -> str:
    return _plain(text).removesuffix("%").rstrip().upper()


def _plain(text: str) -> str:
    text = (text if text.isascii() else text.translate(_PLAIN)).strip()
    negative = _ACCOUNTANTS_MINUS.fullmatch(text) if text.endswith((")", "-")) else None
    return f"-{negative[1] or negative[2]}" if negative else text
