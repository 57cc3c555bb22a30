"""The rows that each model of a study is trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from warehouse.studies import Study
from warehouse.studies.built_in import BUILT_IN
from warehouse.studies.queries import read_rows
from warehouse.training.outcomes import PART_OF_THE_LEAGUE, hash_inputs, hash_rows

MIN_ROWS = 40
MIN_ROWS_PER_VARIABLE = 4
MIN_TEAMS = 10  # Intervals come from resampled teams, and fewer would make them far too narrow.


class SeasonRows:
    """A study's rows of one season, with their counts and their hash."""

    def __init__(self, season: str, source: str, rows: pd.DataFrame, study: Study, playing_time: pd.DataFrame) -> None:
        self.season, self.source, self.rows = season, source, rows
        self.playing_time = playing_time
        """The games and minutes of the season's players, by ID."""
        self.known = rows[study.variables].count()
        # A file that lacks a column leaves the stored values of those who have not played since, who are not typical.
        fewest = len(rows) / 2 if source == "import" and study.name in BUILT_IN else min(1, len(rows))
        self.lacking = [name for name, count in self.known.items() if count < fewest]
        self.usable = 0 if self.lacking else int(self.known.min())
        self.teams = set(rows["team"].dropna())
        self.hash = hash_rows(rows)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each number's rank in its column, scaled from 0 for the least to 1 for the greatest."""
        numbers = self.rows.select_dtypes("float")
        return (numbers.rank() - 1) / (numbers.count() - 1)


@dataclass(frozen=True)
class TrainingSet:
    """The seasons of one model, oldest first."""

    study: Study
    parts: list[SeasonRows]

    @property
    def seasons(self) -> list[str]:
        return [part.season for part in self.parts]

    @property
    def season(self) -> str:
        return self.parts[-1].season

    @property
    def n_rows(self) -> int:
        return sum(len(part.rows) for part in self.parts)

    @property
    def size(self) -> str:
        return f"{self.n_rows} {self.study.rows_are}" + (f" of {len(self.parts)} seasons" if self.parts[1:] else "")

    @property
    def input_hash(self) -> str:
        return hash_inputs(replace(self.study, folder=None), [(part.source, part.hash) for part in self.parts])

    @property
    def shortage(self) -> str | None:
        """The reason that the rows are too few to train on, or None if they are enough."""
        needed, rows = _rows_needed(self.study), self.study.rows_are
        if self.n_rows < needed:
            advice = "; `window` or `seasons` would pool more" if self.n_rows and self.study.query else ""
            return f"{self.n_rows} {rows} qualify, and it needs {needed}{advice}"
        if (teams := len(set().union(*(part.teams for part in self.parts)))) < MIN_TEAMS:
            return f"the {rows} that qualify come from {teams} team(s), and it needs {MIN_TEAMS}"
        last = self.parts[-1]
        if "REL_NET" in last.lacking and last.source == "import":
            return PART_OF_THE_LEAGUE
        if last.lacking:
            values = "too few" if last.known[last.lacking].any() else "no"
            return f"the season has {values} values of {', '.join(last.lacking)}"
        known = sum((part.known for part in self.parts[1:]), self.parts[0].known)
        if known.min() < needed:
            return f"{known.idxmin()} is stored for {known.min()} of the {rows}, and it needs {needed}"
        return None

    @property
    def may_wait(self) -> bool:
        """Whether a shortage is no failure: an imported file need not have every column of a built-in study."""
        return self.study.name in BUILT_IN and bool(self.parts[-1].lacking)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """All the rows, in the units of the last season."""
        *earlier, last = self.parts
        rows = pd.concat([part.rows for part in self.parts], ignore_index=True)
        for name in rows.select_dtypes("category"):
            rows[name] = rows[name].cat.remove_unused_categories()
        for name in last.ranks if earlier else ():
            if name not in self.study.unscaled and last.rows[name].nunique() > 2:  # a yes stays a yes
                ranks = np.concatenate([part.ranks[name] for part in earlier])
                rows[name] = np.append(_values_at(ranks, last.rows[name]), last.rows[name])
        return rows


def read_training_sets(connection: DuckDBPyConnection, study: Study, sources: dict[str, str]) -> list[TrainingSet]:
    """Return a training set for each of the study's models. ``sources`` has the stored seasons, oldest first."""
    rows = read_rows(connection, study)
    groups = dict(list(rows.groupby("player_season")))
    seasons = list(sources)
    if study.query is not None:  # a file of three seasons does not wait for the other twenty-seven
        seasons = [season for season in seasons if season in groups] or seasons[-1:]
    time = connection.sql("SELECT season, player_id, gp, gp * min FROM player_seasons WHERE min > 0").df()
    parts = {}
    for season in seasons:
        played = time[time["season"] == season].set_index("player_id").drop(columns="season")
        parts[season] = SeasonRows(season, sources[season], groups.get(season, rows.iloc[:0]), study, played)
    return [_pool(study, [parts[season] for season in window]) for window in study.windows(seasons)]


def _pool(study: Study, parts: list[SeasonRows]) -> TrainingSet:
    """Pool the seasons that have enough rows, so that a season's opening week does not set the units."""
    # Thirty teams are too few for a model, and yet a whole season.
    enough = max(MIN_TEAMS, min(_rows_needed(study), 0.75 * max(part.usable for part in parts)))
    ready = [part for part in parts if part.usable >= enough and len(part.teams) >= MIN_TEAMS]
    if not ready or (study.seasons is None and parts[-1] not in ready):
        return TrainingSet(study, parts[-1:])
    return TrainingSet(study, ready)


def _rows_needed(study: Study) -> int:
    return max(MIN_ROWS, MIN_ROWS_PER_VARIABLE * len(study.variables))


def _values_at(ranks: np.ndarray, reference: pd.Series) -> np.ndarray:
    """Return the reference season's quantiles at these ranks.

    Every season then has the same margins, so two variables that merely rose over the years do not seem related.
    """
    values = np.sort(reference.dropna())
    moved: np.ndarray = np.interp(ranks, np.linspace(0, 1, len(values)), values)
    return moved.round() if (values % 1 == 0).all() else moved
