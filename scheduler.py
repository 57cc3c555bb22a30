"""When a refresh runs, and nothing else: nightly, after downtime, and again after a failure.

Each refresh is a child process, so a crash cannot take the scheduler along and no memory outlives a night.
APScheduler reads the schedule, but its own loop is not used: it runs twice or late when the clocks change, oversleeps
on a machine that was suspended, and knows nothing of the nights before it started.
"""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apscheduler.triggers.cron import CronTrigger
from typer import Option

from ingest.calendar import parse_seasons
from warehouse import clock
from warehouse.cli import new_app, run_app
from warehouse.cli.options import DbOption
from warehouse.cli.updates import SeasonsOption
from warehouse.errors import WarehouseError
from warehouse.settings import Settings, load_settings
from warehouse.storage.files import Locked, hold_lock
from warehouse.storage.health import read_health

RETRIES_PER_NIGHT = 3
TICK_SECONDS = 1
RUN_LIMIT_SECONDS = 4 * 3600
GRACE_SECONDS = 10

logger = logging.getLogger("warehouse.scheduler")


class Schedule:
    """The times of day at which to refresh. It counts on the wall clock, where every time of day comes exactly once."""

    def __init__(self, settings: Settings) -> None:
        try:
            self.zone = ZoneInfo(settings.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise WarehouseError(
                f"{settings.timezone!r} is not a time zone. Use a name such as Europe/Paris."
            ) from None
        text = settings.schedule
        try:
            hour, minute, second = text.split(":") if text.count(":") == 2 else [*text.split(":"), "0"]
            self._trigger = CronTrigger(hour=hour, minute=minute, second=second, timezone=UTC)
        except ValueError:
            raise WarehouseError(
                f"The schedule {text!r} is not a time of day. Write HH:MM or HH:MM:SS, as in 05:00, 5,17:30 or */6:00."
            ) from None
        self.retry_delay = timedelta(seconds=settings.retry_delay)
        self.written = (text, settings.timezone, settings.retry_delay)

    def next_after(self, moment: datetime) -> datetime:
        """As the wall clock will show it."""
        due: datetime = self._trigger.get_next_fire_time(None, self.wall_clock(moment) + timedelta.resolution)
        return due

    def wall_clock(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=UTC, fold=0)


class Timetable:
    """Decides, whenever it is asked, whether a refresh is due, and runs it."""

    def __init__(
        self, settings: Callable[[], Settings], refresh: Callable[[], bool], last_success: datetime | None
    ) -> None:
        self._settings = settings
        self._refresh = refresh
        self._schedule = Schedule(settings())
        self._mistake: str | None = None
        self._due = self._schedule.next_after(last_success) if last_success else datetime.min.replace(tzinfo=UTC)
        self._retry_at: datetime | None = None
        self._retries_left = 0

    def tick(self) -> None:
        now = clock.now()
        if self._schedule.wall_clock(now) >= self._due:
            self._due = self._schedule.next_after(now)
            self._run(retries=RETRIES_PER_NIGHT)
        elif self._retry_at and now >= self._retry_at:
            self._run(retries=self._retries_left - 1)
        self._follow_settings(now)

    def announce(self) -> None:
        zone = self._schedule.zone
        if self._retry_at:
            logger.info("Trying again at %s", f"{self._retry_at.astimezone(zone):%Y-%m-%d %H:%M:%S} {zone}")
        elif self._schedule.wall_clock(clock.now()) < self._due:
            logger.info("The next refresh is at %s", f"{self._due:%Y-%m-%d %H:%M:%S} {zone}")

    def _run(self, retries: int) -> None:
        succeeded = self._refresh()
        self._retries_left = retries
        self._retry_at = None if succeeded or not retries else clock.now() + self._schedule.retry_delay
        self.announce()

    def _follow_settings(self, now: datetime) -> None:
        """Take up an edited schedule. A mistake in the settings leaves the one that we have in force."""
        try:
            schedule = Schedule(self._settings())
        except WarehouseError as error:
            if str(error) != self._mistake:
                logger.error("Keeping the schedule as it was. %s", error)
            self._mistake = str(error)
            return
        self._mistake = None
        if schedule.written != self._schedule.written:
            self._schedule, self._due = schedule, schedule.next_after(now)
            self.announce()


def run_refresh(arguments: list[str]) -> bool:
    """Run `npbn refresh`, and end it if it hangs or we are stopped. Returns whether it succeeded."""
    logger.info("Starting a refresh")
    # -P keeps a folder named `warehouse` in the working directory from standing in for ours.
    command = [sys.executable, "-P", "-m", "warehouse.cli", "refresh", *arguments]
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        logger.error("The refresh could not start: %s", error)
        return False
    try:
        child.wait(RUN_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        logger.error("The refresh is taking too long")
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        child.kill()
        status = child.wait()
    logger.info("The refresh %s", f"failed with exit status {status}" if status else "succeeded")
    return status == 0


def serve(
    schedule: Annotated[str | None, Option(help="The time of day, HH:MM[:SS]. Default: 05:00.")] = None,
    timezone: Annotated[str | None, Option(help="The schedule's time zone. Default: America/New_York.")] = None,
    seasons: SeasonsOption = None,
    db: DbOption = None,
) -> None:
    """Run `npbn refresh` every night, until stopped. A night that was missed is made up for at once."""
    read_settings = partial(load_settings, db=db, schedule=schedule, timezone=timezone)
    settings = read_settings()
    refresh = partial(run_refresh, ["--db", str(settings.db), *(["--seasons", seasons] if seasons else [])])
    timetable = Timetable(read_settings, refresh, _last_success(settings, parse_seasons(seasons) if seasons else None))
    settings.db.parent.mkdir(parents=True, exist_ok=True)
    try:
        with hold_lock(settings.db, "scheduler.lock"):
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            timetable.announce()
            while True:
                timetable.tick()
                time.sleep(TICK_SECONDS)
    except Locked:
        raise WarehouseError(f"Another scheduler is already running for {settings.db}. Stop that one first.") from None
    except KeyboardInterrupt:
        logger.info("Stopped")


def _last_success(settings: Settings, seasons: list[str] | None) -> datetime | None:
    """When the refresh that we would run last went well, whoever started it."""
    attempts = read_health(settings.db).attempts
    same = [a.started_at for a in attempts if (a.command, a.requested, a.outcome) == ("refresh", seasons, "ok")]
    return max(same, default=None)


def main() -> None:
    app = new_app()
    app.command()(serve)
    run_app(app)


if __name__ == "__main__":
    main()
