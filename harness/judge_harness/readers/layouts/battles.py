"""Adapters from arena battles, and from sheets of votes, onto our verdict columns."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import eq
from typing import Any

from judge_harness.items import MEASURES, Turns
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Record, Rows, as_columns
from judge_harness.readers.layouts import chat, spellings
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.layouts.other_tools import judge_of, measured, one_call, turn_item
from judge_harness.readers.wanted import Wanted

_VOTER = re.compile(r"arena_user_.*|(expert|author)_\d+|[0-9a-f]{32}")
_LAYOUT = "arena battles"
_TEXTS = ("conversation", "response", "answer", "output")
_USUAL = {"model_a": "first", "model_b": "second", "tie": "tie", "tie (bothbad)": "tie"}
_ONE_HOT = {"winner_model_a": "first", "winner_model_b": "second", "winner_tie": "tie"}
_A_VERDICT = re.compile(r"\w+_(?:winner|verdict)|(?:winner|verdict)_?\w+")
_SECOND_RUN = re.compile(r"2|swap|revers|flip|(?:^|_)ba(?:_|$)")


def answer_of(record: Record, side: str) -> Turns | None:
    columns = (f"{prefix}_{side}" for prefix in _TEXTS)
    found = next((record[name] for name in columns if not cells.absent(record.get(name))), None)
    return None if found is None else chat.answer_turns(found)[1]


def battles(rows: Rows, context: Context) -> Rows:
    """A column at a time. Only texts, turns and unusual winners are read row by row."""
    rows = _counted(rows, context)
    given = rows.columns
    columns = {"first": given["model_a"], "second": given["model_b"], "is_a_vote": rows.numbers}
    if not len(rows):
        return rows
    columns |= {
        "verdict": _winners(rows, context),
        **_items(rows, context),
        **_measures(rows, context),
    }
    if "judge" in given:
        columns["judge"] = rows.convert("judge", _judge)
    columns |= {"task": given["task"]} if "task" in given else {}
    columns |= {"ordered": [False] * len(rows)} if context.unordered else {}
    return replace(rows, columns=columns, separator="")


def _counted(rows: Rows, context: Context) -> Rows:
    """Less a model's battles with itself, and those that were not blind."""
    first, second = (
        rows.convert(side, context.names.__getitem__) for side in ("model_a", "model_b")
    )
    if any(map(eq, first, second, strict=True)):
        context.note("Battles of a model with itself are left out.")
        rows = rows.where([a != b or not a for a, b in zip(first, second, strict=True)])
    if "anony" in rows.columns:
        blind = [each.lower() not in ("false", "0") for each in rows.convert("anony", cells.name)]
        if not all(blind):
            context.note("Battles in which the voter saw the models' names are left out.")
        rows = rows.where(blind)
    return rows


def _judge(cell: Any) -> str:
    name = cells.name(judge_of({"judge": cell}))
    return "all voters, pooled" if _VOTER.fullmatch(name) else name


def _items(rows: Rows, context: Context) -> dict[str, Sequence[Any]]:
    ids = rows.columns.get("item", [None])
    if "turn" not in rows.columns and all(ids) and isinstance(ids[0], str):
        return {"item": ids}

    def item(record: Record, _: None) -> Record:
        if not cells.name(record.get("item")):
            asked = chat.question_turns(record.get("question"))
            record["item"] = (
                cells.id_from(*asked)
                if any(asked)
                else f"battle {context.occurrence('battle') + 1}"
            )
        return turn_item(record)

    return as_columns(
        each
        for _, each in rows.only("item", "question", "turn", "model_a").adapt(item, None, _LAYOUT)
    )


def _winners(rows: Rows, context: Context) -> Sequence[str | None]:
    choices = context.wanted.choices
    if "winner" not in rows.columns:
        return [each for _, each in rows.only(*_ONE_HOT).adapt(_marked, None, _LAYOUT)]
    with suppress(KeyError, TypeError):
        return list(map(({} if choices else _USUAL).__getitem__, rows.columns["winner"]))

    def winner(record: Record, _: None) -> str | None:
        is_a_column = cells.name(record["winner"]).lower() in ("model_a", "model_b")
        names = () if is_a_column else (record["model_a"], record["model_b"])
        return spellings.verdict(record["winner"], names, choices)

    return [
        each for _, each in rows.only("winner", "model_a", "model_b").adapt(winner, None, _LAYOUT)
    ]


def _marked(record: Record, _: None) -> str | None:
    marks = {slot: cells.name(record.get(column)).lower() for column, slot in _ONE_HOT.items()}
    marked = [
        slot
        for slot, mark in marks.items()
        if mark == "true" or (mark not in ("false", "0") and cells.number(mark) == 1)
    ]
    if len(marked) > 1:
        raise ValueError("more than one of its winner columns is set")
    return marked[0] if marked else None


def _measures(rows: Rows, context: Context) -> dict[str, Sequence[Any]]:
    """What the texts show stands over what the columns state."""
    given = rows.columns
    found: dict[str, Sequence[Any]] = {}
    for side, slot in (("a", "first"), ("b", "second")):
        stated = {
            n: given[f"{n}_{side}"]
            for n in (*MEASURES, context.wanted.length, "tokens")
            if f"{n}_{side}" in given
        }
        has_texts = any(f"{prefix}_{side}" in given for prefix in _TEXTS)
        if "conv_metadata" in given:  # Chatbot Arena publishes these in place of the answers.
            key = f"sum_assistant_{side}_tokens"
            tokens = [
                each.get(key) if isinstance(each, dict) else None for each in given["conv_metadata"]
            ]
            stated.setdefault("tokens", tokens)
        if "tokens" in stated and not (has_texts or "len" in stated):
            stated["len"] = stated["tokens"]
            context.note("The lengths are counts of tokens.")
        found |= {f"{name}_{slot}": values for name, values in stated.items()}
        for prefix in _TEXTS:
            for note in chat.describe_unmeasured(given.get(f"{prefix}_{side}", ())):
                context.note(note)
        if has_texts:
            found |= measured(
                [each for _, each in rows.adapt(answer_of, side, _LAYOUT)], slot, found
            )
    return found


def are_arena_hard_games(rows: Rows) -> bool:
    """It writes both games of a question with the baseline first, and a wide win three times."""
    if rows.columns.keys() != {"item", "model_a", "model_b", "winner"}:
        return False
    games = set(zip(map(str, rows.columns["item"]), map(str, rows.columns["model_b"]), strict=True))
    return len(set(map(str, rows.columns["model_a"]))) == 1 and len(games) <= 0.6 * len(rows)


def fingerprint(rows: Rows) -> int:
    """Summed over a file, it is the same for a copy, in any format or order."""
    columns = (each for name, each in sorted(rows.columns.items()) if name in _TELLING)
    return sum(hash(tuple(map(str, row))) for row in zip(*columns, strict=True))


_TELLING = {"item", "question", "judge", "model_a", "model_b", "winner", *_ONE_HOT}


def _run_columns(columns: Collection[str]) -> list[str]:
    found = [name for name in columns if _A_VERDICT.fullmatch(name)]
    return sorted(found, key=lambda name: bool(_SECOND_RUN.search(name)))


def has_both_orders(columns: Collection[str], wanted: Wanted) -> bool:
    swapped = [bool(_SECOND_RUN.search(name)) for name in _run_columns(columns)]
    return swapped == [False, True]


def both_orders(record: Record, context: Context) -> list[Record]:
    """A row has two answers and two verdicts, the second with the answers swapped."""
    columns = _run_columns(record)
    context.note(
        f"{columns[1]} was taken as the run that showed B first. In both runs, A names the answer "
        "in column A, and first names the slot."
    )
    names = record.get("model_a") or "answer_a", record.get("model_b") or "answer_b"
    answers = answer_of(record, "a"), answer_of(record, "b")
    question = cells.id_from(*chat.question_turns(record.get("question")))
    item = cells.name(record.get("item")) or cells.id_from(question, ascii((names, answers)))
    shared = {
        "item": item,
        "cluster": question,
        "judge": judge_of(record),
        "task": record.get("task"),
    }
    calls = []
    for swapped, column in enumerate(columns):
        verdict = spellings.verdict(record[column], names, context.wanted.choices)
        if swapped and cells.name(record[column]).lower() not in spellings.SLOTS:
            verdict = {"first": "second", "second": "first"}.get(verdict or "", verdict)
        calls.append(one_call(shared, names, answers, bool(swapped), verdict=verdict))
    return calls
