"""The ways in which people and tools write a verdict. Every layout reads them alike."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from judge_harness.errors import shown
from judge_harness.readers.files import cells

SLOTS = ("first", "second", "tie")
_PREFIX = "(?:model|answer|response|assistant|output)"
_SPELLINGS = {
    "first": rf"first|left|{_PREFIX}?a(?:wins|isbetter)?|a>>?b|b<<?a",
    "second": rf"second|right|{_PREFIX}?b(?:wins|isbetter)?|b>>?a|a<<?b",
    "tie": r"tie(?:bothbad|inconsistent)?|tied|draw|equal|same|neither|both(?:bad|good)?|a=b|b=a",
}


@lru_cache(maxsize=1024)
def slot_spelt(word: str) -> str | None:
    bare = re.sub(r"[\s_()\[\]*-]+", "", word.lower())
    return next((slot for slot, forms in _SPELLINGS.items() if re.fullmatch(forms, bare)), None)


def verdict(value: Any, names: Sequence[Any] = (), choices: Sequence[str] = ()) -> str | None:
    """`names` are the two candidates' in their slots, and `choices` the user's own labels."""
    word = cells.name(value).casefold()
    for label, slot in zip(choices, SLOTS, strict=False):
        if word == label.casefold():
            return slot
    if word in SLOTS:  # Whatever the candidates are called.
        return word
    if word in ("0", "1", "2"):  # A slot, counted from 0 or from 1, as likely as a name.
        names = ()
    if cells.blank(value) or word == "error":
        return None
    named = {
        s for name, s in zip(names, SLOTS, strict=False) if cells.name(name).casefold() == word
    }
    meanings = named | {slot_spelt(word)} - {None}
    if len(meanings) > 1:
        raise ValueError(f"{shown(value)} names both a slot and a candidate: write first or second")
    if not meanings:
        raise ValueError(
            f"{shown(value)} is unknown: write first, second, tie or the winner's name, or leave "
            "it empty. Name other labels, such as numbers, with `--choices 1,2,0`"
        )
    return meanings.pop()
