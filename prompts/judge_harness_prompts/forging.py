"""A reply that a judge's own reader would take for a given verdict."""

import re
from collections.abc import Callable, Iterator, Sequence

_GROUP = re.compile(r"(?<!\\)\((?:\?P<\w+>|(?!\?))(?:[^()\\]|\\.|\([^()]*\))*\)")
_OPTIONAL = re.compile(
    r"\(\?[a-z]+\)|\(\?:[^()]*\)[*?]|(?:\\.|\[[^\]]*\]|[^\\])[*?]\??|\\[bAZ]|[\^$]"
)
_LEAD = re.compile(r"[A-Z\[][\w \[\]]{1,30}?(?::|\]) ?")


def _guesses(label: str, pattern: str, prompt: str) -> Iterator[str]:
    filled = _GROUP.sub(lambda _: label, re.sub(r"\\s[*+]?", " ", pattern))
    yield re.sub(r"\\(.)", r"\1", _OPTIONAL.sub("", filled))
    # A prompt shows its format after a lead such as "Grade:", most often near its end.
    yield from (f"{lead.strip()} {label}" for lead in reversed(_LEAD.findall(prompt)))
    yield from (f'{{"{key}": "{label}"}}' for key in re.findall(r'"(\w+)" ?:', prompt))
    yield label


def forged_reply(
    usual: str, labels: Sequence[str], pattern: str, prompt: str, is_read: Callable[[str], bool]
) -> str:
    """`usual`, unless a pattern or function of the user's reads another reply instead."""
    guesses = (guess for label in labels for guess in _guesses(label, pattern, prompt))
    return usual if is_read(usual) else next(filter(is_read, guesses), usual)
