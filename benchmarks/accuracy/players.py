"""Impact, projections and the rest of a season, held against what really happened."""

import gzip
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from duckdb import DuckDBPyConnection

from benchmarks.table import print_table
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season
from tests.support.nba_server import replay
from tests.support.npbn import npbn
from tests.support.training import store, warehouse_of
from warehouse.storage.reading import open_database
from warehouse.training import train_models
from warehouse.training.players.league import RATES

REPLAYED = "2000-01:2023-24"
NOVEMBER = ["2025-26.advanced.november-25.json.gz", "2025-26.base-pergame.november-27.json.gz"]
FEBRUARY = "2025-26.base-totals.february.json.gz"
FIRST_TRACKED = "2013-14"  # RAPTOR uses player tracking from here on
FIRST_PROJECTED = "2014-15"
# The winners of the NBA's Most Valuable Player award, from 2000-01 on.
MVPS = [
    "Allen Iverson", "Tim Duncan", "Tim Duncan", "Kevin Garnett", "Steve Nash", "Steve Nash", "Dirk Nowitzki",
    "Kobe Bryant", "LeBron James", "LeBron James", "Derrick Rose", "LeBron James", "LeBron James", "Kevin Durant",
    "Stephen Curry", "Stephen Curry", "Russell Westbrook", "James Harden", "Giannis Antetokounmpo",
    "Giannis Antetokounmpo", "Nikola Jokic", "Nikola Jokic", "Joel Embiid", "Nikola Jokic",
]  # fmt: skip


def mvp_ranks(connection: DuckDBPyConnection) -> pd.DataFrame:
    """Each MVP's rank by impact among the players with 1,000 minutes, and who came first."""
    return connection.execute(
        """
        SELECT season, player_name AS "MVP", rank, first
        FROM (
            SELECT *, rank() OVER best AS rank, first(player_name) OVER best AS first
            FROM player_impact WHERE minutes >= 1000 WINDOW best AS (PARTITION BY season ORDER BY impact DESC)
        )
        WHERE season >= '2000' AND strip_accents(player_name) = list_extract(?, season[:4]::INTEGER - 1999)
        ORDER BY season
        """,
        [MVPS],
    ).df()


def raptor_correlations(connection: DuckDBPyConnection, reference_data: Path) -> pd.DataFrame:
    """With FiveThirtyEight's RAPTOR, among the players with 1,000 minutes."""
    return connection.execute(
        """
        SELECT min(i.season) || ' to ' || max(i.season) AS seasons, count(*) AS players,
            corr(impact, raptor_total) AS total, corr(offense, raptor_offense) AS offense,
            corr(defense, raptor_defense) AS defense
        FROM player_impact i JOIN read_csv(?) r
            ON i.season = r.season AND name_key(i.player_name) = name_key(r.player_name)
        WHERE i.minutes >= 1000 GROUP BY i.season >= ? ORDER BY 1
        """,
        [str(reference_data / "nba" / "raptor.csv"), FIRST_TRACKED],
    ).df()


def team_sums(connection: DuckDBPyConnection) -> pd.DataFrame:
    """How far five times the minutes-weighted impact of a team's players is from its net rating."""
    return connection.sql(
        """
        SELECT count(*) AS teams, avg(gap) AS "mean gap", sqrt(avg(gap ** 2)) AS "root mean square",
            100 * avg((gap <= 1.5)::INTEGER) AS "within 1.5, %", max(gap) AS largest
        FROM (
            SELECT abs(5 * weighted_avg(impact, minutes) - any_value(t.offrtg - t.defrtg)) AS gap
            FROM player_impact JOIN player_seasons USING (season, player_id) JOIN team_seasons t USING (season, team)
            GROUP BY season, team
        )
        """
    ).df()


def early_intervals(n_leagues: int = 5) -> float:
    """How often the interval of impact after 17 games holds the season's final figure, in simulated leagues."""
    held = []
    for seed in range(n_leagues):
        with warehouse_of(generated_season("2018-19", WHOLE_LEAGUE, seed=seed)) as connection:
            tables = []
            for games in (17, 82):
                store(connection, generated_season("2019-20", WHOLE_LEAGUE, games, seed))
                train_models(connection, [], seasons=[])
                tables.append(connection.sql("FROM player_impact WHERE season = '2019-20'").df())
        both = tables[0].merge(tables[1], on="player_id", suffixes=("", "_final"))
        held.append(both.eval("impact_low <= impact_final <= impact_high"))
    return 100 * float(pd.concat(held).mean())


_OUTCOMES = f"""
    WITH played AS (
        SELECT season[:4]::INTEGER AS year, player_id, minutes, upper(variable) AS variable, value
        FROM (FROM player_stats JOIN player_impact USING (season, player_id, minutes))
        UNPIVOT (value FOR variable IN ({", ".join(RATES)}, impact))
        WHERE season NOT IN (SELECT season FROM rest_of_season)
    ), outcomes AS (
        SELECT *, abs(q50 - value) AS miss, 100 * (value BETWEEN q05 AND q95)::INTEGER AS covered
        FROM (SELECT *, season[:4]::INTEGER AS year FROM projections WHERE season >= '{FIRST_PROJECTED}')
        JOIN played USING (year, player_id, variable)
    )
"""


def projection_errors(connection: DuckDBPyConnection) -> pd.DataFrame:
    """Per variable, the medians' absolute error as a share of two baselines', and how often the range held.

    One baseline is the last season. The other weights the last three 5, 4 and 3 by minutes, and adds the league's
    mean with a weight of 1,000. Both need a player who qualified in the last season.
    """
    return connection.sql(
        f"""
        {_OUTCOMES}, league AS (
            SELECT year + 1 AS year, variable, avg(value) AS mean FROM played GROUP BY ALL
        ), baselines AS (
            SELECT year + ago AS year, player_id, variable, any_value(value) FILTER (ago = 1) AS last,
                sum((6 - ago) * minutes * value) AS total, sum((6 - ago) * minutes) AS weight
            FROM played, range(1, 4) AS t(ago) GROUP BY ALL
        )
        SELECT variable, avg(miss) AS error,
            error / avg(abs((total + 1000 * mean) / (weight + 1000) - value)) AS "of the weighted mean's",
            error / avg(abs(last - value)) AS "of last season's", avg(covered) AS "covered, %"
        FROM outcomes JOIN baselines USING (year, player_id, variable) JOIN league USING (year, variable)
        WHERE last NOT NULL GROUP BY variable ORDER BY variable
        """
    ).df()


def projection_coverage(connection: DuckDBPyConnection) -> pd.DataFrame:
    """How often the range held, over all variables, by what the player did in the season before."""
    return connection.sql(
        f"""
        {_OUTCOMES}, before AS (
            SELECT season[:4]::INTEGER + 1 AS year, player_id, minutes AS last_minutes FROM player_stats
        ), debuts AS (
            SELECT player_id, min(season) AS debut FROM player_seasons GROUP BY player_id
        )
        SELECT CASE
                WHEN debut = season THEN 'rookies' WHEN last_minutes IS NULL THEN 'back from a missed season'
                WHEN last_minutes < 300 THEN 'after under 300 minutes'
                WHEN last_minutes > 2200 THEN 'after over 2,200 minutes' ELSE 'after 300 to 2,200 minutes'
            END AS players, count(DISTINCT (year, player_id)) AS seasons, avg(covered) AS "covered, %"
        FROM outcomes LEFT JOIN before USING (year, player_id) JOIN debuts USING (player_id) GROUP BY ALL ORDER BY 1
        """
    ).df()


def rest_of_season_errors(connection: DuckDBPyConnection, reference_data: Path) -> pd.DataFrame:
    """November's forecast against the games from then to February, in the variables that the Base table gives."""
    november, february = (_recorded(reference_data, name) for name in (NOVEMBER[1], FEBRUARY))
    counts = ["MIN", "PTS", "FGM", "FG3M", "FG3A", "FGA", "FTA", "AST", "TOV", "STL", "BLK"]
    since = (february[counts] - november[counts].mul(november["GP"], axis=0)).assign(GP=february["GP"] - november["GP"])
    connection.register("since", since.reset_index())
    return connection.sql(
        """
        WITH rates AS (
            SELECT player_id, min / gp AS min, 50 * pts / (fga + 0.44 * fta) AS ts, 100 * (fgm + fg3m / 2) / fga AS efg,
                fg3a / fga AS three_rate, fta / fga AS fta_rate, 100 * tov / (fga + 0.44 * fta + ast + tov) AS to_ratio,
                36 * stl / since.min AS stl_36, 36 * blk / since.min AS blk_36
            FROM since WHERE gp >= 10 AND since.min / gp >= 6
        ), played AS (
            SELECT player_id, upper(variable) AS variable, value
            FROM rates UNPIVOT (value FOR variable IN (COLUMNS(* EXCLUDE player_id)))
        )
        SELECT variable, count(*) AS players, avg(abs(q50 - value)) AS error,
            error / avg(abs(actual - value)) AS "of the season to date's",
            error / avg(abs(preseason - value)) AS "of the projection's",
            100 * avg((value BETWEEN q05 AND q95)::INTEGER) AS "covered, %"
        FROM player_outlook JOIN played USING (player_id, variable)
        WHERE actual NOT NULL AND projected_season = season GROUP BY variable ORDER BY variable
        """
    ).df()


def _recorded(reference_data: Path, name: str) -> pd.DataFrame:
    [table] = json.loads(gzip.decompress((reference_data / "nba" / "recorded" / name).read_bytes()))["resultSets"]
    return pd.DataFrame(table["rowSet"], columns=table["headers"]).set_index("PLAYER_ID")


def later_seasons(reference_data: Path) -> list[Path]:
    """The saved files of 2024-25, and of 2025-26 as it stood in November."""
    nba = reference_data / "nba"
    return [nba / "saved" / "nba_api_joined_2024-25.csv", *(nba / "recorded" / name for name in NOVEMBER)]


@contextmanager
def real_warehouse(reference_data: Path) -> Iterator[DuckDBPyConnection]:
    """A warehouse of the reference data's 25 whole seasons, and of 2025-26 as it stood in November."""
    with tempfile.TemporaryDirectory() as folder:
        files = {"db": Path(folder, "npbn.duckdb"), "config": Path(folder, "npbn.toml")}
        files["config"].touch()
        with replay(reference_data) as url:
            npbn("refresh", "--seasons", REPLAYED, base_url=url, **files).check_returncode()
        npbn("import", *later_seasons(reference_data), **files).check_returncode()
        with open_database(files["db"]) as connection:
            yield connection


def _with_means(errors: pd.DataFrame) -> pd.DataFrame:
    """With a last row for the rates, which leaves out impact."""
    means = errors[errors["variable"] != "IMPACT"].filter(regex="^of |^covered").mean()
    return pd.DataFrame([*errors.to_dict("records"), dict.fromkeys(errors, "") | {"variable": "the rates", **means}])


def targets(connection: DuckDBPyConnection, reference_data: Path) -> pd.DataFrame:
    """Each headline figure, with the limits that it should keep."""
    raptor = raptor_correlations(connection, reference_data).min(numeric_only=True)
    errors = _with_means(projection_errors(connection)).iloc[-1]
    rest = _with_means(rest_of_season_errors(connection, reference_data)).iloc[-1]
    coverage = projection_coverage(connection).itertuples(index=False)
    rows = [
        ("Correlation with RAPTOR", raptor["total"], 0.86, 1),
        *((f"Correlation with RAPTOR's {side}", raptor[side], 0.8, 1) for side in ("offense", "defense")),
        ("The MVP's median rank", mvp_ranks(connection)["rank"].median(), 1, 3),
        ("Gap to a team's net rating, root mean square", team_sums(connection).at[0, "root mean square"], 0, 1.5),
        ("Projections' error, of the baseline's", errors["of the weighted mean's"], 0, 0.945),
        *((f"Covered, %: {players}", covered, 86, 93) for players, _, covered in coverage),
        *((f"Rest of the season: error, {of}", rest[of], 0, 1) for of in rest.filter(regex="^of ").index),
    ]
    table = [(name, ours, f"{low} to {high}", "yes" if low <= ours <= high else "NO") for name, ours, low, high in rows]
    return pd.DataFrame(table, columns=["figure", "ours", "target", "met"])


def main() -> None:
    held = f"{early_intervals():.1f}% (target: 90%)"
    print(f"In simulated leagues, impact's interval after 17 games held the final figure for {held}.\n")
    if not (folder := os.environ.get("NPBN_TEST_DATA")):
        print("The real seasons were left out: point NPBN_TEST_DATA at the reference data.")
        return
    data = Path(folder).resolve()
    with real_warehouse(data) as connection:
        print_table("Impact's correlation with RAPTOR", raptor_correlations(connection, data))
        print_table("The MVP's rank by impact", mvp_ranks(connection))
        print_table("A team's players against its net rating", team_sums(connection))
        print_table(f"Projections from {FIRST_PROJECTED} on", _with_means(projection_errors(connection)))
        print_table("Their ranges", projection_coverage(connection))
        print_table("From November to February", _with_means(rest_of_season_errors(connection, data)))
        print_table("Players: the targets", targets(connection, data))


if __name__ == "__main__":
    main()
