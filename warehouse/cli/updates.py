"""The commands that change the warehouse: `npbn refresh`, `import` and `retrain`."""

import sys
from collections import Counter
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ingest.calendar import parse_season, parse_seasons
from warehouse.cli.options import DbOption, DemoOption, settings_for
from warehouse.cli.output import print_rows, printable
from warehouse.errors import WarehouseError
from warehouse.settings import Settings, locate_database
from warehouse.storage.attempts import Attempt, log_attempt

if TYPE_CHECKING:
    from warehouse.loading.run import Run

SeasonsOption = Annotated[str | None, Option("--seasons", help="2019-20, 2000-01:2023-24, or a list with commas.")]
ForceOption = Annotated[bool, Option("--force", help="Overwrite a stored season even with a much smaller one.")]


def refresh(
    seasons: SeasonsOption = None,
    force: ForceOption = False,
    db: DbOption = None,
) -> None:
    """Fetch seasons from NBA.com and train their models.

    Without --seasons: every season since 1996-97 that is absent or was unfinished when stored, newest first.
    """
    named = None if seasons is None else parse_seasons(seasons)
    from warehouse.loading.refresh import refresh

    summarize(refresh(_settings_of_refresh(db, named), named, force))


def _settings_of_refresh(db: Path | None, seasons: list[str] | None) -> Settings:
    """Load the settings. If they are wrong, log a failed refresh first, so that `npbn status` shows it."""
    try:
        return settings_for(db)
    except WarehouseError as error:
        if path := locate_database(db):
            attempt = Attempt.start("refresh", seasons)
            attempt.stop([str(error)])
            log_attempt(path, attempt)
        raise


def import_files(
    files: Annotated[list[Path], Argument(help="CSV, Excel, Parquet or saved JSON responses.")],
    season: Annotated[str | None, Option(help="Such as 2019-20. Not needed if the files name their season.")] = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite a season that is stored already.")] = False,
    force: ForceOption = False,
    db: DbOption = None,
) -> None:
    """Store and train seasons from saved files."""
    named = None if season is None else parse_season(season)
    from warehouse.loading import offline

    summarize(offline.import_files(settings_for(db), files, named, replace, force))


def retrain(
    seasons: SeasonsOption = None,
    prune: Annotated[bool, Option("--prune", help="Delete the models that can no longer be trained.")] = False,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Rebuild the models from what is stored, offline.

    This also drops the studies that npbn.toml no longer has. Without that file, it keeps them all.
    """
    named = None if seasons is None else parse_seasons(seasons)
    from warehouse.loading import offline

    summarize(offline.retrain(settings_for(db, demo), named, prune))


def summarize(run: "Run") -> None:
    """Print a line for each season that the run touched, and fail if any part of it did."""
    models: dict[str, list[str]] = {season: [] for season in run.attempt.seasons}
    for model in run.models:
        if model.season in run.accepted or model.status in ("trained", "failed"):
            state = f"waits ({model.detail})" if model.status == "waiting" else model.status
            models.setdefault(model.season, []).append(f"{model.study} {state}")
    rows: list[tuple[str, object, object, str]] = [(name, "", "", "failed; nothing changed") for name in run.refused]
    rows += [(name, run.stored[name].players, run.stored[name].qualified, ", ".join(models[name])) for name in models]
    if rows:
        print_rows(["season", "players", "qualified", "models"], sorted(rows, key=itemgetter(0)))
    for kind, count in Counter(supplement.kind for supplement in run.supplements).items():
        print(f"Stored the {kind} of {count} season{'s' * (count != 1)}.")
    for name in sorted(models):
        if note := run.stored[name].note(name):
            print(note)
    if not (rows or run.supplements or run.errors):
        print("Nothing new has arrived." if run.warnings else "Everything is up to date.")
    for warning in run.warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
    if run.errors:
        raise WarehouseError("\n".join(run.errors))
