"""Fetch seasons from NBA.com into the warehouse."""

import logging
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import TypeVar

from ingest.calendar import all_seasons, is_over, league_games, may_be_unstarted, start_year
from ingest.checks import check_index
from ingest.client import WHEN_BLOCKED, StatsClient
from ingest.errors import IngestError, SeasonEmpty, Unreachable
from warehouse import clock
from warehouse.loading.run import Run
from warehouse.loading.starting import start_run
from warehouse.settings import Settings
from warehouse.storage.downloads import Download, Downloads
from warehouse.storage.supplements import Kind, RawSupplement

# Beyond this, the fault lies with the server or a proxy, and asking on only prolongs a block.
MOST_FAILURES_IN_A_ROW = 5
# Users of nba_api report being cut off after 100 to 200 requests.
MANY_REQUESTS = 100

logger = logging.getLogger(__name__)

_Answer = TypeVar("_Answer")


def refresh(settings: Settings, seasons: list[str] | None = None, force: bool = False) -> Run:
    """Fetch, store and train the given seasons, or else all that are absent or were unfinished when stored."""
    with start_run(settings, "refresh", seasons) as run:
        downloads = Downloads(settings.db, settings.base_url)
        due = [s for s in all_seasons(clock.now()) if s not in run.stored or not run.stored[s].final]
        _Fetcher(run, downloads, force).fetch(sorted(seasons or due, reverse=True))
        run.publish()
        downloads.keep_only(set(due) - {*run.accepted, *run.refused})
    return run


class _Fetcher:
    """The requests of one run. A bad answer does not stop the others, but a dead network or a block does."""

    def __init__(self, run: Run, downloads: Downloads, force: bool) -> None:
        settings = run.settings
        self._client = StatsClient(
            settings.base_url,
            settings.timeout,
            settings.retries,
            settings.request_gap,
            settings.proxy,
            settings.headers,
        )
        self._run, self._downloads, self._force = run, downloads, force
        self._kinds: list[Kind] = ["teams", "playoffs"] if settings.playoffs else ["teams"]
        self._named = run.attempt.requested is not None
        self._asked_for_index = False
        self._failures_in_a_row = 0
        self._cut_off = False

    def fetch(self, seasons: list[str]) -> None:
        """Ask for what matters most first: the newest season, the index, the other seasons, teams, playoffs."""
        run = self._run
        self._announce(seasons)
        self._fetch_seasons(seasons)
        # Without all of its seasons, a run has failed. Without the rest, it has not.
        reports = run.errors if self._cut_off else run.warnings
        if run.stored and not run.has_index and not run.errors:
            self._fetch_index()
        for kind in self._kinds:
            self._fetch_supplements(kind)
        if self._failures_in_a_row == MOST_FAILURES_IN_A_ROW:
            reports.append(f"Stopped, because {MOST_FAILURES_IN_A_ROW} requests in a row failed. {WHEN_BLOCKED}")
        if self._cut_off and (run.accepted or run.supplements):
            reports.append("What had arrived is kept. In an hour or so, a plain `npbn refresh` can fetch the rest.")

    def _announce(self, seasons: list[str]) -> None:
        requests = 1 + 2 * len(seasons) + sum(2 * len(self._lacking(kind, set(seasons))) for kind in self._kinds)
        if requests >= MANY_REQUESTS:
            logger.info(
                "This takes up to %d requests, and NBA.com may stop answering after 100 to 200. "
                "If it does, what has arrived is kept, and the next refresh continues from there.",
                requests,
            )

    def _ask(self, request: Callable[[], _Answer]) -> _Answer:
        try:
            answer = request()
        except IngestError as error:
            self._failures_in_a_row += 1
            self._cut_off = isinstance(error, Unreachable) or self._failures_in_a_row == MOST_FAILURES_IN_A_ROW
            raise
        self._failures_in_a_row = 0
        return answer

    def _fetch_seasons(self, seasons: list[str]) -> None:
        run, empty = self._run, []
        for number, season in enumerate(seasons, start=1):
            if self._cut_off:
                break
            download = None if self._named else self._downloads.find(season)
            logger.info("%s %s (%d of %d)", "Resuming with" if download else "Fetching", season, number, len(seasons))
            try:
                download = download or Download(self._ask(partial(self._client.season, season)), clock.now())
                run.accept(download.raw, download.fetched_at, self._force)
            except IngestError as error:
                if isinstance(error, SeasonEmpty) and not self._named and season not in run.stored:
                    empty.append(season)
                else:
                    run.refuse(season, error)
                continue
            if is_over(season, download.fetched_at):  # any other would be out of date by the time that a run resumes
                self._downloads.save(download)
            self._fetch_index()
        self._report_empty(empty)

    def _report_empty(self, seasons: list[str]) -> None:
        """Warn of past seasons that came back empty. It is no error, unless the warehouse would stay empty."""
        run, lacking = self._run, []
        for season in sorted(seasons):
            if may_be_unstarted(season, clock.now()):
                logger.info("%s has not started yet", season)
            else:
                lacking.append(season)
        if lacking:
            reports = run.warnings if run.stored or run.accepted else run.errors
            reports.append(f"NBA.com lists no players for {', '.join(lacking)}. The next refresh asks again.")

    def _fetch_index(self) -> None:
        """Fetch the player index, unless this run has asked already."""
        if self._asked_for_index or self._cut_off:
            return
        self._asked_for_index = True
        logger.info("Fetching the player index")
        try:
            self._run.index = check_index(self._ask(self._client.player_index))
        except IngestError as error:
            self._run.warnings.append(f"The player index failed, so new players have no position yet. {error}")

    def _fetch_supplements(self, kind: Kind) -> None:
        """Fetch the teams or playoffs that are lacking. A failure is a warning, and the next refresh asks again."""
        run, empty = self._run, []
        seasons = self._lacking(kind, set(run.accepted))
        for number, season in enumerate(seasons, start=1):
            if self._cut_off:
                break
            logger.info("Fetching the %s of %s (%d of %d)", kind, season, number, len(seasons))
            request: Callable[[str], RawSupplement] = self._client.teams if kind == "teams" else self._client.playoffs
            try:
                run.accept_supplement(self._ask(partial(request, season)), clock.now(), self._force)
            except SeasonEmpty:
                if kind == "teams" or is_over(season, clock.now()):  # the playoffs may yet begin
                    empty.append(season)
            except IngestError as error:
                run.warnings.append(f"The {kind} of {season} were not stored. {error}")
        if empty:
            run.warnings.append(f"NBA.com lists no {kind} for {', '.join(sorted(empty))}. The next refresh asks again.")

    def _lacking(self, kind: Kind, fetched: set[str]) -> list[str]:
        """The seasons whose teams or playoffs are to be fetched, newest first."""
        run, seasons = self._run, set(fetched)
        for season in () if self._named else run.stored.keys() - run.refused:
            stored = run.stored_supplements.get((kind, season))
            all_games = 2 * league_games(season) if kind == "teams" else 0
            if stored is None or not is_over(season, stored.fetched_at) or stored.appearances < all_games:
                seasons.add(season)
        if kind == "playoffs":  # which have never begun before April
            seasons = {season for season in seasons if clock.now().date() >= date(start_year(season) + 1, 4, 1)}
        return sorted(seasons, reverse=True)
