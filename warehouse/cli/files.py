"""`npbn fit`, and the way from any table or saved model to a network."""

from __future__ import annotations

import logging
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ingest
from warehouse.cli.output import print_rows, printable
from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    from pgmpy_npbn import CopulaBayesianNetwork

_SEED = 0
_MOST_NOTES = 10

SheetOption = Annotated[str | None, Option("--sheet", help="A workbook's sheet. Default: the one with the most rows.")]
WithoutOption = Annotated[
    list[str] | None, Option("--without", metavar="COLUMN", help="Leave a column out. Repeatable.")
]

logger = logging.getLogger(__name__)


def fit(
    file: Annotated[Path, Argument(help="A CSV, Excel, Parquet or JSON table with a column per variable.")],
    out: Annotated[Path, Option("--out", dir_okay=False, help="Where to save the model.")] = Path("model.json"),
    sheet: SheetOption = None,
    without: WithoutOption = None,
) -> None:
    """Learn a network from any table, and save it."""
    _require_room_for_model(out, file)
    table = read_variables(file, sheet, without or ())
    model = learn(table, file)
    model.save(out)
    linked = {name: [*model.predecessors(name), *model.successors(name)] for name in table.data}
    rows = [
        (name, _kind(table, name), int(column.isna().sum()), ", ".join(linked[name]))
        for name, column in table.data.items()
    ]
    print_rows(["variable", "kind", "missing", "linked with"], rows)
    arcs = f"{len(model.edges)} arc{'s' * (len(model.edges) != 1)}"
    print(f"\nSaved a network of {len(rows)} variables and {arcs} as {printable(str(out))}.")


def model_from_file(
    path: Path, sheet: str | None = None, without: Collection[str] = ()
) -> tuple[CopulaBayesianNetwork, ingest.TableFile | None]:
    """A saved model as it is, or the network that is learned from a table, with that table."""
    if not _is_saved_model(path):
        table = read_variables(path, sheet, without)
        return learn(table, path), table

    from pgmpy_npbn import CopulaBayesianNetwork

    try:
        return CopulaBayesianNetwork.load(path), None
    except ValueError as error:
        raise WarehouseError(f"Cannot load the model {path}: {error}") from None


def read_variables(path: Path, sheet: str | None, without: Collection[str]) -> ingest.TableFile:
    """Read a table, and say what was left out of it."""
    if _is_saved_model(path):
        raise WarehouseError(f"{path} is a saved model, not a table. Open it with `npbn explore` or `npbn report`.")
    table = ingest.read_table_file(path, sheet, without)
    lines = table.notes[:_MOST_NOTES]
    if len(table.notes) > _MOST_NOTES:
        lines.append(f"Skipped {len(table.notes) - _MOST_NOTES:,} more rows of that kind.")
    for line in [*lines, *(f"Left out {name}: {reason}" for name, reason in table.left_out.items())]:
        logger.warning("%s", printable(line))
    return table


def learn(table: ingest.TableFile, path: Path) -> CopulaBayesianNetwork:
    """The same table always gives the same network."""
    logger.info("Learning from %s rows of %d variables", f"{len(table.data):,}", table.data.shape[1])
    from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb

    try:
        return CopulaBayesianNetwork.from_data(table.data, NonparanormalHillClimb(seed=_SEED))
    except ValueError as error:
        raise WarehouseError(f"Cannot learn a network from {path}: {error}") from None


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
        raise WarehouseError(f"A model is saved as JSON, so --out must end in .json, as in {out.stem or 'model'}.json.")
    if not out.parent.is_dir():
        raise WarehouseError(f"Cannot save {out}: the folder {out.parent} does not exist.")
    if out.exists() and not _is_saved_model(out):
        what = "the table itself" if source.exists() and out.samefile(source) else "not a saved model"
        raise WarehouseError(f"{out} exists and is {what}, so it is not overwritten. Choose another --out.")


def _kind(table: ingest.TableFile, name: str) -> str:
    column = table.data[name]
    return f"{column.nunique()} labels" if column.dtype == "category" else "number"
