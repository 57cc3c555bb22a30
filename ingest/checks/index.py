"""The player index: what stays true of a player from season to season."""

import pandas as pd

from ingest.checks.columns import read_ids, with_columns
from ingest.errors import IngestError, about
from ingest.responses import decode_response
from ingest.variables import STATISTICS

_DETAILS = ["player_first_name", "player_last_name", "height", "weight", "draft_number"]


def check_index(body: bytes) -> pd.DataFrame:
    """Return ``player_id, player_name, position, height, weight, draft_number``, with one row per player.

    A position is G, F, C or a hybrid such as G-F. Heights are in inches and weights in pounds. What is unknown or
    impossible is missing, as is the draft number of a player who was not drafted.
    """
    with about("The player index is refused"):
        index = with_columns(decode_response(body).table, ["PERSON_ID", "POSITION"])
        text = index.reindex(columns=["position", *_DETAILS]).astype("string").fillna("")
        if not text["position"].ne("").any():
            raise IngestError("it lists no positions.")
        ids = read_ids(index, "person_id")
    height = text["height"].str.extract(r"^([0-9])-([0-9]{1,2})$").astype("Float64")
    players = {
        "player_id": ids,
        "player_name": (text["player_first_name"] + " " + text["player_last_name"]).str.strip().replace("", None),
        "position": text["position"].replace("", None),
        "height": _whole_numbers(12 * height[0] + height[1], "HEIGHT"),
        "weight": _whole_numbers(text["weight"], "WEIGHT"),
        "draft_number": _whole_numbers(text["draft_number"], "DRAFT_NUMBER"),
    }
    # A traded player can be listed twice.
    return pd.DataFrame(players).groupby("player_id", as_index=False).first()


def _whole_numbers(values: pd.Series, name: str) -> pd.Series:
    numbers = pd.to_numeric(values, errors="coerce").astype("Float64")
    return numbers.where(numbers.between(*STATISTICS[name].bounds) & (numbers < 2**15)).round().astype("Int64")
