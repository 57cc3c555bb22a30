import pytest

from tests.support.explorer import CHROMIUM, HOSTILE_NAME, chromium, import_seasons
from tests.support.nba_seasons import generated_season

STUDIES = """
[studies."<i>scoring</i>"]
variables = ["PTS", "MIN", "USG", "base_totals.AST"]
target = "PTS"
scenarios.busy = { description = "<i>Busy</i>", evidence = { USG = 95 } }

[studies.pooled]
seasons = "2018-19:"

[studies.unrelated]
variables = ["WIN", "TO_RATIO"]
search = { n_bootstraps = 0, forbidden_arcs = [["TO_RATIO", "WIN"]] }
"""


@pytest.fixture(scope="session")
def league_db(tmp_path_factory):
    """Two generated seasons under four studies. Every name holds markup. Copy it before changing it."""
    db = tmp_path_factory.mktemp("league") / "npbn.duckdb"
    db.with_name("npbn.toml").write_text(STUDIES)
    seasons = [generated_season("2018-19"), generated_season("2019-20")]
    for season in seasons:
        season.advanced["PLAYER_NAME"] += HOSTILE_NAME
        season.base["PLAYER_NAME"] += HOSTILE_NAME
    import_seasons(db, *seasons)
    return db


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs a `chromium` program on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []
