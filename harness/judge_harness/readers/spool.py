"""Keeps answers and fields out of memory on large inputs: they are most of the text."""

import io
import json
import tempfile
import weakref
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson

from judge_harness.errors import StorageError
from judge_harness.items import Turns
from judge_harness.readers.files.text import MIB

IN_MEMORY = 32 * MIB


def encoded(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # Such as a date, an array, a huge number or half of a character.
        plain = json.dumps(value, default=_as_plain, ensure_ascii=False, skipkeys=True)
        return orjson.dumps(json.loads(plain.encode(errors="replace"), parse_int=_integer))


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits  # orjson holds 64 bits.


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)  # It lives as long as the items do.

    def put(self, value: object) -> int:
        try:
            place = self._file.seek(0, io.SEEK_END)
            self._file.write(encoded(value) + b"\n")
        except OSError as error:
            raise StorageError(f"cannot write a temporary file: {error.strerror}") from None
        return place

    def get(self, place: int) -> Any:
        self._file.seek(place)
        return orjson.loads(self._file.readline())


class Answers(Mapping[str, Turns]):
    """One item's answers by candidate, read from the spool when they are asked for."""

    __slots__ = ("_places", "_spool")

    def __init__(self, spool: Spool, places: dict[str, int]) -> None:
        self._spool, self._places = spool, places

    def __getitem__(self, name: str) -> Turns:
        return tuple(self._spool.get(self._places[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def add(self, name: str, turns: Turns) -> bool:
        """False if that candidate already has another answer."""
        if name in self._places:
            return self[name] == turns
        self._places[name] = self._spool.put(turns)
        return True

    def only(self, names: Collection[str]) -> Answers:
        if all(name in names for name in self._places):
            return self
        return Answers(self._spool, {n: place for n, place in self._places.items() if n in names})
