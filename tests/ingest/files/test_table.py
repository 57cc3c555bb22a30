"""Any table: however it was saved, it gives the same variables, or a message that names the cause."""

import csv

import numpy as np
import pandas as pd
import pytest

from ingest import read_table_file
from ingest.errors import IngestError
from tests.support.saved_files import text, with_row, workbook

N = 40


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "region": rng.choice(["North", "South", "Évora"], N),
            "age": rng.integers(18, 80, N),
            "income": rng.lognormal(10, 0.6, N).round(2),
            "change": rng.normal(0, 3, N).round(1),
        }
    )
    table.loc[[3, 17], "change"] = None
    return table


@pytest.fixture
def read(save):
    return lambda content, extension=".csv", **options: read_table_file(save(content, extension), **options)


def written(table, column, form, **options):
    return text(table.assign(**{column: table[column].map(form, na_action="ignore")}), **options)


def with_cell(table, column, value):
    return text(table.assign(**{column: table[column].astype(object).mask(table.index == 5, value)}))


def with_summary(table, label, how):
    return text(pd.concat([table, table.agg(how, numeric_only=True).to_frame().T.assign(region=label)]))


def assert_same(table, people):
    pd.testing.assert_frame_equal(table.data, people.astype({"region": "category"}), check_categorical=False)


SAME_TABLE = {
    "clean": text,
    "pandas' index": lambda t: t.to_csv(),
    "R's row names": lambda t: t.to_csv(index_label=False, sep=" ", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC),
    "semicolons and decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "tabs in UTF-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "Windows": lambda t: text(t, lineterminator="\r\n").encode("cp1252"),
    "titles": lambda t: "sep=;\nSurvey, 2021\nYear;2021\n\n" + text(t, sep=";"),
    "comments": lambda t: "# made with a, b, c, d\n" + text(t),
    "blank rows": lambda t: "\n" + with_row(t, 5, ",,,\n") + "\n,,," * 10,
    "rule under the header": lambda t: with_row(t, 1, "---,---,---,---"),
    "repeated header": lambda t: with_row(t, 20, ",".join(t.columns).upper()),
    "notes": lambda t: with_row(t, 10, "Second wave") + "\n\nSource: our survey, 2021\n",
    "total": lambda t: with_summary(t, "Total", "sum"),
    "sums in French": lambda t: with_summary(t, "Somme", "sum"),
    "unlabelled means": lambda t: with_summary(t, "", "mean"),
    "marks for missing values": lambda t: text(t, na_rep="?"),
    "dollars": lambda t: written(t, "income", "${:,.2f}".format),
    "euros": lambda t: written(t, "income", lambda v: f"{v:_.2f} €".replace(".", ",").replace("_", "."), decimal=","),
    "units": lambda t: written(t, "age", "{} years".format),
    "negatives in brackets": lambda t: written(t, "change", lambda v: f"({-v})" if v < 0 else v),
    "full-width digits": lambda t: text(t).replace("5", "\uff15"),
    "labels in another case": lambda t: text(t).replace("North", " north.", 1),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_untidy_text_gives_the_same_variables(people, read, form):
    assert_same(read(SAME_TABLE[form](people)), people)


def test_other_formats_give_the_same_variables(people, read):
    assert_same(read(people.astype({"change": "float32"}).to_parquet(), ".parquet"), people)
    assert_same(read(people.to_json(orient="records"), ".json"), people)


def test_a_workbook_gives_its_longest_sheet_unless_one_is_named(people, read):
    content = workbook(Pilot=people[:20], Main=people)
    assert_same(table := read(content, ".xlsx"), people)
    assert table.notes == ["Read the sheet 'Main'."]
    assert len(read(content, ".xlsx", sheet="Pilot").data) == 20
    with pytest.raises(IngestError, match=r"no sheet 'Last'.*'Pilot', 'Main'"):
        read(content, ".xlsx", sheet="Last")


def test_parquet_keeps_the_order_of_a_category(people, read):
    grades = pd.Categorical(np.resize(["low", "high", "mid", None], N), ["low", "mid", "high"], ordered=True)
    assert read(people.assign(grade=grades).to_parquet(), ".parquet").data["grade"].array.equals(grades)


def test_what_cannot_be_a_variable_is_left_out_and_named(people, read):
    days = pd.date_range("2021-01-01", periods=N, freq="9D")
    others = {
        "CustomerID": (np.arange(N) * 7 % 41, "an identifier"),
        "n": (np.arange(1, N + 1), "row numbers"),
        "name": ([f"Person {n}" for n in range(N)], "names or free text, with 40 different values"),
        "seen": (days.strftime("%d/%m/%Y"), "dates or times"),
        "born": (days.strftime("%b %d, %Y"), "dates or times"),
        "start date": (44000 + np.arange(N) * 3, "dates or times"),
        "wave": (1, "the same in every row"),
        "country": ("PT", "the same in every row"),
        "remarks": (None, "empty"),
        "months": (people["age"] * 12, "it says the same as age"),
        "code": (people["region"].str[0], "it says the same as region"),
        "ticket": ([n if n % 3 else f"A/{n}" for n in range(N)], "it mixes numbers with text, such as 'A/0' in row 2"),
    }
    table = read(people.assign(**{name: values for name, (values, _) in others.items()}))
    assert_same(table, people)
    assert table.left_out == {name: reason for name, (_, reason) in others.items()}
    assert table.row_names.tolist() == others["name"][0]


def test_skipped_rows_are_named(people, read):
    assert read(with_summary(people, "Total", "sum") + "Source: us").notes == [
        "Skipped row 42: Total",
        "Skipped row 43: Source: us",
    ]


@pytest.mark.parametrize(
    "labels", [["None", "Some"], ["Average", "Good"], ["NA", "EU"], ["AA", "Aa", "aa"], ["0", "1", "2", "3+"]], ids=str
)
def test_labels_that_look_like_something_else_stay_labels(people, read, labels):
    values = np.resize(labels, N).tolist()
    assert read(people.assign(kind=values)).data["kind"].tolist() == values


def test_years_can_be_headings_and_three_decimals_are_no_thousands(read):
    data = read("2019,2020\n1.234,2.345\n3.456,1.111\n2.222,4.321").data
    assert data.to_dict("list") == {"2019": [1.234, 3.456, 2.222], "2020": [2.345, 1.111, 4.321]}


UNUSABLE = {
    "income is 'unknown' in row 7": lambda t: with_cell(t, "income", "unknown"),
    "age is '3O' in row 7": lambda t: with_cell(t, "age", "3O"),
    "age is '20_30' in row 7": lambda t: with_cell(t, "age", "20_30"),
    "income is 'inf' in row 7": lambda t: with_cell(t, "income", "inf"),
    "change is '1,5' in row 7": lambda t: with_cell(t, "change", "1,5"),
    "change is '15%' in row 7, while most rows are plain": lambda t: with_cell(t, "change", "15%"),
    "income is '<LOD' in row 2.* 10 such cells": lambda t: t.assign(income=t["income"].mask(t.index < 10, "<LOD")),
    "age is 'years' in row 2": lambda t: with_row(t, 1, ",years,EUR,%"),
    "row 1 looks like data": lambda t: text(t, header=False),
    "row 4 has 5 values for 4 columns": lambda t: with_row(t, 3, "North,30,1,200.5,0.1"),
    "row 4 has 3 values for 4 columns": lambda t: with_row(t, 3, "North,1200.5,0.1"),
    "row 4 does not split": lambda t: with_row(t, 3, "North;30;1200.5;0.1"),
    "row 6 does not split": lambda t: with_row(t, 5, '"North,30,1200.5,0.1'),
    "both called 'age'": lambda t: t.rename(columns={"income": "age"}),
    "no rows": lambda t: t[:0],
    "no table was found": lambda t: t[["age"]],
    "fewer than two": lambda t: t[["age"]].assign(wave=1),
    "'1.234' is ambiguous": lambda t: "a;b\n1.234;5\n7;6\n8;2",
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_what_cannot_be_read_is_named(people, read, cause):
    with pytest.raises(IngestError, match=f"file1.csv: .*{cause}"):
        read(UNUSABLE[cause](people))


def test_a_column_can_be_left_out_unread(people, read):
    content = with_cell(people, "income", "unknown")
    assert read(content, without=["income"]).left_out == {"income": "as asked"}
    with pytest.raises(IngestError, match="no column 'Income'"):
        read(content, without=["Income"])
