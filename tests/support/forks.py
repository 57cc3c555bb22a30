"""`npbn` as a real process, forked from a server that has done the imports, which take most of a short run."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from tests.support.npbn import environment

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.warm_imports"])


def npbn(*arguments, cwd=None, **settings):
    """As `tests.support.npbn.npbn`, which is for the few tests that need a fresh interpreter."""
    return Command(arguments, environment(**settings), prepare=partial(os.chdir, cwd or Path.cwd())).finish()


class Command:
    def __init__(self, arguments, variables, now=None, prepare=None):
        self._arguments = arguments = list(map(str, arguments))
        self._output = tempfile.TemporaryDirectory()
        self.process = _forks.Process(target=_main, args=(arguments, variables, now, prepare, self._output.name))
        self.process.start()

    def send(self, signal):
        os.kill(self.process.pid, signal)

    def finish(self):
        self.process.join(300)
        self.process.kill()
        with self._output as folder:
            files = [Path(folder, name) for name in ("stdout", "stderr")]
            stdout, stderr = (file.read_text() if file.exists() else "" for file in files)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(self._arguments, self.process.exitcode, stdout, stderr)


def _main(arguments, variables, now, prepare, output):
    from warehouse import cli, clock

    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["npbn", *arguments]
    sys.stdout, sys.stderr = (Path(output, name).open("w", buffering=1) for name in ("stdout", "stderr"))  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored when the suite runs in the background
    if now:
        ahead = now - datetime.now(UTC)
        clock.now = lambda: datetime.now(UTC) + ahead
    if prepare:
        prepare()
    cli.main()
