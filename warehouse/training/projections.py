"""Next season for every qualified player, from a network over his earlier seasons.

The network sees normal scores within each season, so that the league's drift is not taken for a player's own.
"""

from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from scipy.special import ndtr, ndtri

from ingest.calendar import season_name, start_year
from warehouse import clock
from warehouse.studies.evidence import known_bounds
from warehouse.training.outcomes import PART_OF_THE_LEAGUE, hash_inputs, hash_rows
from warehouse.training.store import Tables

VARIABLES = [
    "MIN", "USG", "TS", "EFG", "THREE_RATE", "FTA_RATE", "AST", "TO_RATIO", "OREB", "DREB", "STL_36", "BLK_36",
]  # fmt: skip
QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}
TRAINING_SEASONS = 12
MIN_PLAYERS = 40
MIN_PAIRS = 200

# A player's record is the mean of his last seasons, weighted by these and his minutes, and of an average player.
_RECENCY = (5, 4, 3)
_AVERAGE_PLAYERS_WEIGHT = 1000
_FEW_GAMES = 41


class PlayerSeasons:
    """The qualified players of every stored season that has enough of them, by the year in which it began."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        columns = ", ".join(f'{name}::DOUBLE AS "{name}"' for name in [*VARIABLES, "AGE", "MINUTES", "GP"])
        rows = connection.sql(
            f"SELECT season, player_id, {columns} FROM player_stats WHERE qualified ORDER BY ALL"
        ).df()
        # A standing among the top scorers is not one in the league. Such a selection has no rel_net.
        selections = connection.sql("SELECT season FROM player_stats GROUP BY season HAVING count(rel_net) = 0")
        self.selections = {season for (season,) in selections.fetchall()}
        self.rows = {
            start_year(season): players.set_index("player_id").drop(columns="season")
            for season, players in rows.groupby("season")
            if season not in self.selections and players.count().min() >= max(MIN_PLAYERS, len(players) / 2)
        }
        self.hashes = {year: hash_rows(players.reset_index()) for year, players in self.rows.items()}
        self._scores: dict[int, pd.DataFrame] = {}
        self._histories: dict[int, pd.DataFrame] = {}

    def scores(self, year: int) -> pd.DataFrame:
        if year not in self._scores:
            self._scores[year] = _normal_scores(self.rows[year])
        return self._scores[year]

    def history(self, year: int) -> pd.DataFrame:
        """What is known of each player when this season ends: its scores, and his record over the last three."""
        if year not in self._histories:
            players = self.rows[year].index
            total, weight = np.zeros((len(players), len(VARIABLES))), np.zeros((len(players), 1))
            for earlier, recency in zip(range(year, 0, -1), _RECENCY, strict=False):
                if earlier in self.rows:
                    minutes = recency * self.rows[earlier][["MINUTES"]].reindex(players).fillna(0).to_numpy()
                    total += minutes * self.scores(earlier)[VARIABLES].reindex(players).fillna(0).to_numpy()
                    weight += minutes
            record = pd.DataFrame(total / (weight + _AVERAGE_PLAYERS_WEIGHT), players, VARIABLES)
            record["MINUTES"] = _normal_scores(pd.DataFrame(weight, players))[0]
            last = self.scores(year).drop(columns="GP")
            self._histories[year] = last.add_prefix("last ").join(record.add_prefix("record "))
        return self._histories[year]


class Projection:
    """The projection that is made when ``season`` ends. It reads nothing later than that."""

    may_wait = True  # it has no settings that could be at fault

    def __init__(self, seasons: PlayerSeasons, season: str) -> None:
        self._seasons, self._year = seasons, start_year(season)
        self.season = season
        first = self._year - TRAINING_SEASONS - len(_RECENCY) + 1
        self._years = [year for year in seasons.rows if first <= year <= self._year]

    @property
    def seasons(self) -> list[str]:
        return sorted({*map(season_name, self._years), self.season})

    @property
    def input_hash(self) -> str:
        return hash_inputs({year: self._seasons.hashes[year] for year in self._years})

    @property
    def size(self) -> str:
        return f"{len(self._seasons.rows[self._year])} players for {season_name(self._year + 1)}"

    @property
    def shortage(self) -> str | None:
        if self.season in self._seasons.selections:
            return PART_OF_THE_LEAGUE
        if self._year not in self._years:
            return f"it needs {MIN_PLAYERS} qualified players, and {', '.join(VARIABLES)} for most of them"
        if (pairs := sum(map(len, self._returning.values()))) < MIN_PAIRS:
            return f"it needs {MIN_PAIRS} players who qualified in two seasons running, and has {pairs}"
        return None

    @cached_property
    def _returning(self) -> dict[int, pd.Index]:
        """For each training season, its players who had qualified in the season before."""
        rows = self._seasons.rows
        years = [year for year in self._years if year - 1 in rows and year > self._year - TRAINING_SEASONS]
        return {year: rows[year].index.intersection(rows[year - 1].index) for year in years}

    def tables(self) -> Tables:
        from scipy.stats import norm

        from pgmpy_npbn import CopulaBayesianNetwork

        seasons = self._seasons
        pairs = pd.concat(
            seasons.history(year - 1).loc[players].join(seasons.scores(year)[VARIABLES])
            for year, players in self._returning.items()
        )
        known = seasons.history(self._year)
        # A record of one season is that season again, and the two cannot be told apart.
        if not any(year - 2 in seasons.rows for year in self._returning):
            known = known.filter(like="last ")
        network = CopulaBayesianNetwork([*combinations(known, 2), *product(known, VARIABLES)])
        # Unlike the sample's margins, normal ones do not end at the league's best player.
        margins = {name: norm(pairs[name].mean(), pairs[name].std()) for name in VARIABLES}
        network = network.fit(pairs.dropna(), ties="midrank").override(margins)
        scores = network.predict_quantiles(known, list(QUANTILES.values()))
        league = _margins(seasons.rows[self._reference_year()][VARIABLES])
        values = [league[name].quantile(ndtr(scores[name].to_numpy())) for name in VARIABLES]
        summary = {
            "last_season": self.season,
            "n_players": len(pairs),
            "input_hash": self.input_hash,
            "trained_at": clock.now().replace(tzinfo=None),
        }
        return {
            "projection_models": pd.DataFrame([summary]),
            "projections": pd.DataFrame(np.vstack(values), columns=list(QUANTILES)).assign(
                player_id=np.tile(known.index, len(VARIABLES)), variable=np.repeat(VARIABLES, len(known))
            ),
        }

    def _reference_year(self) -> int:
        """The season that turns scores into values. One that has just begun is far more spread out than it will end."""
        rows = self._seasons.rows
        return self._year - (rows[self._year]["GP"].max() < _FEW_GAMES and self._year - 1 in rows)


def _normal_scores(rows: pd.DataFrame) -> pd.DataFrame:
    return ndtri(rows.rank() / (rows.count() + 1))


def _margins(league: pd.DataFrame) -> dict[Any, Any]:
    """The league's distribution of each variable, with tails: its best player may still improve."""
    from pgmpy_npbn import CopulaBayesianNetwork

    network = CopulaBayesianNetwork()
    network.add_nodes_from(league)
    bounds = {name: known_bounds(column) for name, column in league.items()}
    return network.fit(league, ties="midrank", bounds=bounds).margins
