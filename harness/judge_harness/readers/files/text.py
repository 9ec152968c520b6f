"""Opens a file, gzipped or not, within the stated limits, as bytes or as text."""

import codecs
import gzip
import io
import re
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from judge_harness.errors import InputError

MIB = 2**20
LARGEST_FILE = 1024 * MIB  # Once unpacked.
LARGEST_RECORD = 16 * MIB  # In characters.
_SAMPLE = 16 * MIB
_A_MERE_GUESS = 0.05  # A few accents in Western text score below this in any code page.
# What spreadsheets and editors write.
_LATIN = ("cp1250", "cp1252", "cp1254")
_OTHER_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "koi8-r", "euc-jp"),
    *("cp874", "cp932", "cp949", "cp1251", "cp1253", "cp1255", "cp1256", "gb18030", "big5"),
)


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as raw:
            # A pipe can be read only once.
            file: BinaryIO = raw if raw.seekable() else io.BytesIO(raw.read(LARGEST_FILE + 1))
            zipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            stream = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if zipped else file
            stream.seek(LARGEST_FILE)
            if stream.read(1):
                raise too_large(path, "its content", LARGEST_FILE)
            stream.seek(0)
            yield stream
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError(f"{path}: the gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(
            f"{path}: its encoding is unclear or mixed: save it as UTF-8, or give --encoding"
        ) from None


def _encoding_of(stream: BinaryIO) -> str:
    sample = stream.read(_SAMPLE)
    stream.seek(0)
    with suppress(UnicodeError):  # chardet would take a tenth of a second to agree.
        if "\0" not in codecs.utf_8_decode(sample, "strict", len(sample) < _SAMPLE)[0][:200]:
            return "utf-8"
    import chardet

    # Latin text has accents here and there. Other scripts come in runs of high bytes.
    runs = re.findall(rb"[\x80-\xff]+", sample[:MIB])
    is_latin = 2 * sum(len(run) for run in runs if len(run) > 2) <= sum(map(len, runs))
    among = (*_OTHER_ENCODINGS, *(_LATIN if is_latin else ()))
    guess = chardet.detect(sample, max_bytes=_SAMPLE, include_encodings=among)
    if guess["confidence"] >= _A_MERE_GUESS:
        return guess["encoding"] or "utf-8"
    if not is_latin:
        raise UnicodeError
    return "Windows-1252"


@contextmanager
def decoded(stream: BinaryIO, encoding: str | None = None) -> Iterator[TextIO]:
    text = io.TextIOWrapper(stream, encoding or _encoding_of(stream))
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    finally:
        if not stream.closed:
            text.detach()


def read_text(path: Path, limit: int = LARGEST_RECORD, encoding: str | None = None) -> str:
    with open_bytes(path) as stream, decoded(stream, encoding) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise too_large(path, "the file", limit)
    return text


def too_large(place: object, what: str, limit: int) -> InputError:
    return InputError(f"{place}: {what} is over the limit of {limit // MIB:,} MiB")


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """Its content, and its text."""
    text = read_text(path, MIB)
    try:
        return tomllib.loads(text), text
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError, ValueError:
        raise InputError(f"{path}: a value is too long or nested too deeply") from None
