"""The monitors in a browser, served to this computer only."""

import logging
from pathlib import Path

from waitress.server import create_server

from warehouse.answers.explorer.app import create_app
from warehouse.answers.explorer.shelf import DEFAULT_STUDY, Shelf
from warehouse.errors import WarehouseError

_LOOPBACK = "127.0.0.1"


def serve(database: Path, port: int) -> None:
    """Print the explorer's address, and answer there until interrupted."""
    shelf = Shelf(database)
    shelf.exhibit()  # a missing model is reported before there is an address
    try:
        server = create_server(create_app(shelf), host=_LOOPBACK, port=port, max_request_body_size=1024)
    except OSError as error:
        raise WarehouseError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no news
    print(f"http://{_LOOPBACK}:{server.effective_port}/", flush=True)  # type: ignore[union-attr]
    logging.getLogger(__name__).info("Open that address in a browser. Ctrl+C stops the explorer.")
    # While the user turns to the browser, read the other seasons, so that switching to one is as quick as any click.
    for season in shelf.seasons()[DEFAULT_STUDY]:
        shelf.exhibit(season=season)
    server.run()
