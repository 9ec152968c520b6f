"""Keeps runs that share a cache from paying for the same request at the same time.

A claim is a lock on one byte of a file in the cache, at an offset that the request's key gives.
It costs two system calls, and the operating system releases it if its process dies.
"""

import errno
import os
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from judge_harness.errors import StorageError

_LOCK_FILE_NAME = "requests.lock"
_OFFSET_HEX_DIGITS = 15  # Of a key. 60 bits fit in a file offset.

if sys.platform == "win32":
    import msvcrt

    def _set_byte_lock(descriptor: int, offset: int, is_locked: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_byte_lock(descriptor: int, offset: int, is_locked: bool) -> None:
        operation = fcntl.LOCK_EX | fcntl.LOCK_NB if is_locked else fcntl.LOCK_UN
        fcntl.lockf(descriptor, operation, 1, offset)


@dataclass
class _LockFile:
    descriptor: int
    claimed_keys: set[str] = field(default_factory=set)


# POSIX locks belong to a process, and closing any descriptor of a file releases all of them. So
# the runs in one process share a descriptor, which stays open while any of them holds a claim.
_lock_files: dict[Path, _LockFile] = {}
_mutex = threading.Lock()


class RequestClaims:
    def __init__(self, cache_directory: Path) -> None:
        self._path = cache_directory.resolve() / _LOCK_FILE_NAME

    def try_claim(self, key: str) -> bool:
        """Claim the request whose cache key is `key`. Return False if another run holds it."""
        with _mutex:
            try:
                lock_file = _lock_files.get(self._path) or self._open_lock_file()
            except OSError as error:
                raise StorageError(f"cannot write {self._path}: {error.strerror}") from None
            if key in lock_file.claimed_keys:
                return False
            try:
                _set_byte_lock(lock_file.descriptor, _get_offset(key), is_locked=True)
            except OSError as error:
                self._close_if_unused(lock_file)
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    return False
                raise StorageError(f"cannot lock {self._path}: {error.strerror}") from None
            lock_file.claimed_keys.add(key)
            return True

    def release(self, key: str) -> None:
        with _mutex:
            lock_file = _lock_files[self._path]
            _set_byte_lock(lock_file.descriptor, _get_offset(key), is_locked=False)
            lock_file.claimed_keys.remove(key)
            self._close_if_unused(lock_file)

    def _open_lock_file(self) -> _LockFile:
        _lock_files[self._path] = _LockFile(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666))
        return _lock_files[self._path]

    def _close_if_unused(self, lock_file: _LockFile) -> None:
        if not lock_file.claimed_keys:
            os.close(_lock_files.pop(self._path).descriptor)


def _get_offset(key: str) -> int:
    return int(key[:_OFFSET_HEX_DIGITS], 16)
