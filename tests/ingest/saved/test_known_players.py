"""A file without IDs gets those of the players whom the warehouse knows, where there is no doubt."""

import pytest

from ingest.checks import check_season
from ingest.saved import KnownPlayer, read_files


@pytest.fixture
def found(page, save):
    """The ID that the first player, of team T00, gets under that name. None if it is made up."""

    def find(name, *known, encoding="utf-8"):
        content = page.replace("Player 000", name).to_csv(index=False).encode(encoding, "replace")
        [raw] = read_files([save(content)], "2019-20", [KnownPlayer(*player) for player in known])
        players = check_season(raw).players
        assert players["fta_rate"].notna().all()
        return next(iter(players["player_id"][players["player_id"] > 0]), None)

    return find


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "cp1252"])
@pytest.mark.parametrize("known", ["Luka Dončić", "Luka Doncic"])
def test_a_name_is_found_whatever_the_code_page_did_to_it(found, known, encoding):
    assert found("Luka Dončić", (7, known), (8, "Luka Garza"), encoding=encoding) == 7


def test_of_namesakes_the_nearest_season_and_then_the_team_decide(found):
    assert found("Al Bo", (1, "Al Bo", "2001-02", "T00"), (2, "Al Bo", "2018-19", "T09"), (3, "Al Bo")) == 2
    assert found("Al Bo", (1, "Al Bo", "2019-20", "T00"), (2, "Al Bo", "2019-20", "T09")) == 1
    assert found("Al Bo", (1, "Al Bo"), (2, "Al Bo")) is None


def test_a_suffix_may_come_and_go_but_a_son_is_not_his_father(found):
    assert found("Al Bo", (1, "Al Bo", "2001-02"), (2, "Al Bo Jr.", "2019-20")) == 2
    assert found("Al Bo II", (1, "Al Bo", "2001-02"), (1, "Al Bo")) is None
