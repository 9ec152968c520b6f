"""Turns JSON, delimited text, spreadsheets, Parquet and lists of dicts into blocks of rows."""

import csv
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice
from operator import methodcaller
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from judge_harness.errors import InputError, listed, shown
from judge_harness.readers.files import cells, documents
from judge_harness.readers.files.json_text import json_values
from judge_harness.readers.files.rows import MOST_COLUMNS, Naming, Rows, check_columns
from judge_harness.readers.files.text import (
    LARGEST_FILE,
    LARGEST_RECORD,
    MIB,
    decoded,
    open_bytes,
    too_large,
)

BLOCK = 500  # Rows. Few enough for their cells to stay in the processor's cache.
MOST_ROWS = 20_000_000
MOST_SHEET_CELLS = 20_000_000
LARGEST_WORKBOOK = 512 * MIB
HEADER_WITHIN = 50  # Rows.
_VALUES = methodcaller("values")
_LOG = logging.getLogger("judge_harness")
_DELIMITERS = ",;\t|"
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[\]{]|$))")

Block = tuple[Sequence[int], Sequence[Sequence[Any]]]  # Rows of cells, and their numbers.


def read_file(
    path: Path, naming: Naming, notes: list[str], encoding: str | None = None
) -> Iterator[Rows]:
    """The kind of file is told from its content, never from its name."""
    source = str(path)
    with open_bytes(path) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PK\x03\x04" and documents.is_inspect_archive(_members(stream)):
            yield from from_records(
                documents.inspect_archive(stream, source), source, "sample", naming
            )
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield from _workbook(stream, source, naming, notes)
        elif magic == b"PAR1":
            yield from from_records(enumerate(_parquet(stream, source), 1), source, "row", naming)
        else:
            with decoded(stream, encoding) as text:
                if not (encoding or text.encoding.lower().startswith("utf")):
                    notes.append(
                        f"{path} is not UTF-8, so it was read as {text.encoding}. If that is "
                        "wrong, give --encoding."
                    )
                    _LOG.warning("%s", ascii(notes[-1])[1:-1])  # Now, before any call is paid for.
                yield from _text(text, source, naming)


def _members(stream: BinaryIO) -> list[str]:
    try:
        return zipfile.ZipFile(stream).namelist()
    except zipfile.BadZipFile, NotImplementedError:
        return []
    finally:
        stream.seek(0)


def _text(text: TextIO, source: str, naming: Naming) -> Iterator[Rows]:
    start = text.tell()
    head = text.read(MIB)
    text.seek(start)
    if "\0" in head[:200]:
        raise InputError(f"{source}: it is not text")
    if _JSON_START.match(head):
        records, unit = documents.unwrapped(json_values(text, source), source, naming)
        return from_records(records, source, unit, naming)
    return _delimited(text, head, source, naming)


def from_records(
    records: Iterable[tuple[int, Any]], source: str, unit: str, naming: Naming
) -> Iterator[Rows]:
    numbered = iter(records)
    names: dict[tuple[Any, ...], list[str]] = {}
    while block := list(islice(numbered, BLOCK)):
        numbers, given = zip(*block, strict=True)
        for number, record in () if set(map(type, given)) == {dict} else block:
            if not isinstance(record, Mapping):
                raise InputError(
                    f"{source}, {unit} {number}: expected an object, found {shown(record)}"
                )
        objects: Sequence[Any] = list(map(naming.with_paths, given)) if naming.own else given
        shapes = list(map(tuple, objects))
        columns: dict[str, Any]
        headings: dict[str, str] = {}
        for keys in dict.fromkeys(shapes):
            place = f"{source}, {unit} {numbers[shapes.index(keys)]}"
            if keys not in names:
                names[keys] = naming.columns([cells.text(key) for key in keys])
                check_columns(place, names[keys])
            headings |= dict(zip(names[keys], map(cells.text, keys), strict=True))
            check_columns(place, list(headings))
        if shapes.count(keys) == len(shapes):
            columns = dict(zip(names[keys], zip(*map(_VALUES, objects), strict=True), strict=True))
        else:
            columns = {name: [None] * len(block) for name in headings}
            for index, (keys, record) in enumerate(zip(shapes, objects, strict=True)):
                for name, value in zip(names[keys], record.values(), strict=True):
                    columns[name][index] = value
        columns.pop("", None)
        if not naming.accepts(columns):
            raise naming.unknown(f"{source}, {unit} {block[0][0]}", list(headings.values()))
        yield Rows(source, unit, numbers, columns, headings, typed=True)


def _find_header(rows: Iterable[Sequence[Any]], naming: Naming) -> int | None:
    """The first row that makes sense as a header; titles and notes may stand above it."""
    for index, row in enumerate(islice(rows, HEADER_WITHIN)):
        if len(row) <= MOST_COLUMNS and naming.accepts(naming.columns(_headings(row))):
            return index
    return None


def _headings(row: Sequence[Any]) -> list[str]:
    return [cells.text(cell)[: cells.LONGEST_NAME].strip() for cell in row]


def _no_header(source: str, rows: Iterable[Sequence[Any]], naming: Naming) -> InputError:
    widest = max(map(_headings, rows), key=lambda row: sum(map(bool, row)), default=[])
    if len(widest) > MOST_COLUMNS:
        return InputError(f"{source}: over the limit of {MOST_COLUMNS:,} columns")
    return naming.unknown(source, widest) if any(widest) else InputError(f"{source}: it is empty")


def _delimited(text: TextIO, head: str, source: str, naming: Naming) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_RECORD + 1))
    lines = head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    # Each line is tried alone, so that a stray quote in a title cannot swallow the header.
    splits = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in _DELIMITERS
    }
    found = [
        (at, mark) for mark in _DELIMITERS if (at := _find_header(splits[mark], naming)) is not None
    ]
    if not found:
        if len(lines) == 1 and len(head) == MIB:
            raise too_large(f"{source}, line 1", "the header", MIB)
        if any(map(_JSON_START.match, lines[1:4])):
            raise InputError(
                f"{source}, line 1: not valid JSON: remove what stands above the first record"
            )
        raise _no_header(source, chain(*splits.values()), naming)
    skipped, mark = min(found)
    for _ in range(skipped):
        text.readline()
    blocks = _csv_blocks(text, source, skipped + 1, mark, padded=f"{mark} " in lines[skipped])
    yield from _from_grid(blocks, source, "line", naming, mark)


def _csv_blocks(text: TextIO, source: str, line: int, mark: str, padded: bool) -> Iterator[Block]:
    """No Python code runs for each row here: on large files that would take most of the time."""
    rows: list[list[str]] = []

    def numbers() -> list[int]:
        """The line on which each row starts, and then the one that follows them."""
        return list(
            accumulate((1 + sum(cell.count("\n") for cell in row) for row in rows), initial=line)
        )

    def pieces() -> Iterator[io.StringIO]:
        progress, unfinished = (line, 0), 0
        while piece := text.read(MIB // 16):
            rest = text.readline(LARGEST_RECORD + 1)
            unfinished = unfinished + len(piece) + len(rest) if progress == (line, len(rows)) else 0
            progress = line, len(rows)
            if max(unfinished, len(rest)) > LARGEST_RECORD:
                at = numbers()[-1] + piece.count("\n") * (len(rest) > LARGEST_RECORD)
                raise too_large(f"{source}, line {at}", "the record", LARGEST_RECORD)
            # Hand-aligned columns put spaces after a closing quote, which the reader would refuse.
            yield io.StringIO(aligned.sub('"', piece + rest) if padded else piece + rest)

    aligned = re.compile(rf'(?<!")" +(?={re.escape(mark)}|$)', re.MULTILINE)
    reader = csv.reader(
        chain.from_iterable(pieces()), delimiter=mark, skipinitialspace=padded, strict=True
    )
    first_line = line
    while True:
        try:
            rows.extend(islice(reader, BLOCK))
        except csv.Error as error:
            cause = f"a quote is misplaced or never closed ({error})"
            raise InputError(f"{source}, line {numbers()[-1]}: {cause}") from None
        if not rows:
            return
        end = first_line + reader.line_num
        yield range(line, end) if end - line == len(rows) else numbers()[:-1], rows
        line, rows = end, []


def _from_grid(
    blocks: Iterator[Block], source: str, unit: str, naming: Naming, mark: str = ""
) -> Iterator[Rows]:
    """The first row is the header."""
    (header_number, *first_numbers), (header, *first_rows) = next(blocks)
    headings = _headings(header)
    names = naming.columns(headings)
    check_columns(f"{source}, {unit} {header_number}", names)
    width, spellings = len(names), dict(zip(names, headings, strict=True))

    def fitted(number: int, row: Sequence[Any], narrowest: int) -> Sequence[Any]:
        # An unquoted separator can push text into a last column that is otherwise empty.
        pushed = len(row) > narrowest and len(row) >= width and str(row[width - 1]).strip()
        if pushed and (len(row) > width or any(str(cell).startswith(" ") for cell in row)):
            raise InputError(
                f"{source}, {unit} {number}: {len(row)} cells, where other rows have {narrowest} "
                f"and the header has {width}. Put quotes around text that holds the separator"
            )
        # Only optional cells may be left off the end of a row.
        short = len(row) < width and not naming.accepts(names[: len(row)])
        if short or any(str(cell).strip() for cell in row[width:]):
            raise InputError(
                f"{source}, {unit} {number}: {len(row)} cells, but the header has {width}"
                + ("" if short else ". Put quotes around text that holds the separator")
            )
        return [*row[:width], *[""] * (width - len(row))]

    for numbers, rows in chain([(first_numbers, first_rows)], blocks):
        if numbers and numbers[-1] > MOST_ROWS:
            raise InputError(f"{source}: over the limit of {MOST_ROWS:,} rows")
        columns = list(zip(*rows, strict=True)) if set(map(len, rows)) == {width} else []
        openings = set(map(str.strip, map(str, set(columns[0])))) if columns else {""}
        if openings & {"", headings[0]}:  # Some rows may be empty, ragged, or the header again.
            kept = {
                number: row
                for number, row in zip(numbers, rows, strict=True)
                if any(str(cell).strip() for cell in row) and row != header
            }
            narrowest = min(map(len, kept.values()), default=0)
            whole = (fitted(number, row, narrowest) for number, row in kept.items())
            numbers, columns = list(kept), list(zip(*whole, strict=True))
        if numbers:
            named = {name: column for name, column in zip(names, columns, strict=True) if name}
            yield Rows(source, unit, numbers, named, spellings, typed=False, separator=mark)


def _workbook(stream: BinaryIO, source: str, naming: Naming, notes: list[str]) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        content = io.BytesIO(stream.read())
        _check_workbook_size(zipfile.ZipFile(content), source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise InputError(f"{source}: not a readable .xlsx workbook ({error})") from None
    headers = {
        name: at for name, rows in sheets.items() if (at := _find_header(rows, naming)) is not None
    }
    if not headers:
        raise _no_header(source, chain(*(rows[:HEADER_WITHIN] for rows in sheets.values())), naming)
    if len(headers) > 1:
        raise InputError(
            f"{source}: several sheets hold data ({listed(headers)}): keep or save one"
        )
    ((name, skipped),) = headers.items()
    width = _filled(sheets[name][skipped])
    for other, rows in sheets.items():
        if other != name and width > 1 and width in map(_filled, rows):
            raise InputError(
                f"{source}: the sheet {shown(other)} may hold more rows, but has no header: move "
                f"them to {shown(name)}, or save that sheet alone"
            )
        if other != name and rows:
            notes.append(f"Passed over the sheet {shown(other)} of {source}.")
    block = range(skipped + 1, len(sheets[name]) + 1), sheets[name][skipped:]
    yield from _from_grid(iter([block]), f"{source}, sheet {shown(name)}", "row", naming)


def _filled(row: Sequence[Any]) -> int:
    """Its width, up to its last cell that holds something."""
    return max((at for at, cell in enumerate(row, 1) if cell != ""), default=0)


def _check_workbook_size(archive: zipfile.ZipFile, source: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
        raise too_large(source, "the unpacked workbook", LARGEST_WORKBOOK)
    spanned = 0
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            # A sheet is loaded as a full grid, so one stray far cell would fill the memory.
            sheet = archive.read(name)
            height = max(map(int, re.findall(rb'row r="(\d{1,9})"', sheet)), default=0)
            letters = set(re.findall(rb'c r="([A-Z]{1,3})\d', sheet))
            width = max(
                (sum(26**i * (c - 64) for i, c in enumerate(x[::-1])) for x in letters), default=0
            )
            spanned += height * width
            if spanned > MOST_SHEET_CELLS:
                raise InputError(
                    f"{source}: its sheets span over the limit of {MOST_SHEET_CELLS:,} cells"
                )


def _parquet(stream: BinaryIO, source: str) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{source}: reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        file = pyarrow.parquet.ParquetFile(stream)
        if file.metadata.num_rows > MOST_ROWS:
            raise InputError(f"{source}: over the limit of {MOST_ROWS:,} rows")
        groups = (file.metadata.row_group(index) for index in range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > LARGEST_FILE:
            raise too_large(source, "its content", LARGEST_FILE)
        unpacked = 0
        for batch in file.iter_batches(batch_size=64):
            unpacked += batch.nbytes
            if unpacked > LARGEST_FILE:
                raise too_large(source, "its content", LARGEST_FILE)
            yield from batch.to_pylist(maps_as_pydicts="strict")
    except (pyarrow.ArrowException, KeyError) as error:
        raise InputError(f"{source}: not a readable Parquet file ({error})") from None
