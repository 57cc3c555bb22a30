"""The runs that need no network: importing saved files, retraining, and the demo."""

import logging
from pathlib import Path

from ingest.checks import check_index
from ingest.errors import IngestError
from ingest.saved import KnownPlayer, read_files
from warehouse import clock
from warehouse.errors import WarehouseError
from warehouse.loading.run import Run
from warehouse.loading.starting import start_run
from warehouse.settings import Settings
from warehouse.storage.players import known_players
from warehouse.storage.reading import open_database
from warehouse.storage.statistics import read_raw
from warehouse.storage.supplements import read_supplement

logger = logging.getLogger(__name__)


def import_files(
    settings: Settings, files: list[Path], season: str | None = None, replace: bool = False, force: bool = False
) -> Run:
    """Store and train the seasons in saved files. One that is stored needs `replace`, and `force` if that is fuller."""
    with start_run(settings, "import", [season] if season else None) as run:
        known = []
        if run.stored:  # a file without IDs gets them from the players' names
            with open_database(settings.db) as connection:
                known = [KnownPlayer(*player) for player in known_players(connection)]
        logger.info("Reading %d file%s", len(files), "s" * (len(files) != 1))
        for raw in read_files(files, season, known):
            if raw.season in run.stored and not (replace or force):
                run.refuse(raw.season, f"{raw.season} is stored already. Add --replace to overwrite it.")
                continue
            try:
                run.accept(raw, clock.now(), force)
            except IngestError as error:
                run.refuse(raw.season, error)
        run.publish()
    return run


def retrain(settings: Settings, seasons: list[str] | None = None, prune: bool = False) -> Run:
    """Rebuild the statistics and models of the given seasons, or of all, from the stored responses."""
    with start_run(settings, "retrain", seasons) as run:
        with open_database(settings.db) as connection:
            if absent := [season for season in seasons or [] if season not in run.stored]:
                raise WarehouseError(f"Not stored: {', '.join(absent)}. `npbn status` lists the seasons that are.")
            logger.info("Checking the stored responses")
            for season in seasons or run.stored:
                try:
                    run.accept(read_raw(connection, season), run.stored[season].fetched_at, force=True)
                except IngestError as error:
                    run.refuse(season, error)
            for (kind, season), stored in run.stored_supplements.items():
                if season in run.accepted:
                    try:
                        run.accept_supplement(read_supplement(connection, kind, season), stored.fetched_at, force=True)
                    except IngestError as error:
                        run.warnings.append(f"The {kind} of {season} stay as they were. {error}")
        run.publish(retrain=True, prune=prune)
    return run


def demo(settings: Settings) -> Run:
    """Store and train a simulated league. Its last season is published twice, so that it has changes to show."""
    from warehouse.loading.demo_league import simulated_league

    league = simulated_league()
    for seasons in (league.seasons[:-1], league.seasons[-1:]):
        with start_run(settings, "demo") as run:
            run.index = check_index(league.index)
            for season in seasons:
                run.accept(season.players, season.fetched_at, force=True)
                run.accept_supplement(season.teams, season.fetched_at, force=True)
                if season.playoffs:
                    run.accept_supplement(season.playoffs, season.fetched_at, force=True)
            run.publish(trained_at=seasons[-1].fetched_at)
    return run
