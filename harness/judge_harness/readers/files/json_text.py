"""The values in a JSON or JSON Lines file, each with its line, within the stated limits."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import orjson

from judge_harness.errors import InputError, shown
from judge_harness.readers.files.text import (
    LARGEST_FILE,
    LARGEST_RECORD,
    decoded,
    open_bytes,
    read_text,
    too_large,
)

DEEPEST = 100
LARGEST_DOCUMENT = LARGEST_FILE // 2
_ALL_BUT_OPENINGS = bytes(set(range(256)).difference(b"[{\n"))
_BLOCK = 2**17  # Characters.
_DIGITS_AS_ZERO, _HUGE = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19
_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")


class _RepeatedKeyError(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for name, value in pairs:
            if fields[name] is not value and fields[name] != value:
                raise _RepeatedKeyError(name)
    return fields


_decode_at = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).raw_decode


def json_values(text: TextIO, source: str) -> Iterator[tuple[int, Any]]:
    """Each value of the file, or each element if it is an array.

    JSON Lines are read a line at a time. Anything else is read whole.
    """
    start = text.tell()
    first = text.readline(LARGEST_RECORD + 1)
    if not (first.lstrip().startswith("{") and first.rstrip().endswith("}")):
        text.buffer.seek(LARGEST_DOCUMENT)
        if text.buffer.read(1):
            raise too_large(source, "JSON that is not one record a line", LARGEST_DOCUMENT)
        text.seek(start)
        yield from _values(text.read(), source, 1, is_whole_file=True)
        return
    number, rest = 1, first
    while block := rest + text.read(_BLOCK) + text.readline(LARGEST_RECORD + 2):
        lines, rest = block.removesuffix("\n").split("\n"), ""
        if (values := _plain_lines(block, lines)) is not None:
            yield from enumerate(values, number)
        for at, line in enumerate(lines if values is None else (), number):
            if len(line) > LARGEST_RECORD:
                raise too_large(f"{source}, line {at}", "the record", LARGEST_RECORD)
            yield from _values(line, source, at, is_whole_file=False)
        number += len(lines)


def _plain_lines(block: str, lines: list[str]) -> list[Any] | None:
    """By the quick parser, if it is sure to read them as the careful one would."""
    try:
        values, raw = list(map(orjson.loads, lines)), block.encode()
        again = orjson.dumps(values)
    except ValueError, TypeError:
        return None
    is_plain = (
        len(block) < LARGEST_RECORD
        and again.count(b'":') == raw.count(b'":')  # It drops a repeated key unseen,
        and b'" :' not in raw
        and _HUGE not in raw.translate(_DIGITS_AS_ZERO)  # and rounds a huge whole number.
        and set(map(type, values)) == {dict}
    )
    brackets = raw.translate(None, _ALL_BUT_OPENINGS)
    may_be_deep = max(map(len, brackets.split(b"\n"))) >= DEEPEST
    return values if is_plain and not (may_be_deep and _deeper_than(values, DEEPEST + 1)) else None


def _values(text: str, source: str, line: int, is_whole_file: bool) -> Iterator[tuple[int, Any]]:
    counted = end = 0
    in_array = False
    while found := _NEXT_VALUE.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        if found[0] == ("]" if in_array else "["):
            in_array, end = not in_array, start + 1
            continue
        value, end = _value_at(text, start, source, line)
        holds_records = is_whole_file and not in_array and _holds_records(value)
        if end - start > LARGEST_RECORD and not holds_records:
            raise too_large(f"{source}, line {line}", "the record", LARGEST_RECORD)
        brackets = text.count("[", start, end) + text.count("{", start, end)
        if brackets > DEEPEST and _deeper_than(value, DEEPEST):
            raise _too_deep(source, line)
        yield line, value
    if in_array:
        line += text.count("\n", counted)
        raise InputError(f"{source}, line {line}: the file ends before its array does")


def _holds_records(value: Any) -> bool:
    """Under some key, as a log does."""
    inner = value.values() if isinstance(value, dict) else ()
    return any(
        (isinstance(each, list) and each and isinstance(each[0], dict))
        or (isinstance(each, dict) and "results" in each)
        for each in inner
    )


def _value_at(text: str, start: int, source: str, line: int) -> tuple[Any, int]:
    try:
        return _decode_at(text, start)
    except json.JSONDecodeError as error:
        at = line + text.count("\n", start, min(error.pos, len(text.rstrip())))
        begun = f" in the record from line {line}" if at > line else ""
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{source}, line {at}: not valid JSON{begun}: {cause}") from None
    except RecursionError:
        raise _too_deep(source, line) from None
    except _RepeatedKeyError as error:
        key = shown(error.args[0])
        raise InputError(f"{source}, line {line}: the key {key} has two values") from None
    except ValueError:
        raise InputError(f"{source}, line {line}: a number has too many digits") from None


def read_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Of a file that a program wrote, and that so is UTF-8."""
    with open_bytes(path) as stream, decoded(stream, "utf-8") as text:
        yield from json_values(text, str(path))


def _too_deep(source: str, line: int) -> InputError:
    return InputError(f"{source}, line {line}: nested deeper than the limit of {DEEPEST} levels")


def _deeper_than(value: Any, levels: int) -> bool:
    layer = [value]
    for _ in range(levels):
        inner = (part.values() if isinstance(part, dict) else part for part in layer)
        layer = [
            each
            for values in inner
            if not isinstance(values, str)
            for each in values
            if isinstance(each, dict | list)
        ]
        if not layer:
            break
    return bool(layer)


def read_json(path: Path) -> dict[str, Any]:
    """One of our own files, which is a single object."""
    try:
        content = json.loads(read_text(path, LARGEST_FILE // 4, "utf-8"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content
