"""What a template's placeholders stand for: parts of the call, or any field of the item."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

Turns = Sequence[str]
_TURN = re.compile(r"(question|answer_a|answer_b|reference)_([1-9]\d{0,3})")


@dataclass(slots=True)
class Material:
    """All that one call can show. Candidates' names are not in it, so they cannot leak."""

    question: Turns
    answers: Sequence[Turns]
    reference: Turns
    fields: Mapping[str, Any]
    background: Sequence[tuple[str, str]]  # The fields that the built-in prompts show, as text.
    ties: bool
    instruction: str


def join_turns(turns: Turns) -> str:
    if len(turns) == 1:
        return turns[0]
    return "\n\n".join(f"[Turn {number}]\n{turn}" for number, turn in enumerate(turns, 1))


VARIABLES: dict[str, Callable[[Material], Any]] = {
    "question": lambda call: join_turns(call.question),
    "answer_a": lambda call: join_turns(call.answers[0]),
    "answer_b": lambda call: join_turns(call.answers[1]),
    "answers": lambda call: list(zip(ascii_uppercase, map(join_turns, call.answers), strict=False)),
    "reference": lambda call: join_turns(call.reference),
    "turns": lambda call: len(call.question),
    "ties": lambda call: call.ties,
    "verdict_instruction": lambda call: call.instruction,
}
# What a template for scores can use. Its grader gives `rubric` and `levels` as fields of the item.
FOR_SCORES = ("question", "answer", "reference", "turns", "rubric", "levels", "verdict_instruction")
BUILT_IN_ONLY: dict[str, Callable[[Material], Any]] = {"background": lambda call: call.background}


def field_name(name: str) -> str:
    """Fields are named as columns are: letter case and spacing make no difference."""
    return re.sub(r"[\s\-]+", "_", name.strip().strip("\ufeff").casefold())


def is_ours(name: str) -> bool:
    return name in VARIABLES or bool(_TURN.fullmatch(name))


def is_an_answer(name: str) -> bool:
    return is_ours(name) and name.startswith("answer")


def turn_of(name: str) -> int | None:
    """Counted from 0."""
    found = _TURN.fullmatch(name)
    return int(found[2]) - 1 if found else None


def getter(name: str) -> Callable[[Material], Any]:
    """It raises LookupError for an item that lacks the field or the turn."""
    if name in VARIABLES:
        return VARIABLES[name]
    if (turn := turn_of(name)) is not None:
        turns: dict[str, Callable[[Material], Turns]] = {
            "question": lambda call: call.question,
            "answer_a": lambda call: call.answers[0],
            "answer_b": lambda call: call.answers[1],
            "reference": lambda call: call.reference,
        }
        of = turns[name.rpartition("_")[0]]
        return lambda call: of(call)[turn]

    def field(call: Material) -> Any:
        if name in call.fields:
            return call.fields[name]
        top, *path = name.split(".")
        value = call.fields[top]
        for step in path:
            if isinstance(value, list) and step.isdecimal():
                value = value[int(step)]
            else:
                inner = value if isinstance(value, dict) else {}
                value = {field_name(key): each for key, each in inner.items()}[step]
        return value

    return field
