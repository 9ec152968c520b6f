"""Raw replies on disk: written as each arrives, never evicted, never pickled."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import diskcache
import orjson

from judge_harness.errors import InputError, StorageError
from judge_harness.storage import check_format, check_writable
from judge_harness_providers.messages import Reply

CACHE_FORMAT = 1
DEFAULT_FOLDER = ".judge-harness-cache"
_REPLY = "reply:"
_FAR_FUTURE = 1e11  # Seconds.
_FAULTS = (sqlite3.Error, OSError, diskcache.Timeout)


@dataclass(frozen=True)
class Entry:
    judge: str
    time: float
    reply: Reply


def reply_fields(reply: Reply) -> dict[str, Any]:
    return {name: value for name, value in vars(reply).items() if value is not None}


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """diskcache would unpickle, or open any path, that a row of someone else's cache asks for."""

    def get(self, key: Any, raw: bool) -> Any:
        if not raw:
            raise sqlite3.DataError("it holds a pickled key")
        return key

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode != diskcache.core.MODE_RAW:
            raise sqlite3.DataError("it holds a pickled or external entry")
        return value

    def remove(self, file_path: str) -> None:
        """No entry of ours has a file."""


def utc_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def cache_folder(chosen: str | Path | None) -> Path:
    return Path(
        os.path.expanduser(chosen or os.environ.get("JUDGE_HARNESS_CACHE") or DEFAULT_FOLDER)
    )


class ReplyCache:
    def __init__(self, folder: Path, create: bool = True, only_reads: bool = False) -> None:
        self.folder, self._copy = folder, None
        if not (create or (folder / diskcache.core.DBNAME).exists()):
            raise InputError(f"there is no cache at {folder}")
        database = folder / diskcache.core.DBNAME
        locked = database.exists() and not all(os.access(p, os.W_OK) for p in (folder, database))
        if not (only_reads and locked):
            check_writable(database)
        try:
            if only_reads and locked:  # SQLite writes beside a database even to read it.
                self._copy = TemporaryDirectory()
                for part in folder.glob(f"{database.name}*"):
                    shutil.copyfile(part, Path(self._copy.name, part.name))
                folder = Path(self._copy.name)
            if not folder.exists():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            self._store = diskcache.Cache(
                folder, disk=_BytesOnly, eviction_policy="none", cull_limit=0
            )
        except _FAULTS as error:
            raise self._failure(error) from None
        if (found := self.note("format")) is None:
            self.set_note("format", found := CACHE_FORMAT)
        check_format(found, CACHE_FORMAT, f"the cache {folder}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()
        if self._copy:
            self._copy.cleanup()

    def _failure(self, error: Exception) -> StorageError:
        return StorageError(f"cannot use the cache {self.folder}: {error}")

    def note(self, name: str) -> Any:
        try:
            stored = self._store.get(name)
            return None if stored is None else orjson.loads(stored)
        except (*_FAULTS, ValueError) as error:
            raise self._failure(error) from None

    def set_note(self, name: str, value: Any) -> None:
        try:
            self._store.set(name, orjson.dumps(value), retry=True)
        except _FAULTS as error:
            raise self._failure(error) from None

    def get(self, key: str) -> Entry | None:
        """A damaged entry is as good as none, so its call is made again."""
        try:
            stored = self._store.get(_REPLY + key)
        except _FAULTS as error:
            raise self._failure(error) from None
        try:
            fields = stored and orjson.loads(stored)
            entry = fields and Entry(fields["judge"], fields["time"], Reply(**fields["reply"]))
            sound = entry and isinstance(entry.reply.text, str) and 0 <= entry.time < _FAR_FUTURE
        except KeyError, TypeError, ValueError:
            return None
        return entry if sound else None

    def add(self, key: str, judge: str, reply: Reply) -> Entry:
        """The first reply stands, so that processes which race still agree on the result."""
        entry = Entry(judge, time.time(), reply)
        stored = orjson.dumps({"judge": judge, "time": entry.time, "reply": reply_fields(reply)})
        try:
            if self._store.add(_REPLY + key, stored, retry=True):
                return entry
            if first := self.get(key):
                return first
            self._store.set(_REPLY + key, stored, retry=True)
        except _FAULTS as error:
            raise self._failure(error) from None
        return entry

    def entries(self) -> Iterator[tuple[str, Entry]]:
        try:
            for name in self._store.iterkeys():
                key = str(name).removeprefix(_REPLY)
                if key != name and (entry := self.get(key)):
                    yield key, entry
        except _FAULTS as error:
            raise self._failure(error) from None

    def delete(self, keys: list[str]) -> None:
        try:
            with self._store.transact(retry=True):
                for key in keys:
                    self._store.delete(_REPLY + key)
        except _FAULTS as error:
            raise self._failure(error) from None

    @property
    def bytes_on_disk(self) -> int:
        return int(self._store.volume())
