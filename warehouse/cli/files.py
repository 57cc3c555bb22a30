"""`npbn fit`, and the way from any table or saved model to a network."""

from __future__ import annotations

import logging
from collections.abc import Collection, Container
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ingest
from ingest.errors import IngestError
from warehouse.cli.output import print_rows, printable

if TYPE_CHECKING:
    import pandas as pd

    from pgmpy_npbn import CopulaBayesianNetwork

_SEED = 0
_MOST_SKIPPED_ROWS = 10
_WIDEST_CELL = 72

SheetOption = Annotated[str | None, Option("--sheet", help="A workbook's sheet. Default: the one with the most rows.")]
WithoutOption = Annotated[
    list[str] | None, Option("--without", metavar="COLUMN", help="Leave a column out. Repeatable.")
]
AsOption = Annotated[
    list[str] | None,
    Option("--as", metavar="COLUMN=KIND", help="A column's kind: number, category, date or low<mid<high. Repeatable."),
]
MissingOption = Annotated[
    list[str] | None,
    Option("--missing", metavar="TEXT", help="A cell that means missing: -999, or age=99 for one column. Repeatable."),
]
HeaderRowsOption = Annotated[
    int | None, Option("--header-rows", metavar="N", min=0, max=100, help="How many rows the header takes.")
]
GroupsOption = Annotated[
    str | None, Option("--groups", metavar="COLUMN", help="A column that says which rows belong together: a school.")
]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """How the user wants a table read. It is true if any option was given."""

    sheet: str | None = None
    without: Collection[str] | None = None
    kinds: Collection[str] | None = None
    missing: Collection[str] | None = None
    header_rows: int | None = None
    groups: str | None = None

    def __bool__(self) -> bool:
        return self != ReadOptions()


def fit(
    file: Annotated[Path, Argument(help="A table: CSV, Excel, Parquet, JSON, Stata or SPSS.")],
    out: Annotated[Path, Option("--out", dir_okay=False, help="Where to save the model.")] = Path("model.json"),
    sheet: SheetOption = None,
    without: WithoutOption = None,
    kinds: AsOption = None,
    missing: MissingOption = None,
    header_rows: HeaderRowsOption = None,
    groups: GroupsOption = None,
) -> None:
    """Learn a network from any table, and save it."""
    _require_room_for_model(out, file)
    table = read_variables(file, ReadOptions(sheet, without, kinds, missing, header_rows, groups))
    model = learn(table, file)
    model.save(out)
    linked = {name: [*model.predecessors(name), *model.successors(name)] for name in table.data}
    rows = [
        (name, *_kind_and_values(column), _missing(column, table.missing[name]), ", ".join(linked[name]))
        for name, column in table.data.items()
    ]
    print_rows(["variable", "kind", "values", "missing", "linked with"], rows)
    if model.formulas:
        print()
        print_rows(["variable", "formula"], [(name, _shortened(text)) for name, text in model.formulas.items()])
    print(f"\nDependence: {model.dependence}, from {len(table.data):,} rows")
    arcs = f"{len(model.edges)} arc{'s' * (len(model.edges) != 1)}"
    print(f"Saved a network of {len(rows)} variables and {arcs} as {printable(str(out))}.")


def model_from_file(
    path: Path, options: ReadOptions | None = None
) -> tuple[CopulaBayesianNetwork, ingest.TableFile | None]:
    """A saved model as it is, or the network that is learned from a table, with that table."""
    if not _is_saved_model(path):
        table = read_variables(path, options or ReadOptions())
        return learn(table, path), table

    from pgmpy_npbn import CopulaBayesianNetwork

    try:
        return CopulaBayesianNetwork.load(path), None
    except ValueError as error:
        raise IngestError(f"Cannot load the model {path}: {error}") from None


def read_variables(path: Path, options: ReadOptions, needed: Container[str] = ()) -> ingest.TableFile:
    """Read a table, and say what was left out of it. The groups' column is no variable, unless it is ``needed``."""
    if _is_saved_model(path):
        raise IngestError(f"{path} is a saved model, not a table. Open it with `npbn explore` or `npbn report`.")
    if malformed := [text for text in options.kinds or () if "=" not in text]:
        raise IngestError(f"--as takes COLUMN=KIND, such as region=category, but got {malformed[0]!r}.")
    kinds = {name: kind for name, _, kind in (text.rpartition("=") for text in options.kinds or ())}
    without = list(options.without or ())
    if options.groups is not None and options.groups not in needed:
        without.append(options.groups)
    table = ingest.read_table_file(
        path,
        options.sheet,
        without,
        kinds=kinds,
        missing=options.missing or (),
        header_rows=options.header_rows,
        groups=options.groups,
    )
    unnamed = [note for note in table.notes if note.startswith("Skipped")][_MOST_SKIPPED_ROWS:]  # They come last.
    lines = table.notes[: len(table.notes) - len(unnamed)] + [f"Skipped {len(unnamed):,} more rows."] * bool(unnamed)
    for line in [*lines, *(f"Left out {name}: {reason}" for name, reason in table.left_out.items())]:
        logger.warning("%s", printable(line))
    return table


def learn(table: ingest.TableFile, path: Path) -> CopulaBayesianNetwork:
    """The same table always gives the same network."""
    logger.info("Learning from %s rows of %d variables", f"{len(table.data):,}", table.data.shape[1])
    from pgmpy_npbn import CopulaBayesianNetwork

    try:
        return CopulaBayesianNetwork.from_data(table.data, groups=table.groups, seed=_SEED)
    except ValueError as error:
        raise IngestError(f"Cannot learn a network from {path}: {error}") from None


def _is_saved_model(path: Path) -> bool:
    """A model names its format before anything else."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200).lstrip()
    return start.startswith(b"{") and b'"format"' in start


def _require_room_for_model(out: Path, source: Path) -> None:
    """Checked first, so that no long fit ends in a refusal."""
    if out.suffix.lower() != ".json":
        raise IngestError(f"A model is saved as JSON, so --out must end in .json, as in {out.stem or 'model'}.json.")
    if not out.parent.is_dir():
        raise IngestError(f"Cannot save {out}: the folder {out.parent} does not exist.")
    if out.exists() and not _is_saved_model(out):
        what = "the table itself" if source.exists() and out.samefile(source) else "not a saved model"
        raise IngestError(f"{out} exists and is {what}, so it is not overwritten. Choose another --out.")


def _kind_and_values(column: pd.Series) -> tuple[str, str]:
    if column.dtype == "category":
        labels, ordered = column.cat.categories, column.cat.ordered
        return f"{len(labels)} {'ordered ' * ordered}labels", _shortened((" < " if ordered else ", ").join(labels))
    if column.dtype == bool:
        return "yes/no", f"{column.sum():,} yes"
    if column.dtype.kind == "M":
        return "date", f"{column.min():%Y-%m-%d} to {column.max():%Y-%m-%d}"
    return "number", f"{column.min():.10g} to {column.max():.10g}"


def _shortened(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."


def _missing(column: pd.Series, marks: list[str]) -> str:
    return f"{column.isna().sum():,}" + (f" ({', '.join(marks)})" if marks else "")
