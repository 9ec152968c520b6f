"""What a report says, apart from how any one output shows it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from judge_harness_audits.intervals import Estimate

NOT_MEASURED = "not measured"
# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    """Outside text must not steer a terminal or break a file. Keeps tabs and newlines."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def show(value: Any, spec: str = "") -> str:
    if value is None:
        return NOT_MEASURED
    if spec.endswith(("f", "%")):  # No minus sign on what rounds to zero.
        spec = re.sub(r"^\+?", r"\g<0>z", spec)
    if isinstance(value, Estimate):
        return f"{value.value:{spec}} [{value.low:{spec}}, {value.high:{spec}}]"
    return one_line(value) if isinstance(value, str) else format(value, spec)


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    spec: str = ""  # How to format its numbers. A column with none holds text.
    interval: bool = False
    leads_to: str = ""  # The anchor of the examples that its cells filter.


@dataclass(frozen=True)
class Table:
    name: str  # Of its CSV file.
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    export: Table | None = None  # What its CSV file holds, if that is more than is shown.
    folded: bool = False  # A report shows it only on request.

    def without_empty(self, *keys: str) -> Self:
        """Drops those of these columns in which nothing was measured."""
        kept = [
            index
            for index, column in enumerate(self.columns)
            if column.key not in keys or any(row[index] is not None for row in self.rows)
        ]
        return self.only(*(self.columns[index].key for index in kept))

    def only(self, *keys: str) -> Self:
        kept = [index for index, column in enumerate(self.columns) if column.key in keys]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def texts(self, limit: int | None = None) -> list[list[str]]:
        return [
            [show(value, column.spec) for column, value in zip(self.columns, row, strict=True)]
            for row in self.rows[:limit]
        ]

    def records(self) -> list[dict[str, Any]]:
        records = []
        for row in self.rows:
            record: dict[str, Any] = {}
            for column, value in zip(self.columns, row, strict=True):
                parts = (
                    {"": "value", "_low": "low", "_high": "high", "_n": "n"}
                    if column.interval
                    else {}
                )
                record |= {
                    column.key + end: getattr(value, part, None) for end, part in parts.items()
                }
                record.setdefault(column.key, value)
            records.append(record)
        return records


@dataclass(frozen=True)
class Chart:
    """`kind` names a macro of the HTML template, and `data` is what it draws."""

    kind: str
    title: str
    data: Any
    note: str = ""
    table: Table | None = None  # The same figures, for export.


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Table | Chart]
    anchor: str = ""
    leads: bool = False  # It stands on the first screen, above the list of contents.


@dataclass(frozen=True)
class Alert:
    label: str
    text: str


@dataclass(frozen=True)
class Listing:
    """Text to show line for line."""

    title: str
    text: str


@dataclass(frozen=True)
class Page:
    title: str
    findings: Sequence[str]
    subject: str = ""  # What it is about, to follow the title.
    advice: Sequence[str] = ()
    summary: Sequence[Table] = ()  # The short tables that a terminal shows.
    listings: Sequence[Listing] = ()
    legend: Sequence[str] = ()
    main: Table | None = None
    sections: Callable[[], Sequence[Section]] = tuple  # Built only for the outputs that show them.
    alerts: Sequence[Alert] = ()  # Every output leads with these, and then the findings.
    decision: str = ""  # What the gates came to, in a line.
    passed: bool = False
    notes: Sequence[str] = ()
    footer: Sequence[str] = ()

    def records(self) -> list[dict[str, Any]]:
        return self.main.records() if self.main else []


def estimated(key: str, title: str, spec: str) -> Column:
    return Column(key, title, spec, interval=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def setting_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(setting_text, value))
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
