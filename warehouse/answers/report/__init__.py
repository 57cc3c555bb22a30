"""One HTML page about one model, which needs no other file."""

from duckdb import DuckDBPyConnection

from warehouse.answers.pages import render
from warehouse.answers.pages.subject import read_subject
from warehouse.answers.report import charts, sections


def render_report(connection: DuckDBPyConnection, season: str | None, study: str) -> str:
    subject = read_subject(connection, season, study)
    return render(
        "report/templates/report.html",
        subject=subject,
        drivers=sections.drivers(connection, subject),
        near_misses=sections.near_misses(connection, subject),
        scenarios=sections.scenarios(connection, subject),
        standouts=sections.standouts(connection, subject),
        histories=sections.histories(connection, subject),
        misfits=sections.misfits(connection, subject),
        charts=charts,
    )
