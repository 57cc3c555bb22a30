"""Fetch seasons from NBA.com into the warehouse."""

import logging
from datetime import datetime, timedelta

from ingest.checks import check_player_index
from ingest.client import StatsClient
from ingest.errors import IngestError, SeasonEmpty, Unreachable
from ingest.seasons import all_seasons, is_final, may_be_unstarted
from warehouse import clock
from warehouse.pipeline import Run, start_run
from warehouse.settings import Settings
from warehouse.storage.downloads import Download, forget_downloads, save_download, saved_download
from warehouse.storage.statistics import Arrival, StoredSeason

# A season only grows. The slack allows for NBA.com's corrections.
LEAST_SHARE_OF_STORED = 0.9
# Beyond this, the fault lies with the server or a proxy, and asking on only prolongs a block.
MOST_FAILURES_IN_A_ROW = 5
RESUME_WITHIN = timedelta(days=7)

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
        due = sorted(seasons or seasons_due(run.stored, clock.now()), reverse=True)
        reachable = _fetch_seasons(run, client, due, force)
        if reachable and (run.arrivals or (run.stored and not run.has_positions and not run.errors)):
            _fetch_positions(run, client)
        run.publish()
        forget_downloads(settings.db, [*run.arrivals, *run.refused])
    return run


def seasons_due(stored: dict[str, StoredSeason], now: datetime) -> list[str]:
    return [
        season for season in all_seasons(now) if season not in stored or not is_final(season, stored[season].fetched_at)
    ]


def _fetch_seasons(run: Run, client: StatsClient, due: list[str], force: bool) -> bool:
    """One bad season does not stop the others, but a dead network does. Returns whether the network is alive."""
    failures_in_a_row = 0
    for number, season in enumerate(due, start=1):
        logger.info("Fetching %s (%d of %d)", season, number, len(due))
        try:
            download = _left_by_interrupted_run(run, season) or Download(client.season(season), clock.now())
        except IngestError as error:
            run.refuse(season, error)
            failures_in_a_row += 1
            if isinstance(error, Unreachable):
                return False
            if failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                run.errors.append(
                    f"Stopped, because {failures_in_a_row} seasons in a row could not be fetched. Try again later, "
                    "load saved files with `npbn import`, or see a simulated season with `npbn demo`."
                )
                return False
        else:
            failures_in_a_row = 0
            _consider(run, download, force)
    return True


def _consider(run: Run, download: Download, force: bool) -> None:
    season = download.raw.season
    try:
        arrival = run.accept(download.raw, download.fetched_at)
        if season in run.stored and not force:
            _require_no_shrinking(arrival, run.stored[season])
    except IngestError as error:
        is_new = run.attempt.requested is None and season not in run.stored
        if isinstance(error, SeasonEmpty) and is_new and may_be_unstarted(season, clock.now()):
            logger.info("%s has not started yet", season)
        else:
            run.refuse(season, error)
        return
    # An unfinished season would be out of date by the time that a run resumes.
    if is_final(season, download.fetched_at):
        save_download(run.settings.db, download)


def _left_by_interrupted_run(run: Run, season: str) -> Download | None:
    download = saved_download(run.settings.db, season)
    if download is None or clock.now() - download.fetched_at > RESUME_WITHIN:
        return None
    if season in run.stored and run.stored[season].fetched_at >= download.fetched_at:
        return None
    logger.info("%s was fetched by a run that did not finish", season)
    return download


def _require_no_shrinking(arrival: Arrival, stored: StoredSeason) -> None:
    players = arrival.tables.players
    for what, new, old in [
        ("players", len(players), stored.players),
        ("games played", players["gp"].sum(), stored.games),
    ]:
        if new < LEAST_SHARE_OF_STORED * old:
            season = arrival.raw.season
            raise IngestError(
                f"{season} came back much smaller than what is stored: {new} {what} against {old}. "
                f"If that is right, run `npbn refresh --seasons {season} --force`."
            )


def _fetch_positions(run: Run, client: StatsClient) -> None:
    logger.info("Fetching the player index")
    try:
        run.positions = check_player_index(client.player_index())
    except IngestError as error:
        run.warnings.append(f"The player index failed, so new players have no position yet. {error}")
