"""Verdict formats: how the judge is asked to answer, and how that answer is read.

To add one, give it an entry in FORMATS.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_uppercase
from typing import Any

from judge_harness_prompts import json_replies, reading
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.labels import (
    INVALID,
    MOST_SLOTS,
    TIE,
    Choices,
    slot_named,
    slot_of_letter,
)
from judge_harness_prompts.reasoning import maybe_spoken
from judge_harness_prompts.replies import Read, Response, Verdict
from judge_harness_prompts.wording import LabelKind

_MOST_QUOTED_TAGS = 20
_LAST_LINE = "Put your verdict alone on the last line, as exactly one of: {labels}"
_LABEL_ALONE = "Reply with nothing but one label: {labels}"


@dataclass(frozen=True)
class VerdictFormat:
    name: str
    label: str | tuple[str, str]  # With {A} or {a} for a slot's letter; or a pair's two labels.
    tie_label: str | None
    read: Read
    ask: str = _LAST_LINE
    read_tool_call: Read = json_replies.winner_field
    terse: bool = False  # The reply opens with the verdict, so no reasons can come first.
    sends_schema: bool = False
    logprobs: bool = False

    def verdict(self, response: Response) -> Verdict:
        found = (self.read_tool_call if response.tool_arguments else self.read)(response)
        if is_disputed(self.read, found, response):
            return Verdict(note="several_labels")
        if found.pick == INVALID or (found.pick == TIE and not response.ties):
            return replace(found, pick=None, soft=None)
        return found

    def labels(self, slots: int) -> tuple[str, ...]:
        if slots > MOST_SLOTS:
            raise PromptError(f"a list-wise prompt holds at most {MOST_SLOTS} answers, not {slots}")
        if isinstance(self.label, str):
            return tuple(self.label.format(A=x, a=x.lower()) for x in ascii_uppercase[:slots])
        if slots != 2:
            raise PromptError(f"the {self.name} verdict format compares two answers only")
        return self.label

    def instruction(self, slots: int, ties: bool) -> str:
        options = [
            f"{label} if answer {letter} is {'better' if slots == 2 else 'the best'}"
            for label, letter in zip(self.labels(slots), ascii_uppercase, strict=False)
        ]
        if ties and self.tie_label:
            options.append(f"{self.tie_label} if there is no single winner")
        return self.ask.format(labels=", ".join(options) + ".")

    def schema(self, slots: int, ties: bool, reasoned: bool) -> dict[str, Any] | None:
        if not self.sends_schema:
            return None
        letters = list(ascii_uppercase[:slots])
        winner = {"type": "string", "enum": [*letters, "tie"] if ties else letters}
        return closed_object({"winner": winner}, reasoned)


def is_disputed(read: Read, found: Verdict, response: Response) -> bool:
    """An answer could plant a closing tag, to have the judge's verdict pass for reasoning."""
    passages = [] if response.tool_arguments else maybe_spoken(response.text, response.quotable)
    others = (read(replace(response, text=each, tokens=None)) for each in passages)
    return len(passages) > _MOST_QUOTED_TAGS or any(
        each.pick is not None and (each.pick, each.scores) != (found.pick, found.scores)
        for each in others
    )


def closed_object(fields: dict[str, Any], reasoned: bool) -> dict[str, Any]:
    """A JSON schema, with any reason first."""
    fields = ({"reason": {"type": "string"}} if reasoned else {}) | fields
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _in_prose(pattern: str, kind: LabelKind = "token") -> Read:
    return reading.in_prose(re.compile(pattern, re.IGNORECASE), kind)


def _in_brackets(label: str, kind: LabelKind = "token") -> Read:
    pad = r"""[ "'`*]{0,4}"""
    # `x[[a]]` is indexing in quoted code, not a verdict.
    return _in_prose(rf"\[\[(?<![a-z0-9_)]\[\[){pad}({label}){pad}\]\]", kind)


BRACKETS = VerdictFormat(
    "brackets", "[[{A}]]", "[[tie]]", _in_brackets(r"(?:answer |assistant )?[a-z]|tie")
)
FORMATS = {
    known.name: known
    for known in (
        BRACKETS,
        VerdictFormat(
            "arena",
            ("[[A>B]]", "[[B>A]]"),
            "[[A=B]]",
            _in_brackets(r"[ab] ?(?:>>?|=) ?[ab]", "relation"),
            ask=_LAST_LINE + " Double the > when the gap is wide.",
        ),
        VerdictFormat(
            "choice",
            "Choice: {A}",
            "Choice: tie",
            # A letter with more words after it may be an article, or one of two options.
            _in_prose(
                r"(?:(?<![a-z] )|(?<=final )|(?<=my )|(?<=overall ))\bchoice[ *]{0,4}:"
                r"[\s*\[(\"'`]{0,6}(?:(?:answer|assistant|response) )?"
                r"(tie\b|[a-z]\b(?![/'\u2019]|-\w| ?(?:or|and)\b)"
                r"(?:(?<!a)|(?! +(?!is\b|if\b|because\b)\w)))"
            ),
        ),
        VerdictFormat(
            "output-ab",
            "Output ({a})",
            "Output (tie)",
            _in_prose(r"\boutput ?\(([a-z]|tie)\)", "name"),
        ),
        VerdictFormat(
            "json",
            '{{"winner": "{A}"}}',
            '{"winner": "tie"}',
            json_replies.winner_field,
            ask="Reply with one JSON object. Any reasoning goes first, under the key reason. "
            "It must hold exactly one of: {labels}",
            sends_schema=True,
        ),
        VerdictFormat(
            "logprobs",
            "{A}",
            "tie",
            reading.by_tokens(slot_of_letter, BRACKETS.read),
            ask=_LABEL_ALONE,
            terse=True,
            logprobs=True,
        ),
        VerdictFormat(
            "scores",
            ("8 4", "4 8"),
            "6 6",
            reading.two_scores,
            ask="Reply with two scores from 1 to 10, for answer A and then answer B, with a "
            "space between them.",
            terse=True,
        ),
    )
}


def verdict_format(
    name: str | None,
    choices: Sequence[str] = (),
    parse: Callable[[str], object] | None = None,
) -> VerdictFormat:
    """A built-in format, or the user's labels, JSON path, pattern or function."""
    own = Choices(choices) if choices else None
    if name is None:
        chosen = _own_labels(own) if own else BRACKETS
    elif name.strip().lower() in FORMATS:
        chosen = _built_in(FORMATS[name.strip().lower()], own)
    elif name.strip().lower().startswith("json:"):
        chosen = _json_path(name.strip(), own)
    else:
        chosen = _pattern(name, own)
    if parse is None:
        return chosen
    read = reading.by_function(parse, reading.from_word)
    return replace(chosen, read=read, read_tool_call=read)


def _own_labels(own: Choices) -> VerdictFormat:
    name = ",".join(own.pair)
    return VerdictFormat(name, own.pair, own.tie, reading.bare(own.slot), _LABEL_ALONE, terse=True)


def _built_in(known: VerdictFormat, own: Choices | None) -> VerdictFormat:
    if own is None:
        return known
    if not known.logprobs:
        raise PromptError(
            f"the {known.name} verdict format has labels of its own. --choices goes with a "
            "pattern, json:PATH, logprobs, or no --verdict-format"
        )
    alone = _own_labels(own)
    return replace(alone, read=reading.by_tokens(own.slot, alone.read), logprobs=True)


def json_path(name: str) -> list[str]:
    path = [step for step in re.split(r"[.\[\]]", name[5:].strip().removeprefix("$")) if step]
    if not path:
        raise PromptError("json: needs a path after it, such as json:result.winner")
    return path


def nested(path: Sequence[str], label: Any) -> str:
    """The JSON that holds `label` at `path`."""
    for step in reversed(path):
        label = [None] * int(step[:3]) + [label] if step.isdecimal() else {step: label}
    return json.dumps(label, ensure_ascii=False)


def _json_path(name: str, own: Choices | None) -> VerdictFormat:
    path = json_path(name)
    reply = partial(nested, path)
    read = json_replies.at_path(path, own.slot if own else slot_named)
    lettered = reply("\0").replace("{", "{{").replace("}", "}}").replace("\\u0000", "{A}")
    tie = own.tie if own else "tie"
    return VerdictFormat(
        name,
        (reply(own.pair[0]), reply(own.pair[1])) if own else lettered,
        tie and reply(tie),
        read,
        ask="Reply with nothing but JSON: {labels}",
        read_tool_call=read,
        terse=True,
    )


def compiled(name: str) -> re.Pattern[str]:
    try:
        return re.compile(name)
    except (re.error, OverflowError, RecursionError) as error:
        raise PromptError(
            f"the verdict pattern {name!r} is no regular expression: {error}"
        ) from None


def _pattern(name: str, own: Choices | None) -> VerdictFormat:
    """It changes the reading alone: the built-in prompts still ask for brackets."""
    pattern = compiled(name)
    if not (pattern.groups or (own and any(map(pattern.search, own.pair)))):
        raise PromptError(
            f"unknown verdict format {name!r}: choose from {', '.join(FORMATS)} and json:PATH, or "
            "give a regular expression with a group around the label"
        )
    if own is None:
        return replace(BRACKETS, name=name, read=reading.by_pattern(pattern, slot_named))
    asked = [label and _as_matched(label, pattern) for label in (*own.pair, own.tie)]
    read = reading.by_pattern(pattern, own.slot)
    return VerdictFormat(name, (str(asked[0]), str(asked[1])), asked[2], read)


def _as_matched(label: str, pattern: re.Pattern[str]) -> str:
    return label if pattern.search(label) else f"[[{label}]]"
