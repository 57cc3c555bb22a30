"""What is projected when each season ends, and what the latest says of its remaining games."""

from functools import cached_property

import pandas as pd

from ingest.calendar import season_name
from warehouse import clock
from warehouse.training.outcomes import hash_inputs
from warehouse.training.players.careers import LONGEST_ABSENCE
from warehouse.training.players.league import Season
from warehouse.training.players.scales import Scored, score_seasons
from warehouse.training.players.talent import Talent
from warehouse.training.store import Tables

TRAINING_SEASONS = 8  # twelve project no better, and take half as long again
MIN_PAIRS = 200

_KNOWN_BEFORE_A_GAME = ["AGE", "HEIGHT", "DRAFT_NUMBER"]


class Projection:
    """The projection that is made from ``last``. Of the season after, it reads only who is new, and his description."""

    may_wait = True  # it has no settings that could be at fault

    def __init__(self, last: Season, usable: list[Scored], following: Season | None) -> None:
        self.season, self._last = last.name, last
        self._window = [scored for scored in usable if 0 <= last.year - scored.season.year < TRAINING_SEASONS]
        self._is_latest = bool(usable) and usable[-1].season is last
        recent = [scored.rows.index for scored in self._window if last.year - scored.season.year <= LONGEST_ABSENCE]
        players = following.players if following else last.players[:0]
        self._newcomers = players.loc[~players.index.isin(set().union(*recent)), _KNOWN_BEFORE_A_GAME]

    @property
    def seasons(self) -> list[str]:
        return sorted({*(scored.season.name for scored in self._window), self.season})

    @property
    def input_hash(self) -> str:
        window = {scored.season.name: scored.hash for scored in self._window}
        return hash_inputs(self.season, window, self._newcomers.to_csv(), self._is_latest)

    @property
    def size(self) -> str:
        return f"{len(self._last.players)} players, for {season_name(self._last.year + 1)}"

    @property
    def shortage(self) -> str | None:
        if self._last.shortage is None and self._pairs < MIN_PAIRS:
            return f"it needs {MIN_PAIRS} players who qualified in two seasons running, and has {self._pairs}"
        return self._last.shortage

    @cached_property
    def _pairs(self) -> int:
        seasons = (scored.season for scored in self._window)
        qualified = {season.year: set(season.players.index[season.players["QUALIFIED"]]) for season in seasons}
        return sum(len(players & qualified.get(year - 1, set())) for year, players in qualified.items())

    def tables(self) -> Tables:
        talent = Talent(self._window, self._newcomers)
        summary = {
            "last_season": self.season,
            "n_players": self._pairs,
            "input_hash": self.input_hash,
            "trained_at": clock.now().replace(tzinfo=None),
        }
        tables = {"projection_models": pd.DataFrame([summary]), "projections": talent.next_season()}
        if self._is_latest:
            tables["aging_curves"] = talent.aging_curves()
            if self._last.games_left:
                tables["rest_of_season"] = talent.rest_of_season()
        return tables


def plan_projections(seasons: list[Season], impact: dict[str, pd.DataFrame]) -> list[Projection]:
    """One for each season."""
    usable = score_seasons([season for season in seasons if not season.shortage], impact)
    by_year = {season.year: season for season in seasons}
    return [Projection(season, usable, by_year.get(season.year + 1)) for season in seasons]
