import re

import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork, example_network
from pgmpy_npbn.pages import Label, ModelView, charts, render_report
from tests.support.browsers import PHONE, network_labels, printed
from tests.support.html import Page


@pytest.fixture
def write(tmp_path):
    def write(model, *arguments, **options):
        return model.report(tmp_path / "report.html", *arguments, **options).read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="module")
def html(garden, plots, tmp_path_factory):
    labels = {"target": Label("Yield", "grams", better="higher"), "rain": {"name": "Rainfall", "unit": "mm"}}
    path = tmp_path_factory.mktemp("report") / "report.html"
    return garden.report(path, plots, labels=labels, title="<i>My</i> garden", nouns=("plot", "plots")).read_text(
        encoding="utf-8"
    )


@pytest.fixture(scope="module")
def wide_html(tmp_path_factory):
    model = CopulaBayesianNetwork.get_random(
        25, edge_prob=0.25, node_names=[f"sensor {n:02}" for n in range(25)], seed=0
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    return model.report(path, model.simulate(150, seed=0), "sensor 24").read_text(encoding="utf-8")


def test_the_first_table_holds_facts_of_the_data(html, plots):
    text = Page(html).text("findings")
    assert text.startswith("Among these plots, yield is higher with higher height")
    ranked = plots.sort_values("rain")["target"]
    high, low = ranked[-150:].mean(), ranked[:150].mean()
    assert re.search(
        rf"higher rainfall \S+ or more \(150\), against \S+ or less \(150\) {high:.1f} against {low:.1f}", text
    )
    assert re.search(r"Unclear:.*children, −[\d.]+ to \+", text)
    assert "clear when its interval lies on one side of zero" in text


def test_the_top_gives_the_targets_level_and_unit_and_counts_what_is_missing(html, plots):
    page = Page(html)
    assert page.text("overall") == f"Overall, yield averages {plots['target'].mean():.1f} grams."
    assert f"soil ({plots['soil'].isna().sum()})" in page.text("caveats")
    assert "These figures are the model" in page.text("arcs")


def test_names_and_labels_stay_text_and_nothing_is_fetched(html):
    page = Page(html)
    assert "<i>My</i> garden · 600 plots" in page.text()
    assert "<b>sand</b>" in page.text("glossary")
    assert page.attributes("b") == page.attributes("i") == page.attributes("script") == []
    links = [value for _, found in page.elements for key, value in found.items() if key.endswith(("src", "href"))]
    assert links == ["data:,"]
    assert not re.search(r"\bnan\b|url\(", html)


@pytest.mark.parametrize(
    ("target", "explain", "words"),
    [
        ("flowers", None, "flowers = True"),
        ("flowers", False, "flowers = False"),
        ("soil", None, "soil = clay"),
        ("care", None, "care = good"),
        ("care", "poor", "care = poor"),
    ],
)
def test_a_category_can_be_the_target(garden, plots, target, explain, words):
    view = ModelView.of(garden, plots, target, explain=explain)
    view.check_fit = lambda: None  # most of a report's time, and the same for every target
    assert Page(render_report(view)).text("findings").startswith(f"Among these rows, {words} is more common")


def test_without_a_target_it_takes_a_column_that_the_others_explain(plots):
    model = CopulaBayesianNetwork([("rain", "height"), ("height", "flowers")])
    model.add_nodes_from(["children", "care"])
    model.fit(plots, dependence="gaussian")
    for columns, target in [
        (["children", "care", "height", "flowers", "rain"], "rain"),
        (["rain", "care", "height", "flowers", "children"], "rain"),
        (["care", "rain", "height", "flowers", "children"], "height"),
    ]:
        assert ModelView.of(model, plots[columns]).target == target


@pytest.mark.parametrize(("explain", "sign"), [("short", "−"), ("tall", "+")])
def test_the_sign_of_a_link_is_that_of_the_label_that_is_named(plots, explain, sign):
    data = plots[["rain"]].assign(size=np.where(plots["height"] > 50, "tall", "short"))
    model = CopulaBayesianNetwork([("rain", "size")]).fit(data, dependence="gaussian")
    html = render_report(ModelView.of(model, data[:19], "size", explain=explain))
    assert f"rain → size = {explain} {sign}0." in Page(html).text("arcs")
    assert ('near negative"' in html) == (sign == "−")


def test_a_link_that_the_model_lacks_gets_no_flat_line(plots):
    model = CopulaBayesianNetwork([("rain", "height")])
    model.add_node("target")
    view = ModelView.of(model.fit(plots), plots, "height")
    view.check_fit = lambda: None
    assert re.findall(r"(\w+) \(the model finds no link", Page(render_report(view)).text("profiles")) == ["target"]


def test_a_curve_that_the_model_refuses_leaves_the_dots_and_the_rest_of_the_report(garden, plots):
    def refuse(*_):
        raise ValueError("The evidence is too unlikely to answer from.")

    view = ModelView.of(garden, plots[:100])
    view.estimates, view.check_fit = refuse, lambda: None
    assert "height (the model cannot answer)" in Page(render_report(view)).text("profiles")


def test_a_weak_arc_looks_weak(plots):
    arcs = [("rain", "height", {"strength": 1.0}), ("children", "height", {"strength": 0.3})]
    page = Page(render_report(ModelView.of(CopulaBayesianNetwork(arcs).fit(plots), plots[:19], "height")))
    assert "directly to rain , and weakly to children." in page.text("network")
    links = [found["class"] for found in page.attributes("g") if "link" in found["class"].split()]
    assert sorted("weak" in link for link in links[:2]) == [False, True]


def test_a_u_is_neither_a_weak_link_nor_a_falling_one():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    data = pd.DataFrame({"x": x, "y": x**2 + 0.5 * noise})
    model = CopulaBayesianNetwork([("x", "y")]).fit(data, dependence="boosted")
    page = Page(render_report(ModelView.of(model, data[:19])))
    assert "links y directly to x ." in page.text("network")
    assert {found["class"] for found in page.attributes("g") if "link" in found["class"].split()} == {"link near"}
    assert "A link that bends" in page.text("arcs")


def test_a_value_of_one_row_gets_no_dot_and_large_amounts_all_get_separators():
    rng = np.random.default_rng(0)
    rooms = np.append(rng.integers(1, 4, 99), 9)
    data = pd.DataFrame({"rooms": rooms, "price": 20_000 + 2_000 * rooms + 500 * rng.normal(size=100)})
    view = ModelView.of(CopulaBayesianNetwork([("rooms", "price")]).fit(data), data, "price")
    (profile,) = charts.profiles(view, view.findings(view.outcome))
    assert profile.x == [1, 2, 3]
    assert profile.means == pytest.approx(data.groupby("rooms")["price"].mean()[:3].tolist())
    assert view.outcome.change(4000) == "+4,000"


def test_a_check_that_passes_proves_nothing_and_one_that_fails_names_the_pair(write):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    straight, bent = pd.DataFrame({"x": x, "y": x + noise}), pd.DataFrame({"x": x, "y": x**2 + noise})
    model = CopulaBayesianNetwork([("x", "y")])
    assert "does not show that the model is right" in Page(write(model.fit(straight), straight)).text("fit")
    assert "x and y the bend" in Page(write(model.fit(bent), bent)).text("fit")


def test_a_misfit_names_the_level_of_a_category(write, plots):
    model = CopulaBayesianNetwork([("rain", "height")])
    model.add_node("soil")
    text = Page(write(model.fit(plots), plots, "height", labels={"soil": "Ground"})).text("fit")
    assert re.search("(ground = clay and height|height and ground = clay) how closely they go together", text)


def test_without_data_it_claims_no_real_rows_and_no_intervals(write):
    page = Page(write(example_network(), target="flow"))
    assert page.text("findings").startswith("In the model, flow is higher")
    assert not re.search("interval|real", page.text("findings") + page.text("profiles") + page.text("fit"))


def test_an_undecided_arc_has_no_arrow(write):
    data = example_network().simulate(100, seed=0)
    html = write(CopulaBayesianNetwork([("rain", "flow", {"undecided": True}), ("flow", "damage")]).fit(data))
    assert set(re.findall("rain . flow|flow . damage", Page(html).text("arcs"))) == {"rain — flow", "flow → damage"}
    assert len(Page(html).attributes("polygon")) == 2  # one in each of the two pictures


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("report.png", {}, "cannot be saved as report.png"),
        ("absent/report.html", {}, "There is no folder"),
        ("report.html", {"target": "hieght"}, "Did you mean 'height'"),
        ("report.html", {"labels": {"rian": "Rain"}}, "Did you mean 'rain'"),
        ("report.html", {"data": pd.DataFrame({"rain": [1.0]})}, "lacks the model's columns"),
        ("report.html", {"target": "care", "explain": "god"}, "Write one of 'poor', 'fair', 'good'"),
        ("report.html", {"explain": "high"}, "is a number"),
        ("report.html", {"nouns": "plots"}, "a singular and a plural"),
        ("report.html", {"groups": [1, 2]}, "one value for each"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(garden, plots, tmp_path, name, arguments, message):
    with pytest.raises(ValueError, match=message):
        garden.report(tmp_path / name, **{"data": plots} | arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_odd_names_and_units(write, unit):
    names = [7, ("a", 1), "", "$x$ " * 40]
    data = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 4)).cumsum(axis=1) * unit)
    data.columns = pd.Index(names, tupleize_cols=False)
    model = CopulaBayesianNetwork([(name, 7) for name in names[1:]]).fit(data)
    assert "higher ('a', 1)" in Page(write(model, data, 7)).text("findings")


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}])
def test_25_variables_stay_legible_and_on_the_screen(page, wide_html, size):
    page.set_viewport_size(size)
    page.set_content(wide_html)
    labels = network_labels(page)
    assert len(labels) == 25
    assert min(label["pixels"] for label in labels) >= 10
    assert all(0 <= label["left"] < label["right"] <= size["width"] for label in labels)
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


@pytest.mark.parametrize("which", ["html", "wide_html"])
def test_on_paper_nothing_is_missing_cut_or_stranded(page, request, which):
    page.set_content(request.getfixturevalue(which))
    page.emulate_media(media="print")
    labels = {label["text"] for label in network_labels(page)}
    headings, last_arc = page.locator("h2, h3").all_inner_texts(), page.locator("#arcs tbody th").last.inner_text()
    sheets = printed(page)
    lines = [line.strip() for sheet in sheets for line in sheet]
    assert {"The variables", "The links"} <= set(headings) <= set(lines)
    assert any(line.startswith(last_arc.split(" with ")[0]) for line in lines)
    assert not {sheet[-1].strip() for sheet in sheets} & set(headings)
    (with_caption,) = ["\n".join(sheet) for sheet in sheets if any("Blue marks" in line for line in sheet)]
    assert all(label in with_caption for label in labels)


def test_it_follows_dark_mode_but_prints_light(page, html):
    page.set_content(html)
    brightness = {}
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colours = page.evaluate(
            "[getComputedStyle(document.documentElement).backgroundColor, "
            "getComputedStyle(document.querySelector('.node:not(.target) text')).fill]"
        )
        brightness[media, scheme] = [int(re.search(r"\d+", colour)[0]) > 128 for colour in colours]
    assert list(brightness.values()) == [[True, False], [False, True], [True, False]]
