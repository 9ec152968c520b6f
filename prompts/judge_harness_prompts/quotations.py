"""Finds the labels that a judge may only be quoting from the answers that it was shown."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence

from judge_harness_prompts.reasoning import holds_a_tag
from judge_harness_prompts.substring_search import SearchLimitError, SubstringSearch
from judge_harness_prompts.wording import VERDICT_WORD

_NEARBY, _SHARED = 60, 6  # Characters: how far to look, and how many must match an answer's.
_ENDS_A_SENTENCE = re.compile(r"(?:\A|[.!?\u3002\uff01\uff1f][\"')*]*)\s*\Z")
_HEADING = re.compile(rf"\b(?:(?:my |the )?final |my |the )?{VERDICT_WORD}(?: is)?[\s:*]*\Z", re.I)
_OPENING_QUOTES = tuple("\"'\u201c\u2018\u300c`")
_LINE_END = re.compile(r"[ .*]*+(?:\n|\Z)")


def _squeezed(text: str) -> str:
    bare = re.sub(r"[\s*_`\"'\\\u200b-\u200f\u2060\ufeff\u00ad]+", "", text).lower()
    return bare.replace("[[answer", "[[").replace("[[assistant", "[[")


class Quotations:
    def __init__(self, quotable: Sequence[str], pattern: re.Pattern[str]) -> None:
        # A judge may tidy what it quotes, so double brackets count even where they are no label.
        bracketed = pattern.pattern.startswith(r"\[\[")
        self._sources = [
            _squeezed(each)
            for each in quotable
            if ("[" in each and "[[" in each if bracketed else pattern.search(each))
        ]
        self._search = SubstringSearch(self._sources)
        # A reply is cut at its last reasoning tag, which if quoted takes the context with it.
        self.context_is_lost = bool(self._sources) and holds_a_tag(quotable)

    def filter_unquoted[T](
        self, text: str, items: Iterable[T], get_span: Callable[[T], tuple[int, int]]
    ) -> list[T]:
        """Return the `items` whose span in `text` cannot be a quotation from an answer.

        The result is empty if the search limit is exceeded: a subset could give a wrong verdict.
        """
        if not self._sources:
            return list(items)
        layout = _ReplyLayout(text)
        try:
            return [item for item in items if not self._may_be_quoted(layout, *get_span(item))]
        except SearchLimitError:
            return []

    def _may_be_quoted(self, layout: _ReplyLayout, start: int, end: int) -> bool:
        """A label that an answer contains counts only if it is standalone in a new context."""
        text = layout.text
        label = _squeezed(text[start:end])
        sources = self._search.find_texts(label)
        if not sources:
            return False
        if self.context_is_lost or not layout.is_standalone(start, end):
            return True
        prefix = _squeezed(text[max(start - _NEARBY, 0) : start])
        suffix = _squeezed(text[end : end + _NEARBY])
        if len(prefix) >= _SHARED and self._search.find_texts(prefix[-_SHARED:] + label):
            return True
        if len(suffix) >= _SHARED and self._search.find_texts(label + suffix[:_SHARED]):
            return True
        return any(source in prefix + label + suffix for source in sources)


class _ReplyLayout:
    """Delimiter indexes of a reply, computed once so that no label rescans the reply."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._fence_ends = [match.end() for match in re.finditer("```", text)]
        self._quote_ends = [match.end() for match in re.finditer('"', text)]
        self._content_end = len(text.rstrip(" .*`\n"))

    def is_standalone(self, start: int, end: int) -> bool:
        """Whether the span is the first or last sentence, ends its line and is not quoted."""
        text = self.text
        if not _LINE_END.match(text, end):
            return False
        if bisect_right(self._fence_ends, start) % 2 or bisect_right(self._quote_ends, start) % 2:
            return False
        line = text[text.rfind("\n", 0, start) + 1 : start].strip()
        if line.startswith(">") or line.endswith(_OPENING_QUOTES):
            return False
        prefix = _HEADING.sub("", text[max(start - 2 * _NEARBY, 0) : start]).rstrip(" *#")
        if prefix.strip() and end < self._content_end:
            return False
        return bool(_ENDS_A_SENTENCE.search(prefix))
