"""Seasons that were fetched but not yet published, so that an interrupted backfill does not start over."""

import gzip
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from ingest.season import RawSeason
from warehouse.storage.reading import beside


class Download(msgspec.Struct):
    raw: RawSeason
    fetched_at: datetime


def save_download(db: Path, download: Download) -> None:
    file = _file(db, download.raw.season)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(gzip.compress(msgspec.msgpack.encode(download), compresslevel=1))


def saved_download(db: Path, season: str) -> Download | None:
    # A file that a crash cut short fails gzip's checksum, and the season is fetched again.
    with suppress(OSError, EOFError, msgspec.DecodeError):
        return msgspec.msgpack.decode(gzip.decompress(_file(db, season).read_bytes()), type=Download)
    return None


def forget_downloads(db: Path, seasons: list[str]) -> None:
    for season in seasons:
        _file(db, season).unlink(missing_ok=True)
    with suppress(OSError):  # other seasons still wait
        beside(db, "downloads").rmdir()


def _file(db: Path, season: str) -> Path:
    return beside(db, "downloads") / f"{season}.gz"
