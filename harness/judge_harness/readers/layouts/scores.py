"""Adapters from layouts of single-answer scores onto our score columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from judge_harness.errors import InputError, listed
from judge_harness.evidence import DETAILS
from judge_harness.items import MEASURES
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import ALIASES, Record, Rows, as_columns
from judge_harness.readers.layouts import chat
from judge_harness.readers.layouts.answers import ABOUT_THE_ROW, holds_no_verdicts
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.layouts.other_tools import judge_of, measured, quoted_answer, turn_item
from judge_harness.readers.scores import score
from judge_harness.readers.wanted import Wanted

_TEXTS = {"answer", "messages", "text", "choices"}
_NO_CRITERION = re.compile(
    r"(?:\w+_)?(?:trial|turn|length|len|tokens|chars|latency|ms|seconds|duration|cost|price|usd"
    r"|temperature|seed|epoch|rater|gold|rubric|order|reason|reasoning|explanation|rationale"
    r"|feedback|version|rank|count)"
)


def are_read(columns: Collection[str], wanted: Wanted) -> bool:
    """Beside answers that a judge is about to be shown, old scores are only a remark."""
    return not (wanted.calls_a_judge and _TEXTS.intersection(columns))


def _criteria(columns: Collection[str], wanted: Wanted) -> list[str]:
    ours = {*ALIASES, *MEASURES, *DETAILS, *_TEXTS, wanted.length}
    ours |= {alias for aliases in ALIASES.values() for alias in aliases}
    return [
        name
        for name in columns
        if name not in ours
        and not _NO_CRITERION.fullmatch(name)
        and (name.endswith("_score") or not ABOUT_THE_ROW.fullmatch(name))
    ]


def has_criteria(columns: Collection[str], wanted: Wanted) -> bool:
    could_be_items = _TEXTS.intersection(columns) and (wanted.calls_a_judge or not wanted.scale)
    is_plain = holds_no_verdicts(columns, wanted) and "baseline" not in columns
    return is_plain and not could_be_items and bool(_criteria(columns, wanted))


def long(rows: Rows, context: Context) -> Iterator[Rows]:
    given = rows.columns
    columns = {name: each for name, each in given.items() if name not in ("model", "second")}
    columns["first"] = given.get("model") or [context.name_from_file] * len(rows)
    if "answered_as" in given:
        columns["model"] = given["answered_as"]
    if "item" not in given:
        asked = rows.convert("question", lambda each: cells.id_from(*chat.question_turns(each)))
        columns["item"] = asked
    if text := next((name for name in ("answer", "messages") if name in given), None):
        turns = rows.convert(text, lambda each: chat.answer_turns(each)[1])
        errors = given.get("error") or [None] * len(rows)
        answers = [
            answer if answer and (answer[-1] or not error) else None
            for answer, error in zip(turns, errors, strict=True)
        ]
        columns |= measured(answers, "first")
        for note in chat.describe_unmeasured(given[text]):
            context.note(note)
    for name in filter(None, (*MEASURES, "length", context.wanted.length)):
        if name in given:
            columns["len_first" if name == "length" else f"{name}_first"] = given[name]
    yield replace(rows, columns=columns)


def wide(rows: Rows, context: Context) -> Iterator[Rows]:
    """A column a criterion. One that holds no score at all, such as a remark, is none."""

    def is_a_score(cell: Any) -> bool:
        try:
            return not cells.absent(score(cell))
        except ValueError:
            return False

    if not context.criteria:
        named = _criteria(rows.columns, context.wanted)
        context.criteria = [name for name in named if any(map(is_a_score, rows.columns[name]))]
        if not context.criteria:
            raise InputError(
                f"{rows.source}: none of {listed(rows.headings[name] for name in named)} holds "
                "scores. Name a column of answers, as in `--column answer=Text`"
            )
        headings = listed((rows.headings[name] for name in context.criteria), 20)
        context.note(f"These columns were read as criteria: {headings}. --criterion picks one.")
    (shared,) = long(rows, context)
    for name in context.criteria:
        own: Record = {
            "criterion": [rows.headings[name]] * len(rows),
            "score": rows.convert(name, score),
        }
        yield replace(shared, columns={**shared.columns, **own})


def by_criterion(rows: Rows, context: Context) -> Iterator[Rows]:
    """`scores` maps each criterion to its score. A row with none is an unusable call."""

    def entries(value: Any) -> dict[str, Any]:
        if not (isinstance(value, dict) or cells.absent(value)):
            raise ValueError("it must map each criterion to its score")
        return value if isinstance(value, dict) else {}

    (shared,), given = long(rows, context), rows.convert("scores", entries)
    for name in sorted(set().union(*given)):
        own: dict[str, Any] = {
            "criterion": [name] * len(rows),
            "score": [each.get(name) for each in given],
        }
        yield replace(shared, columns={**shared.columns, **own}).where(
            [name in each for each in given]
        )
    if not all(given):
        unscored = {**shared.columns, "has_no_criterion": [True] * len(rows)}
        yield replace(shared, columns=unscored).where([not each for each in given])


def mt_bench(rows: Rows, context: Context) -> Iterator[Rows]:
    """It writes -1 for a reply with no score, and appends on a rerun."""

    def call(record: Record, _: None) -> Record:
        return turn_item(record) | {
            "judge": judge_of(record),
            "task": record.get("task"),
            "model": record["model"],
            "answer": quoted_answer(record.get("user_prompt")),
            "score": None if score(record["score"]) == -1 else record["score"],
            "reply": record["judgment"],
            "made_at": record.get("tstamp") or 0,
        }

    calls = as_columns(each for _, each in rows.adapt(call, None, "MT-Bench judgments"))
    yield from long(replace(rows, columns=calls), context)
