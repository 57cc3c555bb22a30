"""Serving the explorer, from a script, a notebook or a command."""

from __future__ import annotations

import contextlib
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Self

from waitress import wasyncore
from waitress.server import create_server

from pgmpy_npbn.pages.explorer.app import create_app
from pgmpy_npbn.pages.explorer.question import Choice, Chooser
from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.tables import require_count

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network

_LOOPBACK = "127.0.0.1"


def explore(
    model: Network,
    data: Any = None,
    target: Hashable | None = None,
    *,
    port: int = 0,
    block: bool | None = None,
    **options: Any,
) -> Explorer:
    """Try evidence on a network in a browser. Only this computer can connect.

    Parameters
    ----------
    model, data, target, **options
        As for `pgmpy_npbn.pages.report`. With ``data``, the page shows the real rows beside each estimate.
    port : int
        By default any free one.
    block : bool, optional
        Whether to print the address and wait for Ctrl+C. By default a script waits, while a notebook or an
        interactive session goes on.

    Returns
    -------
    Explorer
        It has the ``address``, runs until ``close()``, and shows itself at the end of a notebook's cell.

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> with explore(CopulaBayesianNetwork.get_random(3, seed=1), block=False) as explorer:
    ...     explorer.address.startswith("http://127.0.0.1:")
    True
    """
    choice = Choice(ModelView.of(model, data, target, **options))
    explorer = Explorer(lambda _: choice, port)
    if not _is_interactive() if block is None else block:
        explorer.serve()
    return explorer


def check_port(port: int) -> None:
    """Raise an OSError if the explorer cannot listen there, before any work is done. Returns nothing.

    Examples
    --------
    >>> check_port(0)
    """
    require_count("port", port, 0, 65_535)
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OSError(f"Cannot listen on port {port}: {reason}. Choose another, or 0 for any.") from error


class Explorer:
    """A running explorer. By the time that it exists, its address answers.

    Parameters
    ----------
    choose : callable
        Takes the fields of an address, and returns a `Choice` or raises `NothingToShow`.
    port : int
        0 takes any free one.

    Attributes
    ----------
    address : str

    Examples
    --------
    >>> from pgmpy_npbn import example_network
    >>> choice = Choice(ModelView.of(example_network()))
    >>> with Explorer(lambda fields: choice) as explorer:
    ...     explorer.address.startswith("http://127.0.0.1:")
    True
    """

    def __init__(self, choose: Chooser, port: int = 0) -> None:
        check_port(port)
        choose({})  # with nothing to show, there should be no address
        app = create_app(choose)
        app.test_client().get("/")  # compiles the templates, so that the first visit is as quick as any
        self._sockets: dict[int, Any] = {}
        server: Any = create_server(app, self._sockets, host=_LOOPBACK, port=port, max_request_body_size=1024)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no news
        self._server = server
        self.address = f"http://{_LOOPBACK}:{server.effective_port}/"
        self._thread = threading.Thread(target=self._server.run, name="explorer", daemon=True)
        self._thread.start()

    def serve(self, meanwhile: Callable[[], object] | None = None) -> None:
        """Print the address, call ``meanwhile``, and `wait`. Returns nothing.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> explorer = explore(example_network(), block=False)
        >>> explorer.serve(meanwhile=explorer.close)  # doctest: +ELLIPSIS
        http://127.0.0.1:...
        """
        # Whoever reads the address may press Ctrl+C at once, so that is expected before it is printed.
        with self, contextlib.suppress(KeyboardInterrupt):
            print(self.address, flush=True)
            print("Open that address in a browser. Ctrl+C stops the explorer.", file=sys.stderr)
            if meanwhile:
                meanwhile()
            self.wait()

    def wait(self) -> None:
        """Serve until Ctrl+C, then close. Returns nothing.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> explorer = explore(CopulaBayesianNetwork.get_random(3, seed=1), block=False)
        >>> threading.Timer(0.1, explorer.close).start()
        >>> explorer.wait()
        """
        with self, contextlib.suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # on Windows, a wait without a limit does not hear Ctrl+C

    def close(self) -> None:
        """Stop serving, and free the port. Returns nothing.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> explore(CopulaBayesianNetwork.get_random(3, seed=1), block=False).close()
        """
        if self._sockets:
            self._server.task_dispatcher.shutdown()
            # The sockets belong to the server's thread, whose loop ends when it has none.
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Explorer at {self.address}>"

    def _repr_html_(self) -> str:
        return (
            f'<p><a href="{self.address}" target="_blank">{self.address}</a></p>'
            f'<iframe src="{self.address}" title="The explorer" style="width: 100%; height: 46rem; border: 0"></iframe>'
        )


def _is_interactive() -> bool:
    return hasattr(sys, "ps1") or bool(sys.flags.interactive) or not {"ipykernel", "marimo"}.isdisjoint(sys.modules)
