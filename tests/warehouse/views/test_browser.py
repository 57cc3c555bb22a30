"""The explorer as people use it: the real process, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.explorer import running_explorer
from warehouse import load_model

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address(browser, league_db):
    with running_explorer(league_db) as address:
        yield address


@pytest.fixture(scope="module")
def mean_win(league_db):
    model = load_model("2019-20", db=league_db)
    return lambda **evidence: f"{model.query('WIN', evidence).summary().at['WIN', 'mean']:.1f}"


@pytest.fixture
def win(page, address):
    """WIN's mean, on a fresh page."""
    page.goto(address)
    return page.locator("#monitor-WIN strong")


def enter(page, name, text):
    page.get_by_label(f"{name} evidence", exact=True).fill(text)
    page.keyboard.press("Enter")


def test_set_reload_and_clear(page, address, win, mean_win):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    assert float(mean_win(OFFRTG=114)) > float(mean_win()) + 5
    expect(win).to_have_text(mean_win())

    enter(page, "OFFRTG", "114")
    expect(win).to_have_text(mean_win(OFFRTG=114))
    expect(page.locator("path.conditional")).to_have_count(13)
    expect(page).to_have_url(f"{address}?study=paper&season=2019-20&OFFRTG=114")

    page.reload()
    expect(win).to_have_text(mean_win(OFFRTG=114))
    expect(page.locator("#field-OFFRTG")).to_have_value("114")

    page.get_by_label("Clear OFFRTG").click()
    expect(win).to_have_text(mean_win())
    expect(page).to_have_url(f"{address}?study=paper&season=2019-20")
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


def test_back_and_forward(page, win, mean_win):
    enter(page, "OFFRTG", "114")
    expect(win).to_have_text(mean_win(OFFRTG=114))
    enter(page, "DEFRTG", "..105")
    expect(win).to_have_text(mean_win(OFFRTG=114, DEFRTG=(None, 105)))
    page.go_back()
    expect(win).to_have_text(mean_win(OFFRTG=114))
    expect(page.locator("#field-DEFRTG")).to_have_value("")
    page.go_forward()
    expect(page.locator("#field-DEFRTG")).to_have_value("..105")


def test_the_keyboard_is_enough_and_keeps_its_place(page, win):
    for _ in ["study", "season"]:
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#headline")).to_contain_text("2018-19")
    expect(page.locator("#season")).to_be_focused()

    page.keyboard.press("Tab")
    page.keyboard.type("Player 012")
    expect(page.locator("#headline")).to_contain_text("Player 012")
    expect(page.locator(".given")).to_have_count(13)

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # Clear all
    expect(page.locator(".given")).to_have_count(0)
    expect(page.locator("#player")).to_have_value("")

    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#headline")).to_contain_text("WIN is given")
    expect(page.locator("#slider-WIN")).to_be_focused()


def test_a_drag_is_one_step_in_the_history(page, win, mean_win):
    box = page.locator("#slider-OFFRTG").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in [0.6, 0.7, 0.8]:
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2)
        value = page.locator("#field-OFFRTG").input_value()
        expect(page).to_have_url(re.compile(f"OFFRTG={value}$"))
    page.mouse.up()
    expect(win).to_have_text(mean_win(OFFRTG=float(value)))
    page.go_back()
    expect(win).to_have_text(mean_win())


def test_a_late_answer_replaces_neither_a_newer_one_nor_typing(page, win, mean_win):
    held = []
    page.route(re.compile("OFFRTG=100"), lambda route: held.append(route))
    with page.expect_request(re.compile("OFFRTG=100")):
        enter(page, "OFFRTG", "100")
    enter(page, "OFFRTG", "114")
    page.locator("#field-MIN").fill("2")
    entries = page.evaluate("history.length")
    (route,) = held
    route.continue_()
    expect(win).to_have_text(mean_win(OFFRTG=114))
    expect(page.locator("#field-MIN")).to_have_value("2")
    assert page.evaluate("history.length") == entries + 1


def test_a_mistake_and_a_lost_server_are_said_and_can_be_mended(page, win, mean_win):
    enter(page, "OFFRTG", "11x")
    expect(page.locator("#note-OFFRTG")).to_contain_text("Cannot read '11x'")
    page.context.set_offline(True)
    enter(page, "OFFRTG", "114")
    expect(page.locator("#headline")).to_contain_text("No answer")
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(win).to_have_text(mean_win(OFFRTG=114))
    expect(page.locator("#note-OFFRTG")).to_be_empty()


def test_it_fits_a_phone(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{address}?study=pooled&OFFRTG=150&MIN=oops")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
