"""Adapters from layouts of questions and answers onto an item's part."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from judge_harness.errors import InputError, listed, shown
from judge_harness.items import Item, Turns
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import ALIASES, Record, normalised
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.parts import Part, make_part
from judge_harness.readers.wanted import Wanted

_ANSWER_HEADING = re.compile(r"(?:answers?|responses?|outputs?)[\s._:/-]+(?=\S)", re.IGNORECASE)
_OURS = {
    *ALIASES,
    *(alias for aliases in ALIASES.values() for alias in aliases),
    "gold",
    "messages",
    "rubric",
}
ABOUT_THE_ROW = re.compile(
    r"(?:\w+_)?(?:notes?|comments?|remarks?|label|winner|source|cluster|difficulty|id|date|time"
    r"|timestamp|tstamp|meta|metadata|tags|topic|language|lang|split|status|author|score|url)"
    r"|created_at|index|row|no\.?|#|unnamed:_\d+|type|domain|title"
)
# Such a column is as likely to describe the answers as to hold a model's.
_IN_DOUBT = re.compile(
    r"(?:^|_)(?:correct|right|gold\w*|ideal|truth|solution|target|expected|reference|feedback|human"
    r"|review\w*|rating|grade|latency|ms|seconds|duration|cost|price|tokens|length|rationale"
    r"|explanation|reason|criteria|hint|description|annotat\w+|rater|better|best|preferred"
    r"|elapsed|key|reasoning|justification|evaluation|passage|subject|email|uuid)(?:$|_)"
)
# Beside columns that are named after well-known models, any other kind of name is in doubt.
_A_FAMILY = re.compile(
    r"gpt|claude|llama|gemini|gemma|mi[sx]tral|qwen|deepseek|grok|sonnet|haiku|opus", re.IGNORECASE
)
_A_VERSION = re.compile(
    r"\d|/|base|^(?:old|new|ours?|mine|my|control|candidate|prod)|tuned|model$", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+$]?[\d.,]+ ?%?")
_VERDICT_COLUMNS = {"first", "second", "verdict", "preference", "baseline"}


def _answer(value: Any, context: Context) -> Any:
    """A table cannot tell an empty answer from a missing one; we do not judge a blank cell."""
    return None if value == "" and not context.rows.typed else value


def item(record: Record, context: Context) -> Part:
    answers = record["answers"]
    if isinstance(answers, str) and answers.lstrip().startswith("{"):
        try:
            answers = json.loads(answers)
        except ValueError, RecursionError:
            raise ValueError("answers is not valid JSON") from None
    if not isinstance(answers, dict):
        raise ValueError(
            f"answers must map each candidate's name to its answer, not {shown(answers)}"
        )
    part = make_part(record, answers, whole=True)
    if context.wanted.length and record.get(context.wanted.length) is not None:
        part.lengths = {
            cells.name(name): cells.count(n) for name, n in record[context.wanted.length].items()
        }
    return part


def preference_pair(record: Record, context: Context) -> Part:
    answers = {side: _answer(record[side], context) for side in ("chosen", "rejected")}
    return make_part(record, answers, gold="chosen", whole=True)


def llmbar_gold(record: Record) -> str:
    label = cells.name(record.get("label"))
    if label not in ("1", "2", ""):
        raise ValueError(f"label: {shown(label)} is neither 1 nor 2")
    return label and f"output_{label}"


def llmbar(record: Record, context: Context) -> Part:
    answers = {side: record[side] for side in ("output_1", "output_2")}
    return make_part(record, answers, gold=llmbar_gold(record), whole=True)


def judgebench_gold(record: Record) -> str:
    label = cells.name(record.get("label")).upper()
    if label not in ("A>B", "B>A", "A", "B", "A=B", ""):
        raise ValueError(f"label: {shown(label)} is neither A>B nor B>A")
    return "tie" if label == "A=B" else label and f"response_{label[0]}"


def judgebench(record: Record, context: Context) -> Part:
    answers = {"response_A": record["response_a"], "response_B": record["response_b"]}
    return make_part(
        {"task": record.get("source")} | record, answers, gold=judgebench_gold(record), whole=True
    )


def mt_bench(record: Record, context: Context) -> Part:
    return make_part(record, {cells.name(record["model"]): record["choices"][0]["turns"]})


def long(record: Record, context: Context) -> Part:
    model = cells.name(record["model"]) if "model" in record else context.name_from_file
    part = make_part(record, {model: _answer(record.get("answer", record.get("text")), context)})
    part.whole = context.wanted.scale is not None and "model" not in record and bool(part.answers)
    if context.wanted.length in record:
        part.lengths = {model: cells.count(record[str(context.wanted.length)])}
    return part


def named_pair(record: Record, context: Context) -> Part:
    word = next(each for each in ("answer", "response", "output") if f"{each}_a" in record)
    names = [cells.name(record[f"model_{side}"]) for side in "ab"]
    if names[0] == names[1]:
        raise ValueError(f"both answers are from {shown(names[0])}")
    texts = (_answer(record[f"{word}_{side}"], context) for side in "ab")
    return make_part(record, dict(zip(names, texts, strict=True)), whole=True)


def conversation(record: Record, context: Context) -> Part:
    return make_part(record, {cells.name(record["model"]): record["messages"]})


def holds_no_verdicts(columns: Collection[str], wanted: Wanted) -> bool:
    """A verdict file that lacks a column must be refused, not judged as a table of answers."""
    return len(_VERDICT_COLUMNS.intersection(columns) - {"baseline"}) < 2 and not (
        {"verdict", "preference"}.intersection(columns)
    )


@lru_cache(maxsize=64)
def _model_columns(
    columns: tuple[str, ...], fields: frozenset[str], named: frozenset[str]
) -> list[str]:
    others = [
        name
        for name in columns
        if name in named
        or not (name in _OURS or name in fields or not name or ABOUT_THE_ROW.fullmatch(name))
    ]
    marked = [name for name in others if _ANSWER_HEADING.match(name) or name in named]
    return marked if sum(name not in named for name in marked) > 1 else others


def model_columns(columns: Collection[str], wanted: Wanted) -> list[str]:
    named = frozenset(map(normalised, filter(None, (*wanted.candidates, wanted.baseline))))
    return _model_columns(tuple(columns), frozenset(wanted.fields()), named)


def is_wide(columns: Collection[str], wanted: Wanted) -> bool:
    fewest = 1 if wanted.scale else 2
    return len(model_columns(columns, wanted)) >= fewest and holds_no_verdicts(columns, wanted)


def wide(record: Record, context: Context) -> Part:
    columns = model_columns(record, context.wanted)
    names = [context.rows.headings[column] for column in columns]
    # `answers.x` is the answer of x, but `output_1` is a name in itself.
    bare = [
        _ANSWER_HEADING.sub("", name, count=1) if _ANSWER_HEADING.match(name) else name
        for name in names
    ]
    gold = cells.name(record.get("gold")).casefold()
    if gold in (name.casefold() for name in names):
        gold = bare[[name.casefold() for name in names].index(gold)]
    answers = {
        name: _answer(record[column], context) for name, column in zip(bare, columns, strict=True)
    }
    part = make_part(record, answers, gold=gold or "")
    part.whole = len(part.answers) > 1
    return part


def check_wide(source: str, items: Sequence[Item]) -> None:
    """A column of remarks must not be judged as a model. It shows by its heading, by
    holding numbers alone, or by saying the same few things."""
    distinct: dict[str, set[Turns]] = defaultdict(set)
    for each in items[:1000]:
        for name, answer in each.answers.items():
            distinct[name].add(answer)
    *_, runner_up, _ = sorted(map(len, distinct.values())) if len(distinct) > 1 else (0, 0)
    numeric = [
        name
        for name, answers in distinct.items()
        if all(_NUMBER.fullmatch(turns[0].strip()) for turns in answers)
    ]
    families = [name for name in distinct if _A_FAMILY.search(name)]
    odd = [
        name
        for name, answers in distinct.items()
        if 4 * len(answers) <= runner_up
        or _IN_DOUBT.search(normalised(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))
        or (len(families) > 1 and name not in families and not _A_VERSION.search(name))
        or (name in numeric and len(distinct) - len(numeric) > 1)
    ]
    if odd:
        others = ",".join(name for name in distinct if name not in odd)[:200] or "NAME,NAME"
        raise InputError(
            f"{source}: the column {listed(odd)} may hold notes rather than a model's answers: "
            f"name the models, as in `--candidates {shlex.quote(others)}`"
        )


def question(record: Record, context: Context) -> Part:
    return make_part({"question": record.get("text")} | record, {})
