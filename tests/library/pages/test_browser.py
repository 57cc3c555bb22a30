"""The explorer of a table with categories and missing values, as people use it."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.browsers import PHONE, enter, load_row, network_labels, printed


@pytest.fixture(scope="module")
def address(garden, plots):
    with garden.explore(plots, block=False) as explorer:
        yield explorer.address


@pytest.fixture(scope="module")
def mean(garden):
    return lambda **evidence: f"{garden.query('target', evidence).summary().at['target', 'mean']:.1f}"


@pytest.fixture
def estimate(page, address):
    page.goto(address)
    return page.locator("#estimate strong")


def grab(page, slider):
    """Press the slider, and return a function that drags it to a share of its length."""
    page.locator(slider).scroll_into_view_if_needed()
    box = page.locator(slider).bounding_box()

    def drag(share):
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2)

    drag(0.5)
    page.mouse.down()
    return drag


def test_set_reload_and_clear(page, address, estimate, mean):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    enter(page, "rain", "70")
    page.select_option("#field-soil", "loam, wet")
    expect(estimate).to_have_text(mean(rain=70, soil="loam, wet"))
    expect(page).to_have_url(f"{address}?target=target_&rain=70&soil=loam%2C+wet")
    page.reload()
    expect(page.locator("#field-soil")).to_have_value("loam, wet")
    page.get_by_label("Clear soil").click()
    expect(estimate).to_have_text(mean(rain=70))
    page.click("#clear-all")
    expect(estimate).to_have_text(mean())
    expect(page.locator("#field-rain")).to_have_value("")
    assert all(url.startswith(address) for url in requests)


def test_back_and_forward(page, estimate, mean):
    enter(page, "rain", "70")
    expect(estimate).to_have_text(mean(rain=70))
    enter(page, "height", "..55")
    expect(estimate).to_have_text(mean(rain=70, height=(None, 55)))
    page.go_back()
    expect(estimate).to_have_text(mean(rain=70))
    expect(page.locator("#field-height")).to_have_value("")
    page.go_forward()
    expect(page.locator("#field-height")).to_have_value("..55")


def test_another_target_comes_first_and_keeps_the_evidence(page, estimate):
    enter(page, "rain", "70")
    page.select_option("#pick-target", "flowers")
    expect(page.locator("#subject")).to_have_text("Chance of flowers = True for rows with rain 70")
    expect(page.locator(".monitor h2").first).to_have_text("flowers")
    page.locator("#network").scroll_into_view_if_needed()
    expect(page.locator(".layered .target")).to_have_text("flowers")


def test_the_label_to_explain_stays_chosen_and_a_bookmark_has_it(page, address, estimate):
    expect(page).to_have_url(f"{address}?target=target_")
    page.select_option("#pick-target", "care")
    page.select_option("#pick-explain", "poor")
    enter(page, "target_", ">260")  # which makes "good" the likeliest
    expect(page).to_have_url(f"{address}?target=care&explain=poor&target_=%3E260")
    page.reload()
    expect(page.locator("#subject")).to_contain_text("Chance of care = poor for rows with target above 260")
    page.select_option("#pick-target", "soil")
    expect(page.locator("#subject")).to_contain_text("Chance of soil = clay")
    expect(page.locator("#remarks .flag")).to_have_count(0)


def test_find_a_row_see_why_and_edit_it(page, plots, estimate):
    first = page.locator("#rows:not(.is-behind) button strong").first
    expect(first).to_have_text(re.compile(r"^3\d\d"))
    page.select_option("#row-order", label="Lowest")
    expect(first).to_have_text(re.compile(r"^(\d\d|1[01]\d)\."))
    page.click("#more-rows")
    expect(page.locator("#rows [data-row]")).to_have_count(24)

    enter(page, "children", "6")
    load_row(page, "Plot 599")
    expect(page.locator("#field-children")).to_have_value("")
    expect(page.locator("#why li").nth(1)).to_contain_text(re.compile("height|care|rain"))
    before = estimate.inner_text()
    enter(page, "rain", "+5%")
    expect(page.locator("#estimate")).to_contain_text(f"from {before} before the edit")
    expect(page.locator("#reading-height .was")).to_have_text(f"was {plots.at['Plot 599', 'height']:.1f}")
    enter(page, "rain", "0..")
    expect(page.locator("#asides")).to_contain_text("nothing changes")
    expect(estimate).to_have_text(before)
    enter(page, "height", "10k")
    expect(estimate).to_have_text("No estimate")


def test_the_first_screen_has_the_level_what_restates_the_target_and_what_is_missing(page, births):
    model, data = births
    page.set_viewport_size(PHONE)
    with model.explore(data, "low", notes="Left out: ward.", block=False) as explorer:
        page.goto(explorer.address)
    top = page.locator("#goes-with")
    expect(top).to_be_in_viewport(ratio=1)
    expect(top).to_contain_text(f"Overall, {data['low'].mean():.1%} have low = True".replace(".0%", "%"))
    expect(top).to_contain_text("weight only restates the target")
    expect(top).to_contain_text(f"Missing values: cigarettes ({data['cigarettes'].isna().sum()}). Left out: ward.")


def test_an_edit_holds_the_other_end_of_an_undecided_arc_and_says_so(page, plots):
    arcs = [("rain", "height", {"undecided": True}), ("height", "target"), ("rain", "flowers")]
    with CopulaBayesianNetwork(arcs).fit(plots).explore(plots, block=False) as explorer:
        page.goto(explorer.address)
        load_row(page, "Plot 0")
        enter(page, "rain", "+5%")
        expect(page.locator("#asides")).to_contain_text("Held as they are: height")
        expect(page.locator("#reading-height strong")).to_have_text(f"{plots['height'].iloc[0]:.1f}")


def test_a_wide_table_is_searched_and_no_name_of_a_column_stops_the_page(page):
    names = ["nodeName", "contains", "id", "length", "explain", "find", *(f"sensor {n}" for n in range(10))]
    model = CopulaBayesianNetwork.get_random(16, edge_prob=0.3, node_names=names, seed=0)
    with model.explore(model.simulate(60, seed=0), "sensor 9", block=False) as explorer:
        page.goto(explorer.address)
        for name in ["nodeName", "contains", "explain_"]:
            enter(page, name, "1")
            expect(page.locator(f"#monitor-{name}")).to_have_class(re.compile("given"))
        page.fill("#find-variable", "NODE")
        enter(page, "nodeName", "2")
        expect(page.locator("#subject")).to_contain_text("nodeName 2")
        expect(page.locator(".monitor:visible h2")).to_have_text(["nodeName"])


def test_a_link_keeps_what_was_just_typed(page, estimate, mean):
    page.set_viewport_size(PHONE)
    page.fill("#field-rain", "70")
    page.locator("#goes-with a").first.click()
    expect(estimate).to_have_text(mean(rain=70))
    expect(page.locator("#field-rain")).to_have_value("70")
    expect(page.locator("#monitor-height")).to_be_in_viewport()


def test_on_a_phone_the_headline_is_small_and_hides_no_focused_control(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}?rain=120&height=oops&soil=clay&care=good&children=5&nothing=1")
    page.focus("#clear-children")
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        top, control = page.locator("#top").bounding_box(), page.locator(":focus").bounding_box()
        assert top["height"] < PHONE["height"] / 6
        assert control["y"] >= top["y"] + top["height"]
    assert top["y"] == 0


def test_a_drag_is_one_step_in_the_history(page, estimate, mean):
    drag = grab(page, "#slider-rain")
    for share in [0.6, 0.7, 0.8]:
        drag(share)
        value = page.locator("#field-rain").input_value()
        expect(page).to_have_url(re.compile(f"rain={value}$"))
    page.mouse.up()
    expect(estimate).to_have_text(mean(rain=float(value)))
    page.go_back()
    expect(estimate).to_have_text(mean())


def test_a_late_answer_replaces_neither_a_newer_one_nor_typing(page, estimate, mean):
    held = []
    page.route(re.compile("rain=50"), lambda route: held.append(route))
    with page.expect_request(re.compile("rain=50")):
        enter(page, "rain", "50")
    enter(page, "rain", "70")
    page.locator("#field-height").fill("2")
    entries = page.evaluate("history.length")
    (route,) = held
    route.continue_()
    expect(estimate).to_have_text(mean(rain=70))
    expect(page.locator("#field-height")).to_have_value("2")
    assert page.evaluate("history.length") == entries + 1


def test_figures_dim_while_the_server_is_gone_and_a_restart_disturbs_no_control(page, garden, plots, mean):
    with garden.explore(plots, block=False) as first:
        page.goto(first.address)
    enter(page, "rain", "70")
    expect(page.locator("#stale")).to_contain_text("out of date")
    expect(page.locator("#reading-height")).to_have_css("opacity", "0.3")
    page.locator("#field-children").fill("4")

    with garden.explore(plots[::2], block=False, port=int(first.address.split(":")[2][:-1])):
        expect(page.locator("#estimate strong")).to_have_text(mean(rain=70))
        expect(page.locator("#reading-height")).to_have_css("opacity", "1")
        expect(page.locator("h1")).to_contain_text("300 rows")
        page.keyboard.type(".5")
        expect(page.locator("#field-children")).to_have_value("4.5")


def test_on_a_phone_the_answer_and_the_networks_target_are_on_the_screen(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}?rain=70&height=oops")
    expect(page.locator("#goes-with")).to_be_in_viewport(ratio=1)
    expect(page.locator("#top")).to_be_in_viewport(ratio=1)
    expect(page.locator("#remarks")).to_be_in_viewport(ratio=1)
    page.locator("#network").scroll_into_view_if_needed()
    expect(page.locator(".listed .target")).to_be_visible()
    assert all(label["right"] <= PHONE["width"] and label["pixels"] >= 10 for label in network_labels(page))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_network_is_on_paper_although_nobody_scrolled_to_it(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address)
    expect(page.locator("#network figure")).to_be_attached()
    assert any("Blue marks" in line for sheet in printed(page) for line in sheet)


@pytest.mark.skipif(not all(map(shutil.which, ["firefox", "geckodriver"])), reason="needs firefox and geckodriver")
def test_it_works_in_firefox(address, mean, monkeypatch):
    from selenium import webdriver
    from selenium.webdriver.support.ui import Select, WebDriverWait

    monkeypatch.setenv("SE_OFFLINE", "true")  # Selenium must not go looking for a driver
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("network.proxy.type", 0)
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as firefox:

        def wait_for(text):
            WebDriverWait(firefox, 30).until(lambda _: text in firefox.find_element("id", "headline").text)

        firefox.get(address)
        Select(firefox.find_element("id", "field-soil")).select_by_value("clay")
        firefox.find_element("id", "field-rain").send_keys("70", webdriver.Keys.ENTER)
        firefox.find_element("id", "field-height").send_keys("5")
        wait_for(mean(soil="clay", rain=70))
        firefox.switch_to.active_element.send_keys("5", webdriver.Keys.ENTER)
        wait_for(mean(soil="clay", rain=70, height=55))
        firefox.back()
        wait_for(mean(soil="clay", rain=70))
        assert firefox.find_element("id", "field-height").get_property("value") == ""
