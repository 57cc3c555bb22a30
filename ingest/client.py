"""Asking NBA.com for players, teams or the player index: paced, and retried when that can help."""

import logging
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TypeAlias
from urllib.parse import urlsplit

import tenacity
from nba_api.stats.endpoints import LeagueDashPlayerStats, LeagueDashTeamStats, PlayerIndex

from ingest.calendar import current_season
from ingest.errors import IngestError, Unreachable
from ingest.responses import PLAYOFFS, REGULAR_SEASON, Measure, NoTable, SeasonType, require_table
from ingest.season import RawSeason, RawTeams
from ingest.transport import CutOff, ErrorStatus, NoAnswer, SingleTry

MAX_RETRY_AFTER = 60  # seconds. Asked to wait for longer, we leave it to the next run.

_BACK_OFF = tenacity.wait_exponential(multiplier=1, max=30)
WHEN_BLOCKED = (
    "NBA.com often ignores cloud addresses, busy callers and old versions of nba_api. Try again later or from another "
    "network, load saved files with `npbn import`, or see a simulated season with `npbn demo`."
)

_Request: TypeAlias = LeagueDashPlayerStats | LeagueDashTeamStats | PlayerIndex

logger = logging.getLogger(__name__)


class StatsClient:
    """Fetches through nba_api. The answers are unchecked: pass them to `ingest.checks`.

    Parameters
    ----------
    base_url
        The address up to and including ``/stats``.
    timeout
        Seconds for one whole response.
    retries
        Further tries after a time-out, a reset, 429, 5xx, or an answer that holds no table.
    request_gap
        Seconds between the end of one request and the start of the next.
    proxy
        A proxy's URL. Without it, the usual environment variables apply.
    headers
        Laid over nba_api's own headers.
    """

    def __init__(
        self,
        base_url: str,
        timeout: float,
        retries: int,
        request_gap: float,
        proxy: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._base_url = base_url
        self._timeout = timeout
        self._retries = retries
        self._request_gap = request_gap
        self._proxy = proxy
        self._headers = headers or {}
        self._next_request_at = time.monotonic()
        self._last_was_answered = False

    def season(self, season: str) -> RawSeason:
        """Fetch the regular season's Advanced table and Base totals."""
        return self._players(season, REGULAR_SEASON, season)

    def playoffs(self, season: str) -> RawSeason:
        """Fetch the same two tables for the playoffs, which leave out the play-in."""
        return self._players(season, PLAYOFFS, f"the {season} playoffs")

    def teams(self, season: str) -> RawTeams:
        """Fetch the teams' Advanced and Four Factors tables of the regular season."""

        def table(measure: Measure) -> bytes:
            request = LeagueDashTeamStats(**_question(season, REGULAR_SEASON, measure, "PerGame"))
            return self._fetch(request, f"the teams' {measure} table of {season}")

        return RawTeams(season, "nba.com", table("Advanced"), table("Four Factors"))

    def player_index(self) -> bytes:
        """Fetch the list of all players, past and present."""
        season = current_season(datetime.now(UTC))
        return self._fetch(PlayerIndex(historical_nullable="1", season=season, get_request=False), "the player index")

    def _players(self, season: str, season_type: SeasonType, title: str) -> RawSeason:
        def table(measure: Measure, per_mode: str) -> bytes:
            request = LeagueDashPlayerStats(**_question(season, season_type, measure, per_mode))
            return self._fetch(request, f"the {measure} table of {title}")

        return RawSeason(season, "nba.com", table("Advanced", "PerGame"), table("Base", "Totals"))

    def _fetch(self, request: _Request, what: str) -> bytes:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=_pause,
            before_sleep=_announce_retry,
            reraise=True,
        )
        try:
            body = retrying(self._try_once, request)
        except IngestError as error:
            failure = self._failure(error, what, retrying.statistics["attempt_number"])
            self._last_was_answered = not isinstance(error, NoAnswer)
            raise failure from None
        self._last_was_answered = True
        return body

    def _try_once(self, request: _Request) -> bytes:
        time.sleep(max(0.0, self._next_request_at - time.monotonic()))
        try:
            single_try = SingleTry(self._base_url, self._timeout, self._proxy, self._headers)
            body = single_try.fetch(request.endpoint, request.parameters)
        finally:
            self._next_request_at = time.monotonic() + self._request_gap
        require_table(body)
        return body

    def _failure(self, error: IngestError, what: str, tries: int) -> IngestError:
        """Decide whether the fault lies with this one request or ends the run, and word it."""
        server = f"NBA.com ({urlsplit(self._base_url).netloc.rpartition('@')[2]})"
        cause = str(error).removesuffix(".") + (f", on the last of {tries} tries" if tries > 1 else "")
        # Silence right after an answer may concern one season only. Silence from the start, or twice running, does not.
        if isinstance(error, NoAnswer) and not self._last_was_answered:
            return Unreachable(f"{server} cannot be reached: {cause}. {WHEN_BLOCKED}")
        if isinstance(error, ErrorStatus):
            if error.status == 429 or error.retry_after > MAX_RETRY_AFTER:
                wait = f" It asks us to wait {error.retry_after:.0f} s." if error.retry_after else ""
                return Unreachable(f"{server} is turning requests away: {cause}.{wait} {WHEN_BLOCKED}")
            if error.status == 407:
                return Unreachable(f"The proxy refused us: {cause}. Check the user and password in its URL.")
            if error.status == 403:
                return IngestError(f"{server} refused {what}: {cause}. {WHEN_BLOCKED}")
        return IngestError(f"Could not fetch {what} from {server}: {cause}.")


def _question(season: str, season_type: SeasonType, measure: Measure, per_mode: str) -> dict[str, object]:
    return {
        "season": season,
        "season_type_all_star": season_type,
        "measure_type_detailed_defense": measure,
        "per_mode_detailed": per_mode,
        "league_id_nullable": "00",  # Without it, teams are credited with games of other leagues.
        "get_request": False,
    }


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ErrorStatus):
        return (error.status in (408, 429) or error.status >= 500) and error.retry_after <= MAX_RETRY_AFTER
    return isinstance(error, NoAnswer | CutOff | NoTable)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(_BACK_OFF(state), error.retry_after if isinstance(error, ErrorStatus) else 0)


def _announce_retry(state: tenacity.RetryCallState) -> None:
    logger.info("Trying again in %.0f s: %s", state.upcoming_sleep, state.outcome and state.outcome.exception())
