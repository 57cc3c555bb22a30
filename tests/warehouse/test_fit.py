"""`npbn fit`, and the way from a file to a model."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

from ingest.errors import IngestError
from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.forks import npbn
from tests.support.html import Page
from tests.support.saved_files import with_row
from warehouse.cli.files import fit, model_from_file


@pytest.fixture
def survey(tmp_path):
    """Pay depends on age and on the job, and height on nothing."""
    rng = np.random.default_rng(0)
    age, job = rng.integers(20, 65, 300), rng.choice(["clerk", "nurse", "pilot"], 300)
    pay = 20 + age / 2 + 25 * (job == "pilot") + rng.normal(0, 4, 300)
    table = pd.DataFrame({"id": rng.permutation(300), "age": age, "job": job, "pay": pay.round(2)})
    table["height"] = rng.normal(1.7, 0.1, 300).round(2)
    table.loc[:9, "height"] = None
    path = tmp_path / "survey.csv"
    path.write_text("Our survey\n" + table.to_csv(index=False, sep=";", decimal=","))
    return path


def test_the_command_saves_a_model_that_knows_the_table(survey, tmp_path):
    result = npbn("fit", survey, "--out", tmp_path / "pay.json", db=tmp_path / "unused.duckdb")
    assert (result.returncode, "Left out id: an identifier" in result.stderr) == (0, True)
    assert re.search(r"\nheight +number +1\.\d+ to \d\.\d+ +10\b", result.stdout)
    assert re.search(r"\njob +3 labels +clerk, nurse, pilot", result.stdout)
    assert result.stdout.splitlines()[-1].startswith("Saved a network of 4 variables")
    model = CopulaBayesianNetwork.load(tmp_path / "pay.json")
    assert f"Dependence: {model.dependence}, from 300 rows" in result.stdout
    pay = model.predict(pd.DataFrame({"age": [40, 40], "job": ["nurse", "pilot"]}), variables=["pay"])["pay"]
    assert pay.tolist() == pytest.approx([40, 65], abs=5)
    assert not (tmp_path / "unused.duckdb").exists()


def test_options_decide_and_the_summary_shows_what_was_read(survey, tmp_path):
    table = pd.read_csv(survey, sep=";", decimal=",", skiprows=1).drop(columns="id")
    table["months"] = table["age"] * 12
    table["hired"] = pd.Timestamp("2024-01-01") - pd.to_timedelta(table.index * 7 % 300, "D")
    survey.write_text(with_row(table.fillna(-999), 1, "years,,EUR,m,,"))
    options = ["--header-rows", "2", "--missing", "-999", "--as", "job=nurse<clerk<pilot"]
    result = npbn("fit", survey, *options, cwd=tmp_path)
    for line in [
        r"job +3 ordered labels +nurse < clerk < pilot",
        r"height .* 10 \(-999.0\)",
        r"hired +date +2023-03-08 to 2024-01-01",
    ]:
        assert re.search(line, result.stdout), result.stdout + result.stderr
    [(name, formula)] = CopulaBayesianNetwork.load(tmp_path / "model.json").formulas.items()
    assert re.search(f"{name} +{re.escape(formula)}", result.stdout)


@pytest.mark.parametrize("command", ["fit", "report", "explore"])
def test_each_command_hands_the_options_to_the_reader(survey, tmp_path, command):
    options = ["--header-rows", "1", "--missing", "clerk", "--as", "job=nurse<doctor"]
    assert (
        "job is 'pilot' in row"
        in npbn(command, survey, *options, *["--port", "0"] * (command == "explore"), cwd=tmp_path).stderr
    )


def test_a_table_and_its_saved_model_give_one_network(survey, tmp_path):
    fit(survey, tmp_path / "model.json")
    learned, table = model_from_file(survey)
    loaded, no_table = model_from_file(tmp_path / "model.json")
    assert (loaded.to_json(), len(table.data), no_table) == (learned.to_json(), 300, None)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("model.bif", "must end in .json"),
        ("absent/model.json", "folder .* does not exist"),
        ("mine.json", "not overwr"),
    ],
)
def test_a_bad_place_for_the_model_is_refused_and_nothing_is_lost(survey, tmp_path, out, cause):
    (tmp_path / "mine.json").write_text("[1]")
    with pytest.raises(IngestError, match=cause):
        fit(survey, tmp_path / out)
    assert {path.name for path in tmp_path.iterdir()} == {"survey.csv", "mine.json"}
    assert (tmp_path / "mine.json").read_text() == "[1]"


def test_a_damaged_model_is_named(tmp_path):
    (tmp_path / "model.json").write_text('{"format":"pgmpy-npbn","version":1,"nod')
    with pytest.raises(IngestError, match="Cannot load the model"):
        model_from_file(tmp_path / "model.json")


@pytest.fixture
def pupils(tmp_path):
    """Twelve schools. Budget and marks vary by school and are unrelated, though 360 single rows would say otherwise."""
    rng = np.random.default_rng(3)
    school = np.repeat(np.arange(12), 30)
    values = rng.normal(size=(12, 2))[school] + rng.normal(0, 0.3, (360, 2))
    table = pd.DataFrame(values.round(2), columns=["budget", "marks"]).assign(school=[f"S{n}" for n in school])
    table.to_csv(tmp_path / "pupils.csv", index=False)
    return table


def findings_of(folder, *arguments):
    result = npbn("report", *arguments, "--target", "marks", cwd=folder)
    assert result.returncode == 0, result.stderr
    return Page((folder / "report.html").read_text(encoding="utf-8")).text("findings")


def test_groups_are_no_variable_and_the_report_counts_them_and_not_the_rows(pupils, tmp_path):
    means = pupils.groupby("school").mean()
    assert pearsonr(pupils["budget"], pupils["marks"]).pvalue < 1e-4 < 0.1 < pearsonr(*means.T.to_numpy()).pvalue
    assert npbn("fit", "pupils.csv", "--groups", "school", cwd=tmp_path).returncode == 0
    assert set(CopulaBayesianNetwork.load(tmp_path / "model.json")) == {"budget", "marks"}
    grouped = findings_of(tmp_path, "model.json", "--data", "pupils.csv", "--groups", "school")
    assert grouped == findings_of(tmp_path, "pupils.csv", "--groups", "school")
    assert "Nothing goes clearly with marks" in grouped
    assert "marks is higher with lower budget" in findings_of(tmp_path, "pupils.csv", "--without", "school")
    refusal = npbn("report", "model.json", "--data", "pupils.csv", cwd=tmp_path)
    assert (refusal.returncode, "Name their column with --groups" in refusal.stderr) == (1, True)


def test_the_groups_may_also_be_a_variable_of_a_saved_model(pupils, tmp_path):
    CopulaBayesianNetwork([("school", "marks")]).fit(pupils, groups=pupils["school"]).save(tmp_path / "model.json")
    assert findings_of(tmp_path, "model.json", "--data", "pupils.csv", "--groups", "school")
