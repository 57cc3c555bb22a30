"""Impact and projections, held against what really happened."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from benchmarks.table import print_table
from tests.support.nba_server import replay
from tests.support.npbn import npbn
from warehouse.storage.reading import open_database
from warehouse.storage.schema import migrate
from warehouse.studies import parse_studies
from warehouse.training import train_models
from warehouse.training.projections import VARIABLES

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


def projection_errors(connection: DuckDBPyConnection) -> pd.DataFrame:
    """Per variable, the medians' absolute error as a share of two baselines', and how often the range held.

    One baseline is the last season. The other weights the last three 5, 4 and 3 by minutes, and adds the league's
    mean with a weight of 1,000.
    """
    return connection.execute(
        f"""
        WITH played AS (
            SELECT season[:4]::INTEGER AS year, player_id, minutes, upper(variable) AS variable, value
            FROM player_stats UNPIVOT (value FOR variable IN ({", ".join(VARIABLES)})) WHERE qualified
        ), league AS (
            SELECT year + 1 AS year, variable, avg(value) AS mean FROM played GROUP BY ALL
        ), baselines AS (
            SELECT year + ago AS year, player_id, variable, any_value(value) FILTER (ago = 1) AS last,
                sum((6 - ago) * minutes * value) AS total, sum((6 - ago) * minutes) AS weight
            FROM played, range(1, 4) AS t(ago) GROUP BY ALL
        )
        SELECT variable, count(*) AS projections, avg(abs(q50 - value)) AS error,
            error / avg(abs((total + 1000 * mean) / (weight + 1000) - value)) AS "of the weighted mean's",
            error / avg(abs(last - value)) AS "of last season's",
            100 * avg((value BETWEEN q05 AND q95)::INTEGER) AS "covered, %"
        FROM (SELECT *, season[:4]::INTEGER AS year FROM projections WHERE season >= ?)
        JOIN played USING (year, player_id, variable)
        JOIN baselines USING (year, player_id, variable)
        JOIN league USING (year, variable)
        GROUP BY variable ORDER BY variable
        """,
        [FIRST_PROJECTED],
    ).df()


def impact_coverage(n_leagues: int = 40) -> float:
    """How often the interval of impact holds the true mean, in simulated seasons where that is known."""
    weights = np.array([1.2, 1.2, 0.8, 0.5, 0.3, -0.8, 0.2, 0.3, 0.5, 0.0])
    names = [f"X{place}" for place in range(len(weights))]
    covered = []
    with duckdb.connect() as connection:
        migrate(connection)
        connection.execute(
            "INSERT INTO player_seasons BY NAME SELECT '2019-20' season, 0 player_id, 0 gp, false qualified, '' source"
        )
        for seed in range(n_leagues):
            rng = np.random.default_rng(seed)
            skills = rng.normal(size=(450, len(weights))) + 0.5 * rng.normal(size=(450, 1))
            truth = skills @ weights
            league = pd.DataFrame(skills, columns=names).assign(rel_net=truth + 4 * rng.normal(size=450))
            connection.register(
                "league", league.assign(season="2019-20", id=range(450), name="", team=np.arange(450) % 30)
            )
            study = {"query": "FROM league", "tiers": [names, ["REL_NET"]]}
            train_models(connection, parse_studies({"skills": study}, connection)[1:])
            found = connection.sql("FROM player_impact ORDER BY player_id").df()
            covered.append(((found["impact_low"] <= truth) & (truth <= found["impact_high"])).mean())
    return 100 * float(np.mean(covered))


@contextmanager
def real_warehouse(reference_data: Path) -> Iterator[DuckDBPyConnection]:
    """A warehouse of the reference data's 24 seasons."""
    with tempfile.TemporaryDirectory() as folder:
        db, config = Path(folder, "npbn.duckdb"), Path(folder, "npbn.toml")
        config.touch()
        with replay(reference_data) as url:
            npbn("refresh", "--seasons", "2000-01:2023-24", db=db, config=config, base_url=url).check_returncode()
        with open_database(db) as connection:
            yield connection


def main() -> None:
    print(
        f"In simulated seasons, the 90% interval of impact held the true mean {impact_coverage():.1f}% of the time.\n"
    )
    if not (folder := os.environ.get("NPBN_TEST_DATA")):
        print("The real seasons were left out: point NPBN_TEST_DATA at the reference data.")
        return
    with real_warehouse(Path(folder).resolve()) as connection:
        ranks, errors = mvp_ranks(connection), projection_errors(connection)
    print_table(f"The MVP's rank by impact: median {ranks['rank'].median():g}", ranks)
    means = errors.drop(columns=["variable", "projections", "error"]).mean()
    errors = pd.DataFrame([*errors.to_dict("records"), {"variable": "mean", "projections": "", "error": "", **means}])
    print_table(f"Projections from {FIRST_PROJECTED} on", errors)


if __name__ == "__main__":
    main()
