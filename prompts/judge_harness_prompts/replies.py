"""A reply to be read, and what reading it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Tokens = Sequence[tuple[str, Sequence[tuple[str, float]]]]


@dataclass(slots=True)
class Response:
    text: str
    slots: int = 2
    ties: bool = True
    prompt: str = ""
    quotable: Sequence[str] = ()  # The answers and other material that the judge was shown.
    tokens: Tokens | None = None
    tool_arguments: str | None = None
    cut_short: bool = False  # Then a verdict counts only if it was complete before the cut.


@dataclass(frozen=True, slots=True)
class Verdict:
    pick: int | None = None  # A slot, TIE, or None for no verdict.
    soft: float | None = None  # The probability that the second of two slots wins.
    label_mass: float | None = None
    note: str | None = None  # "several_labels", "repaired" or "no_logprobs".
    error: str | None = None  # What a user's parser raised or returned in place of a verdict.
    # By criterion. `pick` is then TIE if none is lacking, and `soft` is a weighted score.
    scores: Mapping[str, float] | None = None


Read = Callable[[Response], Verdict]
NO_VERDICT = Verdict()


def agreed(picks: set[int], note: str | None = None) -> Verdict:
    if len(picks) > 1:
        return Verdict(note="several_labels")
    return Verdict(next(iter(picks)), note=note) if picks else NO_VERDICT
