"""Settings, from options, then the environment, then npbn.toml."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs
from msgspec import Meta

from warehouse.errors import WarehouseError

DAY_SECONDS = 86_400
DB_LINE = re.compile(r"^[ \t]*db[ \t]*=.*", re.MULTILINE)
UNUSABLE_IN_PATH = re.compile(r"[?\\\ud800-\udfff]")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is a key of npbn.toml and, in capitals after NPBN_, an environment variable."""

    db: Path
    base_url: Annotated[str, Meta(pattern=r"^https?://.+/stats/?$")] = "https://stats.nba.com/stats"
    # NBA.com publishes no rate. Users report that 0.6 s is enough, and that a block can last an hour.
    request_gap: Annotated[float, Meta(ge=0, le=DAY_SECONDS)] = 1.0
    # Three tries of 20 s and their back-off report a hanging server in little over a minute.
    timeout: Annotated[float, Meta(gt=0, le=DAY_SECONDS)] = 20.0
    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    proxy: str | None = None
    headers: dict[str, str] = {}
    schedule: str = "05:00"
    timezone: str = "America/New_York"
    retry_delay: Annotated[float, Meta(gt=0, le=DAY_SECONDS)] = 3600.0
    playoffs: bool = False
    studies: dict[str, Any] = {}
    file: Path | None = None
    """The npbn.toml that was read. It is no key or variable itself."""

    def __repr__(self) -> str:
        # The proxy and the headers may hold secrets.
        return f"Settings(db={str(self.db)!r}, ...)"

    @property
    def demo_db(self) -> Path:
        return self.db.with_stem(f"{self.db.stem}-demo")


def load_settings(**options: object) -> Settings:
    """Combine the three sources. An option that is None was not given."""
    file = _find_file()
    values = _defaults() | _read_file(file) | _read_environment()
    values |= {name: value for name, value in options.items() if value is not None}
    try:
        settings = msgspec.convert(values, Settings, strict=False, dec_hook=_real_path)
    except msgspec.ValidationError as error:
        raise WarehouseError(
            f"A setting is wrong: {str(error).replace('$.', '')}. "
            f"Check {file or 'the options'} and the NPBN_ environment variables."
        ) from None
    return msgspec.structs.replace(settings, file=file and file.absolute())


def locate_database(option: Path | None) -> Path | None:
    """The database that the settings name, whatever else is wrong with them, so that the failure can be recorded."""
    db = option or os.environ.get("NPBN_DB")
    with suppress(OSError, ValueError):
        if not db and (file := _find_file()):
            line = DB_LINE.search(file.read_text(encoding="utf-8-sig", errors="replace"))
            db = line and _parse(line[0], file).get("db")
        return _real_path(Path, str(db or _defaults()["db"]))
    return None


def _defaults() -> dict[str, Any]:
    return {"db": platformdirs.user_data_path("npbn", appauthor=False) / "npbn.duckdb"}


def _real_path(_: type, value: str | Path) -> Path:
    try:
        # Publishing renames onto this path, which would replace a symbolic link instead of its target.
        path = Path(value).expanduser().resolve()
    except RuntimeError as error:
        raise ValueError(f"{value}: {error}") from None
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a file")
    if UNUSABLE_IN_PATH.search(path.as_posix()):
        raise ValueError(f"DuckDB cannot use a path with ?, \\ or bytes that are not UTF-8, as {path} has")
    return path


def _find_file() -> Path | None:
    # Unlike os.path, pathlib raises for an unknown ~user, and in a folder that we may not enter, as after `sudo -u`.
    if named := os.environ.get("NPBN_CONFIG"):
        return Path(os.path.expanduser(named))  # noqa: PTH111
    files = [folder / "npbn.toml" for folder in (Path.cwd(), platformdirs.user_config_path("npbn", appauthor=False))]
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113


def _read_file(file: Path | None) -> dict[str, Any]:
    if file is None:
        return {}
    try:
        return _parse(file.read_text(encoding="utf-8-sig"), file)
    except (OSError, ValueError) as error:
        raise WarehouseError(f"Cannot read the settings in {file}: {error}") from None


def _parse(text: str, file: Path) -> dict[str, Any]:
    values = tomllib.loads(text)
    if "file" in values:
        raise ValueError("`file` is not a setting")
    if isinstance(values.get("db"), str) and not values["db"].startswith("~"):
        values["db"] = file.parent / values["db"]
    return values


def _read_environment() -> dict[str, Any]:
    names = set(Settings.__struct_fields__) - {"studies", "file"}
    values: dict[str, Any] = {name: text for name in names if (text := os.environ.get(f"NPBN_{name.upper()}"))}
    for name in values.keys() & {"request_gap", "timeout", "retry_delay"}:
        with suppress(ValueError):  # what is no number is refused later, by name
            values[name] = float(values[name])
    if "headers" in values:
        try:
            values["headers"] = msgspec.json.decode(values["headers"])
        except msgspec.DecodeError:
            raise WarehouseError('NPBN_HEADERS must be a JSON object, such as {"X-Api-Key": "..."}.') from None
    return values
