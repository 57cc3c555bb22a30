"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from ingest.calendar import parse_season
from warehouse.cli.output import Format
from warehouse.settings import Settings, load_settings

DbOption = Annotated[
    Path | None, Option("--db", dir_okay=False, help="The database file. Default: NPBN_DB, or your data folder.")
]
DemoOption = Annotated[bool, Option("--demo", help="Use the database that `npbn demo` made.")]
SeasonOption = Annotated[
    str | None,
    Option("--season", parser=parse_season, metavar="SEASON", help="A season such as 2019-20. Default: the latest."),
]
StudyOption = Annotated[str, Option("--study", help="A study of npbn.toml.")]
FormatOption = Annotated[Format, Option("--format", help="How to print the rows.")]


def settings_for(db: Path | None, demo: bool = False) -> Settings:
    """The settings of a command. A file named with --db is used as it is; --demo picks the demo's file otherwise."""
    settings = load_settings(db=db)
    return msgspec.structs.replace(settings, db=settings.demo_db.resolve()) if demo and db is None else settings
