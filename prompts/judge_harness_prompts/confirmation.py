"""The last check on a selected label, shared by pairs, lists and scores.

It can reject a label but never selects another, so it can only turn a verdict into no verdict.
"""

import re
from collections.abc import Sequence
from typing import Literal

from judge_harness_prompts import blocks, conflicts, sentences
from judge_harness_prompts import vocabulary as words
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.sentences import Context, Position
from judge_harness_prompts.value_syntax import ValueSyntax

# "token": the label is a value. It needs an affirmation, unless it is in the last sentence.
# "statement": it asserts a verdict itself, as [[A>B]] does.
# "object": it is JSON, and has no sentence.
LabelForm = Literal["token", "statement", "object"]
Span = tuple[int, int]

_STANDARD_PREFIX = re.compile(
    rf"[ *#]*+(?:(?:my )?(?:final )?{words.ANY_RESULT_NOUN}(?: ?[:\uff1a]| is:?)[ *]*+)?"
)
_LINE_END = re.compile(r"[.*]{0,3}(?:\n|\Z)")
_LABEL_LINES = re.compile(r"[.*]{0,3}(?:\n[\w -]{1,40}+: \[\[[^\]\n]{1,24}+\]\])*+")
_MAX_BLOCK_DEPTH = 8  # Each enclosing block costs a scan of the reply.


def is_confirmed(
    text: str,
    span: Span,
    value: float,
    syntax: ValueSyntax,
    competing_spans: Sequence[Span] = (),
    form: LabelForm = "token",
) -> bool:
    """Whether the label at `span`, which decodes to `value`, is the final verdict of `text`.

    `competing_spans` are the spans of the labels that decode to another value.
    """
    start, end = span
    if end - start == len(text):
        return True
    position = Position.STANDALONE
    if _is_standard_line(text, start, end, syntax):
        if _may_skip_remaining_checks(text, end):
            return True
    elif form != "object":
        position = _get_position(text, span, value, syntax, form)
    if position in (Position.REJECTED, Position.UNRECOGNIZED):
        return False
    if position is Position.UNQUALIFIED and (
        competing_spans or not sentences.is_in_last_sentence(text, end)
    ):
        return False
    enclosing_blocks = blocks.find_blocks(text, start, end)
    if _is_in_draft(text, enclosing_blocks, syntax, competing_spans, form):
        return False
    is_indirect = bool(enclosing_blocks) or position is not Position.STANDALONE
    if is_indirect and conflicts.has_earlier_conflict(text, start, value, syntax):
        return False
    return end == len(text) or not conflicts.has_later_conflict(text, end, value, syntax)


def _is_standard_line(text: str, start: int, end: int, syntax: ValueSyntax) -> bool:
    """The fast path: the label ends its line, alone in its sentence or after a known heading."""
    if not _LINE_END.match(text, end):
        return False
    previous_lines, _, line = text[:start].rpartition("\n")
    if line.startswith(">") or (not line and previous_lines.endswith(":")):
        return False
    prefix = line.rpartition(". ")[2].lower()
    criterion = syntax.criterion_pattern
    if criterion and prefix.endswith(": ") and criterion.fullmatch(prefix[:-2]):
        return True
    return _STANDARD_PREFIX.fullmatch(prefix) is not None


def _may_skip_remaining_checks(text: str, end: int) -> bool:
    """Whether no tag can enclose the label, and only "name: [[label]]" lines follow `end`."""
    return "<" not in text and _LABEL_LINES.fullmatch(text, end) is not None


def _get_position(
    text: str, span: Span, value: float, syntax: ValueSyntax, form: LabelForm
) -> Position:
    start, end = span
    # The label "Choice: A" includes its own heading.
    start = max(start, text.rfind(":", start, end) + 1)
    context = sentences.get_context(text, start, end)
    # A criterion's name acts as the noun "score", even if it is "no errors" or "draft".
    for pattern in (syntax.criterion_pattern, syntax.other_criteria_pattern):
        if pattern:
            context = Context(
                pattern.sub("score", context.before), pattern.sub("score", context.after)
            )
    kind: sentences.ValueKind = "other_score"
    if syntax.is_slot:
        kind = "tie" if value == TIE else "slot"
    elif syntax.is_numeric and syntax.decode(f"{value + 1:g}") is not None:
        kind = "partial_score"
    position = sentences.classify_position(context, kind)
    if position in (Position.UNQUALIFIED, Position.UNRECOGNIZED) and form == "statement":
        # An English negation would have been recognized.
        sentence = f"{context.before} {context.after}".lower()
        if sentences.ENGLISH_WORD.search(sentence):
            return Position.ASSERTED
    return position


def _is_in_draft(
    text: str,
    enclosing_blocks: Sequence[blocks.Block],
    syntax: ValueSyntax,
    competing_spans: Sequence[Span],
    form: LabelForm,
) -> bool:
    if len(enclosing_blocks) > _MAX_BLOCK_DEPTH:
        return True
    for block in enclosing_blocks:
        if blocks.has_verdict_name(block, syntax.criterion_pattern):
            continue
        if form == "object" and block.kind == "fence" and block.name in ("", "json"):
            continue
        if blocks.may_be_draft(text, block):
            return True
        if any(not block.start <= start < block.end for start, _ in competing_spans):
            return True
    return False
