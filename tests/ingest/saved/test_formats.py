"""However a file was saved, it gives the same season or a message that names the cause."""

import csv
import gzip
import json

import openpyxl
import pandas as pd
import pytest

from ingest.errors import IngestError
from ingest.files import formats
from ingest.saved import assemble
from tests.support.nba_seasons import response
from tests.support.saved_files import text, with_row, workbook


def as_text(table, form, columns):
    return table.assign(**{name: table[name].map(form) for name in columns})


def pasted(table, before="\t", after=""):
    """As copied from NBA.com: numbered rows, and a header and a page number for each 50."""
    lines = []
    for number, line in enumerate(text(table, sep="\t", header=False).splitlines()):
        if number % 50 == 0:
            lines += ["Page", str(number // 50 + 1), before + "\t".join(table.columns) + after]
        lines.append(f"{number + 1}\t{line}")
    return "\n".join(lines)


def with_summary(table, label, how):
    return text(pd.concat([table, table.agg(how, numeric_only=True).to_frame().T.assign(Player=label)]))


SAME_TABLE = {
    "clean": text,
    "index column": lambda t: t.to_csv(),
    "semicolons and decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "tabs": lambda t: text(t, sep="\t"),
    "pipes": lambda t: text(t, sep="|"),
    "spaces after commas": lambda t: text(t).replace(",", ", "),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "lower case": lambda t: text(t).lower().replace("player 0", "Player 0"),
    "byte-order mark and CRLF": lambda t: "\ufeff" + text(t, lineterminator="\r\n"),
    "blank rows": lambda t: "\n\n" + with_row(t, 5, ",,,\n"),
    "title": lambda t: "sep=;\nPlayers, 2019-20\nAge;over 18\n" + text(t, sep=";"),
    "note": lambda t: text(t) + "\nSource: NBA.com on 2020-08-15\n",
    "repeated header": lambda t: with_row(t, 26, ",".join(t.columns).upper()),
    "total row": lambda t: with_row(t, 30, "Total,," + ",".join(["1234"] * (t.shape[1] - 2))),
    "unlabelled means": lambda t: with_summary(t, "", "mean"),
    "means in German": lambda t: with_summary(t, "Mittelwert", "mean"),
    "sums in French": lambda t: with_summary(t, "Somme", "sum"),
    "pandas' sum of every column": lambda t: pd.concat([t, t.sum().to_frame("Total").T]).to_csv(),
    "players who are rated average": lambda t: t.set_axis(["Average", "Star"] * 30).to_csv(),
    "note with a number": lambda t: text(t) + "Rows,60\n",
    "division by zero": lambda t: text(
        t.assign(**{"AST/TO": ["#DIV/0!", "inf", *(t["AST\u00a0Ratio"] / t["TO\u00a0Ratio"])[2:]]})
    ),
    "pasted": pasted,
    "pasted from the first heading on": lambda t: pasted(t, before=""),
    "pasted with hidden headings": lambda t: pasted(t, before="", after="\tGP RANK\tW RANK\tMIN RANK"),
    "percent signs": lambda t: text(as_text(t, "{} %".format, ["AST%", "eFG%"])),
    "thousands": lambda t: text(as_text(t, "{:,}".format, ["FGA", "PTS"])),
    "European thousands": lambda t: text(
        as_text(t, lambda n: f"{n:,}".replace(",", "."), ["FGA", "PTS"]), sep=";", decimal=","
    ),
    "typographic minus": lambda t: text(t).replace(",-", ",−"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_untidy_text_gives_the_same_season(page, save, load, assert_fetched, form):
    assert page["FGA"].max() > 1000
    assert_fetched(load(save(SAME_TABLE[form](page))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Dennis Schröder", "Juan Núñez", "Dario Šarić"])
def test_excels_encodings_keep_accents(page, save, load, encoding, name):
    # Many symbols make UTF-8 look like a mistake to a reader that expects prose.
    content = text(page.replace("Player 000", name)).replace(",-", ",–").encode(encoding, "replace")
    assert name.encode(encoding, "replace").decode(encoding) in set(load(save(content)).players["player_name"])


OTHER_FORMATS = {
    "workbook": (
        ".XLSX",
        lambda t: workbook(Notes=pd.DataFrame({"about": ["my file"]}), Players=t, Top=t.iloc[:0, :6]),
    ),
    "parquet": (".parquet", lambda t: t.set_index("PLAYER_ID").to_parquet()),
    "32-bit parquet": (".parquet", lambda t: t.astype({"PACE": "float32", "USG_PCT": "float32"}).to_parquet()),
    "records": (".json", lambda t: t.to_json(orient="records")),
    "records with NaN": (".json", lambda t: json.dumps(t.assign(PIE=float("nan")).to_dict("records"))),
    "normalized": (".json", lambda t: f'{{"LeagueDashPlayerStats": {t.to_json(orient="records")}}}'),
    "response as text": (".txt", lambda t: json.dumps(response(t))),
    "gzip": (".csv.gz", lambda t: gzip.compress(text(t).encode())),
}


@pytest.mark.parametrize("form", OTHER_FORMATS)
def test_other_formats_give_the_same_season(joined, save, load, assert_fetched, form):
    extension, write = OTHER_FORMATS[form]
    assert_fetched(load(save(write(joined), extension)))


def test_two_sheets_or_two_responses_make_a_season(season, save, load, assert_fetched):
    assert_fetched(load(save(workbook(Base=season.base, Advanced=season.advanced), ".xlsx")))
    assert_fetched(load(save(season.raw().base, ".json"), save(season.raw().advanced, ".json")))


def test_a_sheet_may_be_named_after_its_season(page, save, load, assert_fetched):
    assert_fetched(load(save(workbook(**{"2018-19": page[:30], "2019-20": page}), ".xlsx")))


UNUSABLE_TEXT = {
    "no column names were found": lambda t: text(t, header=False),
    "no players": lambda t: text(t[:0]),
    "it is empty": lambda t: "",
    "not text": lambda t: workbook(Players=t),
    "row 62 has no team.*'Best' is no player": lambda t: with_summary(t, "Best", "max"),
    "row 61 has 2[0-3] values for 24 columns": lambda t: text(t)[:-12],
    "row 4 has 25 values for 24 columns": lambda t: text(t).replace("Player 002", "Player, 002"),
    "row 4 does not split": lambda t: text(t).replace("Player 002", '"Player 002'),
    "row 32 does not split": lambda t: text(t[:30]) + text(t[30:], sep=";", header=False),
    "row 32 starts a table with other columns": lambda t: text(t[:30]) + text(t.iloc[30:, ::-1]),
    "PACE is '#REF!' in row 2": lambda t: text(t.assign(PACE=["#REF!", *t["PACE"][1:]])),
    "PACE is '99,5' in row 2": lambda t: text(t.assign(PACE=["99,5", *t["PACE"][1:]])),
}


@pytest.mark.parametrize("cause", UNUSABLE_TEXT)
def test_unusable_text_is_refused(page, save, load, cause):
    with pytest.raises(IngestError, match=f"file1.csv: .*{cause}"):
        load(save(UNUSABLE_TEXT[cause](page)))


def test_a_mark_that_could_go_either_way_is_refused(season, save, load):
    base = season.base[["PLAYER_ID", "FTA", "FGA"]].assign(FGA=["1.234", *season.base["FGA"][1:]])
    with pytest.raises(IngestError, match=r"'1\.234' is ambiguous"):
        load(save(season.advanced), save(text(base, sep=";")))


@pytest.mark.parametrize(
    ("extension", "cause"),
    [
        (".xlsx", "readable workbook"),
        (".parquet", "readable Parquet"),
        (".json", "not JSON"),
        (".gz", "cannot be read"),
    ],
)
def test_a_damaged_file_is_refused(save, load, extension, cause):
    with pytest.raises(IngestError, match=cause):
        load(save("something else", extension))


def test_an_absent_file_is_named(tmp_path, load):
    with pytest.raises(IngestError, match=r"nowhere\.csv.*No such file"):
        load(tmp_path / "nowhere.csv")


def test_the_limit_on_size_counts_unpacked_bytes(save, load):
    with pytest.raises(IngestError, match="limit of 50,000,000 bytes"):
        load(save(gzip.compress(b" " * 10**7) * 100, ".csv.gz"))


@pytest.mark.parametrize("form", ["parquet", "gzip", "workbook", "records", "response as text"])
@pytest.mark.parametrize(("limit", "cause"), [((50, 10**6), "50 rows"), ((10**6, 1000), "1,000 cells")])
def test_the_limits_on_rows_and_cells_hold(joined, save, load, monkeypatch, limit, cause, form):
    monkeypatch.setattr(assemble, "LIMIT", formats.SizeLimit(*limit))
    extension, write = OTHER_FORMATS[form]
    with pytest.raises(IngestError, match=f"limit of {cause}"):
        load(save(write(joined), extension))


@pytest.mark.parametrize("form", ["parquet", "workbook"])
def test_the_limit_on_unpacked_bytes_holds(joined, save, load, monkeypatch, form):
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 1000)
    extension, write = OTHER_FORMATS[form]
    with pytest.raises(IngestError, match="limit of 1,000"):
        load(save(write(joined), extension))


@pytest.mark.parametrize(("row", "column"), [(1_048_576, 30), (60_000, 703), (1_048_576, 16_384)])
def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(joined, save, load, monkeypatch, row, column):
    monkeypatch.delattr(formats, "CalamineWorkbook")
    path = save(workbook(Players=joined), ".xlsx")
    edited = openpyxl.load_workbook(path)
    edited.active.cell(row, column, "x")
    edited.save(path)
    with pytest.raises(IngestError, match=f"reaches row {row:,} and column {column:,}.* stray cell"):
        load(path)


def test_a_far_cell_that_is_only_formatted_does_no_harm(joined, save, load, assert_fetched):
    path = save(workbook(Players=joined), ".xlsx")
    edited = openpyxl.load_workbook(path)
    edited.active["XFD1048576"].number_format = "0.0%"
    edited.save(path)
    assert_fetched(load(path))


@pytest.mark.parametrize(
    "parameters",
    [{"SeasonType": "Playoffs"}, {"PerMode": "Per36"}, {"MeasureType": "Opponent"}, {"DateTo": "01/01/2020"}],
    ids=str,
)
def test_a_response_to_another_question_is_refused(season, save, load, parameters):
    [(name, value)] = parameters.items()
    with pytest.raises(IngestError, match=f"{name}={value!r}"):
        load(save(season.advanced), save(json.dumps(response(season.base, **parameters)), ".json"))
