"""NBA.com's response format: JSON that echoes the request's parameters beside one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import pandas as pd

from ingest.errors import IngestError

Measure = Literal["Advanced", "Base", "Four Factors"]
SeasonType = Literal["Regular Season", "Playoffs"]

REGULAR_SEASON: SeasonType = "Regular Season"
PLAYOFFS: SeasonType = "Playoffs"

MAX_COLUMNS = 1_000  # The widest real table has 79.

_PLAIN_TABLE = {"LeagueID": "00", "PaceAdjust": "N", "PlusMinus": "N"}

# Each of these narrows a table to some of the games or some of the players.
_FILTERS = {
    "College", "Conference", "Country", "DateFrom", "DateTo", "Division", "DraftPick", "DraftYear", "GameScope",
    "GameSegment", "GameSubtype", "Height", "ISTRound", "LastNGames", "Location", "Month", "OpponentTeamID", "Outcome",
    "PORound", "Period", "PlayerExperience", "PlayerPosition", "SeasonSegment", "ShotClockRange", "StarterBench",
    "TeamID", "TwoWay", "VsConference", "VsDivision", "Weight", "ActiveRoster",
}  # fmt: skip


class NoTable(IngestError):
    """The body is an error message, an empty object or broken JSON. NBA.com sends those with status 200 too."""


class _ResultSet(msgspec.Struct, rename="camel"):
    headers: list[str]
    row_set: list[list[Any]]


class _Envelope(msgspec.Struct, rename="camel"):
    result_sets: list[_ResultSet]
    parameters: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Response:
    """The parameters that a response echoes, and its table with the headers as served."""

    parameters: Mapping[str, Any]
    table: pd.DataFrame


def require_table(body: bytes) -> None:
    """Raise `NoTable` unless the body has the shape of a response."""
    _decode_envelope(body)


def decode_response(body: bytes | str) -> Response:
    """Read a response, refusing anything but a whole, rectangular table."""
    envelope = _decode_envelope(body)
    result = envelope.result_sets[0]
    for number, row in enumerate(result.row_set, start=1):
        if len(row) != len(result.headers):
            fault = "short" if len(row) < len(result.headers) else "long"
            raise IngestError(f"row {number} is too {fault}: {len(row)} values for {len(result.headers)} columns.")
    if len(result.headers) > MAX_COLUMNS:
        raise IngestError(f"it has {len(result.headers):,} columns, and the limit is {MAX_COLUMNS:,}.")
    return Response(envelope.parameters, pd.DataFrame(result.row_set, columns=result.headers))


def decode_answer(body: bytes, season: str, measure: Measure, season_type: SeasonType = REGULAR_SEASON) -> Response:
    """Read a response, and refuse one that answers another question."""
    response = decode_response(body)
    for name, wanted in {"Season": season, "MeasureType": measure}.items():
        if response.parameters.get(name) != wanted:
            raise IngestError(f"it is for {name}={response.parameters.get(name)!r}, not for {wanted}.")
    require_unfiltered(response.parameters, season_type)
    return response


def encode_response(table: pd.DataFrame, **parameters: str) -> bytes:
    """Write a table as NBA.com would serve it. Unless the parameters say otherwise, it is of the regular season."""
    rows = table.to_numpy(dtype=object, na_value=None).tolist()
    echoed = {**_PLAIN_TABLE, "SeasonType": REGULAR_SEASON, **parameters}
    return msgspec.json.encode(_Envelope([_ResultSet(list(table.columns), rows)], echoed))


def require_unfiltered(parameters: Mapping[str, Any], season_type: SeasonType = REGULAR_SEASON) -> None:
    """Refuse other parts of the season, other leagues and filtered tables, which look just like the one we want."""
    wanted = {**_PLAIN_TABLE, "SeasonType": season_type}
    for name, value in parameters.items():
        if value != wanted.get(name, value) or (name in _FILTERS and value not in (None, "", 0, "0")):
            raise IngestError(f"it is for {name}={value!r}, not for the NBA's whole {season_type.lower()}.")


def _decode_envelope(body: bytes | str) -> _Envelope:
    """No message quotes the body, because an error page may repeat the request's secret headers."""
    try:
        envelope = msgspec.json.decode(body, type=_Envelope)
    except msgspec.ValidationError as error:
        raise NoTable(f"the JSON is not one of NBA.com's tables ({error}).") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise NoTable(_why_not_json(body)) from None
    if not envelope.result_sets:
        raise NoTable("the JSON holds no table.")
    return envelope


def _why_not_json(body: bytes | str) -> str:
    start = body.lstrip()[:1]
    if not start:
        return "it is empty, where JSON was expected."
    if start in (b"{", "{"):
        return "the JSON is cut off or damaged."
    return "it is not JSON but an error page or other text."
