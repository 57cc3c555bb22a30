"""Fetch seasons from NBA.com into the warehouse."""

import logging
from datetime import date

from ingest.calendar import all_seasons, is_final, may_be_unstarted, start_year
from ingest.checks import check_index
from ingest.client import WHEN_BLOCKED, StatsClient
from ingest.errors import IngestError, SeasonEmpty, Unreachable
from warehouse import clock
from warehouse.loading.run import Run
from warehouse.loading.starting import start_run
from warehouse.settings import Settings
from warehouse.storage.downloads import Download, Downloads
from warehouse.storage.supplements import Kind

# Beyond this, the fault lies with the server or a proxy, and asking on only prolongs a block.
MOST_FAILURES_IN_A_ROW = 5

logger = logging.getLogger(__name__)


def refresh(settings: Settings, seasons: list[str] | None = None, force: bool = False) -> Run:
    """Fetch, store and train the given seasons, or else all that are absent or were unfinished when stored."""
    with start_run(settings, "refresh", seasons) as run:
        client = StatsClient(
            settings.base_url,
            settings.timeout,
            settings.retries,
            settings.request_gap,
            settings.proxy,
            settings.headers,
        )
        downloads = Downloads(settings.db, settings.base_url)
        due = [s for s in all_seasons(clock.now()) if s not in run.stored or not run.stored[s].final]
        reachable = _fetch_seasons(run, client, downloads, sorted(seasons or due, reverse=True), force)
        if reachable and (run.accepted or (run.stored and not run.has_index and not run.errors)):
            _fetch_index(run, client)
        if reachable:
            _fetch_supplements(run, client, "teams", force)
        if reachable and settings.playoffs:
            _fetch_supplements(run, client, "playoffs", force)
        run.publish()
        downloads.keep_only(set(due) - {*run.accepted, *run.refused})
    return run


def _fetch_seasons(run: Run, client: StatsClient, downloads: Downloads, seasons: list[str], force: bool) -> bool:
    """One bad season does not stop the others, but a dead network does. Returns whether the network is alive."""
    named = run.attempt.requested is not None
    failures_in_a_row = 0
    empty = []
    for number, season in enumerate(seasons, start=1):
        download = None if named else downloads.find(season)
        logger.info("%s %s (%d of %d)", "Resuming with" if download else "Fetching", season, number, len(seasons))
        try:
            download = download or Download(client.season(season), clock.now())
        except IngestError as error:
            run.refuse(season, error)
            failures_in_a_row += 1
            if isinstance(error, Unreachable):
                return False
            if failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                run.errors.append(f"Stopped, because {failures_in_a_row} seasons in a row failed. {WHEN_BLOCKED}")
                return False
            continue
        failures_in_a_row = 0
        try:
            run.accept(download.raw, download.fetched_at, force)
        except IngestError as error:
            if isinstance(error, SeasonEmpty) and not named and season not in run.stored:
                empty.append(season)
            else:
                run.refuse(season, error)
            continue
        if is_final(season, download.fetched_at):  # any other would be out of date by the time that a run resumes
            downloads.save(download)
    _report_empty(run, empty)
    return True


def _report_empty(run: Run, seasons: list[str]) -> None:
    """These were neither named nor stored, so nothing is lost. Failing every night for them would hide real faults."""
    lacking = []
    for season in sorted(seasons):
        if may_be_unstarted(season, clock.now()):
            logger.info("%s has not started yet", season)
        else:
            lacking.append(season)
    if lacking:
        reports = run.warnings if run.stored or run.accepted else run.errors
        reports.append(f"NBA.com lists no players for {', '.join(lacking)}. The next refresh asks again.")


def _fetch_index(run: Run, client: StatsClient) -> None:
    logger.info("Fetching the player index")
    try:
        run.index = check_index(client.player_index())
    except IngestError as error:
        run.warnings.append(f"The player index failed, so new players have no position yet. {error}")


def _fetch_supplements(run: Run, client: StatsClient, kind: Kind, force: bool) -> None:
    """Whatever goes wrong here is a warning, and the next refresh asks again."""
    seasons = _lacking(run, kind)
    failures_in_a_row = 0
    empty = []
    for number, season in enumerate(seasons, start=1):
        logger.info("Fetching the %s of %s (%d of %d)", kind, season, number, len(seasons))
        try:
            raw = client.teams(season) if kind == "teams" else client.playoffs(season)
            failures_in_a_row = 0
            run.accept_supplement(raw, clock.now(), force)
        except SeasonEmpty:
            if kind == "teams" or is_final(season, clock.now()):  # the playoffs may yet begin
                empty.append(season)
        except IngestError as error:
            run.warnings.append(f"The {kind} of {season} were not stored. {error}")
            failures_in_a_row += 1
            if isinstance(error, Unreachable) or failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                break
    if empty:
        run.warnings.append(f"NBA.com lists no {kind} for {', '.join(sorted(empty))}. The next refresh asks again.")


def _lacking(run: Run, kind: Kind) -> list[str]:
    """The seasons whose teams or playoffs are to be fetched, newest first."""
    seasons = set(run.accepted)
    if run.attempt.requested is None:
        for season in run.stored.keys() - run.refused:
            stored = run.stored_supplements.get((kind, season))
            if stored is None or not is_final(season, stored.fetched_at):
                seasons.add(season)
    if kind == "playoffs":  # which have never begun before April
        seasons = {season for season in seasons if clock.now().date() >= date(start_year(season) + 1, 4, 1)}
    return sorted(seasons, reverse=True)
