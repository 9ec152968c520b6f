"""Text, lists of turns and chat messages, as turns."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from judge_harness.errors import shown
from judge_harness.items import Turns
from judge_harness.readers.files import cells

_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}
_TOOL_ROLES = frozenset(
    {"tool", "function", "ipython", "observation", "function_call", "function_response"}
    | {"tool_call", "tool_result", "tool_response"}
)
# Fields of a row, a message or a part that hold something other than text.
NON_TEXT_FIELDS = (
    "tool_calls",
    "toolCalls",
    "function_call",
    "image",
    "images",
    "image_url",
    "audio",
)
_TEXT_KEYS = ("content", "answer", "text", "value")
_TEXT_TYPE = re.compile(
    r"(?:input_|output_)?text|message|refusal|human|user|ai|assistant|system"
    r"|final|answer|response|output|completion",
    re.IGNORECASE,
)
TEXT_ONLY_ADVICE = (
    "Judges are shown text only: write tool calls and their results into the answer's text, and "
    "remove images and audio"
)
_REASONING_TYPES = ("thinking", "redacted_thinking", "reasoning", "thought")


def decoded(value: Any) -> Any:
    """A table's cell may hold messages as JSON, and a data frame's may hold an array."""
    if isinstance(value, str) and value.startswith('[{"'):
        with suppress(ValueError, RecursionError):
            if is_chat(messages := json.loads(value)):
                return messages
    return value.tolist() if hasattr(value, "tolist") else value


def is_chat(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(each, dict) and ("role" in each or "from" in each) for each in value)
    )


def has_value(value: Any) -> bool:
    """Return whether a field holds anything. `value` may be an array from a data frame."""
    if isinstance(value, str):
        return not (cells.blank(value) or value.strip().lower() in ("[]", "{}", "0", "false"))
    return len(value) > 0 if hasattr(value, "__len__") else not cells.absent(value) and value != 0


def _get_non_text_type(part: dict[Any, Any]) -> str | None:
    part_type = part.get("type")
    if not isinstance(part_type, str) or "answer" in part:
        return None
    return None if _TEXT_TYPE.fullmatch(part_type) else part_type


def _is_plain_message(value: Any) -> bool:
    """Return whether `value` has a usual role, a text, and nothing else, as most messages do."""
    return (
        type(value) is dict
        and len(value) == 2
        and type(value.get("content")) is str
        and value.get("role") in ("user", "assistant", "system")
    )


def find_non_text(value: Any) -> str | None:
    """Describe the first field, role or part of a question or answer that is not text.

    A model's reasoning is not reported, because it is never judged or counted as length.
    """
    value = decoded(value)
    if isinstance(value, list | tuple):
        return next(filter(None, map(find_non_text, filterfalse(_is_plain_message, value))), None)
    if not isinstance(value, dict):
        return None
    if part_type := _get_non_text_type(value):
        return None if part_type in _REASONING_TYPES else f"a part of type {shown(part_type)}"
    for field in NON_TEXT_FIELDS:
        if has_value(value.get(field)):
            return f"the field {field!r}"
    role = str(value.get("role") or value.get("from")).lower()
    if role in _TOOL_ROLES:
        return f"a message with the role {role!r}"
    nested_keys = (*_TEXT_KEYS, "additional_kwargs")  # LangChain keeps tool calls in the last.
    nested = (value[key] for key in nested_keys if isinstance(value.get(key), dict | list))
    return next(filter(None, map(find_non_text, nested)), None)


def check_text_only(value: Any, name: str) -> None:
    """Raise ValueError if a judge could not be shown all of `value`, which `name` describes."""
    if non_text := find_non_text(value):
        raise ValueError(f"{name} has {non_text}. {TEXT_ONLY_ADVICE}")


def describe_unmeasured(answers: Iterable[Any]) -> list[str]:
    """Return a note if the length of one of `answers` leaves out content that is not text."""
    non_text = next(filter(None, map(find_non_text, answers)), None)
    return [f"Lengths count text only, and some answers have {non_text}."] if non_text else []


def get_messages(value: Any) -> list[tuple[str, str]]:
    """Return the role and text of each message of `value`, or nothing if it is no conversation."""
    value = decoded(value)
    return _messages(value) if is_chat(value) else []


def content(value: Any) -> str:
    """Return the text of a message or of its parts. `check_text_only` reports everything else."""
    if isinstance(value, dict):
        if _get_non_text_type(value):
            return ""
        if isinstance(value.get("refusal"), str) and not value.get("content"):
            return cells.text(value["refusal"])
        key = next((key for key in _TEXT_KEYS if key in value), None)
        if key is None and any(field in value for field in NON_TEXT_FIELDS):
            return ""
        if key is None:
            raise ValueError(f"expected text, found {shown(value)}")
        return content(value[key])
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        return "".join(map(content, value))
    return cells.text(value)


def _messages(chat: Any) -> list[tuple[str, str]]:
    if all(map(_is_plain_message, chat)):
        return [(message["role"], cells.text(message["content"])) for message in chat]
    roles = [cells.name(message.get("role") or message.get("from")).lower() for message in chat]
    return [(_ROLES.get(role, role), content(each)) for role, each in zip(roles, chat, strict=True)]


def question_turns(value: Any) -> Turns:
    """Messages that lead up to one answer become one turn, with their history written out."""
    value = decoded(value)
    if not is_chat(value):
        return _turns(value)
    messages = _messages(value)
    if [role for role, _ in messages] == ["user"]:
        return (messages[0][1],)
    return ("\n\n".join(f"{role.capitalize()}: {text}" for role, text in messages),)


def answer_turns(value: Any) -> tuple[Turns, Turns]:
    """The question's turns, if the value is a whole conversation, and the answer's."""
    value = decoded(value)
    if not is_chat(value):
        return (), _turns(value)
    asked, answered, waiting = [], list[str](), []
    for role, text in _messages(value):
        if role != "assistant":
            waiting.append(text if role == "user" else f"{role.capitalize()}: {text}")
        elif waiting or not answered:
            asked.append("\n\n".join(waiting))
            answered.append(text)
            waiting = []
        else:
            answered[-1] += f"\n\n{text}"
    return tuple(asked) if any(asked) else (), tuple(answered)


def _turns(value: Any) -> Turns:
    if isinstance(value, list | tuple):
        return tuple(map(content, value))
    return () if cells.absent(value) else (content(value),)
