"""Things that happen to a running command. Each is passed to `Service.start` as `prepare`."""

import io
import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path

from warehouse.loading import run
from warehouse.storage import publishing
from warehouse.training import tables


def impatient():
    """Give up on a held file at once, for the tests that are not about the waiting."""
    publishing.PATIENCE_SECONDS = 0.3


def far_from_home(folder):
    """As under cron: no npbn.toml in the working directory, and none in the user's configuration folder."""
    elsewhere = folder / "elsewhere"
    elsewhere.mkdir()
    os.chdir(elsewhere)
    os.environ["XDG_CONFIG_HOME"] = str(elsewhere)


def disk_full(free_bytes):
    """The system refuses to let any file grow past this size."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (free_bytes, free_bytes))


def disk_without_a_free_byte():
    sys.stdout = sys.stderr = io.StringIO()  # the test collects them in files
    disk_full(0)


def publish_as(user, db):
    """Give up root and publish a change. A whole command would import from folders that only root can read."""
    os.setgid(user)
    os.setuid(user)
    with publishing.writer_lock(db), publishing.Draft.of(db) as draft:
        draft.connection.execute("CREATE TABLE notes AS SELECT 'mine' AS note")
        draft.publish()


def pause_before_publishing(flag):
    """Create the file `flag` when the new database is complete, and go on once the test has deleted it."""
    publish = publishing.Draft.publish

    def paused(draft):
        flag.touch()
        while flag.exists():
            time.sleep(0.02)
        publish(draft)

    publishing.Draft.publish = paused


def terminated_inside_duckdb():
    """SIGTERM arrives while DuckDB is at work on the new database."""

    def busy(connection):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGTERM)).start()
        connection.execute("SET threads = 1")
        while True:
            connection.execute("SELECT sum(range % 7) FROM range(100000000)")

    run.apply_index = busy


def training_raises():
    def fail(_):
        raise MemoryError

    tables.model_tables = fail


def killed_in_training():
    """As when the system runs out of memory."""
    tables.model_tables = lambda _: os.kill(os.getpid(), signal.SIGKILL)


def killed_at_rename(when):
    """kill -9 just 'before' or 'after' the new database takes the old one's place."""

    def die(rename):
        if when == "after":
            rename()
        os.kill(os.getpid(), signal.SIGKILL)

    _instead_of_rename(die)


def rename_refused(times):
    """As on Windows while a reader has the file open."""
    impatient()
    refusals = iter(range(times))

    def refuse(rename):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        rename()

    _instead_of_rename(refuse)


def _instead_of_rename(action):
    replace = Path.replace

    def watched(source, target):
        if source.parent.suffix == ".draft":
            return action(lambda: replace(source, target))
        return replace(source, target)

    Path.replace = watched
