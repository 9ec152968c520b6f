"""How a verdict is spelled without its label syntax: "B", "the second answer", "2" or "fail"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from judge_harness_prompts.labels import INVALID, TIE, slot_named
from judge_harness_prompts.scale import PASS_FAIL_WORDS

_NUMBER_WORDS = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"
]  # fmt: skip
_NUMBER = r"-?\d{1,9}+(?:[.,]\d{1,20}+)?+"
_ORDINAL_SLOTS = {"first": 0, "former": 0, "second": 1, "latter": 1, "third": 2, "fourth": 3}
_INFLECTIONS = {"passes": "pass", "fails": "fail", "failure": "fail"}
# CJK text has no spaces, so only ASCII characters continue a token.
_TOKEN = r"(?<![A-Za-z0-9/])(?:{})(?![A-Za-z0-9])"
_SLOT_TOKEN = re.compile(
    _TOKEN.format(
        r"[AB] ?(?:>>?|=) ?[AB]|[A-L]|[Tt]ie|TIE|[Dd]raw|(?<=\()[a-l](?=\))"
        rf"|[Tt]he (?:{'|'.join(_ORDINAL_SLOTS)})(?: (?:one|answer|response|assistant))?"
        r"|(?<=nswer )\d|(?<=ssistant )\d|(?<=esponse )\d"
    )
)


@dataclass(frozen=True, slots=True)
class ValueSyntax:
    token_pattern: re.Pattern[str]
    decode: Callable[[str], float | None]
    is_slot: bool = False
    is_numeric: bool = False
    criterion_pattern: re.Pattern[str] | None = None  # The name of the criterion being read.
    other_criteria_pattern: re.Pattern[str] | None = None


@cache
def build_slot_syntax(slot_count: int) -> ValueSyntax:
    @lru_cache(maxsize=256)
    def decode_slot(token: str) -> int | None:
        if token.lower().startswith("the "):
            slot = _ORDINAL_SLOTS[token.split()[1]]
            return slot if slot < slot_count else None
        slot = slot_named(token, slot_count)
        # Without brackets, "C" is more often a language or a multiple-choice option than a tie.
        return None if slot == INVALID or (slot == TIE and len(token) == 1) else slot

    return ValueSyntax(_SLOT_TOKEN, decode_slot, is_slot=True)


def build_score_syntaxes(
    names: Sequence[str], decode: Callable[[str], float | None], choices: Sequence[str]
) -> dict[str, ValueSyntax]:
    """Return a syntax for each criterion in `names`. `choices` are custom pass and fail labels."""

    @lru_cache(maxsize=256)
    def decode_score(token: str) -> float | None:
        word = token.lower()
        if word in _NUMBER_WORDS:
            return decode(str(_NUMBER_WORDS.index(word))) if is_numeric else None
        return decode(_INFLECTIONS.get(word, token))

    is_numeric = not choices and decode("pass") is None
    spellings = _NUMBER_WORDS if is_numeric else [*choices, *PASS_FAIL_WORDS, *_INFLECTIONS]
    tokens = "|".join([_NUMBER, *map(re.escape, spellings)])
    # The lookahead lets the scan skip most characters without trying each alternative.
    initials = re.escape("".join(sorted({spelling[:1] for spelling in spellings})))
    token_pattern = re.compile(rf"(?=[-\d{initials}]){_TOKEN.format(tokens)}", re.IGNORECASE)
    return {
        name: ValueSyntax(
            token_pattern,
            decode_score,
            is_numeric=is_numeric,
            criterion_pattern=_compile_names([name]),
            other_criteria_pattern=_compile_names([other for other in names if other != name]),
        )
        for name in names
    }


def _compile_names(names: Sequence[str]) -> re.Pattern[str] | None:
    """Match any of `names` in lower-case text. Markup removal may have dropped an underscore."""
    if not names:
        return None
    spellings = ("[ _-]?".join(map(re.escape, re.split(r"[\s_-]+", n.lower()))) for n in names)
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(spellings)})(?![a-z0-9])")
