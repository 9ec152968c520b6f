"""Reads people's labels: on pairs, on single answers, as an item's gold, or from our own sheet."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, listed, shown
from judge_harness.items import Label
from judge_harness.options import InputOptions
from judge_harness.readers import sources
from judge_harness.readers.files import cells, tables
from judge_harness.readers.files.rows import Naming, Record, Rows, normalised
from judge_harness.readers.layouts import spellings
from judge_harness.readers.scores import score
from judge_harness.sheet_ids import SHEET_ID
from judge_harness_audits.table import Bounds

# That --column may name for labels alone.
COLUMNS = ("rater", "human", "verdict", "gold", "score", "rank")
# Beside a judge's `score` or `verdict`, these are the people's.
_THEIRS = ("human_score", "human_label", "human_verdict", "human", "label", "gold")
_OUTCOMES = (*_THEIRS, "score", "verdict", "winner", "rating", "grade")
_SIDES = (("first", "second"), ("model_a", "model_b"))
_PREFERENCE = {"first": 0.0, "tie": 0.5, "second": 1.0}
_EXPECTED = "labels: item, first, second, verdict; or item, gold; or item, model, score"


def _accepts(names: Collection[str]) -> bool:
    return ("item" in names or "question" in names) and bool(_outcomes(names))


def _outcomes(names: Collection[str]) -> list[str]:
    """The columns that could hold the labels, likeliest first."""
    theirs = [name for name in names if name.startswith("human") and name not in _THEIRS]
    known = [name for name in _OUTCOMES if name in names]
    return sorted([*known, *theirs[: len(theirs) == 1]], key=lambda name: "human" not in name)


def read_labels(
    data: Any,
    options: InputOptions,
    scale: Bounds | None,
    judged: Collection[str],
    notes: list[str],
) -> list[Label]:
    """A row that was left empty has a value of NaN. `judged` has the files of the judge's own."""
    given, naming = sources.paths_or_records(data), Naming(options.columns, _accepts, _EXPECTED)
    blocks: Iterator[Rows]
    if sources.are_paths(given):
        files = sources.data_files(given, notes)
        blocks = (
            rows
            for path in files
            for rows in tables.read_file(path, naming, notes, options.encoding)
        )
    else:
        blocks = tables.from_records(enumerate(given, 1), "the labels", "record", naming)
    return [label for rows in blocks for label in _labels(rows, options, scale, judged)]


def _outcome(rows: Rows, options: InputOptions, scored: bool, judged: Collection[str]) -> str:
    found, named = _outcomes(rows.columns), set(map(normalised, options.columns))
    if any(Path(each).resolve() == Path(rows.source).resolve() for each in judged):
        found = [name for name in found if name in _THEIRS or "human" in name]
        if not found:
            raise InputError(
                f"{rows.source} holds the judge's verdicts. Say which of its columns holds the "
                f"people's, with `--column human=NAME`: it has {listed(rows.headings.values())}"
            )
    found.sort(key=lambda name: "human" not in name and name not in named)
    if scored and found[0] == "gold" and "score" in found and "gold" not in named:
        raise InputError(
            f"{rows.source} has both gold and score: name the people's with `--column human=NAME`"
        )
    return found[0]


def _labels(
    rows: Rows, options: InputOptions, scale: Bounds | None, judged: Collection[str]
) -> Iterator[Label]:
    outcome = _outcome(rows, options, scale is not None, judged)
    # In a file of a judge's verdicts that holds the people's too, `judge` is no rater.
    is_a_judges = (outcome in _THEIRS or "human" in outcome) and normalised(
        rows.headings.get("judge", "")
    ) == "judge"
    rater = "rater" if "rater" in rows.columns or is_a_judges else "judge"
    for index, label in rows.adapt(
        lambda record, _: _label(record, outcome, scale), None, "labels"
    ):
        who = cells.name(rows.columns[rater][index]) if rater in rows.columns else ""
        sheet = (
            "/".join(Path(rows.source).with_suffix("").parts[-2:])
            if SHEET_ID.fullmatch(label.item)
            else ""
        )
        yield replace(label, rater=who or sheet, place=rows.place(index))


def _label(record: Record, outcome: str, scale: Bounds | None) -> Label:
    item = cells.name(record.get("item")) or cells.id_from(cells.text(record.get("question")))
    said, criterion = record[outcome], cells.name(record.get("criterion"))
    sides = next(
        (
            [cells.name(record[n]) for n in pair]
            for pair in _SIDES
            if cells.name(record.get(pair[0]))
        ),
        [],
    )
    if scale and sides:
        raise ValueError("this label compares two answers, but the run scores single ones")
    if scale:
        value = score(said, scale[1])
        return Label(item, cells.name(record.get("model")), value=value, criterion=criterion)
    if outcome in ("score", "human_score", "rating", "grade"):
        raise ValueError("this label is a score, but the run compares answers: give --scale")
    if not (sides or SHEET_ID.fullmatch(item)):
        return Label(item, gold=cells.name(said), value=math.nan if cells.blank(said) else 0.0)
    try:
        verdict = spellings.verdict(said, sides)
    except ValueError:
        if sides and outcome == "gold":  # It names a third answer, as the best of several.
            return Label(item, gold=cells.name(said))
        raise ValueError(f"{outcome}: {shown(said)} is unknown: write A, B or tie") from None
    first, second = sides or ("", "")
    return Label(item, first, second, _PREFERENCE[verdict] if verdict else math.nan)
