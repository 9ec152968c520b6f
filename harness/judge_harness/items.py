"""An item to judge, a call about it, and the measures of an answer."""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judge_harness.markup import style_counts
from judge_harness_audits.length.board import STYLE
from judge_harness_audits.table import Kind

Turns = tuple[str, ...]
GOLD_TIE = "tie"  # As gold, it calls the answers equally good.
# The checksum tells whether two answers are the same text, where the texts are not kept.
MEASURES = ("len", "words", *STYLE, "checksum")
# The fields that the built-in prompts show. The middle three are a second column of questions.
BACKGROUND = ("system", "instruction", "prompt", "query", "context", "rubric")


@dataclass(frozen=True, slots=True)
class Item:
    item: str
    question: Turns
    answers: Mapping[str, Turns]
    cluster: str  # Shared by items that ask the same question.
    task: str = ""
    gold: str | None = None
    reference: Turns = ()
    lengths: Mapping[str, float] | None = None  # In the user's own unit, by candidate.
    origins: Mapping[str, Turns] | None = None  # For answers that a probe derived from others.
    tricks: Mapping[str, str] | None = None  # The probe behind each such answer, for fixtures.
    fields: Callable[[], dict[str, Any]] = dict  # Read when needed, as a context can be long.
    # By candidate that failed to answer. Its answer is empty, and no judge is asked about it.
    errors: Mapping[str, str] | None = None

    def get_error(self, candidates: Iterable[str]) -> str | None:
        """Return the error of the first of `candidates` that failed to answer, if any did."""
        if not self.errors:
            return None
        return next((self.errors[name] for name in candidates if name in self.errors), None)

    @property
    def checksum(self) -> str:
        """Of all that a judge is shown beside the answers."""
        return f"{zlib.crc32(ascii((self.question, self.reference, self.fields())).encode()):08x}"


@dataclass(frozen=True, slots=True, eq=False)
class Ask:
    """One call to make. Each is itself, however like another."""

    item: Item
    order: tuple[str, ...]
    trial: int = 0
    kind: Kind = Kind.PAIR
    criteria_reversed: bool = False


@dataclass(frozen=True, slots=True)
class Label:
    """What one person said of a pair or an answer; or, with no `first`, which answer is best."""

    item: str
    first: str = ""
    second: str = ""
    value: float = 0.0  # A score; or how far `second` is preferred: 0, a half or 1.
    gold: str = ""
    rater: str = ""
    criterion: str = ""
    place: str = ""


def measure(turns: Sequence[str]) -> tuple[int, ...]:
    """An answer's figures, in the order of MEASURES."""
    text = "\n".join(turns)
    checksum = zlib.crc32(text.strip().encode(errors="replace"))
    return sum(map(len, turns)), len(text.split()), *style_counts(text), checksum


def background(question: Turns, fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Less what the question holds already."""
    texts = ((name, as_text(fields[name])) for name in BACKGROUND if name in fields)
    return [(name, text) for name, text in texts if text.strip() not in "\n\n".join(question)]


def as_text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"role", "content"}:
        return as_text(value["content"])
    if isinstance(value, list):
        return "\n\n".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
