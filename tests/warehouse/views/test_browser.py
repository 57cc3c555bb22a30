"""The warehouse's explorer as people use it, in headless Chromium."""

import re
import shutil

import duckdb
import pytest
from playwright.sync_api import expect

from pgmpy_npbn.pages import Explorer
from tests.support.browsers import PHONE, enter, load_row, printed
from tests.support.nba_seasons import FIRST_ID
from tests.support.npbn import query
from warehouse import load_model
from warehouse.answers.pages.cache import ModelCache
from warehouse.answers.pages.report import season_report
from warehouse.storage.reading import open_database


@pytest.fixture(scope="module")
def db(league_db, tmp_path_factory):
    return shutil.copy(league_db, tmp_path_factory.mktemp("explored") / "npbn.duckdb")


@pytest.fixture(scope="module")
def address(browser, db):
    with Explorer(ModelCache(db).choose) as explorer:
        yield explorer.address


@pytest.fixture(scope="module")
def mean_win(db):
    model = load_model("2019-20", db=db)
    return lambda **evidence: f"{model.query('WIN', evidence).summary().at['WIN', 'mean']:.1f}%"


@pytest.fixture
def win(page, address):
    page.goto(address)
    return page.locator("#estimate strong")


def retrain(db, year):
    """Publish another file, whose pages differ in more than their figures."""
    draft = shutil.copy(db, db.with_name("draft.duckdb"))
    with duckdb.connect(draft) as connection:
        connection.execute(f"UPDATE models SET trained_at = '{year}-01-01'")
        connection.execute(f"UPDATE model_players SET team = team || '{year}' WHERE player_id = {FIRST_ID}")
    draft.replace(db)


def usage(db, player, season):
    [(value,)] = query(db, f"SELECT usg FROM player_seasons WHERE player_name LIKE '{player}%' AND season = '{season}'")
    return value


def test_estimates_matches_and_refusals(page, db, win, mean_win):
    enter(page, "USG", ">=22%")
    enter(page, "MIN", "20..")
    expect(win).to_have_text(mean_win(USG=(22, None), MIN=(20, None)))
    rule = "season = '2019-20' AND qualified AND usg >= 22 AND min >= 20"
    real = f"SELECT avg(win), count() FROM player_seasons WHERE {rule}"
    expect(page.locator("#matches")).to_contain_text(
        "{:.1f}% on average for the {} players".format(*query(db, real)[0])
    )
    for name, text in [("WIN", "150"), ("MIN", "-5")]:
        enter(page, name, text)
        expect(page.locator(f"#note-{name}")).to_contain_text("is not possible")
    expect(win).to_have_text(mean_win(USG=(22, None)))


def test_an_edit_changes_the_players_own_value_and_what_follows(page, db, win):
    load_row(page, "Player 012")
    before, own = win.inner_text(), usage(db, "Player 012", "2019-20")
    enter(page, "USG", "+10%")
    expect(page.locator("#reading-USG .was")).to_have_text(f"was {own:.1f}")
    assert float(page.locator("#reading-USG strong").inner_text()) == pytest.approx(1.1 * own, abs=0.06)
    enter(page, "EFG", "+15%")
    expect(page.locator("#reading-OFFRTG .was")).to_be_visible()
    expect(page.locator("#estimate")).to_contain_text(f"from {before} before the edit")
    expect(win).not_to_have_text(before)


def test_a_player_is_kept_across_models_or_said_to_be_missing(page, db, win):
    load_row(page, "Player 142")
    page.select_option("#pick-season", "2018-19")
    expect(page.locator("#headline")).to_contain_text(re.compile("Player 142.* is not among the players"))
    expect(page.locator("#reading-USG")).to_contain_text("±")  # none of his old values stay

    page.select_option("#pick-season", "2016-17")  # imported without IDs
    expect(page.locator("#reading-USG strong")).to_have_text(f"{usage(db, 'Player 142', '2016-17'):.1f}")
    page.select_option("#pick-season", "2019-20")
    expect(page.locator("#reading-USG strong")).to_have_text(f"{usage(db, 'Player 142', '2019-20'):.1f}")
    page.select_option("#pick-study", "pooled")
    expect(page.locator("#subject")).to_contain_text(re.compile("Player 142.* 2019-20"))
    page.select_option("#pick-study", "paper")
    expect(page).to_have_url(re.compile(f"study=paper.*row={FIRST_ID + 142}$"))


def test_in_a_pool_another_season_shows_the_players_row_of_that_season(page, address):
    page.goto(f"{address}?study=recent&season=2019-20&row={FIRST_ID + 12}_2018-19")
    expect(page.locator("#remarks")).to_contain_text("not the figures of 2018-19")
    page.select_option("#pick-season", "2018-19")
    expect(page.locator("h1")).not_to_contain_text("2019-20")
    page.select_option("#pick-season", "2019-20")
    expect(page.locator("#subject")).to_contain_text(re.compile("Player 012.* 2019-20"))
    expect(page.locator("#remarks .flag")).to_have_count(0)


def test_edits_outlast_a_study_that_lacks_their_variable(page, win, mean_win):
    enter(page, "EFG", "55")
    page.select_option("#pick-study", "defence")
    expect(page.locator("#remarks .flag")).to_have_text("This model has no EFG, so “55” is not used here.")
    expect(page.locator("#subject")).to_contain_text("Team defensive rating")
    page.select_option("#pick-study", "paper")
    expect(win).to_have_text(mean_win(EFG=55))


def test_another_study_brings_the_names_and_units_of_its_own_columns(page, win):
    expect(page.locator("#monitor-USG hgroup")).to_contain_text("Usage")
    page.select_option("#pick-study", "totals")
    expect(page.locator("#monitor-AST hgroup")).to_have_text("Assists AST · in the season")
    expect(page.locator("#monitor-USG hgroup")).to_have_text("Share of plays USG · percent")
    expect(page.locator("#subject")).to_contain_text("Points per 36 minutes")


def test_a_difference_is_bold_exactly_if_its_printed_interval_misses_zero(page, db):
    with open_database(db) as connection:
        page.set_content(season_report(connection, None, "paper"))
    cells = page.locator(":is(#findings, #scenarios) td.number + td.number").evaluate_all(
        "cells => cells.map((cell) => [!!cell.querySelector('strong'), cell.querySelector('small').textContent])"
    )
    assert {is_bold for is_bold, _ in cells} == {True, False}
    for is_bold, interval in cells:
        low, _, high = interval.replace("−", "-").split()
        assert is_bold == (float(low) * float(high) > 0)


def test_a_refresh_reaches_the_open_pages_list_of_players(page, db, win):
    load_row(page, "Player 000")
    retrain(db, 2030)
    enter(page, "MIN", "+5%")
    expect(page.locator("#rows [aria-pressed=true]")).to_contain_text("2030")
    expect(page.locator("#why h2")).to_contain_text("2030")


def test_after_a_retrain_the_first_edit_leaves_the_next_field_alone(page, db, win, mean_win):
    retrain(db, 2031)
    held = []
    page.route(re.compile("OFFRTG=114"), lambda route: held.append(route), times=1)
    with page.expect_request(re.compile("OFFRTG=114")):
        enter(page, "OFFRTG", "114")
    page.locator("#field-MIN").fill("2")
    held[0].continue_()
    expect(page.locator("footer")).to_contain_text("2031")
    page.keyboard.type("6\n")
    expect(win).to_have_text(mean_win(OFFRTG=114, MIN=26))


def test_after_a_retrain_the_first_drag_goes_on(page, db, win):
    retrain(db, 2032)
    page.locator("#slider-MIN").scroll_into_view_if_needed()
    box = page.locator("#slider-MIN").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + box["height"] / 2)
    page.mouse.down()
    expect(page.locator("footer")).to_contain_text("2032")
    first = float(page.locator("#field-MIN").input_value())
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + box["height"] / 2)
    page.mouse.up()
    assert float(page.locator("#field-MIN").input_value()) > first + 5


def test_typing_a_season_lands_on_it_although_answers_arrive_in_between(page, win):
    page.focus("#pick-season")
    page.keyboard.type("2016", delay=400)
    expect(page.locator("h1")).to_contain_text("2016-17")
    expect(page.locator("#pick-season")).to_have_value("2016-17")
    expect(page.locator("#pick-season")).to_be_focused()


def test_the_keyboard_is_enough(page, win):
    def tab_to(control):
        assert any(
            page.keyboard.press("Tab") or page.evaluate("document.activeElement.id") == control for _ in range(12)
        )

    tab_to("find-row")
    page.keyboard.type("Player 012")
    expect(page.locator("#rows button")).to_have_count(1)
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#subject")).to_contain_text("Player 012")
    page.press("#clear-all", "Enter")
    expect(page.locator("#subject")).to_contain_text("for all players")
    tab_to("slider-WIN")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#estimate")).to_contain_text("You have set team win rate itself")
    expect(page.locator("#slider-WIN")).to_be_focused()


def test_both_pages_fit_a_phone_and_the_report_prints(page, db, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}?study=pooled&OFFRTG=150&MIN=oops")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.goto("about:blank")
    with open_database(db) as connection:
        page.set_content(season_report(connection, None, "paper"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    headings, sheets = set(page.locator("h2, h3").all_inner_texts()), printed(page)
    assert headings <= {line.strip() for sheet in sheets for line in sheet}
    assert not headings & {sheet[-1].strip() for sheet in sheets}
