"""Validates recorded scores. Rows about one call, each with its criterion, become one."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from judge_harness.errors import InputError, listed, shown
from judge_harness.evidence import Evidence
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Rows
from judge_harness.readers.names import Names
from judge_harness.readers.recorded import Collector
from judge_harness.readers.rubrics import MOST_CRITERIA
from judge_harness_audits.scores import likely_scale
from judge_harness_audits.table import (
    NOBODY,
    TIE,
    Bools,
    Bounds,
    Ints,
    Kind,
    Status,
    VerdictTable,
    group,
)
from judge_harness_prompts.rubric import OVERALL
from judge_harness_prompts.scale import PASS_FAIL_WORDS

_ORDERS = {"": Kind.UPWARDS, "up": Kind.UPWARDS, "down": Kind.DOWNWARDS}
_LARGEST = 1e9
_FRACTION = re.compile(r"(\d[\d.,]{0,20}) ?/ ?(\d{1,9})")
_WORDS = PASS_FAIL_WORDS | {"y": 1.0, "n": 0.0}


def _out_of(value: Any) -> float | None:
    fraction = _FRACTION.fullmatch(cells.text(value).strip(" []"))
    return float(fraction[2]) if fraction else None


def score(value: Any, top: float | None = None) -> float:
    """NaN when blank. `4/5` is 4, if 5 is the top of the scale."""
    word = cells.text(value).strip().lower().strip("[]")
    if word in _WORDS:
        return _WORDS[word]
    if fraction := _FRACTION.fullmatch(word):
        if top not in (None, float(fraction[2])):
            raise ValueError(f"{shown(value)} is not out of {top:g}, as the scale is")
        word = fraction[1]
    try:
        found = cells.number(word)
    except ValueError:
        found = math.inf
    if abs(found) > _LARGEST or word.endswith("%"):
        raise ValueError(
            f"{shown(value)} is no score: write a number, pass or fail, or leave it empty"
        )
    return found


def _kind(value: Any) -> int:
    if (word := cells.name(value).lower()) not in _ORDERS:
        raise ValueError(f"{shown(value)} is unknown: write up or down")
    return _ORDERS[word]


class ScoreCollector(Collector):
    """Rows hold the documented columns, with `first` for the model. Until `finish`, a row's score
    stands in `soft`."""

    def __init__(self, own_measure: str | None = None) -> None:
        super().__init__(own_measure)
        self.scale: Bounds | None = None
        self._top: float | None = None  # What the scores say that they are out of.
        self._criteria = Names(True, OVERALL)
        self._more: list[tuple[Ints, Any]] = []

    def _score(self, value: Any) -> float:
        self._top = self.scale[1] if self.scale else self._top or _out_of(value)
        return score(value, self._top)

    def _outcomes(self, rows: Rows) -> dict[str, Any]:
        model = self._read(rows, "first", self._candidates)
        criterion = self._read(rows, "criterion", self._criteria)
        nobody = np.full(len(rows), NOBODY, dtype=np.int32)
        if "has_no_criterion" in rows.columns:
            criterion = nobody
        self._more.append((criterion, self._read(rows, "stated_score", score, float)))
        return {
            "kind": self._read(rows, "rubric_order", _kind, np.int8),
            "order": np.column_stack([model, nobody]),
            "pick": np.full(len(rows), TIE, dtype=np.int8),
            "soft": self._read(rows, "score", self._score, float),
            "gold": nobody,
        }

    def _settled(self, evidence: Evidence, notes: list[str]) -> Evidence:
        table = evidence.table
        criterion, stated = map(np.concatenate, zip(*self._more, strict=True))
        names, places = self._criteria.sorted(criterion)
        names = names or (OVERALL,)
        if len(names) > MOST_CRITERIA:
            raise InputError(
                f"the input has over {MOST_CRITERIA} criteria: are {listed(names, 3)} criteria?"
            )
        self._refuse([(table.first == NOBODY, "model is empty")])
        rows = self._distinct(evidence, notes, places[criterion])
        has_no_criterion = criterion[rows] == NOBODY
        if has_no_criterion.any():
            rows = rows[~_find_retried_calls(table.take(rows), has_no_criterion)]
        evidence, criterion, stated = evidence.take(rows), places[criterion][rows], stated[rows]
        table = evidence.table
        value = self._on_scale(table, notes)
        status = np.where(table.ok & np.isnan(value), Status.UNPARSED, table.status)
        call, members = group(table.judge, table.kind, table.item, table.first, table.trial)
        is_weighted = ~np.isnan(stated + value)
        scores = np.full((len(names), len(members)), np.nan)
        scores[criterion, call] = np.where(is_weighted, stated, value)
        worst = np.zeros(len(members), dtype=np.int8)
        np.maximum.at(worst, call, status.astype(np.int8))
        calls = evidence.take(members)
        by_name = dict(zip(names, scores, strict=True))
        # A criterion with no score takes the scale of the others.
        scales = {
            name: self.scale or likely_scale(value if np.isnan(each).all() else each)
            for name, each in by_name.items()
        }
        if self.scale is None:
            notes.append(_scale_note(scales))
        soft = np.where(is_weighted, value, np.nan)[members]
        is_failure = np.zeros(scores.shape, dtype=bool)
        is_failure[criterion, call] = np.isnan(value) & (criterion != NOBODY)
        failures = dict(zip(names, is_failure, strict=True))
        unscored = [name for name in names if np.isnan(by_name[name]).all()]
        if 0 < len(unscored) < len(names):
            notes.append(f"No score for {listed(unscored)} is usable. --criterion picks another.")
        table = replace(
            calls.table,
            status=worst,
            soft=soft,
            scores=by_name,
            scales=scales,
            score_failures=failures,
        )
        return replace(calls, table=table)

    def _on_scale(self, table: VerdictTable, notes: list[str]) -> Any:
        low, high = self.scale or (-math.inf, math.inf)
        outside = (table.soft < low) | (table.soft > high)
        if outside.any():
            notes.append(
                f"{outside.sum():,} scores, such as {table.soft[outside][0]:g}, lie off the scale "
                f"of {low:g} to {high:g}, and count as unusable."
            )
        return np.where(outside | ~table.ok, np.nan, table.soft)


def _find_retried_calls(table: VerdictTable, has_no_criterion: Bools) -> Bools:
    """Return a mask of the rows with no criterion whose call has scores in other rows."""
    call, _ = group(table.judge, table.kind, table.item, table.first, table.trial)
    return has_no_criterion & np.isin(call, call[~has_no_criterion])


def _scale_note(scales: Mapping[str, Bounds]) -> str:
    spans = " and ".join(f"{low:g} to {high:g}" for low, high in sorted(set(scales.values())))
    return f"The scale was taken to be {spans}, from the scores. --scale sets it."
