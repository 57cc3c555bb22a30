"""The explorer as a process, and small warehouses to show."""

from contextlib import contextmanager
from subprocess import PIPE, Popen

from tests.support.npbn import NPBN, environment, npbn

HOSTILE_NAME = ' "Ž" <b>O\'Neal & $x$'


@contextmanager
def running_explorer(db, *arguments):
    """Run `npbn explore` on a free port, and yield its address."""
    command = [*NPBN, "explore", *map(str, arguments), "--port", "0"]
    with Popen(command, env=environment(db=db), stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.terminate()


def import_seasons(db, *seasons):
    """Store and train generated seasons with `npbn import`, under the npbn.toml beside the database, if any."""
    files = []
    for season in seasons:
        for name, table in [("advanced", season.advanced), ("base", season.base)]:
            files.append(db.with_name(f"{name}-{season.name}.csv"))
            table.assign(SEASON=season.name).to_csv(files[-1], index=False)
    config = db.with_name("npbn.toml")
    config.touch()
    result = npbn("import", "--replace", *files, db=db, config=config)
    assert result.returncode == 0, result.stderr
