"""Validates recorded verdicts on pairs and lists."""

from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

import numpy as np

from judge_harness.errors import InputError, shown
from judge_harness.evidence import Evidence
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Rows
from judge_harness.readers.names import UNUSED
from judge_harness.readers.recorded import Collector, numbers
from judge_harness.readers.votes import numbered_votes
from judge_harness_audits.table import (
    EVEN,
    NOBODY,
    TIE,
    Bools,
    Floats,
    Ints,
    Kind,
    Status,
    VerdictTable,
    group,
    widened,
)
from judge_harness_prompts.labels import MOST_SLOTS

NO_PICK = -2
_PICKS = {"first": 0, "second": 1, "tie": TIE, "draw": TIE}
_PICKS |= {f"slot {slot + 1}": slot for slot in range(MOST_SLOTS)}


def _pick(value: Any) -> int:
    if cells.blank(value):
        return NO_PICK
    if (word := cells.name(value).lower()) not in _PICKS:
        raise ValueError(
            f"{shown(value)} is unknown: write first, second or tie, or leave it empty"
        )
    return _PICKS[word]


def _probabilities(rows: Rows, column: str) -> Floats:
    if column not in rows.columns:
        return np.full(len(rows), np.nan)
    values = numbers(rows, column)
    if (outside := np.flatnonzero((values < 0) | (values > 1))).size:
        hint = ". For AlpacaEval's 1-to-2 scale, subtract 1" if 1 < values[outside[0]] <= 2 else ""
        raise rows.error(
            int(outside[0]), f"{column}: {values[outside[0]]:g} is out of the range 0 to 1{hint}"
        )
    return values


class VerdictCollector(Collector):
    """Rows hold the documented verdict columns, or `preference` in place of `verdict`."""

    def __init__(self, own_measure: str | None = None) -> None:
        super().__init__(own_measure)
        self._are_votes: list[Bools] = []

    def _outcomes(self, rows: Rows) -> dict[str, Any]:
        order = np.column_stack(
            [self._read(rows, side, self._candidates) for side in ("first", "second")]
        )
        kind = np.full(len(rows), Kind.PAIR, dtype=np.int8)
        if "order" in rows.columns:
            order = self._with_lists(rows, order, kind)
        if "preference" in rows.columns and "verdict" not in rows.columns:
            soft, kind[:] = _probabilities(rows, "preference"), Kind.UNORDERED
            pick = np.full(len(rows), NO_PICK, dtype=np.int8)
        else:
            soft, pick = (
                _probabilities(rows, "p_second"),
                self._read(rows, "verdict", _pick, np.int8),
            )
            if "ordered" in rows.columns:
                kind[[str(value).lower() == "false" for value in rows.columns["ordered"]]] = (
                    Kind.UNORDERED
                )
        self._are_votes.append(np.full(len(rows), "is_a_vote" in rows.columns))
        gold = self._read(rows, "gold", self._gold)
        return {"kind": kind, "order": order, "pick": pick, "soft": soft, "gold": gold}

    def _gold(self, value: Any) -> int:
        return (
            EVEN if cells.name(value).lower() in ("tie", "draw") else int(self._candidates[value])
        )

    def _with_lists(self, rows: Rows, pairs: Ints, kind: Ints) -> Ints:
        def lineup(value: Any) -> list[int]:
            if isinstance(value, str) and value.startswith("["):
                raise ValueError("list-wise verdicts are read from JSON, not from a table")
            if not isinstance(value, list):
                return []
            codes = [self._candidates[name] for name in value]
            if not 2 <= len(codes) <= MOST_SLOTS or NOBODY in codes:
                raise ValueError(f"expected 2 to {MOST_SLOTS} candidates")
            return codes

        lineups = rows.convert("order", lineup)
        order = widened(pairs, max(map(len, lineups)))
        for index, codes in enumerate(lineups):
            if codes:
                order[index, : len(codes)], kind[index] = codes, Kind.LIST
        return order

    def _settled(self, evidence: Evidence, notes: list[str]) -> Evidence:
        table = evidence.table
        self._check(table)
        _settle_statuses(table)
        self._check_labels(table)
        _spread_labels(table)
        evidence = replace(evidence, table=numbered_votes(table, np.concatenate(self._are_votes)))
        return evidence.take(self._distinct(evidence, notes))

    def _check(self, table: VerdictTable) -> None:
        slots = sum(column != NOBODY for column in table.order.T)
        twice = np.zeros(len(table), dtype=bool)
        for a, b in combinations(table.order.T, 2):
            twice |= (a == b) & (a != NOBODY)
        contradicts = ((table.pick == 0) & (table.soft > 0.5)) | (
            (table.pick == 1) & (table.soft < 0.5)
        )
        faults = (
            ((table.first == NOBODY) | (table.second == NOBODY), "a candidate's name is empty"),
            (table.pick >= slots, "the verdict names a slot that does not exist"),
            (twice & (table.kind != Kind.UNORDERED), "the same candidate is in two slots"),
            (contradicts, "p_second favours the other slot than the verdict does"),
            (table.gold == UNUSED, "gold is not the name of any candidate"),
        )
        self._refuse(faults)

    def check_one_baseline(self, table: VerdictTable) -> None:
        """A slip in one cell would otherwise turn the board into one with no baseline."""
        uses = np.bincount(
            table.first[table.kind == Kind.UNORDERED], minlength=len(table.candidates)
        )
        usual = table.candidates[uses.argmax()]
        for code in np.flatnonzero((uses > 0) & (uses <= uses.max() / 4)):
            name = table.candidates[code]
            alike = SequenceMatcher(None, name, usual).ratio() > 0.7
            if (alike or 20 * uses[code] <= uses.max()) and code not in table.second:
                item = table.items[table.item[table.first == code][0]]
                raise InputError(
                    f"{self._sources[0][0].rpartition(', ')[0]}: the baseline is {shown(usual)}, "
                    f"but {shown(name)} for item {shown(item)}. Is that a slip? Mend it, or give "
                    "--baseline"
                )

    def _check_labels(self, table: VerdictTable) -> None:
        rows = np.flatnonzero(table.gold != NOBODY)
        pair, members = group(table.item[rows], *np.sort(table.order[rows], axis=1).T)
        others = rows[members[pair]]
        if (clash := table.gold[rows] != table.gold[others]).any():
            row, other = sorted((int(rows[clash.argmax()]), int(others[clash.argmax()])))
            raise InputError(
                f"{self._place(row)}: gold conflicts with {self._place(other)}, which is about the "
                "same answers. It names the right candidate, whichever slot that is in"
            )


def _settle_statuses(table: VerdictTable) -> None:
    """A preference implies its verdict. A call is ok only with one; no other keeps one."""
    implied = (table.kind == Kind.UNORDERED) & (table.pick == NO_PICK) & ~np.isnan(table.soft)
    np.copyto(table.pick, np.where(table.soft == 0.5, TIE, table.soft > 0.5), "unsafe", implied)
    table.status[table.ok & (table.pick == NO_PICK)] = Status.UNPARSED
    table.pick[~table.ok], table.soft[~table.ok] = TIE, np.nan


def _spread_labels(table: VerdictTable) -> None:
    """A task or a gold label that stands on some rows of a pair holds for all of them."""
    no_task = table.tasks.index("") if "" in table.tasks else NOBODY
    for column, blank in ((table.task, no_task), (table.gold, NOBODY)):
        if (missing := column == blank).any() and not missing.all():
            pair, members = group(table.item, *np.sort(table.order, axis=1).T)
            stated = np.full(len(members), blank)
            stated[pair[~missing]] = column[~missing]
            column[missing] = stated[pair[missing]]
