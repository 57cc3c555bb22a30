"""When a refresh runs, and nothing else: nightly, after downtime, and again after a failure.

Each refresh is a child process, so a crash cannot take the scheduler along and no memory outlives a night.
"""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger
from filelock import FileLock, Timeout
from typer import Option

from ingest.calendar import parse_seasons
from warehouse import clock
from warehouse.cli import new_app, run_app
from warehouse.cli.options import DbOption
from warehouse.cli.updates import SeasonsOption
from warehouse.errors import WarehouseError
from warehouse.settings import Settings, load_settings
from warehouse.storage.health import read_health
from warehouse.storage.reading import beside
from warehouse.studies import parse_studies

RETRIES_PER_NIGHT = 3
# Timers stand still while a machine sleeps, so we also look at the clock this often.
LOOK_EVERY_SECONDS = 60
RUN_LIMIT_SECONDS = 4 * 3600
GRACE_SECONDS = 10

logger = logging.getLogger("warehouse.scheduler")


class Timetable:
    """Decides, whenever it is asked, whether a refresh is due, and runs it."""

    def __init__(self, settings: Settings, refresh: Callable[[], bool | None], last_success: datetime | None) -> None:
        try:
            self.zone = ZoneInfo(settings.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise WarehouseError(
                f"{settings.timezone!r} is not a time zone. Use a name such as Europe/Paris."
            ) from None
        look = IntervalTrigger(seconds=min(LOOK_EVERY_SECONDS, max(1, settings.retry_delay)), timezone=UTC)
        self._wake_ups = OrTrigger([_trigger(settings.schedule, self.zone), look])
        # On a clock without daylight saving, every time of day comes exactly once.
        self._wall_trigger = _trigger(settings.schedule, ZoneInfo("UTC"))
        self._retry_delay = timedelta(seconds=settings.retry_delay)
        self._refresh = refresh
        self._next_night = self._night_after(last_success) if last_success else datetime.min.replace(tzinfo=UTC)
        self._retry_at: datetime | None = None
        self._retries_left = 0

    def add_to(self, scheduler: BackgroundScheduler) -> Job:
        """Tick now, at the scheduled times and in between. By default, APScheduler skips a job that is 1 s late."""
        return scheduler.add_job(self.tick, self._wake_ups, next_run_time=datetime.now(UTC), misfire_grace_time=None)

    def tick(self) -> None:
        now = clock.now()
        if self._wall_clock(now) >= self._next_night:
            self._next_night = self._night_after(now)
            self._retries_left = RETRIES_PER_NIGHT
        elif self._retry_at and now >= self._retry_at:
            self._retries_left -= 1
        else:
            return
        succeeded = self._refresh()
        if succeeded is None:
            return
        self._retry_at = None if succeeded or not self._retries_left else clock.now() + self._retry_delay
        self.announce()

    def announce(self) -> None:
        if self._retry_at:
            logger.info("Trying again at %s", f"{self._retry_at.astimezone(self.zone):%Y-%m-%d %H:%M:%S} {self.zone}")
        elif self._wall_clock(clock.now()) < self._next_night:
            logger.info("The next refresh is at %s", f"{self._next_night:%Y-%m-%d %H:%M:%S} {self.zone}")

    def _night_after(self, moment: datetime) -> datetime:
        night: datetime = self._wall_trigger.get_next_fire_time(None, self._wall_clock(moment) + timedelta.resolution)
        return night

    def _wall_clock(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=UTC, fold=0)


def _trigger(schedule: str, zone: ZoneInfo) -> CronTrigger:
    try:
        hour, minute, second = schedule.split(":") if schedule.count(":") == 2 else [*schedule.split(":"), "0"]
        return CronTrigger(hour=hour, minute=minute, second=second, timezone=zone)
    except ValueError:
        raise WarehouseError(
            f"The schedule {schedule!r} is not a time of day. Write HH:MM or HH:MM:SS, as in 05:00, 5,17:30 or */6:00."
        ) from None


class RefreshProcess:
    """Runs `npbn refresh`, and ends it when it hangs or the scheduler stops."""

    def __init__(self, arguments: list[str]) -> None:
        # -P keeps a folder named `warehouse` in the working directory from standing in for ours.
        self._command = [sys.executable, "-P", "-m", "warehouse.cli", "refresh", *arguments]
        self.stopping = threading.Event()

    def __call__(self) -> bool | None:
        """Whether the refresh succeeded, or None if the scheduler is stopping."""
        logger.info("Starting a refresh")
        try:
            child = subprocess.Popen(self._command, stdin=subprocess.DEVNULL)
        except OSError as error:
            logger.error("The refresh could not start: %s", error)
            return False
        deadline = time.monotonic() + RUN_LIMIT_SECONDS
        while child.poll() is None and time.monotonic() < deadline and not self.stopping.wait(0.1):
            pass
        child.terminate()
        try:
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
        status = child.wait()
        if self.stopping.is_set():
            return None
        logger.info("The refresh %s", f"failed with exit status {status}" if status else "succeeded")
        return status == 0


def serve(
    schedule: Annotated[str | None, Option(help="The time of day, HH:MM[:SS]. Default: 05:00.")] = None,
    timezone: Annotated[str | None, Option(help="The schedule's time zone. Default: America/New_York.")] = None,
    seasons: SeasonsOption = None,
    db: DbOption = None,
) -> None:
    """Run `npbn refresh` every night, until stopped. A night that was missed is made up for at once."""
    settings = load_settings(db=db, schedule=schedule, timezone=timezone)
    parse_studies(settings.studies)  # a mistake should show now, not at five in the morning
    refresh = RefreshProcess(["--db", str(settings.db), *(["--seasons", seasons] if seasons else [])])
    timetable = Timetable(settings, refresh, _last_success(settings, parse_seasons(seasons) if seasons else None))
    settings.db.parent.mkdir(parents=True, exist_ok=True)
    try:
        only_scheduler = FileLock(beside(settings.db, "scheduler.lock")).acquire(blocking=False)
    except Timeout:
        raise WarehouseError(f"Another scheduler is already running for {settings.db}. Stop that one first.") from None

    scheduler = BackgroundScheduler(timezone=timetable.zone)
    timetable.add_to(scheduler)
    # It would warn of every look that falls within a refresh.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
    with only_scheduler:
        try:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            timetable.announce()
            scheduler.start()
            while True:  # until a signal; APScheduler's own blocking loop can swallow one
                time.sleep(LOOK_EVERY_SECONDS)
        except KeyboardInterrupt:
            refresh.stopping.set()
            if scheduler.running:
                scheduler.shutdown()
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
