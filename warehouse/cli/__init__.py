"""The `npbn` command. Command modules import what is heavy inside their functions, so that it starts quickly."""

import atexit
import gc
import logging
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from ingest.errors import IngestError
from warehouse.cli import changes, demo, files, player, sql, status, updates, views, whatif
from warehouse.cli.output import printable
from warehouse.errors import WarehouseError


def new_app() -> typer.Typer:
    # Rich would triple the time that --help takes, and its tracebacks can show settings that hold secrets.
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer) -> None:
    """Run a command with progress on standard error, and expected failures as a message instead of a traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a file's default on Windows has no ć for Jokić
    handler = logging.StreamHandler()
    for package in ("ingest", "warehouse"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).propagate = False
    try:
        app()
    except (WarehouseError, IngestError, OSError) as error:
        sys.exit(f"Error: {printable(str(error), keep_lines=True)}")


def _npbn(version: Annotated[bool, typer.Option("--version", help="Print the release and exit.")] = False) -> None:
    """NBA statistics and their non-parametric Bayesian networks, in one DuckDB file. Try `npbn demo`."""
    if version:
        from importlib import metadata

        print("npbn", metadata.version("pgmpy-npbn"))
        raise typer.Exit


def main() -> None:
    # Importing the scientific packages makes a million objects and no garbage. Searching them for some, then and again
    # at exit, would be a third of a command's time. A much higher threshold lets training's garbage pile up.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app = new_app()
    app.callback(invoke_without_command=True, no_args_is_help=True)(_npbn)
    app.command()(demo.demo)
    app.command()(updates.refresh)
    app.command("import")(updates.import_files)
    app.command()(updates.retrain)
    app.command()(status.status)
    app.command(context_settings={"ignore_unknown_options": True})(sql.sql)  # a query may start with "--"
    app.command()(whatif.whatif)
    app.command(context_settings={"ignore_unknown_options": True})(player.player)  # made-up IDs are negative
    app.command()(changes.changes)
    app.command()(files.fit)
    app.command()(views.report)
    app.command()(views.explore)
    run_app(app)
