"""Write this release's fixture, a small simulated warehouse: `python -m tests.warehouse.released.make`."""

import gzip
import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from ingest.checks import check_index
from tests.support.nba_seasons import generated_index, generated_season, response
from warehouse.loading.starting import start_run
from warehouse.settings import Settings
from warehouse.storage.publishing import Draft, writer_lock

# A category and a mixture, so that the stored models use more of the format than the built-in studies do.
STUDIES = {
    "roles": {
        "query": "SELECT season, player_id AS id, player_name AS name, team, position, height, usg, oreb "
        "FROM player_stats WHERE qualified",
        "target": "USG",
        "n_components": 2,
    }
}
PLAYERS = 230  # projections need 200 who qualify twice
NIGHTS = [
    ("2018-19", 82, datetime(2019, 7, 1, tzinfo=UTC)),
    ("2019-20", 40, datetime(2020, 1, 10, tzinfo=UTC)),
    ("2019-20", 45, datetime(2020, 1, 20, tzinfo=UTC)),
]


def make(db):
    for name, games, day in NIGHTS:
        season = generated_season(name, PLAYERS, games)
        with start_run(Settings(db), "demo") as run:
            run.study_settings = STUDIES
            run.index = check_index(json.dumps(response(generated_index(PLAYERS))).encode())
            run.accept(season.raw("simulated"), day)
            run.accept_supplement(season.teams_raw("simulated"), day)
            if games == 82:
                run.accept_supplement(season.playoffs_raw("simulated"), day)
            run.publish(trained_at=day)
        assert run.errors == [], run.errors
    with writer_lock(db), Draft.of(db) as draft:  # the copy drops the space of the replaced rows
        draft.publish()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        make(db := Path(folder, "npbn.duckdb"))
        fixture = Path(__file__).with_name(f"{version('pgmpy-npbn')}.duckdb.gz")
        fixture.write_bytes(gzip.compress(db.read_bytes(), mtime=0))
