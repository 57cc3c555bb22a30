"""Run the `npbn` command as users do, and look at what it left behind."""

import os
import subprocess
import sys
import time

from warehouse.storage.reading import open_database

NPBN = [sys.executable, "-m", "warehouse.cli"]


def environment(**settings):
    """This process's environment with settings on top: `db=path` becomes NPBN_DB."""
    quick = {"request_gap": 0, "retries": 0}
    return os.environ | {f"NPBN_{name.upper()}": str(value) for name, value in (quick | settings).items()}


def npbn(*arguments, cwd=None, **settings):
    """Run to the end. Whatever the outcome, users must never see a traceback."""
    command = [*NPBN, *map(str, arguments)]
    result = subprocess.run(command, env=environment(**settings), cwd=cwd, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def query(db, sql):
    with open_database(db) as connection:
        return connection.execute(sql).fetchall()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
