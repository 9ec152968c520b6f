"""The verdict table that every statistic starts from, and grouping over its columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]

Bounds = tuple[float, float]

TIE = -1
NOBODY = -1
EVEN = -2  # A gold label that calls the answers equally good.


class Status(IntEnum):
    OK = 0
    UNPARSED = 1
    TRUNCATED = 2
    REFUSED = 3
    FAILED = 4
    PENDING = 5


class Kind(IntEnum):
    PAIR = 0
    UNORDERED = 1  # A recorded preference: the order that the judge saw is not known.
    LIST = 2
    UPWARDS = 3  # One answer is scored, with the levels listed upwards or in an unknown order.
    DOWNWARDS = 4


@dataclass(frozen=True)
class VerdictTable:
    """One row a judge call. Integer columns index the sorted tuples of names."""

    judges: tuple[str, ...]
    items: tuple[str, ...]
    clusters: tuple[str, ...]
    tasks: tuple[str, ...]
    candidates: tuple[str, ...]

    judge: Ints
    item: Ints
    cluster: Ints  # Rows that share a question, and so are not independent.
    task: Ints
    trial: Ints
    kind: Ints
    order: Ints  # The candidate in each slot, padded with NOBODY.
    status: Ints
    pick: Ints  # The winning slot, or TIE.
    soft: Floats  # The probability that the second slot wins, or NaN for a hard verdict.
    gold: Ints
    question_length: Floats
    measures: Mapping[str, Floats]  # Lengths and style counts of the first two slots.
    # Where single answers are scored: by criterion, each call's score or NaN, and the scale.
    # `soft` is then the probability-weighted score, where there is one.
    scores: Mapping[str, Floats] = field(default_factory=dict)
    scales: Mapping[str, Bounds] = field(default_factory=dict)
    # By criterion, the calls that were asked about it and gave no score. Elsewhere, a NaN score
    # may mean that the call was not asked.
    score_failures: Mapping[str, Bools] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.judge)

    @property
    def ok(self) -> Bools:
        return np.equal(self.status, Status.OK.value)

    @property
    def first(self) -> Ints:
        return self.order[:, 0]

    @property
    def second(self) -> Ints:
        return self.order[:, 1]

    @property
    def score(self) -> Ints:
        """-1 for the first slot, 0 for a tie, +1 for the second."""
        return np.where(self.pick == TIE, 0, 2 * self.pick - 1)

    @property
    def preference(self) -> Floats:
        """How far the second slot won, from 0 to 1."""
        return np.where(np.isnan(self.soft), (self.score + 1) / 2, self.soft)

    @property
    def scale_if_scored(self) -> Bounds | None:
        return self.scale if self.scores else None

    def by_item(self, column: Ints) -> Ints:
        """A column that is the same on all of an item's rows, with one entry an item."""
        found = np.zeros(len(self.items), dtype=np.int64)
        found[self.item] = column
        return found

    def take(self, rows: Ints | Bools) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns: dict[str, Any] = {
            each.name: column.take(rows, axis=0)
            for each in fields(self)
            if isinstance(column := getattr(self, each.name), np.ndarray)
        }
        measures = {name: values.take(rows, axis=0) for name, values in self.measures.items()}
        scores = {name: values.take(rows) for name, values in self.scores.items()}
        failures = {name: mask.take(rows) for name, mask in self.score_failures.items()}
        return replace(self, measures=measures, scores=scores, score_failures=failures, **columns)

    @property
    def scale(self) -> Bounds:
        lows, highs = zip(*self.scales.values(), strict=True)
        return min(lows), max(highs)

    @property
    def stated(self) -> Floats:
        """The scores of a table that has one criterion."""
        (scores,) = self.scores.values()
        return scores

    @property
    def value(self) -> Floats:
        """What a call adds to a mean: its score, or its preference."""
        if not self.scores:
            return self.preference
        return np.where(np.isnan(self.soft), self.stated, self.soft)

    def scored_as(self, name: str, scores: Floats, scale: Bounds) -> Self:
        """With this one criterion. A call is ok if it has that score."""
        lacking = np.maximum(self.status, Status.UNPARSED.value)
        status = np.where(np.isnan(scores), lacking, Status.OK.value).astype(np.int8)
        return replace(self, status=status, scores={name: scores}, scales={name: scale})

    def of_criterion(self, name: str) -> Self:
        return self.scored_as(name, self.scores[name], self.scales[name])

    def by_criterion(self) -> Iterator[tuple[str | None, Ints, Self]]:
        """Each criterion, the rows that were asked about it, and those as a table of their own.

        Pairwise verdicts have one such part, with no name.
        """
        if not self.scores:
            yield None, np.arange(len(self)), self
        given = [name for name, scores in self.scores.items() if not np.isnan(scores).all()]
        if given:  # A criterion whose grader always failed has no score, but must be reported.
            failed = {name for name, mask in self.score_failures.items() if mask.any()}
            given = list(self.scores.keys() & {*given, *failed})
        for name in sorted(given) or list(self.scores)[:1]:
            asked = ~(self.ok & np.isnan(self.scores[name]))
            yield name, np.flatnonzero(asked), self.of_criterion(name).take(asked)

    def rows_by_judge(self) -> Iterator[tuple[str, Ints]]:
        yield from zip(self.judges, split_rows(self.judge, len(self.judges)), strict=True)


def aligned(*tables: VerdictTable) -> tuple[VerdictTable, ...]:
    """The same tables, recoded so that a code means the same in all. Judges stay apart."""
    width = max(table.order.shape[1] for table in tables)
    changes: list[dict[str, Any]] = [{} for _ in tables]
    for names, columns in (
        ("items", ["item"]),
        ("clusters", ["cluster"]),
        ("tasks", ["task"]),
        ("candidates", ["order", "gold"]),
    ):
        union = tuple(sorted({name for table in tables for name in getattr(table, names)}))
        places = {name: place for place, name in enumerate(union)}
        for table, change in zip(tables, changes, strict=True):
            codes = np.array([*map(places.get, getattr(table, names)), EVEN, NOBODY], np.int32)
            change |= {names: union} | {column: codes[getattr(table, column)] for column in columns}
    for change in changes:
        change["order"] = widened(change["order"], width)
    return tuple(replace(table, **change) for table, change in zip(tables, changes, strict=True))


def in_codes_of(like: VerdictTable, table: VerdictTable) -> VerdictTable:
    """The rows of `table` about the items and candidates of `like`, with those coded as there."""

    def recoded(names: str, codes: Ints) -> Ints:
        places = {name: place for place, name in enumerate(getattr(like, names))}
        found = [places.get(name, EVEN) for name in getattr(table, names)]
        return np.asarray(np.array([*found, NOBODY], dtype=np.int32)[codes])

    item, order = recoded("items", table.item), recoded("candidates", table.order)
    recast = replace(table, items=like.items, item=item, candidates=like.candidates, order=order)
    return recast.take((item != EVEN) & (order != EVEN).all(axis=1))


def concatenated(tables: Sequence[VerdictTable]) -> VerdictTable:
    """The rows of all, in turn. Judges of the same name are one."""
    if len(tables) == 1:
        return tables[0]
    tables = aligned(*tables)
    judges = tuple(sorted({name for table in tables for name in table.judges}))
    columns: dict[str, Any] = {
        each.name: np.concatenate([getattr(table, each.name) for table in tables])
        for each in fields(VerdictTable)
        if isinstance(getattr(tables[0], each.name), np.ndarray)
    }
    columns["judge"] = np.concatenate(
        [np.array([*map(judges.index, table.judges)], np.int32)[table.judge] for table in tables]
    )
    measures = {
        name: np.concatenate([t.measures.get(name, np.full((len(t), 2), np.nan)) for t in tables])
        for name in {name: None for table in tables for name in table.measures}
    }
    scales = {name: scale for table in tables for name, scale in table.scales.items()}
    scores = {
        name: np.concatenate([t.scores.get(name, np.full(len(t), np.nan)) for t in tables])
        for name in scales
    }
    columns["score_failures"] = {
        name: np.concatenate([t.score_failures.get(name, np.zeros(len(t), bool)) for t in tables])
        for name in {name for table in tables for name in table.score_failures}
    }
    return replace(
        tables[0], judges=judges, measures=measures, scores=scores, scales=scales, **columns
    )


def coded(values: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The distinct names in order, and each value's place among them."""
    codes = {name: code for code, name in enumerate(sorted(set(values)))}
    return tuple(codes), np.array([codes[value] for value in values], dtype=np.int32)


def widened(order: Ints, width: int) -> Ints:
    extra = width - order.shape[1]
    return np.pad(order, ((0, 0), (0, extra)), constant_values=NOBODY) if extra > 0 else order


def split_rows(codes: Ints, size: int) -> list[Ints]:
    """The rows that hold each code from 0 to `size`."""
    ends = np.cumsum(np.bincount(codes, minlength=size))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def group(*columns: Ints | Bools) -> tuple[Ints, Ints]:
    """Number the distinct rows in sorted order: each row's group, and one row of each group."""
    key = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        codes = column.astype(np.int64)
        codes -= codes.min(initial=codes.max(initial=0))
        span = int(codes.max(initial=0)) + 1
        if (int(key.max(initial=0)) + 1) * span >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key *= span
        key += codes
    if key.max(initial=0) < 8 * len(key):  # Few enough keys to count, which beats sorting.
        present = np.zeros(key.max() + 1, dtype=bool)
        present[key] = True
        numbers = np.empty(len(present), dtype=np.int64)
        numbers[present] = np.arange(np.count_nonzero(present))
        groups = numbers[key]
    else:
        by_key = np.argsort(key, kind="stable")  # Quick on the sorted runs that tables have.
        groups = np.empty(len(key), dtype=np.int64)
        groups[by_key] = np.cumsum(np.diff(key[by_key], prepend=key[by_key[:1]]) != 0)
    members = np.empty(groups.max(initial=-1) + 1, dtype=np.int64)
    members[groups] = np.arange(len(key))
    return groups, members


def rank_within(groups: Ints) -> Ints:
    """0 for the first row of each group, 1 for its second, and so on."""
    sizes, rank = np.bincount(groups), np.empty(len(groups), dtype=np.int64)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    rank[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - starts
    return rank


def sum_by(groups: Ints, values: Floats | Ints | Bools, size: int = 0) -> Floats:
    return np.bincount(groups, weights=values, minlength=size).astype(float, copy=False)


def mean_by(groups: Ints, values: Floats | Ints | Bools, size: int = 0) -> Floats:
    return ratio(sum_by(groups, values, size), np.bincount(groups, minlength=size))


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    top, bottom = np.asarray(top), np.asarray(bottom)
    result = np.full(np.broadcast(top, bottom).shape, otherwise, dtype=float)
    np.divide(top, bottom, out=result, where=np.not_equal(bottom, 0))
    return result


def in_turn(table: VerdictTable, rows: Ints, most: int) -> list[int]:
    """Up to `most` places in `rows`, taken from each judge and task in turn."""
    groups, _ = group(table.task[rows], table.judge[rows])
    shuffled = np.random.default_rng(0).permutation(len(rows))
    order = np.lexsort((groups[shuffled], rank_within(groups[shuffled])))
    return list(shuffled[order[:most]].tolist())


def rows_about(
    table: VerdictTable, wanted: Sequence[tuple[str, str, Sequence[str]]]
) -> list[list[int]]:
    """For each judge, item and set of candidates, one call in each order."""
    codes = {name: code for code, name in enumerate(table.items)}
    rows = np.flatnonzero(np.isin(table.item, [codes[item] for _, item, _ in wanted]))
    rows = rows[np.lexsort((-table.trial[rows], table.ok[rows]))]  # The best example comes last.
    found: dict[tuple[str, str, frozenset[str]], dict[tuple[int, int], int]] = {}
    for row in rows.tolist():
        shown = frozenset(table.candidates[c] for c in table.order[row].tolist() if c != NOBODY)
        key = table.judges[table.judge[row]], table.items[table.item[row]], shown
        found.setdefault(key, {})[table.kind[row], table.first[row]] = row
    return [sorted(found[judge, item, frozenset(names)].values()) for judge, item, names in wanted]
