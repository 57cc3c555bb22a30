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

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.pages import Choice, Label, ModelView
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
    assert "differ clearly" in visit(client_of(CopulaBayesianNetwork([("x", "y")]).fit(data), data), x=">1.3").text()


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
    [({"hieght": "1"}, "Did you mean 'height'?"), ({"row": "<b>"}, "Row '<b>' is not"), ({"target": "x"}, "has no x")],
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
    page = visit(client_of(model, data[["up", "a", "b", "c"]]), row="0", a="-50%")
    assert figures(page.text("reading-a"))[:2] == [0.5, 1.0]
    assert figures(page.text("reading-b"))[:2] == pytest.approx([11.1, 11.5], abs=0.011)
    assert figures(page.text("reading-up"))[0] == 0.3
    assert figures(page.text("estimate")) == pytest.approx([20.55, 20.75], abs=0.051)
    assert figures(page.text("actual")) == [19]


def test_an_edit_that_moves_nothing_says_why(client):
    text = visit(client, row="0", children="6").text("asides")
    assert "Nothing else follows" in text
    assert "with those known, this says nothing more" in text


def test_a_row_with_a_missing_value_loads(client, plots):
    page = visit(client, row=int(plots["soil"].isna().to_numpy().argmax()), rain="+5%")
    assert "100%" not in page.text("reading-soil")
    assert "before the edit" in page.text("estimate")


def test_without_data_there_are_no_real_rows(garden):
    page = visit(client_of(garden), soil="clay")
    assert "estimated by the model" in page.text("estimate")
    assert page.text("matches") == page.text("pick-row") == ""


def test_it_only_reads_and_only_for_this_computer(client):
    for path in ["/", "/network", "/static/explorer.js"]:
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
