"""Seasons that were fetched but not yet published, so that an interrupted backfill does not start over."""

import gzip
import hashlib
import zlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from ingest.season import RawSeason
from warehouse.storage.files import beside, give_to_owner


class Download(msgspec.Struct):
    raw: RawSeason
    fetched_at: datetime


class Downloads:
    """The waiting seasons of one database. Those from another server's address are not used."""

    def __init__(self, db: Path, base_url: str) -> None:
        self._db = db
        self._folder = beside(db, "downloads")
        self._server = hashlib.sha256(base_url.encode()).hexdigest()[:8]  # the address may hold a password

    def save(self, download: Download) -> None:
        with suppress(OSError):  # it only saves a later run some requests
            self._folder.mkdir(exist_ok=True)
            give_to_owner(self._folder, self._db)
            file = self._file(download.raw.season)
            file.write_bytes(gzip.compress(msgspec.msgpack.encode(download), compresslevel=1))
            give_to_owner(file, self._db)

    def find(self, season: str) -> Download | None:
        """Return the saved season, or None if its file is absent, cut short or corrupt."""
        with suppress(OSError, EOFError, zlib.error, msgspec.DecodeError):
            return msgspec.msgpack.decode(gzip.decompress(self._file(season).read_bytes()), type=Download)
        return None

    def keep_only(self, seasons: Collection[str]) -> None:
        with suppress(OSError):  # the folder stays while seasons wait in it
            for file in set(self._folder.glob("*.gz")) - set(map(self._file, seasons)):
                file.unlink()
            self._folder.rmdir()

    def _file(self, season: str) -> Path:
        return self._folder / f"{season}.{self._server}.gz"
