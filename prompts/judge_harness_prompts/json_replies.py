"""Reads a verdict from a reply that is JSON, or holds some on lines of its own."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from judge_harness_prompts.confirmation import Span, is_confirmed
from judge_harness_prompts.labels import Decode, slot_named
from judge_harness_prompts.quotations import Quotations
from judge_harness_prompts.reading import spoken
from judge_harness_prompts.replies import NO_VERDICT, Read, Response, Verdict, agreed
from judge_harness_prompts.value_syntax import build_slot_syntax
from judge_harness_prompts.wording import Mention, contradicted

_WINNER_KEYS = ("winner", "verdict", "choice")
_WINNER = re.compile(
    r"""(?<!\\)["'](?:winner|verdict|choice)["']\s*:\s*["']([^"'\n]{1,20})["']""", re.IGNORECASE
)
_FENCE = re.compile(r"\A```\w*|```\Z")
# An object in mid-sentence may be a quotation.
_OWN_LINE = re.compile(r"^[ \t]*(?:```\w*[ \t]*)?(?=[{\[])", re.MULTILINE)
_OPENS_AN_OBJECT = re.compile(r'\{\s*"')
_MOST_TRIES = 50  # Each can scan the rest of the reply.
# Objects become tuples of pairs, so that a key given twice is seen twice.
_decode_at = json.JSONDecoder(object_pairs_hook=tuple, strict=False).raw_decode


def _values(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each JSON value that starts a line, with its span."""
    position = 0
    for _ in range(_MOST_TRIES):
        if not (found := _OWN_LINE.search(text, position)):
            return
        try:
            value, position = _decode_at(text, found.end())
        except ValueError, RecursionError:
            position = found.end() + 1
        else:
            yield value, found.end(), position


def _unquoted_values(text: str, response: Response) -> list[tuple[Any, int, int]]:
    """An object that an answer holds is the judge's own only if it is the whole reply."""
    quotations = Quotations(response.quotable, _OPENS_AN_OBJECT)
    values = list(_values(text))
    if len(values) == 1 and not quotations.context_is_lost:
        _, start, end = values[0]
        if _FENCE.sub("", text).strip() == text[start:end]:
            return values
    return quotations.filter_unquoted(text, values, lambda value: value[1:])


def _at(value: Any, path: Sequence[str]) -> list[Any]:
    if not path:
        return [value]
    if isinstance(value, tuple):
        return [
            end
            for key, inner in value
            if key.casefold() == path[0].casefold()
            for end in _at(inner, path[1:])
        ]
    if isinstance(value, list) and path[0].isdecimal() and int(path[0]) < len(value):
        return _at(value[int(path[0])], path[1:])
    return []


def _label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def extract_values(response: Response) -> tuple[str, list[tuple[Any, int, int]]]:
    """Return the text of the reply, and its unquoted JSON values with their spans."""
    text = response.tool_arguments or spoken(response)
    return text, _unquoted_values(text, response)


def find_labels(
    path: Sequence[str], values: Sequence[tuple[Any, int, int]]
) -> list[tuple[str, Span]]:
    """Return each label at `path`, with the span of the JSON value that contains it."""
    return [
        (_label(label), (start, end)) for value, start, end in values for label in _at(value, path)
    ]


def _confirm_verdict(verdict: Verdict, text: str, span: Span, slot_count: int) -> Verdict:
    if verdict.pick is None:
        return verdict
    if is_confirmed(text, span, verdict.pick, build_slot_syntax(slot_count), form="object"):
        return verdict
    return NO_VERDICT


def at_path(path: Sequence[str], decode: Decode) -> Read:
    def read(response: Response) -> Verdict:
        text, values = extract_values(response)
        labels = find_labels(path, values)
        if not labels:
            return NO_VERDICT
        verdict = agreed({decode(label, response.slots) for label, _ in labels})
        return _confirm_verdict(verdict, text, labels[-1][1], response.slots)

    return read


def winner_field(response: Response) -> Verdict:
    text, values = extract_values(response)
    mentions = [
        Mention(slot_named(_label(label), response.slots), start, end)
        for value, start, end in values
        if isinstance(value, tuple)
        for key, label in value
        if key.lower() in _WINNER_KEYS
    ]
    if mentions:
        retracted = contradicted(text, mentions[-1], firm=False)
        later = _WINNER.findall(text, mentions[-1].end)
        picks = {m.slot for m in mentions} | {slot_named(each, response.slots) for each in later}
        if retracted:
            return NO_VERDICT
        last_span = mentions[-1].start, mentions[-1].end
        return _confirm_verdict(agreed(picks), text, last_span, response.slots)
    text = _FENCE.sub("", text).strip()
    if (
        response.cut_short
        or any(end - start == len(text) for _, start, end in values)  # Nothing to repair.
        or not text.startswith("{")
        or any(map(_WINNER.search, response.quotable))
    ):
        return NO_VERDICT
    return agreed({slot_named(each, response.slots) for each in _WINNER.findall(text)}, "repaired")
