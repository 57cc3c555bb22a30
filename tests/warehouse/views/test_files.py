"""`npbn report FILE` and `npbn explore FILE`."""

from pathlib import Path
from urllib.request import urlopen

import pytest

from pgmpy_npbn import example_network
from tests.support.explorer import running_explorer
from tests.support.html import Page
from tests.support.npbn import npbn
from warehouse.cli import views
from warehouse.errors import WarehouseError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    data = example_network().simulate(120, seed=0).round(2)
    data.insert(0, "town", [f"Town {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(len(data))])
    data["flooded"] = data["flooded"].map({0: "no", 1: "yes"})
    data.to_csv(folder / "river.csv", sep=";", decimal=",", index=False)
    example_network().save(folder / "model.json")
    example_network().simulate(77, seed=1).to_parquet(folder / "rows.parquet")
    return folder


def written(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8")).text()


def test_a_table_gets_a_report_that_names_what_was_left_out(folder):
    result = npbn("report", "river.csv", "--target", "damage", cwd=folder)
    assert result.returncode == 0, result.stderr
    text = written(folder)
    assert "river.csv · 120 rows What goes with damage" in text
    assert "Left out: town" in text


def test_a_saved_model_with_and_without_its_table(folder, capsys):
    views.report(folder / "model.json", folder / "report.html")
    assert "the model alone" in written(folder)
    assert "--target chooses another column" in capsys.readouterr().err
    views.report(folder / "model.json", folder / "report.html", data=folder / "rows.parquet")
    assert "rows.parquet · 77 rows" in written(folder)


def test_a_table_gets_an_explorer_with_its_rows_by_name(folder):
    with (
        running_explorer(folder / "unused.duckdb", folder / "river.csv") as address,
        urlopen(f"{address}?target=flooded&row=1") as got,
    ):
        assert Page(got.read().decode()).text("subject") == "Chance of flooded = yes for Town Ba #3"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file": Path("river.csv"), "out": Path("x.png")}, "cannot be saved as x.png"),
        ({"out": Path("absent/x.html")}, "There is no folder absent"),
        ({"file": Path("river.csv"), "out": Path("river.csv")}, "is the file that is read itself"),
        ({"file": Path("river.csv"), "season": "2019-20"}, "are for the warehouse"),
        ({"data": Path("river.csv")}, "go with a FILE"),
        ({"file": Path("model.json"), "target": "flwo"}, "Did you mean 'flow'"),
        ({"file": Path("river.csv"), "target": "town"}, "it was left out"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(folder, arguments, message, monkeypatch):
    monkeypatch.chdir(folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(WarehouseError, match=message):
        views.report(**arguments)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
