"""What recorded verdicts and scores have in common: rows, block by block, become one table."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from judge_harness.errors import InputError, shown
from judge_harness.evidence import DETAILS, Evidence
from judge_harness.items import MEASURES
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Rows
from judge_harness.readers.names import Memo, Names
from judge_harness_audits.table import (
    NOBODY,
    Bools,
    Floats,
    Ints,
    Status,
    VerdictTable,
    group,
    widened,
)

UNNAMED_JUDGE = "recorded"
_STATUSES = {status.name.lower(): status for status in Status if status != Status.PENDING}


@lru_cache(maxsize=64)
def _constant(size: int, value: float, kind: type) -> Any:
    """Most blocks share these, and are only ever joined, never changed."""
    return np.full(size, value, dtype=kind)


def _status(value: Any) -> int:
    if (word := "ok" if cells.blank(value) else cells.name(value).lower()) not in _STATUSES:
        raise ValueError(f"{shown(value)} is unknown: write one of {', '.join(_STATUSES)}")
    return _STATUSES[word]


def _trial(value: Any) -> int:
    found = 0.0 if cells.blank(value) else cells.number(value)
    if not (found.is_integer() and 0 <= found < 2**31):
        raise ValueError(f"{shown(value)} is not a whole number from 0 up")
    return int(found)


def numbers(rows: Rows, column: str) -> Floats:
    """NaN where a cell is blank."""
    try:
        return np.fromiter(map(float, rows.columns[column]), float, len(rows))
    except ValueError, TypeError, OverflowError:
        return np.array(rows.convert(column, cells.number))


def _check_grouping(rows: Rows, columns: Sequence[str]) -> None:
    """Only where semicolons separate cells is a point sure to mark thousands."""
    for name in columns if rows.separator not in ("", ";") else ():
        values = rows.columns.get(name, ())
        if "." not in "".join(map(str, values)):  # Lengths measured from texts are numbers.
            continue
        for index, cell in enumerate(values):
            if cells.may_be_a_fraction(cell):
                cause = "could be a fraction or mark thousands: write a whole number with no point"
                raise rows.error(index, f"{name}: {shown(cell)} {cause}")


class Collector(ABC):
    def __init__(self, own_measure: str | None = None) -> None:
        self._measures = list(dict.fromkeys(filter(None, (*MEASURES, own_measure))))
        self._judges, self._tasks = Names(True, UNNAMED_JUDGE), Names(True, "")
        self._items, self._clusters, self._candidates = Names(False), Names(False), Names(True)
        self._memos: dict[Callable[[Any], Any], Memo] = {}
        self._columns: dict[str, list[Any]] = defaultdict(list)
        self._counts: dict[str, list[tuple[int, Floats]]] = defaultdict(list)
        self._details: dict[str, list[Any]] = {}
        self._made_at: list[tuple[Ints, Floats]] = []  # Rows that a later one may replace.
        self._starts: list[int] = []
        self._sources: list[tuple[str, Sequence[int]]] = []
        self.size = 0

    @abstractmethod
    def _outcomes(self, rows: Rows) -> dict[str, Any]:
        """The columns kind, order, pick, soft and gold."""

    @abstractmethod
    def _settled(self, evidence: Evidence, notes: list[str]) -> Evidence:
        """From one row for each that was read, to one for each call."""

    def _read(
        self, rows: Rows, column: str, reader: Names | Callable[[Any], Any], kind: type = np.int32
    ) -> Any:
        values = rows.columns.get(column, (None,))
        if isinstance(reader, Names):
            if (codes := reader.learn(values)) is not None:
                return codes
            read = reader.__getitem__
        else:
            read = self._memos.setdefault(reader, Memo(reader)).__getitem__
        try:
            if values[0] == values[-1] and values.count(values[0]) == len(values):
                return _constant(len(rows), read(values[0]), kind)
            return np.fromiter(map(read, values), kind, len(rows))
        except ValueError, TypeError:
            return rows.convert(column, read)  # Slower, but it names the place.

    def add(self, rows: Rows) -> None:
        columns = self._outcomes(rows) | {
            "judge": self._read(rows, "judge", self._judges),
            "item": self._read(rows, "item", self._items),
            "cluster": self._read(rows, "cluster", self._clusters),
            "task": self._read(rows, "task", self._tasks),
            "trial": self._read(rows, "trial", _trial),
            "status": self._read(rows, "status", _status, np.int8),
            "question_length": self._read(rows, "len_question", cells.count, float),
        }
        for name, values in columns.items():
            self._columns[name].append(values)
        for measure in self._measures:
            sides = [f"{measure}_first", f"{measure}_second"]
            if sides[0] in rows.columns or sides[1] in rows.columns:
                _check_grouping(rows, sides)
                both = np.column_stack(
                    [self._read(rows, side, cells.count, float) for side in sides]
                )
                self._counts[measure].append((self.size, both))
        for name in DETAILS:
            if name in rows.columns and rows.columns[name].count(None) < len(rows):
                stored = self._details.setdefault(name, [])
                stored += [None] * (self.size - len(stored)) + rows.convert(name, _detail)
        if "made_at" in rows.columns:
            self._made_at.append((self.size + np.arange(len(rows)), numbers(rows, "made_at")))
        self._starts.append(self.size)
        self._sources.append((f"{rows.source}, {rows.unit}", rows.numbers))
        self.size += len(rows)

    def _place(self, row: int) -> str:
        block = bisect_right(self._starts, row) - 1
        source, numbers = self._sources[block]
        return f"{source} {numbers[row - self._starts[block]]}"

    def finish(self, notes: list[str]) -> Evidence:
        width = max(block.shape[1] for block in self._columns["order"])
        self._columns["order"] = [widened(block, width) for block in self._columns["order"]]
        columns: dict[str, Any] = {
            name: np.concatenate(self._columns.pop(name)) for name in list(self._columns)
        }
        names: dict[str, Any] = {}
        for column, plural, codes in (
            ("judge", "judges", self._judges),
            ("item", "items", self._items),
            ("task", "tasks", self._tasks),
            ("order", "candidates", self._candidates),
        ):
            names[plural], places = codes.sorted(columns[column])
            columns[column] = places[columns[column]]
        columns["gold"] = places[columns["gold"]]
        stated, cluster_places = self._clusters.sorted(columns["cluster"])
        names["clusters"], columns["cluster"] = _clusters(
            stated, cluster_places[columns["cluster"]], names["items"], columns["item"]
        )
        measures = {name: np.full((self.size, 2), np.nan) for name in ("len", *self._counts)}
        for name, blocks in self._counts.items():
            for start, both in blocks:
                measures[name][start : start + len(both)] = both
        table = VerdictTable(measures=measures, **names, **columns)
        self._refuse([(table.item == NOBODY, "item is empty")])
        details = {name: v + [None] * (self.size - len(v)) for name, v in self._details.items()}
        return self._settled(Evidence(table, details), notes)

    def _refuse(self, faults: Iterable[tuple[Bools, str]]) -> None:
        for bad, cause in faults:
            if bad.any():
                raise InputError(f"{self._place(int(bad.argmax()))}: {cause}")

    def _distinct(self, evidence: Evidence, notes: list[str], *keys: Ints) -> Ints:
        """One row of each call, sorted, so that the order of the input cannot matter."""
        table = evidence.table
        if replaced := self._take_reruns(evidence):
            notes.append(f"{replaced:,} calls were judged again, and the later verdict stands.")
        call, members = group(
            table.judge, table.kind, table.item, *table.order.T, table.trial, *keys
        )
        if len(members) == len(table):
            return members
        facts = (
            table.status,
            table.pick,
            table.soft,
            table.task,
            table.gold,
            table.measures["len"],
        )
        stated = np.nan_to_num(np.column_stack(facts), nan=-9e9)
        if (clash := (stated != stated[members[call]]).any(axis=1)).any():
            row = int(clash.argmax())
            raise InputError(
                f"{self._place(members[call[row]])}: conflicts with {self._place(row)}, a "
                f"duplicate of the same call (item {shown(table.items[table.item[row]])}). "
                "If they are repeats, number them in a trial column"
            )
        notes.append(f"{len(table) - len(members):,} rows repeat another exactly, and count once.")
        return members

    def _take_reruns(self, evidence: Evidence) -> int:
        """Each earlier row of a call becomes a copy of its latest. Returns how many changed."""
        if not self._made_at:
            return 0
        table, (rows, times) = evidence.table, map(np.concatenate, zip(*self._made_at, strict=True))
        rows = rows[np.lexsort((rows, times))]
        call, members = group(table.judge[rows], table.item[rows], *table.order[rows].T)
        latest = np.zeros(len(members), dtype=np.int64)
        np.maximum.at(latest, call, np.arange(len(rows)))
        last = rows[latest[call]]
        rows, last = rows[rows != last], last[rows != last]
        outcomes = np.nan_to_num([table.pick, table.status, table.soft], nan=-9e9)
        changed = int((outcomes[:, rows] != outcomes[:, last]).any(axis=0).sum())
        columns: list[Any] = [table.pick, table.status, table.soft, *table.measures.values()]
        for column in (*columns, *evidence.details.values()):
            for row, later in zip(rows.tolist(), last.tolist(), strict=True):
                column[row] = column[later]
        return changed


def _detail(value: Any) -> Any:
    return None if cells.absent(value) else value if isinstance(value, float) else cells.text(value)


def _clusters(
    stated: Sequence[str], cluster: Ints, items: tuple[str, ...], item: Ints
) -> tuple[tuple[str, ...], Ints]:
    """An item is its own cluster unless one of its rows names another."""
    if not stated or not items:
        return items, item
    of_item = np.full(len(items), NOBODY)
    np.maximum.at(of_item, item, cluster)
    each = [items[index] if code == NOBODY else stated[code] for index, code in enumerate(of_item)]
    places = {name: place for place, name in enumerate(sorted(set(each)))}
    return tuple(places), np.array([places[name] for name in each], dtype=np.int32)[item]
