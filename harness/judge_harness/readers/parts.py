"""What one row says about one item. Every layout of items is adapted to this."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from judge_harness.errors import shown
from judge_harness.items import BACKGROUND, Turns, as_text
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import ALIASES, Record, Rows, normalised
from judge_harness.readers.layouts import chat
from judge_harness.readers.wanted import Wanted


@dataclass(slots=True)
class Part:
    item: str
    question: Turns
    answers: Mapping[str, Turns]
    task: str
    gold: str
    reference: Turns
    cluster: str
    lengths: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # By candidate that failed to answer.
    has_unshown_system_prompt: bool = False
    whole: bool = False  # It should hold all of the item's answers.
    place: str = ""
    fields: int | None = None  # Where they are spooled.
    sketch: str = ""  # Of the fields that make the same question another one.


def make_part(
    record: Record, answers: dict[Any, Any], *, gold: Any = None, whole: bool = False
) -> Part:
    """Read the columns that all layouts share. An answer of None is a missing one.

    If the record has one candidate, no text for it and an `error`, that candidate has failed.
    """
    question = _read_question(record, answers)
    turns: dict[str, Turns] = {}
    errors: dict[str, str] = {}
    conversations: dict[str, list[tuple[str, str]]] = {}
    for key, value in answers.items():
        if not (name := cells.name(key)):
            raise ValueError("an answer has no model name")
        if name in turns:
            raise ValueError(f"the candidate {shown(name)} appears twice")
        value = chat.decoded(value)
        if not isinstance(value, str):
            chat.check_text_only(value, f"the answer of {shown(name)}")
        own_question, answer = chat.answer_turns(value)
        if len(answers) == 1 and not any(answer[-1:]) and (error := _read_error(record)):
            errors[name] = error
            question = question or own_question or chat.question_turns(value)
            continue
        if own_question and (not any(question) or len(question) != len(answer)):
            stated_messages = chat.get_messages(record.get("question"))
            is_history = bool(stated_messages) and all(
                _contains_text(answer if role == "assistant" else own_question, text)
                for role, text in stated_messages
            )
            question = own_question if is_history else _merge_questions(question, own_question)
        if answer:
            turns[name] = answer
        if chat.is_chat(value):
            conversations[name] = chat.get_messages(value)
    for name, messages in conversations.items():
        _check_user_turns(messages, question, name)
    chat.check_text_only(record.get("reference"), "the reference")
    reference = chat.answer_turns(record.get("reference"))[1]
    return Part(
        item=cells.name(record.get("item")),
        question=question if any(turn.strip() for turn in question) else (),
        answers=turns,
        task=cells.name(record.get("task")),
        gold=cells.name(record.get("gold") if gold is None else gold),
        reference=reference if any(reference) else (),
        cluster=cells.name(record.get("cluster")),
        errors=errors,
        has_unshown_system_prompt=any(
            role not in ("user", "assistant") and not _contains_text(question, text)
            for messages in conversations.values()
            for role, text in messages
        ),
        whole=whole,
    )


def _read_question(record: Record, answers: dict[Any, Any]) -> Turns:
    value = record.get("question")
    messages = record.get("messages")
    if cells.absent(value) and not any(answer is messages for answer in answers.values()):
        value = messages
    chat.check_text_only(value, "the question")
    question = chat.question_turns(value)
    if len(question) == 1 and isinstance(record.get("input"), str) and record["input"].strip():
        return (f"{question[0]}\n\n{cells.text(record['input'])}",)  # Instruction and input.
    return question


def _read_error(record: Record) -> str | None:
    error = record.get("error")
    return None if cells.blank(error) or error in (False, {}, []) else as_text(error)


def _contains_text(turns: Turns, text: str) -> bool:
    """Return whether one of `turns` contains `text`, ignoring white space."""
    if any(text in turn for turn in turns):
        return True
    compact_text = "".join(text.split())
    return not compact_text or any(compact_text in "".join(turn.split()) for turn in turns)


def _merge_questions(stated: Turns, user_turns: Turns) -> Turns:
    """Return a conversation's `user_turns`, opening with what they lack of the stated question."""
    missing = [turn for turn in stated if not _contains_text(user_turns, turn)]
    if any(_contains_text((turn,), user_turns[0]) and user_turns[0].strip() for turn in missing):
        return "\n\n".join(missing), *user_turns[1:]
    return "\n\n".join(filter(None, [*missing, user_turns[0]])), *user_turns[1:]


def _check_user_turns(messages: list[tuple[str, str]], question: Turns, candidate: str) -> None:
    """Raise ValueError if the judge would not be shown a user turn of a candidate's conversation.

    A user turn may wrap a turn of `question` in a prompt template.
    """
    for role, text in reversed(messages):
        if role == "assistant":
            break
        if text.strip():
            raise ValueError(
                f"the messages of {shown(candidate)} end with an unanswered {role} message: "
                "remove it, or add the answer"
            )
    for role, text in messages:
        if role != "user" or _contains_text(question, text):
            continue
        if not any(turn.strip() and _contains_text((text,), turn) for turn in question):
            raise ValueError(
                f"the messages of {shown(candidate)} have the user turn {shown(text)}, which is "
                "not in the item's question: give each conversation its own item"
            )


def check_text_columns(rows: Rows, used_columns: Collection[str]) -> None:
    """Raise InputError if a column outside `used_columns` holds tool calls, images or audio."""
    for name in chat.NON_TEXT_FIELDS:
        if name in rows.columns and name not in used_columns:
            for index, value in enumerate(rows.columns[name]):
                if chat.has_value(value):
                    field_name = shown(rows.headings[name])
                    raise rows.error(
                        index, f"the row has the field {field_name}. {chat.TEXT_ONLY_ADVICE}"
                    )


def field_columns(rows: Rows, wanted: Wanted) -> dict[str, str]:
    """The column of each field to keep. A field goes by our name for it, or by its heading."""
    models = set(map(normalised, filter(None, (*wanted.candidates, wanted.baseline))))
    by_heading = {normalised(rows.headings[name]): name for name in rows.columns}
    known = by_heading | {name: name for name in rows.columns}
    usual = {name: name for name in BACKGROUND if name in rows.columns and name not in models}
    return {name: known[name] for name in wanted.fields() if name in known} | usual


def question_fields(rows: Rows) -> set[str]:
    """The headings of the columns that hold the question, or a part of it."""
    asking = ("question", "messages", *ALIASES["question"])
    return {normalised(rows.headings[name]) for name in asking if name in rows.columns}


def fields_of(rows: Rows, index: int, columns: Mapping[str, str]) -> dict[str, Any]:
    values = ((name, rows.columns[column][index]) for name, column in columns.items())
    return {name: value for name, value in values if not cells.absent(value)}
