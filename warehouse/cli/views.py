"""The commands that show a model: `npbn report` and `npbn explore`, for the warehouse or for any file."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warehouse.cli.files import (
    AsOption,
    GroupsOption,
    HeaderRowsOption,
    MissingOption,
    ReadOptions,
    SheetOption,
    WithoutOption,
    model_from_file,
    read_variables,
)
from warehouse.cli.options import DbOption, DemoOption, SeasonOption, StudyOption, settings_for
from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    from pgmpy_npbn.pages import ModelView

FileArgument = Annotated[
    Path | None, Argument(help="A table (CSV, Excel or Parquet) or a saved model. Default: the warehouse.")
]
DataOption = Annotated[Path | None, Option(dir_okay=False, help="With a saved model, the table that it was fitted to.")]
TargetOption = Annotated[
    str | None, Option(metavar="COLUMN", help="What to explain. Default: the study's, or a well explained one.")
]
ExplainOption = Annotated[str | None, Option(metavar="LABEL", help="Which label of the target, such as bad.")]


def report(
    file: FileArgument = None,
    out: Annotated[Path, Option(dir_okay=False, help="The HTML file to write.")] = Path("report.html"),
    target: TargetOption = None,
    explain: ExplainOption = None,
    data: DataOption = None,
    sheet: SheetOption = None,
    without: WithoutOption = None,
    kinds: AsOption = None,
    missing: MissingOption = None,
    header_rows: HeaderRowsOption = None,
    groups: GroupsOption = None,
    season: SeasonOption = None,
    study: StudyOption = "paper",
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Write a model's findings to one HTML file that needs nothing else."""
    reading = ReadOptions(sheet, without, kinds, missing, header_rows, groups)
    _refuse_mixed_sources(file, data or reading, season or study != "paper" or db or demo)
    source = file or settings_for(db, demo).db
    for name, path in [("the file that is read" if file else "the database", source), ("the table", data)]:
        if path and path.exists() and out.exists() and out.samefile(path):
            raise WarehouseError(f"{out} is {name} itself. Name another file with --out.")

    from pgmpy_npbn import pages

    with _refusals():
        pages.check_report_path(out)
        if file:
            view = _view_of_file(file, data, target, explain, reading)
            if target is None:
                print(f"The report is about {view.target}. --target chooses another column.", file=sys.stderr)
            html = pages.render_report(view)
        else:
            from warehouse.answers.pages.report import season_report
            from warehouse.storage.reading import open_database

            with open_database(source) as connection:
                html = season_report(connection, season, study, target, explain)
        print(pages.save_report(html, out))


def explore(
    file: FileArgument = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes any free one.")] = 8420,
    target: TargetOption = None,
    explain: ExplainOption = None,
    data: DataOption = None,
    sheet: SheetOption = None,
    without: WithoutOption = None,
    kinds: AsOption = None,
    missing: MissingOption = None,
    header_rows: HeaderRowsOption = None,
    groups: GroupsOption = None,
    season: SeasonOption = None,
    study: StudyOption = "paper",
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Try evidence on the network in your browser. Only this computer can connect."""
    reading = ReadOptions(sheet, without, kinds, missing, header_rows, groups)
    _refuse_mixed_sources(file, data or reading, season or study != "paper" or db or demo)

    from pgmpy_npbn.pages import Choice, Explorer, NothingToShow, check_port
    from warehouse.answers.pages.cache import ModelCache

    check_port(port)
    models = None
    with _refusals():
        if file:
            choice = Choice(_view_of_file(file, data, target, explain, reading))
            explorer = Explorer(lambda _: choice, port)
        else:
            models = ModelCache(settings_for(db, demo).db, study, season, target, explain)
            explorer = Explorer(models.choose, port)

    def read_ahead() -> None:
        with suppress(NothingToShow):  # the page will say so
            if models:
                models.read_ahead()

    explorer.serve(meanwhile=read_ahead)


def _view_of_file(
    file: Path, data: Path | None, target: str | None, explain: str | None, reading: ReadOptions
) -> ModelView:
    from pgmpy_npbn.pages import ModelView

    model, table = model_from_file(file, reading)
    if data and table:
        raise WarehouseError(f"--data goes with a saved model, but {file} is a table.")
    if table is None and (kept := [name for name in reading.without or () if name in model]):
        raise WarehouseError(
            f"--without cannot take {kept[0]} out of a saved model. Learn another from the table, with `npbn fit`."
        )
    if table is None and reading and not data:
        raise WarehouseError("Those options are for reading a table. Name the saved model's table with --data.")
    if data and model.fit_record.grouped and reading.groups is None:
        raise WarehouseError(f"{file} was fitted to rows that come in groups. Name their column with --groups.")
    table = read_variables(data, reading, model) if data else table
    if table is None:
        return ModelView.of(model, target=target, explain=explain, title=file.name)
    if target in table.left_out:
        raise WarehouseError(f"{target} cannot be the target, because it was left out: {table.left_out[target]}.")
    left_out = table.left_out | {name: "not in the model" for name in table.data if name not in model}
    notes = ["Left out: " + "; ".join(f"{name} ({reason})" for name, reason in left_out.items()) + "."] * bool(left_out)
    names = [""] * len(table.data) if table.row_names is None else table.row_names
    numbered = [f"{name} #{number}".strip() for name, number in zip(names, table.row_numbers, strict=True)]
    title = (data or file).name
    return ModelView.of(
        model, table.data, target, explain=explain, title=title, notes=notes, row_names=numbered, groups=table.groups
    )


def _refuse_mixed_sources(file: Path | None, asks_for_table: object, asks_for_warehouse: object) -> None:
    if file and asks_for_warehouse:
        raise WarehouseError(f"--season, --study, --db and --demo are for the warehouse. Leave out them or {file}.")
    if asks_for_table and not file:
        raise WarehouseError("--data and the options for reading a table go with a FILE: a table, or a saved model.")


@contextmanager
def _refusals() -> Iterator[None]:
    """The library refuses bad input with a ValueError that names the cause."""
    try:
        yield
    except ValueError as error:
        raise WarehouseError(str(error)) from None
