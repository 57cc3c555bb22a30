"""The library's report on a stored model, with the sections that only the warehouse can fill."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from pgmpy_npbn.pages import render_report
from warehouse.answers.pages import sections
from warehouse.answers.pages.view import read_view

_TEMPLATE = Path(__file__).with_name("templates") / "season.html"


def season_report(
    connection: DuckDBPyConnection,
    season: str | None,
    study: str,
    target: str | None = None,
    explain: str | None = None,
) -> str:
    view = read_view(connection, season, study, target, explain)
    return render_report(
        view,
        _TEMPLATE,
        scenarios=sections.scenarios(connection, view),
        impact=sections.impact(connection, view),
        standouts=sections.standouts(connection, view),
        histories=sections.histories(connection, view),
        misfits=sections.misfits(connection, view),
    )
