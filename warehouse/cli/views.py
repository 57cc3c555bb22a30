"""The commands that show a model: `npbn report` and `npbn explore`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from warehouse.cli.options import DbOption, DemoOption, SeasonOption, StudyOption, settings_for
from warehouse.errors import WarehouseError


def report(
    season: SeasonOption = None,
    out: Annotated[Path, Option(dir_okay=False, help="The HTML file to write.")] = Path("report.html"),
    study: StudyOption = "paper",
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Write a model's findings to one HTML file that needs nothing else."""
    database = settings_for(db, demo).db
    if out.exists() and database.exists() and out.samefile(database):
        raise WarehouseError(f"{out} is the database itself. Name another file with --out.")

    from warehouse.answers.report import render_report
    from warehouse.storage.reading import open_database

    with open_database(database) as connection:
        page = render_report(connection, season, study)
    out.write_text(page, encoding="utf-8")
    print(out)


def explore(
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes any free one.")] = 8420,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Try evidence on the network in your browser. Only this computer can connect."""
    from warehouse.answers.explorer import serve

    serve(settings_for(db, demo).db, port)
