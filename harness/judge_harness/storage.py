"""Rules for every file that we write: atomic, versioned, and never over a file of another kind."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from judge_harness.errors import InputError, OutputError

Content = bytes | Iterable[bytes]
RUN_MARK = ".judge-harness-run"  # Says that a run directory is ours, and lists its files.
LABELS = "labels.jsonl"  # The labels that a run was given.
TEXTS = "texts.jsonl"  # A run directory's questions and answers.
_CHUNK_BYTES = 2**20


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Raise OutputError, naming `path`, in place of an OSError."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


class StagedFiles:
    """Temporary files that replace their targets only once all of them are written.

    A crash or a full disk before `commit` leaves the targets unchanged.
    """

    def __init__(self) -> None:
        self._staged_paths: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        for staged_path in self._staged_paths.values():
            with suppress(OSError):
                staged_path.unlink()

    def stage(self, path: Path, content: Content) -> str:
        """Write `content` beside `path`, and return its checksum, as `compute_checksum` would."""
        staged_path = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.part")
        checksum = 0
        with translate_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged_path.open("xb") as file:
                self._staged_paths[path] = staged_path
                for chunk in [content] if isinstance(content, bytes) else content:
                    file.write(chunk)
                    checksum = zlib.crc32(chunk, checksum)
        return f"{checksum:08x}"

    def commit(self) -> None:
        for path, staged_path in self._staged_paths.items():
            with translate_write_errors(path):
                staged_path.replace(path)


def write_whole(path: Path, content: Content) -> None:
    with StagedFiles() as staged:
        staged.stage(path, content)
        staged.commit()


def compute_checksum(path: Path) -> str | None:
    """Return the CRC-32 of the file at `path` in hexadecimal, or None if it is no regular file."""
    if path.is_symlink() or not path.is_file():
        return None
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}"


@contextmanager
def held(path: Path, wait: bool) -> Iterator[None]:
    """Keeps other processes off `path`. The lock lies elsewhere, out of version control."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()[:24]
    with translate_write_errors(path):
        lock = FileLock(Path(tempfile.gettempdir(), f"judge-harness-{name}.lock"))
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise InputError(f"another command is working on {path}: wait until it ends") from None
    try:
        yield
    finally:
        lock.release()


def check_writable(path: Path) -> None:
    """Find out before any paid call that `path` could not be written."""
    directory = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is not a regular file")
    if not (directory.is_dir() and os.access(directory, os.W_OK)):
        raise InputError(f"cannot write {path}: {directory} is not a writable folder")


def check_format(found: object, known: int, place: object) -> None:
    if found != known:
        raise InputError(
            f"{place} has format version {found}, and this judge-harness reads {known}: upgrade it"
        )
