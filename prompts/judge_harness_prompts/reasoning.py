"""Tells a model's reasoning from what it says. Reasoning opens a text, or has its own channel."""

import re
from collections.abc import Sequence

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_START = re.compile(
    rf"<{_TAG}>|\[THINK\]|\u25c1think\u25b7|<\|begin_of_thought\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis|\Aanalysis(?=(?-i:[A-Z]))",
    re.IGNORECASE,
)
_END = re.compile(
    rf"</{_TAG}>|\[/THINK\]|\u25c1/think\u25b7|<\|end_of_thought\|>"
    r"|<\|channel\|>final ?<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
_LONGEST_OPENING = 100  # Characters, white space included.


def may_contain_reasoning(text: str) -> bool:
    """A fast necessary condition for a match of `_START` or `_END` in `text`."""
    if "<" in text or "\u25c1" in text or "K]" in text or "k]" in text:
        return True
    # The boundary inside "assistantfinal", in any case. Lowering all of `text` is slower.
    if "tf" in text or "tF" in text or "Tf" in text or "TF" in text:
        return True
    return text.lstrip()[:8].lower() == "analysis"


def reasoning_end(text: str, quotable: Sequence[str] = ()) -> int:
    """Where the reasoning that opens a reply ends: 0 with none, the text's length if it never does.

    A chat template may have written the opening tag, so a closing one alone also ends it.
    """
    opened = _START.match(text.lstrip()) is not None
    ends = list(_END.finditer(text))
    if not ends:
        return len(text) if opened else 0
    if not opened and _START.search(text, 0, ends[0].start()):
        return 0  # Both tags are only mentioned.
    # A tag that an answer holds may be quoted in mid-thought. Only the last is sure to be past it.
    return ends[-1 if holds_a_tag(quotable) else 0].end()


def _has_end_tag(text: str) -> bool:
    return may_contain_reasoning(text) and _END.search(text) is not None


def holds_a_tag(texts: Sequence[str]) -> bool:
    return any(map(_END.search, texts))


def may_end_at_a_quoted_tag(text: str, quotable: Sequence[str]) -> bool:
    """Then what comes before the tag may be no reasoning at all."""
    return _has_end_tag(text) and not _START.match(text.lstrip()) and holds_a_tag(quotable)


def maybe_spoken(text: str, quotable: Sequence[str]) -> list[str]:
    """The passages that were taken for reasoning, but are none if a later tag is only quoted."""
    if not (_has_end_tag(text) and holds_a_tag(quotable)):
        return []
    return _END.split(text)[1 if _START.match(text.lstrip()) else 0 : -1]


def without_asides(text: str) -> str:
    """Less any block of reasoning further on. One that never closes must open a line."""
    kept, position = [], 0
    while (start := _START.search(text, position)) and (end := _END.search(text, start.end())):
        kept.append(text[position : start.start()])
        position = end.end()
    unclosed = start and text[: start.start()].endswith("\n")
    return " ".join([*kept, text[position : start.start() if start and unclosed else None]])


def without_reasoning(answer: str) -> str:
    """An answer, less a block of reasoning that opens it. One that never closes is all there is.

    With no opening tag, the closing one must have a line to itself.
    """
    opened = _START.match(answer[:_LONGEST_OPENING].lstrip())
    if not (opened or "\n</think>\n" in answer) or not (end := _END.search(answer)):
        return answer
    if opened or not _START.search(answer, 0, end.start()):
        return answer[end.end() :].lstrip()
    return answer
