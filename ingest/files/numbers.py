"""Numbers as people and spreadsheets write them: decimal commas, grouped thousands, percent signs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from statistics import mode

import pandas as pd

Cell = str | float

MISSING = {"", "NA", "N/A", "#N/A", "#NULL!", "#DIV/0!", "NAN", "NULL", "<NA>", "?", "."}
DASHES = {"-", "--", "–", "—"}
FEW_VALUES = 12  # as many as months, and more than any common scale has

_BLANKS = MISSING | DASHES | {"INF", "NONE"}
# A sign, a whole part that may be in groups of three, decimals after the mark, and an exponent
_FORM = r"[-+]?(?=[{mark}]?[0-9])([1-9][0-9]{{0,2}}([{other} '][0-9]{{3}})+|[0-9]*)([{mark}][0-9]*)?(E[-+]?[0-9]+)?"
_NUMBER = {mark: re.compile(_FORM.format(mark=mark, other=other)) for mark, other in [(".", ","), (",", ".")]}
_AS_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_WITH_UNIT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+]?[0-9.,][0-9.,' ]*?) ?"
    r"(?P<after>[%$€£¥₹]|(?<= )[^\W\d][\w/²³]*?)?(?:(?<=[a-z]{2})s)?"  # 2 years has the unit of 1 year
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
        return parts["sign"] + parts["number"], parts["before"] + (parts["after"] or "")
    return cell, ""


def is_blank(cell: Cell) -> bool:
    return _tidy(cell) in _BLANKS if isinstance(cell, str) else math.isnan(cell)


def is_number(cell: Cell) -> bool:
    return bool(_marks_that_fit(cell)) if isinstance(cell, str) else not math.isnan(cell)


def shown_mark(cells: Iterable[Cell]) -> str | None:
    """The decimal mark that most of these cells show, if any does. 48,4 and 0.484 do, while 1,234 does not."""
    votes = Counter(_marks_that_fit(cell) for cell in cells if isinstance(cell, str))
    return max(_NUMBER, key=votes.__getitem__) if votes["."] or votes[","] else None


def read_number(cell: Cell, mark: str) -> float | None:
    """The cell's value, NaN if it is blank, or None if it is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    if _NUMBER[mark].fullmatch(text := _tidy(cell)):
        return float(text.translate(_AS_PYTHON[mark]))
    return math.nan if text in _BLANKS else None


def read_limit(cell: Cell, mark: str) -> float | None:
    """The number that stands for a limit such as 90+. As is usual for a limit of detection, <5 is half of 5."""
    parts = _LIMIT.fullmatch(as_text(cell))
    limit = read_number(split_unit(parts[2] or parts[3])[0], mark) if parts else None
    return limit / 2 if parts and parts[1] == "<" and limit and limit > 0 else limit


def many_numbers(cells: pd.Series) -> tuple[dict[Cell, Cell], bool]:
    """Each number in the column's usual unit, without it, and whether they are too many to be labels."""
    parts = {cell: both for cell in cells.dropna().unique() if is_number((both := split_unit(cell))[0])}
    usual = mode([unit for _, unit in parts.values()] or [""])
    plain = {cell: number for cell, (number, unit) in parts.items() if unit == usual or number == "0"}
    return plain, len(plain) > min(FEW_VALUES, cells.count() / 2)


def _marks_that_fit(text: str) -> str:
    return "." * bool(_NUMBER["."].fullmatch(tidy := _tidy(text))) + "," * bool(_NUMBER[","].fullmatch(tidy))


def _tidy(text: str) -> str:
    return _plain(text).removesuffix("%").rstrip().upper()


def _plain(text: str) -> str:
    text = (text if text.isascii() else text.translate(_PLAIN)).strip()
    negative = _ACCOUNTANTS_MINUS.fullmatch(text) if text.endswith((")", "-")) else None
    return f"-{negative[1] or negative[2]}" if negative else text
