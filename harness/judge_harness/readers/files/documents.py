"""Files that hold their records inside one document: Inspect's logs, promptfoo's results, and
records under a key. The first two become rows of one answer each."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from compression.zstd import ZstdError
from itertools import chain, islice
from typing import Any, BinaryIO

from judge_harness.errors import InputError, listed
from judge_harness.readers.files.inspect_logs import convert_samples
from judge_harness.readers.files.promptfoo_results import convert_results
from judge_harness.readers.files.rows import Naming, Record
from judge_harness.readers.files.text import LARGEST_FILE, LARGEST_RECORD, too_large

Numbered = Iterable[tuple[int, Any]]
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


def unwrapped(
    values: Iterator[tuple[int, Any]], source: str, naming: Naming
) -> tuple[Numbered, str]:
    """The file's records, and what their numbers count."""
    opening = list(islice(values, 2))
    everything, first = chain(opening, values), opening[0][1] if opening else None
    if not isinstance(first, dict):
        return everything, "line"
    if first.keys() >= {"promptIdx", "provider"}:
        return _whole(convert_results([row for _, row in everything]), source, "promptfoo"), "line"
    if len(opening) > 1 or naming.fits(first):
        return everything, "line"
    if first.keys() >= {"eval", "status"}:
        return _whole(
            convert_samples(first, first.get("samples") or ()), source, "Inspect"
        ), "sample"
    lists = dict(_lists_of_records(first))
    for rows in lists.values():
        if rows[0].keys() >= {"provider", "prompt", "vars"}:
            return _whole(convert_results(rows), source, "promptfoo"), "result"
    known = [key for key, rows in lists.items() if naming.fits(rows[0])]
    if len(known) > 1:
        raise InputError(f"{source}: several keys hold records ({listed(known)}): keep one")
    return (enumerate(lists[known[0]], 1), "record") if known else (everything, "line")


def _lists_of_records(document: Record, levels: int = 3) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield key, value
        elif isinstance(value, dict) and levels > 1:
            yield from ((f"{key}.{k}", rows) for k, rows in _lists_of_records(value, levels - 1))


def _whole(records: Iterable[Record], source: str, tool: str) -> Numbered:
    try:
        yield from enumerate(records, 1)
    except InputError:
        raise
    except _MISSHAPEN as error:
        raise InputError(f"{source}: not a whole log of {tool} ({error!r:.80})") from None


def is_inspect_archive(names: Sequence[str]) -> bool:
    return "header.json" in names or "_journal/start.json" in names


def inspect_archive(stream: BinaryIO, source: str) -> Numbered:
    """A `.eval` file is a zip of JSON files, packed with Zstandard."""
    try:
        with zipfile.ZipFile(stream) as archive:
            names = [n for n in sorted(set(archive.namelist())) if n.startswith("samples/")]
            header = "header.json" if "header.json" in archive.namelist() else "_journal/start.json"
            sizes = [archive.getinfo(name).file_size for name in (header, *names)]
            if max(sizes) > LARGEST_RECORD:
                raise too_large(source, "a sample", LARGEST_RECORD)
            if sum(sizes) > LARGEST_FILE:
                raise too_large(source, "its content", LARGEST_FILE)

            def records() -> Iterator[Record]:
                samples = (json.loads(archive.read(name)) for name in names)
                yield from convert_samples(json.loads(archive.read(header)), samples)

            yield from _whole(records(), source, "Inspect")
    except (zipfile.BadZipFile, ZstdError, RuntimeError) as error:
        raise InputError(f"{source}: not a readable log of Inspect ({error})") from None
