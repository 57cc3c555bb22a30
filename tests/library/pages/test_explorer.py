import io
import re
import socket
import subprocess
import sys
from signal import SIGINT
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork, example_network
from pgmpy_npbn.pages import Choice, Label, ModelView, render_report
from pgmpy_npbn.pages.explorer.app import create_app
from tests.support.html import Page


def client_of(model, data=None, target=None, **options):
    choice = Choice(ModelView.of(model, data, target, **options))
    return create_app(lambda _: choice).test_client()


@pytest.fixture(scope="module")
def client(garden, plots):
    return client_of(garden, plots, labels={"rain": Label("Rainfall", "percent", limits=(0, 150))})


def visit(client, status=200, **fields):
    response = client.get("/", query_string=fields)
    assert response.status_code == status
    return Page(response.text)


def part(client, name, **fields):
    """A part of the page that comes by itself."""
    while "data-pending" in (text := client.get(f"/{name}", query_string=fields).text):
        pass
    return Page(text)


def figures(text):
    return [float(number.replace("−", "-")) for number in re.findall(r"−?\d+\.?\d*", text)]


@pytest.mark.parametrize(
    ("fields", "evidence", "rule", "words"),
    [
        ({"rain": ">70"}, {"rain": (70, None)}, "rain > 70", "rainfall above 70%"),
        ({"rain": "50%..55%"}, {"rain": (50, 55)}, "50 <= rain <= 55", "rainfall from 50% to 55%"),
        ({"soil": "loam, wet"}, {"soil": "loam, wet"}, "soil == 'loam, wet'", "soil = loam, wet"),
        ({"care": ">poor"}, {"care": {"fair", "good"}}, "care in ['fair', 'good']", "care = fair or good"),
        (
            {"flowers": "True", "rain": "..60"},
            {"flowers": True, "rain": (None, 60)},
            "flowers and rain <= 60",
            "at most",
        ),
        ({"rain": "70"}, {"rain": 70}, "68 <= rain <= 72", "rainfall 70%"),
    ],
)
def test_an_estimate_is_called_one_and_the_real_rows_stand_beside_it(
    client, garden, plots, fields, evidence, rule, words
):
    page, real = visit(client, **fields), plots.query(rule)["target"]
    estimate = garden.query(["target"], evidence).summary().at["target", "mean"]
    assert words in page.text("subject")
    assert page.text("estimate").startswith(f"{estimate:.1f} estimated by the model")
    assert page.text("matches").startswith(f"{real.mean():.1f} on average for the {len(real)} rows")


def test_the_target_can_be_changed_even_to_a_category(client, garden, plots):
    page = visit(client, target="soil", target_=">260")
    chance = garden.query(["soil"], {"target": (260, None)}).probabilities("soil")["clay"]
    known = plots.query("target > 260")["soil"].dropna()
    assert page.text("subject").startswith("Chance of soil = clay")
    assert figures(page.text("estimate"))[0] == pytest.approx(100 * chance, abs=0.051)
    assert figures(page.text("matches")) == pytest.approx([100 * (known == "clay").mean(), len(known)], abs=0.051)
    assert "<b>sand</b>" in page.text("reading-soil")
    assert page.attributes("b") == []


def test_evidence_unlike_any_row_gets_no_confident_figure(client):
    page = visit(client, rain="80", height="25", target="flowers", target_="300")
    assert page.text("estimate") == "No estimate to rely on"
    assert "unlike any row" in page.text("headline")
    assert "?" in page.text("reading-children")
    assert "±" not in page.text("reading-children")


def test_evidence_beyond_every_row_is_flagged(client):
    page = visit(client, rain="120")
    assert "Extrapolated" in page.text("headline")
    assert (page.text("note-rain"), page.text("note-height")) == ("Beyond every row", "")


def test_real_rows_that_contradict_the_model_are_pointed_out():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    data = pd.DataFrame({"x": x, "y": x**2 + 0.1 * noise})
    assert (
        "lie far from the estimate"
        in visit(client_of(CopulaBayesianNetwork([("x", "y")]).fit(data), data), x=">1.3").text()
    )


@pytest.mark.parametrize(
    ("written", "cause"),
    [(text, "Cannot read") for text in ["abc", "nan", "1e999", "1,5", "..", "0...5", "1..2..3", '"><b>']]
    + [("30..20", "The range"), ("151", "from 0% to 150%"), ("-5", "not possible"), (">200", "not possible")],
)
def test_bad_or_impossible_evidence_is_refused_and_the_rest_still_counts(client, written, cause):
    page = visit(client, 400, rain=written, soil="clay")
    assert cause in page.text("note-rain")
    assert "rainfall is left out" in page.text("headline")
    assert page.text("estimate") == visit(client, soil="clay").text("estimate")
    assert [field["value"] for field in page.attributes("input") if field.get("name") == "rain"] == [written]
    assert page.attributes("b") == []


@pytest.mark.parametrize("written", ["1e300", "-1e300", "1e300..", "50..50", "q0..q100", "-500%"])
def test_extreme_evidence_never_breaks_the_page(client, written):
    for row in ["", "0"]:
        response = client.get("/", query_string={"height": written, "children": written, "row": row})
        assert response.status_code in (200, 400)
        assert not re.search(r"\b(nan|inf)\b", Page(response.text).text())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hieght": "1"}, "Did you mean height?"),
        ({"row": "<b>"}, "Row '<b>' is not"),
        ({"target": "x"}, "has no x"),
        ({"target": "care", "explain": "x"}, "has no label x"),
    ],
)
def test_what_does_not_apply_is_said(client, fields, message):
    assert message in visit(client, **fields).text("headline")


def test_an_edit_moves_what_follows_by_the_arcs_slopes():
    """b = 10 + 0.8 a + noise, and c = 20 + 0.5 (b - 10) + noise."""
    margins = {name: stats.norm(mean) for name, mean in {"up": 0, "a": 0, "b": 10, "c": 20}.items()}
    slopes = {("up", "a"): 0.6, ("a", "b"): 0.8, ("b", "c"): 0.5}
    model = CopulaBayesianNetwork.from_experts(
        margins, {arc: 6 / np.pi * np.arcsin(r / 2) for arc, r in slopes.items()}
    )
    data = pd.concat([pd.DataFrame({"up": [0.3], "a": 1.0, "b": 11.5, "c": 19.0}), model.simulate(99, seed=0) * 0.9])
    page = visit(client_of(model, data[["up", "a", "b", "c"]], "c"), row="0", a="-50%")
    assert figures(page.text("reading-a"))[:2] == [0.5, 1.0]
    assert figures(page.text("reading-b"))[:2] == pytest.approx([11.1, 11.5], abs=0.011)
    assert figures(page.text("reading-up"))[0] == 0.3
    assert figures(page.text("estimate")) == pytest.approx([20.55, 20.75], abs=0.051)
    assert figures(page.text("actual")) == [19]


def test_an_edit_says_what_moved_and_what_was_held(client):
    assert (
        visit(client, row="0", children="6").text("asides").startswith("Nothing else moves. Held as they are: height")
    )
    assert "tells the model little or nothing" in visit(client, row="0", children="6").text("asides")
    moved, held = visit(client, row="0", rain="+5%").text("asides").split("Held")
    assert ("height" in moved, "soil" in held, "soil" in moved, "height" in held) == (True, True, False, False)


def test_an_edit_moves_nothing_along_an_undecided_arc(plots):
    def height_after_more_rain(undecided):
        model = CopulaBayesianNetwork([("rain", "height", {"undecided": undecided}), ("height", "target")]).fit(plots)
        return figures(visit(client_of(model, plots), row="0", rain="+10%").text("reading-height"))[0]

    assert height_after_more_rain(True) == round(plots["height"].iloc[0], 1) < height_after_more_rain(False) - 3


def test_a_range_changes_a_row_only_as_far_as_it_must(client, plots):
    own, unedited = plots["rain"].iloc[0], visit(client, row="0")
    inside = visit(client, row="0", rain=f">{own - 5}", care="poor|fair|good")
    assert (inside.text("estimate"), inside.text("subject")) == (unedited.text("estimate"), unedited.text("subject"))
    assert "nothing changes" in inside.text("asides")
    outside, at_its_end = visit(client, row="0", rain=f"{own + 5}..140"), visit(client, row="0", rain=f"{own + 5}")
    assert outside.text("estimate") == at_its_end.text("estimate") != unedited.text("estimate")


def test_a_figure_that_held_ones_nearly_fix_cannot_be_changed_alone():
    rng = np.random.default_rng(0)
    ratio, usage, rounding, luck = rng.normal(size=(4, 400))
    data = pd.DataFrame({"ratio": ratio, "usage": usage, "assists": 20 + 3 * (ratio + usage + 0.1 * rounding)})
    data["wins"] = 50 + 10 * (ratio + luck)
    arcs = [("ratio", "assists"), ("usage", "assists"), ("assists", "wins"), ("usage", "wins")]
    client = client_of(CopulaBayesianNetwork(arcs).fit(data), data, "wins")
    page = visit(client, row="0", assists="+3%")
    assert page.text("estimate") == "No estimate to rely on"
    assert re.search("nearly fixed by (ratio and usage|usage and ratio)", page.text("remarks"))
    assert "before the edit" in visit(client, row="0", ratio="1").text("estimate")


def test_an_edit_that_does_not_go_with_the_held_values_gets_no_figure(client, plots):
    driest = int(plots["rain"].where(plots["soil"] == "loam, wet").argmin())
    assert visit(client, row=driest, height="56").text("estimate") == "No estimate to rely on"
    assert "before the edit" in visit(client, row=driest, height="+10%").text("estimate")


def test_rows_are_ranked_by_a_fit_that_did_not_see_them():
    """A shop has three rows, so a fit that saw one would know much of its noise."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"shop": [f"s{n % 40}" for n in range(120)], "y": rng.normal(size=120)})
    model = CopulaBayesianNetwork([("shop", "y")]).fit(data, n_components=1)
    view = ModelView.of(model, data, "y")
    estimates = view.held_out.estimates(view.outcome, {"y"}).result()
    assert np.corrcoef(model.predict(data, ["y"])["y"], data["y"])[0, 1] > 0.4
    assert abs(np.corrcoef(estimates, data["y"])[0, 1]) < 0.25


def test_an_order_that_is_no_better_than_chance_says_so(client):
    """Without any link, the rows of the fold with the lowest values get the highest estimates."""
    assert "not clearly better than chance" in part(client, "rows", target="children").text()
    assert "chance" not in part(client, "rows").text()
    assert "All else" not in part(client, "why", target="children", row="0").text()


def test_a_label_of_one_row_does_not_stop_the_ranking(plots):
    data = plots[["soil", "height"]].assign(soil=["peat", *plots["soil"][1:]])
    client = client_of(CopulaBayesianNetwork([("soil", "height")]).fit(data, n_components=1), data, "height")
    assert "did not see" in part(client, "rows").text()
    assert "before the edit" in visit(client, row="0", soil="clay").text("estimate")


def test_new_rows_are_ranked_by_the_model_as_it_is(garden, plots):
    applicants = plots[:30].assign(target=np.nan)
    text = part(client_of(garden, applicants), "rows").text()
    estimates = garden.predict(applicants, ["target"])["target"]
    assert f"1. {estimates.idxmax()} {estimates.max():.1f}" in text
    assert "did not see" not in text


def test_the_list_the_headline_and_the_reasons_agree_on_a_rows_estimate(client):
    fields = {"target": "flowers", "explain": "False"}
    listed = part(client, "rows", find="plot 17", **fields).text("row-17")
    estimate = figures(visit(client, row="17", **fields).text("estimate"))[0]
    start, *shares = map(
        float,
        re.findall(r"[-+][\d.]+|(?<=average )[\d.]+", part(client, "why", row="17", **fields).text().replace("−", "-")),
    )
    assert figures(listed)[2] == pytest.approx(estimate, abs=0.5)
    assert start + sum(shares) == pytest.approx(estimate, abs=0.7)
    assert abs(estimate - start) > 10


def test_any_row_of_a_long_table_is_found_by_part_of_its_name_and_loads():
    model = example_network()
    names = [*(f"Day #{number}" for number in range(2999)), "Zoë O'Hara"]
    client = client_of(model, model.simulate(3000, seed=0), "damage", row_names=names)
    assert [button["data-row"] for button in part(client, "rows", find="HARA zoe").attributes("button")] == ["2999"]
    for text in ["7", "#7", "day 7"]:
        assert part(client, "rows", find=text).attributes("button")[0]["data-row"] == "7"
    assert visit(client, row="2999").text("subject") == "damage for Zoë O'Hara"


@pytest.mark.parametrize("written", ["10,000", "10k", "$10000", "€10,000.0", "0.01m"])
def test_numbers_can_be_typed_as_the_page_prints_them(client, written):
    assert visit(client, target_=written, target="rain").text("subject").endswith("target 10,000")


def test_the_boxes_come_in_order_of_relevance_and_a_chosen_label_has_room():
    rng = np.random.default_rng(0)
    noise, weak, strong, luck = rng.normal(size=(4, 500))
    town = np.append([f"town {n % 20:02}" for n in range(497)], ["zoo"] * 3)
    data = pd.DataFrame({"noise": noise, "town": town, "weak": weak, "strong": strong, "y": weak + 2 * strong + luck})
    model = CopulaBayesianNetwork([("weak", "y"), ("strong", "y")])
    model.add_nodes_from(["noise", "town"])
    page = visit(client_of(model.fit(data), data), town="zoo")
    assert [box["id"] for box in page.attributes("section")][:3] == ["monitor-y", "monitor-strong", "monitor-weak"]
    assert page.text("reading-town").endswith("zoo 100% and 14 less likely")


def test_a_row_with_a_missing_value_loads(client, plots):
    page = visit(client, row=int(plots["soil"].isna().to_numpy().argmax()), rain="+5%")
    assert "100%" not in page.text("reading-soil")
    assert "before the edit" in page.text("estimate")


def test_dates_and_durations_are_shown_and_typed_as_such():
    day, wait, noise = np.random.default_rng(0).normal(size=(3, 200))
    data = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-06-01") + pd.to_timedelta((60 * day).round(), "D"),
            "wait": pd.to_timedelta((30 + 5 * (day + wait)).round(), "min"),
            "sales": 100 + 10 * (day + noise),
        }
    )
    model = CopulaBayesianNetwork([("day", "wait"), ("day", "sales")]).fit(data)
    client = client_of(model, data, "sales")
    page = visit(client, day=">=2024-07-01", wait="..40 min")
    real = data.query("day >= '2024-07-01'").loc[lambda rows: rows["wait"] <= "40 min", "sales"]
    estimate = model.query(["sales"], {"day": ">=2024-07-01", "wait": "..40 min"}).summary().at["sales", "mean"]
    assert page.text("subject") == "sales for rows with day from 2024-07-01 and wait up to 40.0 min"
    assert page.text("estimate").startswith(f"{estimate:.1f} ")
    assert page.text("matches").startswith(f"{real.mean():.1f} on average for the {len(real)} rows")
    assert re.match(r"2024-0[78]-\d\d ± \d+ days", page.text("reading-day"))
    assert "Moved with it: wait" in visit(client, row="0", day="2024-08-01").text("asides")
    assert re.search(r"1\. #\d+ 2024-", part(client, "rows", target="day").text())
    assert "sales is higher with later day" in page.text("goes-with")
    assert f"{data['day'].min():%Y-%m-%d} to" in Page(render_report(ModelView.of(model, data, "day"))).text("glossary")


def test_what_only_restates_the_target_is_named_and_explains_nothing(births):
    client = client_of(*births, "low")
    lead, note = visit(client).text("goes-with").split("Overall")
    assert ("weight" in lead, "weight only restates the target" in note) == (False, True)
    assert "low only restates" in visit(client, target="weight").text("goes-with")
    assert 0 < figures(visit(client, row="0").text("estimate"))[0] < 100
    assert "weight" not in part(client, "why", row="0").text()
    assert "100%" not in part(client, "rows").text()
    assert "= low" in Page(render_report(ModelView.of(*births, "low"))).text("network")


def test_a_ratio_gives_the_target_away_but_does_not_link_it_to_the_other_input():
    pack, body = np.random.default_rng(0).lognormal(size=(2, 19))
    data = pd.DataFrame({"pack": pack, "body": body, "ratio": pack / body})
    model = CopulaBayesianNetwork([("pack", "ratio"), ("body", "ratio")]).fit(data, formulas={"ratio": "pack / body"})
    page = Page(render_report(ModelView.of(model, data, "body")))
    assert page.text("caveats") == "ratio would give the target away, and is not used to explain it."
    assert "links body directly to ratio ." in page.text("network")


def test_a_rule_is_put_in_words_and_shows_no_date_as_a_number(births):
    assert "By a rule, cigarettes applies only if smokes." in visit(client_of(*births, "cigarettes")).text("goes-with")
    data = pd.DataFrame({"day": pd.date_range("1970-01-01", periods=60), "price": np.random.default_rng(0).random(60)})
    data.loc[:19, "price"] = np.nan
    model = CopulaBayesianNetwork([("day", "price")]).fit(data, formulas={"price": "price if day >= 20 else missing"})
    assert "price applies only at some values of day." in visit(client_of(model, data, "price")).text("goes-with")


def test_a_computed_value_follows_its_input_and_one_that_does_not_apply_says_so(births):
    client, smokes = client_of(*births, "weight"), births[1]["smokes"].to_numpy()
    smoker, other = int(smokes.argmax()), int(smokes.argmin())
    assert figures(visit(client, row=smoker, age="30").text("reading-months"))[0] == 360
    assert "change age instead" in visit(client, 400, row=smoker, months="360").text("note-months")
    for fields in [{"smokes": "False"}, {"row": other}, {"row": smoker, "smokes": "False"}]:
        assert visit(client, **fields).text("reading-cigarettes") == "Does not apply here."
        assert "does not apply" in visit(client, target="cigarettes", **fields).text("estimate")
    assert "±" in visit(client, row=other, smokes="True").text("reading-cigarettes")
    assert "nan" not in part(client, "rows", target="cigarettes", pages=99).text()
    assert part(client, "why", target="cigarettes", row=other).text() == ""


def test_in_a_table_with_formulas_an_edit_is_judged_by_its_own_variables_spread(births):
    page = visit(client_of(*births, "cigarettes"), row=int(births[1]["smokes"].argmax()), weight="+2%")
    assert "nearly fixed" not in page.text("remarks")
    assert "before the edit" in page.text("estimate")


def test_a_label_goes_when_an_edit_ends_what_it_applies_to(births):
    data = births[1][["smokes", "weight"]].assign(brand=pd.Categorical(["a", "b", "c"] * 100))
    data["brand"] = data["brand"].where(data["smokes"])
    model = CopulaBayesianNetwork([("smokes", "weight"), ("smokes", "brand")])
    model.fit(data, formulas={"brand": "brand if smokes else missing"}, dependence="gaussian")
    page = visit(client_of(model, data, "weight"), row=int(data["smokes"].argmax()), smokes="False")
    assert page.text("reading-brand") == "Does not apply here."


def test_without_data_there_are_no_real_rows(garden):
    page = visit(client_of(garden), soil="clay")
    assert "estimated by the model" in page.text("estimate")
    assert page.text("matches") == page.text("side") == ""


def test_it_only_reads_and_only_for_this_computer(client):
    for path in ["/", "/network", "/rows", "/why", "/static/explorer.js"]:
        assert client.get(path, headers={"Host": "example.invalid"}).status_code == 400
        assert client.post(path).status_code == 405
    assert client.get("/", headers={"Host": "127.0.0.1:8420"}).status_code == 200


def test_in_a_notebook_it_returns_at_once_shows_itself_and_closes(garden, plots, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    with garden.explore(plots) as explorer:
        assert Page(explorer._repr_html_()).attributes("iframe")[0]["src"] == explorer.address
        with urlopen(explorer.address) as response:
            assert b"What if?" in response.read()
        port = int(explorer.address.split(":")[2][:-1])
        with pytest.raises(OSError, match="Cannot listen on port"):
            garden.explore(port=port)
    socket.create_server(("127.0.0.1", port)).close()


def test_a_script_prints_an_address_that_answers_and_waits_for_ctrl_c():
    script = (
        "import signal, pgmpy_npbn; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "pgmpy_npbn.example_network().explore(); print('over')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            with urlopen(process.stdout.readline().strip(), timeout=30) as response:
                assert response.status == 200
            process.send_signal(SIGINT)
            assert process.communicate(timeout=30)[0] == "over\n"
        finally:
            process.kill()


def test_ctrl_c_at_the_moment_that_the_address_is_printed_stops_it_quietly(garden, monkeypatch):
    class Terminal(io.StringIO):
        def flush(self):
            if "http" in self.getvalue():
                raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal := Terminal())
        try:
            garden.explore(block=True)
        except KeyboardInterrupt:
            pytest.fail("Ctrl+C escaped")
    socket.create_server(("127.0.0.1", int(terminal.getvalue().split(":")[2].strip("/\n")))).close()
