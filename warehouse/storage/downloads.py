"""Seasons that were fetched but not yet published, so that an interrupted backfill does not start over."""

import gzip
import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from ingest.season import RawSeason
from warehouse.storage.reading import beside


class Download(msgspec.Struct):
    raw: RawSeason
    fetched_at: datetime


class Downloads:
    """What one server has sent for one database."""

    def __init__(self, db: Path, base_url: str) -> None:
        self._folder = beside(db, "downloads")
        self._server = hashlib.sha256(base_url.encode()).hexdigest()[:8]  # the address may hold a password

    def save(self, download: Download) -> None:
        self._folder.mkdir(exist_ok=True)
        self._file(download.raw.season).write_bytes(gzip.compress(msgspec.msgpack.encode(download), compresslevel=1))

    def find(self, season: str) -> Download | None:
        # A file that a crash cut short fails gzip's checksum, and the season is fetched again.
        with suppress(OSError, EOFError, msgspec.DecodeError):
            return msgspec.msgpack.decode(gzip.decompress(self._file(season).read_bytes()), type=Download)
        return None

    def keep_only(self, seasons: Collection[str]) -> None:
        with suppress(OSError):  # the folder stays while seasons wait in it
            for file in set(self._folder.glob("*.gz")) - set(map(self._file, seasons)):
                file.unlink()
            self._folder.rmdir()

    def _file(self, season: str) -> Path:
        return self._folder / f"{season}.{self._server}.gz"
