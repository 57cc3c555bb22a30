"""Loaded once by the server that `tests.support.forks` forks its commands from."""

import gc
import importlib

from tests.support.nba_seasons import generated_season
from tests.support.training import train, warehouse_of
from warehouse.cli import new_app

for module in ("loading.offline", "loading.refresh", "answers.predictions"):
    importlib.import_module(f"warehouse.{module}")

# Training once loads the kernels, and all that the packages import or cache at first use.
with warehouse_of(generated_season("2019-20")) as connection:
    train(connection)


def _command(option: int = 0):
    """Typer imports more when it first reads an option."""


_app = new_app()
_app.command()(_command)
_app(["--option", "1"], standalone_mode=False)

gc.freeze()  # a collection in a fork would touch, and so copy, every page
