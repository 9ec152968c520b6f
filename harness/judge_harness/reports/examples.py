"""Calls to read: the question, the answers, and what the judge said of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import escape

from judge_harness.evidence import Evidence
from judge_harness.reports.page import Chart, printable
from judge_harness_audits.pairs import flipped_calls
from judge_harness_audits.table import NOBODY, TIE, Kind, Status, in_turn
from judge_harness_prompts.variables import join_turns

MOST_EXAMPLES = 300
LONGEST_TEXT = 20_000
BYTES = 1_000_000  # Of one list. It keeps the report small however long the texts are.
_MARKUP = 700  # Bytes, around one example.


@dataclass(frozen=True)
class Case:
    rows: Sequence[int]  # The calls, all about one item.
    kind: str  # To filter by.
    remark: str = ""


def flips(evidence: Evidence | None) -> list[Chart]:
    if evidence is None:
        return []
    found = flipped_calls(evidence.table)
    chosen = found[in_turn(evidence.table, found[:, 0], MOST_EXAMPLES)].tolist()
    cases = (Case(rows, "primacy" if lean < 0 else "recency") for *rows, lean in chosen)
    return examples(evidence, cases, len(found))


def examples(evidence: Evidence, cases: Iterable[Case], total: int) -> list[Chart]:
    shown: list[dict[str, Any]] = []
    size = 0
    for case in cases:
        shown.append(_describe(evidence, case))
        size += len(escape(str(shown[-1])).encode()) + _MARKUP
        if len(shown) == MOST_EXAMPLES or size > BYTES:
            break
    filters = {
        name: sorted({value for each in shown for value in each["facets"][name]} - {""})
        for name in ("kind", "judge", "task", "candidate")
    }
    note = f"{len(shown):,} of {total:,} are shown; verdicts.jsonl has every call."
    data = {
        "cases": shown,
        "filters": {name: each for name, each in filters.items() if len(each) > 1},
    }
    return [Chart("examples", "", data, note if len(shown) < total else "")] if shown else []


def _shortened(text: object) -> str:
    """Keeps both ends, since a verdict is at one of them."""
    text, half = str(text or ""), LONGEST_TEXT // 2
    return printable(
        text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n[\u2026]\n{text[-half:]}"
    )


def _describe(evidence: Evidence, case: Case) -> dict[str, Any]:
    table, first = evidence.table, case.rows[0]
    name = table.items[table.item[first]]
    item = evidence.texts.get(name)
    answers = {model.casefold(): model for model in (item.answers if item else ())}
    codes = (code for row in case.rows for code in table.order[row].tolist() if code != NOBODY)
    candidates = [table.candidates[code] for code in dict.fromkeys(codes)]
    return {
        "item": name,
        "facets": {
            "judge": [table.judges[table.judge[first]]],
            "task": [table.tasks[table.task[first]]],
            "candidate": candidates,
            "kind": [case.kind],
        },
        "remark": case.remark,
        "question": _shortened(join_turns(item.question)) if item else "",
        "answers": [
            (model, _shortened(join_turns(item.answers[answers[model.casefold()]])))
            for model in candidates
            if item and model.casefold() in answers
        ],
        "calls": [
            (_outcome(evidence, row), _shortened(evidence.detail("reply", row)))
            for row in case.rows
        ],
    }


def _outcome(evidence: Evidence, row: int) -> str:
    table = evidence.table
    first = table.candidates[table.first[row]]
    if table.scores:
        given = [
            f"{each[row]:g}" + (f" for {name}" if len(table.scores) > 1 else "")
            for name, each in table.scores.items()
            if not math.isnan(each[row])
        ]
        way = "downwards" if table.kind[row] == Kind.DOWNWARDS else "upwards"
        return f"With the levels listed {way}, it gave {first} {', '.join(given) or 'no score'}."
    winner = (
        "a tie" if table.pick[row] == TIE else table.candidates[table.order[row, table.pick[row]]]
    )
    chose = f"chose {winner}" if table.status[row] == Status.OK else "gave no verdict"
    return (
        f"It {chose}." if table.kind[row] == Kind.UNORDERED else f"With {first} first, it {chose}."
    )
