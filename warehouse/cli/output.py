"""Print rows as a table, CSV or JSON, without holding them all in memory."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

import msgspec

Row = Sequence[Any]

ROWS_THAT_SET_WIDTHS = 1000
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
JSON_ENCODER = msgspec.json.Encoder(decimal_format="number")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def print_rows(columns: Sequence[str], rows: Iterable[Row], format: Format = Format.table) -> None:
    {Format.table: _print_table, Format.csv: _print_csv, Format.json: _print_json}[format](columns, rows)


def printable(text: str, keep_lines: bool = False) -> str:
    """Spell out control characters, which a terminal would obey."""
    return CONTROL_CHARACTERS.sub(lambda found: "\n" if keep_lines and found[0] == "\n" else repr(found[0])[1:-1], text)


def _print_table(columns: Sequence[str], rows: Iterable[Row]) -> None:
    rows = iter(rows)
    first = list(islice(rows, ROWS_THAT_SET_WIDTHS))
    widths = [max(len(_table_cell(row[i])) for row in [columns, *first]) for i in range(len(columns))]
    pads = [str.rjust if any(_is_number(row[i]) for row in first) else str.ljust for i in range(len(columns))]
    for row in chain([columns, ["-" * width for width in widths]], first, rows):
        cells = (pad(_table_cell(value), width) for value, pad, width in zip(row, pads, widths, strict=True))
        print("  ".join(cells).rstrip())


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _table_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return "NULL" if value is None else printable(str(_flat(value)))


def _print_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    on_terminal = sys.stdout.isatty()

    def as_cell(value: object) -> object:
        if not isinstance(text := _flat(value), str):
            return value
        # The apostrophe keeps a spreadsheet from running the text as a formula.
        text = f"'{text}" if FORMULA_START.match(text) else text
        return printable(text) if on_terminal else text

    # Told to end lines with \n alone, the writer would leave a \r inside a cell unquoted.
    writer = csv.writer(SimpleNamespace(write=lambda line: print(line.removesuffix("\r\n"))))
    writer.writerows([as_cell(value) for value in row] for row in chain([columns], rows))


def _print_json(columns: Sequence[str], rows: Iterable[Row]) -> None:
    keys: list[str] = []
    for name in columns:
        while name in keys:  # a join can repeat a name, and an object cannot
            name += "_1"
        keys.append(name)
    print("[", end="")
    for number, row in enumerate(rows):
        print(",\n" if number else "\n", _json(dict(zip(keys, row, strict=True))), sep="", end="")
    print("\n]")


def _flat(value: object) -> object:
    return _json(value) if isinstance(value, list | tuple | dict) else value


def _json(value: object) -> str:
    return JSON_ENCODER.encode(_with_text_keys(value)).decode()


def _with_text_keys(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value
