"""Which slot a label names: in the usual spellings, or in a judge's own."""

import re
from collections.abc import Callable, Sequence

from judge_harness_prompts.errors import PromptError

TIE = -1
INVALID = -2  # A label that names no slot on offer.
MOST_SLOTS = 12
MARKUP = " \t\r\n*[]()\"'`.:#"

Decode = Callable[[str, int], int]  # From a label and the number of slots to a slot.

_WORDS = {"first": 0, "second": 1, "tie": TIE, "draw": TIE, "equal": TIE, "a=b": TIE, "b=a": TIE}
_LABEL = re.compile(
    r"(?:(?:answer|assistant|response|output|model)_?)?\(?([a-z]|\d\d?)\)?(>>?[ab])?"
)


def slot_named(label: str, slots: int) -> int:
    """The slot that a bare label such as `B`, `2`, `first` or `A>>B` names."""
    label = re.sub(r"[\s\"'`*\[\]]", "", label).lower().rstrip(".")
    if label in _WORDS:
        return _WORDS[label]
    found = _LABEL.fullmatch(label)
    if not found or (found[2] and {found[1], found[2][-1]} != {"a", "b"}):
        return INVALID
    if found[1] == "c" and slots == 2:
        return TIE
    slot = int(found[1]) - 1 if found[1].isdigit() else ord(found[1]) - ord("a")
    return slot if 0 <= slot < slots else INVALID


def slot_of_letter(token: str, slots: int) -> int:
    """Stricter, for one token: a small "a" is an article, and "C" may begin any word."""
    token = token.strip(MARKUP)
    if token.lower() == "tie":
        return TIE
    slot = ord(token) - ord("A") if len(token) == 1 else INVALID
    return slot if 0 <= slot < slots else INVALID


class Choices:
    """A judge's own labels for the first answer, the second, and perhaps a tie."""

    def __init__(self, labels: Sequence[str]) -> None:
        if not 2 <= len(set(labels)) == len(labels) <= 3:
            raise PromptError("--choices takes two or three different labels: FIRST,SECOND[,TIE]")
        self.pair = labels[0], labels[1]
        self.tie = labels[2] if len(labels) == 3 else None
        # Markup and letter case are ignored, unless they are all that tells two labels apart.
        forms: list[Callable[[str], str]] = [
            lambda label: label.strip(MARKUP).casefold(),
            lambda label: label.strip(MARKUP),
            str.strip,
        ]
        self._form = next(
            (form for form in forms if len(set(map(form, labels)) - {""}) == len(labels)), str
        )
        self._slots = dict(zip(map(self._form, labels), (0, 1, TIE), strict=False))

    def slot(self, label: str, slots: int = 2) -> int:
        return self._slots.get(self._form(label), INVALID)
