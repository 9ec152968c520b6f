"""Spreadsheets in which no text can act as a formula."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from judge_harness.reports.page import Table, one_line, printable

_LONGEST_CELL = 32_000  # Excel holds 32,767 characters.
# Spreadsheets skip leading white space, and some accept the full-width signs. Where the list
# separator is a semicolon, each one starts a new cell, and so do tabs and line breaks in a text.
_FORMULA_START = re.compile(
    r"""(?:\A|(?<=;))(?=[\s"\u200b-\u200f\u2060\ufeff]*+[-=+@\uff0b\uff0d\uff1d\uff20])"""
    r"""|(?<=[\t\r\n])(?=[ "]*+=)"""
)
_NARROW = {"id": 8, "criterion": 14, "verdict": 10, "score": 10, "instructions": 30}


def _inert(value: Any, tidy: Callable[[str], str] = one_line) -> Any:
    if not isinstance(value, str):
        return value
    return _FORMULA_START.sub("'", tidy(value))


def render(table: Table) -> str:
    records = table.records()
    text = io.StringIO()
    rows = [list(records[0]), *(record.values() for record in records)] if records else []
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def is_altered_as_csv(records: Sequence[Mapping[str, str]]) -> bool:
    return any(_inert(text, str) != text for record in records for text in record.values())


def form(records: Sequence[Mapping[str, str]], choices: Sequence[str], as_workbook: bool) -> bytes:
    """A sheet whose last column is for a person to fill in."""
    *first, last = list(records[0])
    # Columns that only some rows have stand with the question.
    names = list(
        dict.fromkeys(
            [*first[:2], *(n for r in records for n in r if n not in records[0]), *first, last]
        )
    )
    rows = [names, *([_fitted(record.get(name, "")) for name in names] for record in records)]
    if not as_workbook:
        text = io.StringIO()
        csv.writer(text).writerows([_inert(cell, str) for cell in row] for row in rows)
        return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to take it for UTF-8.
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, wrapped = (
            book.add_worksheet("Labels"),
            book.add_format({"text_wrap": True, "valign": "top"}),
        )
        for column, name in enumerate(names):
            sheet.set_column(column, column, _NARROW.get(name, 60), wrapped)
            for number, row in enumerate(rows):
                if row[column]:
                    sheet.write_string(number, column, row[column])
        sheet.freeze_panes(1, 0)
        if choices:
            last_column = len(names) - 1
            offered = {"validate": "list", "source": list(choices), "show_error": False}
            sheet.data_validation(1, last_column, len(records), last_column, offered)
    return content.getvalue()


def _fitted(text: str) -> str:
    shown = printable(text.replace("\r\n", "\n"))
    return (
        shown
        if len(shown) <= _LONGEST_CELL
        else f"{shown[:_LONGEST_CELL]}\n[Cut here: a cell holds no more.]"
    )
