import pandas as pd
import pytest

from tests.support.nba_server import NbaServer
from tests.support.npbn import npbn
from tests.support.training import studies_of
from warehouse.answers.evidence import resolve_setting
from warehouse.errors import WarehouseError


def test_the_paper_is_the_only_study_by_default(nba_tiers):
    [paper] = studies_of("").values()
    assert (paper.name, paper.target, len(paper.variables)) == ("paper", "WIN", 14)
    assert paper.tiers == nba_tiers
    assert (paper.min_games, paper.min_minutes, paper.baseline) == (10, 6, {"MIN": 26, "AGE": 27})
    search = paper.search
    assert (search.scoring_method, search.n_bootstraps, search.threshold, search.seed) == ("aic-g", 500, 0.7, 0)


def test_a_study_inherits_as_much_of_the_paper_as_applies():
    study = studies_of('studies.small.variables = ["win", "OffRtg", "ts_pct", "AGE"]')["small"]
    assert study.variables == ["WIN", "OFFRTG", "TS_PCT", "AGE"]
    assert study.tiers == [["AGE"], ["TS_PCT"], ["OFFRTG"], ["WIN"]]
    assert study.baseline == {"AGE": 27}
    assert list(study.scenarios) == ["baseline", "better_offense", "win_75", "age_26", "age_35"]


def test_a_scenario_without_a_description_is_described_by_its_evidence():
    study = studies_of('studies.s.scenarios.busy.evidence = {usg = "q90", MIN = 30}')["s"]
    assert [scenario.description for scenario in study.scenarios.values()] == ["USG q90, MIN 30"]


@pytest.mark.parametrize(
    ("seasons", "windows"),
    [
        (None, [["2017-18"], ["2018-19"], ["2019-20"]]),
        ("2018-19:", [["2018-19", "2019-20"]]),
        ("2000-01:2018-19", [["2017-18", "2018-19"]]),
        ("2018-19", [["2018-19"]]),
        ("2000-01:2001-02", []),
    ],
)
def test_windows(seasons, windows):
    study = studies_of(f'studies.s.seasons = "{seasons}"' if seasons else "[studies.s]")["s"]
    assert study.windows(["2017-18", "2018-19", "2019-20"]) == windows


@pytest.mark.parametrize(
    ("line", "key", "cause"),
    [
        ("position = 'G'", "position", "Did you mean 'positions'"),
        ("positions = ['guard']", "positions[0]", 'Choose from "G", "F" and "C"'),
        ("search.scoring_method = 'bic'", "search.scoring_method", '"bic-g"'),
        ("search.threshold = 'high'", "search.threshold", '"auto"'),
        ("search.resample = 'team'", "search.resample", '"teams"'),
        ("min_games = -1", "min_games", ">= 0"),
        ("min_minutes = 'six'", "min_minutes", "got `str`"),
        ("seasons = '2015-17:'", "seasons", "is not a season"),
        ("seasons = ':2014-15'", "seasons", "one window"),
        ("seasons = '2019-20:2015-16'", "seasons", "backwards"),
        ("seasons = '2015-16,2019-20'", "seasons", "one window"),
        ("variables = ['WIN', 'TS_PTC']", "variables", "Did you mean 'TS_PCT'"),
        ("variables = ['WIN', 'PLAYER_NAME']", "variables", "Unknown column 'PLAYER_NAME'"),
        ("variables = ['WIN', 'win']", "variables", "more than once"),
        ("variables = ['WIN']", "variables", ">= 2"),
        ("variables = ['WIN', 'AGE\"; DROP TABLE models; --']", "variables", "Unknown column"),
        ("variables = ['PTS', 'AGE']", "target", "WIN is not among this study's variables"),
        ("target = 'net_rating'", "target", "NET_RATING is not among this study's variables"),
        ("target = 'WINS'", "target", "Did you mean 'WIN'"),
        ("tiers = ['AGE', 'WIN']", "tiers[0]", "Expected `array`"),
        ("tiers = [['AGE'], ['AGE', 'WIN']]", "tiers", "more than once"),
        ("tiers = [['AGES'], ['WIN']]", "tiers", "Did you mean 'AGE'"),
        ("baseline.MINS = 20", "baseline.MINS", "Did you mean 'MIN'"),
        ("search.bootstraps = 100", "search.bootstraps", "Did you mean 'n_bootstraps'"),
        ("search.threshold = 70", "search.threshold", "<= 1"),
        ("search.n_bootstraps = 1000000000", "search.n_bootstraps", "<= 100000"),
        ("search.forbidden_arcs = [['AGE', 'WON']]", "search.forbidden_arcs", "Did you mean 'WIN'"),
        ("search.required_arcs = [['WIN', 'AGE']]", "search.required_arcs", "earlier tier"),
        ("scenarios = 3", "scenarios", "got `int`"),
        ("scenarios.hot.EFG = 60", "scenarios.hot.EFG", "evidence"),
        ("scenarios.hot.description = 'x'", "scenarios.hot", "`evidence`"),
        ("scenarios.hot.evidence.EFG = '10%'", "scenarios.hot.evidence.EFG", "+10%"),
        ("scenarios.hot.evidence.EFG = nan", "scenarios.hot.evidence.EFG", "Cannot read"),
        ("scenarios.hot.evidence.EFG = true", "scenarios.hot.evidence.EFG", "Cannot read"),
        ("scenarios.hot.evidence = {EFG = 50, efg = 60}", "scenarios.hot.evidence", "more than once"),
    ],
)
def test_a_mistake_is_reported_with_its_key(line, key, cause):
    with pytest.raises(WarehouseError) as caught:
        studies_of(f"[studies.mine]\n{line}")
    assert f"studies.mine.{key}: " in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize("name", ["", "guards "])
def test_a_name_that_no_address_could_hold_is_refused(name):
    with pytest.raises(WarehouseError, match="A name cannot be"):
        studies_of(f'[studies."{name}"]')


def test_a_mistake_stops_a_first_refresh_before_any_request(tmp_path):
    config = tmp_path / "npbn.toml"
    config.write_text("studies.mine.variables = ['WIN', 'TS_PTC']")
    with NbaServer() as nba:
        result = npbn("refresh", db=tmp_path / "npbn.duckdb", base_url=nba.url, config=config)
    assert result.returncode == 1
    assert "studies.mine.variables" in result.stderr
    assert nba.requests == []


@pytest.mark.parametrize(
    ("written", "number"),
    [(121, 121), ("-3.5", -3.5), ("1e2", 100), ("+10%", 33), ("-50%", 15), ("q50", 20), ("Q75", 40), ("q100", 60)],
)
def test_a_setting_resolves_among_the_players(written, number):
    assert resolve_setting(written, pd.Series([10, 20, None, 60])) == number


def test_a_rise_from_a_negative_mean_is_a_rise():
    assert resolve_setting("+10%", pd.Series([-30.0, 10.0])) == -9


def test_rounding_never_pushes_a_quantile_out_of_range():
    assert resolve_setting("q100", pd.Series([0.1, 0.77777])) == 0.77777
    assert resolve_setting("+200%", pd.Series([0.1, 0.77777])) == 1.317


@pytest.mark.parametrize("written", ["", "+10", "10%", "q101", "q-1", "inf", "1e999", "1,5", "high"])
def test_an_ambiguous_or_unreadable_setting_is_refused(written):
    with pytest.raises(WarehouseError, match="Cannot read"):
        resolve_setting(written, pd.Series([1.0, 2.0]))
