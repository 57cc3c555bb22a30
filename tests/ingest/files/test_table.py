"""Any table: however it was saved, it gives the same variables, or a message that names the cause."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from ingest import read_table_file
from ingest.errors import IngestError
from tests.support.saved_files import text, with_row, workbook

N = 40
AMBIGUOUS_DATE = "03/04/2021 may start with the day or the month. Write dates as 2024-03-31."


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
    "total above the rows": lambda t: with_row(t, 1, f"Total,{t['age'].sum()},{t['income'].sum()},"),
    "subtotals": lambda t: (
        with_summary(t[:20], "Total", "sum") + with_summary(t[20:], "Total", "sum").partition("\n")[2]
    ),
    "medians": lambda t: with_summary(t, "Median", "median"),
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


def test_other_formats_give_the_same_variables(people, read, tmp_path):
    assert_same(read(people.astype({"change": "float32"}).to_parquet(), ".parquet"), people)
    for orient in ["records", "columns", "split", "index", "table"]:
        assert_same(read(people.to_json(orient=orient), ".json"), people)
    assert_same(read(people.to_json(orient="records", lines=True), ".jsonl"), people)
    people.astype({"region": "category"}).to_stata(tmp_path / "people.dta", version=118)
    assert_same(read_table_file(tmp_path / "people.dta"), people)
    codes, labels = people["region"].factorize()
    coded, meanings = people.assign(region=codes), {"region": dict(enumerate(labels))}
    pyreadstat.write_sav(coded, tmp_path / "people.sav", variable_value_labels=meanings)
    assert_same(read_table_file(tmp_path / "people.sav"), people)


@pytest.mark.parametrize(
    ("content", "extension", "cause"),
    [
        ('{"name": "x", "version": 2}', ".json", "fewer than two|holds no table"),
        ("[1, 2]", ".json", "holds no table"),
        ('{"settings": {"a": 1}}', ".json", "holds no table"),
        ("words", ".dta", "not a readable Stata file"),
        ("words", ".sav", "not a readable SPSS file"),
    ],
)
def test_a_file_without_a_table_is_named_as_such(read, content, extension, cause):
    with pytest.raises(IngestError, match=cause):
        read(content, extension)


def test_merged_cells_and_hidden_sheets_read_as_they_look(people, read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=people, Lookup=pd.concat([people, people]))))
    book["Lookup"].sheet_state = "hidden"
    book["Data"].merge_cells("B4:B8")
    book.save(content := io.BytesIO())
    people.loc[:4, "region"] = people["region"][0]
    assert_same(read(content.getvalue(), ".xlsx"), people)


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
    others = {
        "CustomerID": (np.arange(N) * 7 % 41, "an identifier"),
        "n": (np.arange(1, N + 1), "row numbers"),
        "name": ([f"Person {n}" for n in range(N)], "names or free text, with 40 different values"),
        "seen": (np.resize(["03/04/2021", "05/06/2021"], N), AMBIGUOUS_DATE),
        "wave": (1, "the same in every row"),
        "country": ("PT", "the same in every row"),
        "remarks": (None, "empty"),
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
    ("labels", "ordered"),
    [
        (["None", "Some"], False),
        (["Average", "Good"], False),
        (["EU", "NA"], False),
        (["AA", "Aa", "aa"], False),
        (["+", "-"], False),
        (["1,2", "1,3", "2"], False),
        (["001", "017", "101"], False),
        (["1. White", "2. Black", "3. Asian"], False),
        (["BP", "Shell", "Total"], False),
        (["0", "1", "2", "3+"], True),
        (["None", "1", "2", "10 or more"], True),
        (["<18", "18-64", "65+"], True),
        (["Under $5,000", "$5,000 to $19,999", "$20,000 or more"], True),
        (["1 Low", "2 Medium", "3 High"], True),
        (["Never", "Sometimes", "Often", "Always"], True),
        (["Strongly disagree", "Disagree", "Neutral", "Agree"], True),
    ],
    ids=str,
)
def test_labels_stay_labels_and_keep_an_order_that_they_show(people, read, labels, ordered):
    values = np.resize(labels[::-1], N).tolist()
    kind = read(people.assign(kind=values)).data["kind"]
    assert (kind.tolist(), kind.cat.categories.tolist(), kind.cat.ordered) == (values, labels, ordered)


def test_a_letter_among_many_codes_with_leading_zeros_does_not_stop_the_file(people, read):
    families = np.resize([*(f"{number:03d}" for number in range(1, 19)), "018A"], 2 * N).tolist()
    assert read(pd.concat([people, people]).assign(family=families)).data["family"].tolist() == families


def test_no_column_is_lost_to_its_heading(people, read):
    others = {
        "Has phone": ["yes", "no"],
        "Party ID": [1, 2, 7],
        "Hours on phone": range(30),
        "Row": range(30),
        "Body mass index": [20.5, 31],
    }
    table = people.assign(**{name: np.resize(values, N) for name, values in others.items()})
    table.insert(0, "# of visits", people["age"] % 7)
    assert read(table).data.columns.tolist() == table.columns.tolist()


def test_a_company_called_total_is_no_sum(people, read):
    for at in [0, 20, N - 1]:
        names = [f"Firm {n}" if n != at else "Total" for n in range(N)]
        assert_same(read(people.assign(firm=names)), people)


def test_one_columns_commas_do_not_divide_another(people, read):
    prices = people["income"].round().astype(int)
    table = people.assign(price=prices.map("${:,}".format), tags=np.resize(["1,3", "1,2", "2"], N))
    for separator in ",;\t":
        assert read(text(table, sep=separator)).data["price"].tolist() == prices.tolist()


def test_a_cell_that_becomes_something_else_is_reported(people, read):
    table = read(
        people.assign(age=people["age"].astype(object).mask(people["age"] < 30, "<30"), car=np.resize(["Car", ""], N))
        .astype(object)
        .fillna("n/a")
    )
    assert table.data["age"].tolist() == people["age"].mask(people["age"] < 30, 15).tolist()
    assert table.data["car"].tolist() == [True, False] * (N // 2)
    assert table.notes == ["In age, read '<30' as 15", "In car, read 'Car' as yes, a blank as no"]
    assert table.missing["change"] == ["n/a"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%Y/%m/%d"])
def test_dates_are_kept(people, read, form):
    days = pd.date_range("2021-01-02", periods=N, freq="9D")
    assert read(people.assign(day=days.strftime(form))).data["day"].tolist() == days.tolist()


def test_options_overrule_the_guesses(people, read):
    sizes, days = np.resize(["S", "M", "L"], N), pd.date_range("2021-01-02", periods=N)
    table = people.assign(id=range(N), size=sizes, zone=np.resize([1, 2, 99], N), day=days.strftime("%Y%m%d"))
    kinds = {"id": "number", "size": "S<M<L", "zone": "category", "day": "date", "change": "number"}
    data = read(text(table, na_rep="-"), kinds=kinds, missing=["zone=99"]).data
    assert (data["id"].tolist(), data["day"].tolist()) == (list(range(N)), days.tolist())
    assert data["size"].array.equals(pd.Categorical(sizes, ["S", "M", "L"], ordered=True))
    assert data["zone"].cat.categories.tolist() == ["1", "2"]
    assert data["change"].tolist() == people["change"].fillna(0).tolist()
    assert_same(read(text(people, na_rep="-999.0"), missing=[-999]), people)
    for kinds, cause in [
        ({"size": "S<M"}, "size is 'L' in row 4"),
        ({"size": "text"}, "no kind"),
        ({"x": "date"}, "'x'"),
    ]:
        with pytest.raises(IngestError, match=cause):
            read(table, kinds=kinds)


def test_a_header_of_several_rows_or_none(people, read):
    body = text(people, header=False)
    assert_same(read("Survey\n" + with_row(people, 1, ",years,EUR,%"), header_rows=2), people)
    assert_same(
        read(with_row(people, 1, "Where?,How old?,Pay?,Change?\n" + '"{""ImportId"":1}",' * 3 + '"{""ImportId"":2}"')),
        people,
    )
    spanning = "Who,,Money,\n,age,now,change\n" + body
    with pytest.raises(IngestError, match="--header-rows 2"):
        read(spanning)
    assert read(spanning, header_rows=2).data.columns.tolist() == ["Who", "Who age", "Money now", "Money change"]
    assert read(body, header_rows=0).data["column 2"].tolist() == people["age"].tolist()


def test_a_refusal_names_every_column_at_fault_and_the_option_that_helps(people, read):
    table = people.assign(age=people["age"].mask(people.index == 2, -99)).astype(object).fillna("-")
    with pytest.raises(
        IngestError, match=r"age is '-99' in row 4.*--missing -99.*\n.*change is '-'.*--as change=number"
    ):
        read(table)


@pytest.mark.parametrize(
    ("name", "options", "n_rows", "n_variables", "n_missing"),
    [
        ("accounting_zero.csv", {"kinds": {"bonus": "number"}}, 200, 5, 0),
        ("detection_limit.csv", {}, 200, 5, 0),
        ("fifty_labels.csv", {}, 200, 5, 0),
        ("form_responses.csv", {}, 200, 8, 0),
        ("merged_groups.xlsx", {}, 200, 5, 0),
        ("merged_header.xlsx", {}, 200, 6, 0),
        ("missing_code.csv", {"missing": ["-999"]}, 200, 5, 17),
        ("null_cells.csv", {}, 200, 6, 45),
        ("plus_and_minus.csv", {}, 200, 6, 0),
        ("three_header_rows_labels.csv", {}, 300, 3, 0),
        ("two_header_rows.csv", {"header_rows": 2}, 300, 7, 0),
        ("units_row.xlsx", {"header_rows": 2}, 200, 4, 0),
    ],
)
def test_files_as_survey_tools_and_spreadsheets_save_them(
    reference_data, name, options, n_rows, n_variables, n_missing
):
    data = read_table_file(reference_data / "tables" / name, **options).data
    assert (*data.shape, data.isna().sum().sum()) == (n_rows, n_variables, n_missing)


def test_years_can_be_headings_and_three_decimals_are_no_thousands(read):
    data = read("2019,2020\n1.234,2.345\n3.456,1.111\n2.222,4.321").data
    assert data.to_dict("list") == {"2019": [1.234, 3.456, 2.222], "2020": [2.345, 1.111, 4.321]}


UNUSABLE = {
    "income is 'unknown' in row 7": lambda t: with_cell(t, "income", "unknown"),
    "age is '3O' in row 7": lambda t: with_cell(t, "age", "3O"),
    "age is '20_30' in row 7": lambda t: with_cell(t, "age", "20_30"),
    "income is 'inf' in row 7": lambda t: with_cell(t, "income", "inf"),
    "change is '1,5' in row 7": lambda t: with_cell(t, "change", "1,5"),
    "change is '15%' in row 7": lambda t: with_cell(t, "change", "15%"),
    "income is '<LOD' in row 2 .10 such cells": lambda t: t.assign(income=t["income"].mask(t.index < 10, "<LOD")),
    "row 2 looks like more headings. Give --header-rows 2": lambda t: with_row(t, 1, ",years,EUR,%"),
    "row 1 looks like data": lambda t: text(t, header=False),
    "row 4 has 5 values for 4 columns": lambda t: with_row(t, 3, "North,30,1,200.5,0.1"),
    "row 4 has 3 values for 4 columns": lambda t: with_row(t, 3, "North,1200.5,0.1"),
    "row 4 does not split": lambda t: with_row(t, 3, "North;30;1200.5;0.1"),
    "row 6 does not split": lambda t: with_row(t, 5, '"North,30,1200.5,0.1'),
    "both called 'age'": lambda t: t.rename(columns={"income": "age"}),
    "no rows": lambda t: t[:0],
    "no table was found": lambda t: t[["age"]],
    "fewer than two": lambda t: t[["age"]].assign(wave=1),
    "a is '1.234' in row 2, which is ambiguous": lambda t: "a;b\n1.234;5\n7;6\n8;2",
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


def test_groups_are_read_in_any_letter_case_and_every_row_needs_one(people, read):
    typed = people.assign(region=[f"{name.upper()} " if at % 2 else name for at, name in enumerate(people["region"])])
    groups = read(typed, groups="region").groups
    assert pd.factorize(groups)[0].tolist() == pd.factorize(people["region"])[0].tolist()
    with pytest.raises(IngestError, match="region is blank in row 7"):
        read(people.assign(region=people["region"].mask(people.index == 5)), groups="region")
    with pytest.raises(IngestError, match="no column 'school'"):
        read(people, groups="school")
