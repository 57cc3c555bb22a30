"""The runs that need no network: importing saved files, retraining, and the demo."""

from pathlib import Path

from ingest.errors import IngestError
from ingest.saved import read_files
from warehouse import clock
from warehouse.errors import WarehouseError
from warehouse.loading.pipeline import Run, start_run
from warehouse.settings import Settings
from warehouse.storage.reading import open_database
from warehouse.storage.statistics import read_raw


def import_files(settings: Settings, files: list[Path], season: str | None = None, replace: bool = False) -> Run:
    """Store and train the seasons in saved files. One that is stored already needs `replace`."""
    with start_run(settings, "import", [season] if season else None) as run:
        for raw in read_files(files, season):
            if raw.season in run.stored and not replace:
                run.refuse(raw.season, f"{raw.season} is stored already. Add --replace to overwrite it.")
                continue
            try:
                run.accept(raw, clock.now())
            except IngestError as error:
                run.refuse(raw.season, error)
        run.publish()
    return run


def retrain(settings: Settings, seasons: list[str] | None = None) -> Run:
    """Rebuild the statistics and models of the given seasons, or of all, from the stored responses."""
    with start_run(settings, "retrain", seasons) as run:
        with open_database(settings.db) as connection:
            if absent := [season for season in seasons or [] if season not in run.stored]:
                raise WarehouseError(f"Not stored: {', '.join(absent)}. `npbn status` lists the seasons that are.")
            for season in seasons or run.stored:
                try:
                    run.accept(read_raw(connection, season), run.stored[season].fetched_at)
                except IngestError as error:
                    run.refuse(season, error)
        run.publish(retrain=True)
    return run


def demo(settings: Settings) -> Run:
    """Store and train a simulated season."""
    from warehouse.loading.demo_season import simulated_positions, simulated_season  # loads pgmpy

    with start_run(settings, "demo") as run:
        run.accept(simulated_season(), clock.now())
        run.positions = simulated_positions()
        run.publish()
    return run
