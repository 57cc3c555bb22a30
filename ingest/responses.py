"""NBA.com's response format: JSON that echoes the request's parameters beside one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import pandas as pd

from ingest.errors import IngestError

Measure = Literal["Advanced", "Base"]

_WHOLE_REGULAR_SEASON = {"LeagueID": "00", "SeasonType": "Regular Season", "PaceAdjust": "N", "PlusMinus": "N"}

# Each of these narrows a table to some of the games or some of the players.
_FILTERS = {
    "College", "Conference", "Country", "DateFrom", "DateTo", "Division", "DraftPick", "DraftYear", "GameScope",
    "GameSegment", "GameSubtype", "Height", "ISTRound", "LastNGames", "Location", "Month", "OpponentTeamID", "Outcome",
    "PORound", "Period", "PlayerExperience", "PlayerPosition", "SeasonSegment", "ShotClockRange", "StarterBench",
    "TeamID", "TwoWay", "VsConference", "VsDivision", "Weight",
}  # fmt: skip


class _ResultSet(msgspec.Struct, rename="camel"):
    headers: list[str]
    row_set: list[list[Any]]
    name: str = ""


class _Envelope(msgspec.Struct, rename="camel"):
    result_sets: list[_ResultSet]
    parameters: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Response:
    """The parameters that a response echoes, and its table with the headers as served."""

    parameters: Mapping[str, Any]
    table: pd.DataFrame


def decode_response(body: bytes | str) -> Response:
    """Read a response, refusing anything but a whole, rectangular table.

    No message quotes the body, because an error page may repeat the request's secret headers.
    """
    try:
        envelope = msgspec.json.decode(body, type=_Envelope)
    except msgspec.ValidationError as error:
        raise IngestError(f"the JSON is not one of NBA.com's tables ({error}).") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise IngestError(_why_not_json(body)) from None
    if not envelope.result_sets:
        raise IngestError("the JSON holds no table.")
    result = envelope.result_sets[0]
    for number, row in enumerate(result.row_set, start=1):
        if len(row) != len(result.headers):
            fault = "short" if len(row) < len(result.headers) else "long"
            raise IngestError(f"row {number} is too {fault}: {len(row)} values for {len(result.headers)} columns.")
    return Response(envelope.parameters, pd.DataFrame(result.row_set, columns=result.headers))


def encode_response(table: pd.DataFrame, season: str, measure: Measure, per_mode: str) -> bytes:
    """Write a table as NBA.com would serve it."""
    rows = table.to_numpy(dtype=object, na_value=None).tolist()
    parameters = {"Season": season, "MeasureType": measure, "PerMode": per_mode, **_WHOLE_REGULAR_SEASON}
    return msgspec.json.encode(_Envelope([_ResultSet(list(table.columns), rows, "LeagueDashPlayerStats")], parameters))


def require_whole_regular_season(parameters: Mapping[str, Any]) -> None:
    """Refuse playoffs, other leagues and filtered tables, which look just like the table that we want."""
    for name, value in parameters.items():
        if value != _WHOLE_REGULAR_SEASON.get(name, value) or (name in _FILTERS and value not in (None, "", 0, "0")):
            raise IngestError(f"it is for {name}={value!r}, not for the NBA's whole regular season.")


def _why_not_json(body: bytes | str) -> str:
    start = body.lstrip()[:1]
    if not start:
        return "it is empty, where JSON was expected."
    if start in (b"{", "{"):
        return "the JSON is cut off or damaged."
    return "it is not JSON but an error page or other text."
