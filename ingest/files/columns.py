"""What a column of an unknown table holds: numbers, dates, labels, or nothing that can be a variable."""

import re
import shlex
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ingest.errors import IngestError
from ingest.files.labels import category_of, usual_spellings
from ingest.files.numbers import DASHES, FEW_VALUES, MISSING, as_text, many_numbers, read_limit, read_number, shown_mark

MAX_LABELS = 250  # as many as a network takes

_ID_HEADING = re.compile(
    r"(?i:(^|[\W_])(id|zip|(zip|post|postal)[\W_]?code)|^nr\.?|^(?P<of_rows>index|row|rownames?|#|no\.|column 1"
    r"|unnamed: 0|__index_level_[0-9]+__|(tele)?phone( number)?))$|[a-z](Id|ID)$|^(?i:id)[\W_]"
)


class Column:
    """A column's cells by row number, with None for the usual marks of a missing value and for the user's."""

    def __init__(self, cells: pd.Series, missing: Collection[str] = (), kind: Any = None) -> None:
        kept = {"Na", "Nan", *getattr(kind, "categories", ())}
        text = {c: as_text(c) for c in cells.unique() if missing or not str(c)[-1:].isdecimal()}
        blank = {cell for cell in text if text[cell].upper() in MISSING and text[cell] not in kept}
        if {len(text[cell]) == 2 and text[cell].isupper() for cell in text.keys() - blank} == {True}:
            blank -= {"NA"} if len(text) == cells.nunique() else set()  # Among EU and AS, it is a place.
        codes = {*missing, *(read_number(code, ".") for code in missing)} - {None}
        blank |= {cell for cell in text if {text[cell], read_number(cell, shown_mark([cell]) or ".")} & codes}
        self.name, self.kind, self.cells = str(cells.name), kind, cells.where(~cells.isin(blank), None)
        self.left_out: str | None = None
        self.changes: dict[str, str] = {}  # How each cell that is not taken as written was read

    def read(self, marks: str) -> pd.Series:
        """The values, of the given kind or a recognised one. ``marks`` are the file's possible decimal marks."""
        if isinstance(kind := self.kind, pd.CategoricalDtype):
            self._refuse(self.cells.notna() & ~self._text().isin(kind.categories), "which is not among its labels")
            return self._text().astype(kind).cat.remove_unused_categories()
        if kind in ("number", None) and (values := self.numbers(marks)) is not None:
            return self._checked(values)
        if kind in ("date", None) and (values := self._dates()) is not None:
            return values
        return self._labels()

    def numbers(self, marks: str) -> pd.Series | None:
        """Floats from cells such as $1,200, or None if the cells are labels, as None, 1, 2 and 3+ are."""
        written = "\n".join(cell for cell in self.cells.tolist() if isinstance(cell, str))
        if not self.kind and re.search("(?m)^0[0-9]", written) and re.fullmatch("[0-9A-Z\n]*", written):
            return None  # codes such as 003 and 136A
        if "_" not in written and (marks == "." or "." not in written):
            with suppress(ValueError):
                return self.cells.astype(float)  # The quick way, for a column that Python reads as it is
        plain, are_many = many_numbers(self.cells)
        shown = shown_mark(plain.values()) or ("." if re.search("[$£][0-9]", written) else None)
        mark = shown if shown == "." or (shown and (are_many or self.kind)) else marks[0]  # 1,3 may be two choices
        found = {cell: value for cell, text in plain.items() if (value := read_number(text, mark)) is not None}
        words = [cell for cell in self.cells.dropna().unique() if cell not in found]
        most_strays = max(FEW_VALUES, len(found) / 10) if are_many and not _ID_HEADING.search(self.name) else 0
        if len(words) > most_strays and not self.kind:
            return None
        if not (self.kind or shown) and (unsure := [c for c in found if read_number(plain[c], marks[-1]) != found[c]]):
            self._refuse(self.cells.isin(unsure), "which is ambiguous", f"reads it as {found[unsure[0]]:g}")
        meant = {cell: 0.0 if self.kind and as_text(cell) in DASHES else read_limit(cell, mark) for cell in words}
        self.changes |= {as_text(cell): f"{value:g}" for cell, value in meant.items() if value is not None}
        values = self.cells.map(found | meant).astype(float)
        self._refuse(values.isna() & self.cells.notna(), "which is no number as the other rows write them")
        return values

    def _checked(self, values: pd.Series) -> pd.Series:
        self._refuse(np.isinf(values), "and a variable must be finite")
        known, guess = np.unique(values.dropna()), self.kind is None
        is_whole = (known % 1 == 0).all() and (abs(known) < 2**53).all()
        if guess and values.hasnans and known.tolist() == [1]:  # a ticked box
            return self._labels()
        hint = _ID_HEADING.search(self.name)  # One person's ID may be in many rows, but a row's number is in one.
        if guess and is_whole and hint and len(known) > min(np.inf if hint["of_rows"] else FEW_VALUES, len(values) - 1):
            self.left_out = "an identifier"
        elif guess and any(np.array_equal(values - first, np.arange(len(values))) for first in (0, 1)):
            self.left_out = "row numbers"
        elif guess and len(known) > 2:
            for code, rest in [(known[0], known[1:]), (known[-1], known[:-1])]:
                is_far = code < 0 <= rest[0] or abs(rest - code).min() > 2 * np.ptp(rest)
                if is_far and re.fullmatch("-99+|999+", f"{code:.15g}"):
                    self._refuse(values == code, "which looks like a code for a missing value", "keeps it")
        return values.astype("Int64" if values.hasnans else "int64") if is_whole else values

    def _dates(self) -> pd.Series | None:
        """Dates in the one format that reads them all. In 03/04/2024 alone, either number may be the day."""
        first = next(iter((text := self._text()).dropna()), "")
        with warnings.catch_warnings(action="ignore"):  # that the day is not where it was expected
            guesses = {guess_datetime_format(first, day and not first[:4].isdigit()) or "" for day in (False, True)}
        forms = [one for one in guesses if "%Y" in one and ("%d" in one or text.nunique() > FEW_VALUES or self.kind)]
        forms = ["ISO8601"] if re.match(r"\d{4}-\d\d-\d\d", first) else forms or ["%m/%d/%y", "%d/%m/%y", "%d.%m.%y"]
        has_zone = bool(re.search(r":\d\d.*(Z|[-+]\d\d:?\d\d)$", first))
        readings = [pd.to_datetime(text, format=form, errors="coerce", utc=has_zone) for form in forms]
        best = max(readings, key=pd.Series.count)
        if any(other.count() == text.count() and not other.equals(best) for other in readings):
            self.left_out = f"{first} may start with the day or the month. Write dates as 2024-03-31."
        self._refuse(best.isna() & text.notna() & bool(self.kind), "which is no date as the other rows write them")
        return best if best.count() == text.count() else None

    def _labels(self) -> pd.Series:
        """A category, or yes/no if there is one label and blanks."""
        spellings = usual_spellings(text := self._text())
        labels, n_known = set(spellings.values()), text.count()
        if len(labels) == 1 and n_known < len(text):
            is_yes = min(labels).casefold() not in ("no", "false")
            self.changes |= {min(labels): "yes" if is_yes else "no", "": "no" if is_yes else "yes"}
            return text.notna() == is_yes
        if not self.kind and (len(labels) > min(MAX_LABELS, max(10, n_known / 2)) or len(labels) == n_known > 1):
            self.left_out = f"names or free text, with {len(labels):,} different values"
            return text
        self.changes |= {label: repr(usual) for label, usual in spellings.items() if label != usual}
        return text.map(spellings).astype(category_of(labels))

    def _text(self) -> pd.Series:
        return self.cells.map({cell: as_text(cell) for cell in self.cells.dropna().unique()}).astype(object)

    def _refuse(self, wrong: pd.Series, problem: str, as_number: str = "") -> None:
        """Name the first wrong cell. The error's note has the options that help."""
        if wrong.any():
            cell, others = as_text(self.cells[wrong].iloc[0])[:40], f" ({sum(wrong):,} such cells)" * (sum(wrong) > 1)
            error = IngestError(f"{self.name} is {cell!r} in row {wrong.idxmax()}{others}, {problem}.")
            as_number = "reads it as 0" if cell in DASHES else as_number
            kind = shlex.quote(f"{self.name}={'number' if as_number else 'category'}")
            error.add_note(f"--as {kind} {as_number or 'makes labels'}; --missing {shlex.quote(cell)} empties it.")
            raise error
