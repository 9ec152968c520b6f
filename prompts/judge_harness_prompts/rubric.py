"""What an answer is scored on, written out with its levels upwards or downwards."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from judge_harness_prompts.scale import Scale

OVERALL = "overall"
# What opens the description of a level: "Score 3:", "3 =", "score3_description:" or "Pass:".
_LEVEL = re.compile(
    r"(?:^[ \t]*(?:[-*] )?|(?<=[.;,:] ))[*\[(]{0,2}(?:(?:score|level|rating)[ _]?)?"
    r"(\d{1,3}|pass|fail)(?:_description| points?| \([^()\n]{1,30}\))?[*\])]{0,2}"
    r"(?: ?[:=]| [-\u2013\u2014] )",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBERED = re.compile(r"^[ \t|*(-]{0,8}(\d{1,3})\*{0,2}(?:[.)][ *]| *\||\t)", re.MULTILINE)
_IN_PROSE = re.compile(
    r"\b(?:score|give|rate|award|assign)(?: it)?(?: an?)? (\d{1,3}|pass|fail)\b(?! ?(?:to|-) ?\d)"
    r"|\b(\d{1,3}|pass|fail)(?: points?)? (?:if|when|means|otherwise)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Criterion:
    name: str = OVERALL
    description: str = ""
    weight: float = 1.0
    levels: Mapping[float, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Rubric:
    scale: Scale
    criteria: Sequence[Criterion] = (Criterion(),)
    is_given: bool = False  # By the user. Otherwise a function may name criteria of its own.

    @property
    def names(self) -> list[str]:
        return [criterion.name for criterion in self.criteria]

    @property
    def weights(self) -> dict[str, float]:
        return {criterion.name: criterion.weight for criterion in self.criteria}

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text(downwards=False).encode()).hexdigest()[:12]

    def reordered(self) -> Rubric:
        return replace(self, criteria=self.criteria[::-1])

    def listed(self, downwards: bool) -> list[str]:
        labels = [self.scale.label(level) for level in self.scale.levels]
        return labels[::-1] if downwards else labels

    def text(self, downwards: bool, own: str = "") -> str:
        """`own` is the item's rubric. It is shown too, and describes the levels if nothing does."""
        parts = [in_order(own, self.scale, downwards)] if own else []
        if self.is_given or not own:
            parts += [self._described(each, downwards, bool(own)) for each in self.criteria]
        return "\n\n".join(filter(None, parts))

    def _described(self, criterion: Criterion, downwards: bool, has_levels: bool) -> str:
        scale = self.scale
        ends = ("It falls short.", "It is acceptable.") if scale.pass_fail else ("Worst.", "Best.")
        levels = criterion.levels or (
            {} if has_levels else dict(zip(scale.bounds, ends, strict=True))
        )
        lines = [f"{scale.label(at)}: {levels[at]}" for at in sorted(levels, reverse=downwards)]
        named = self.is_given and criterion.name != OVERALL
        heading = ": ".join(filter(None, [criterion.name if named else "", criterion.description]))
        return "\n".join(filter(None, [heading, *lines]))


def _marks(text: str, scale: Scale) -> list[tuple[float, int]]:
    found = ((scale.read(match[1]), match.start()) for match in _LEVEL.finditer(text))
    return [(level, start) for level, start in found if level is not None]


def lists_levels(text: str, scale: Scale) -> bool:
    """Whether a text describes two or more levels of the scale."""
    in_prose = {scale.read("".join(groups)) for groups in _IN_PROSE.findall(text)} - {None}
    numbered = set(map(float, _NUMBERED.findall(text)))  # These may be steps, or may be levels.
    if numbered and (min(numbered), max(numbered)) == scale.bounds:
        return True
    return len({level for level, _ in _marks(text, scale)} | in_prose) > 1


def can_be_reordered(text: str, scale: Scale) -> bool:
    """It describes the levels in one plain run, or says nothing of them."""
    levels = [level for level, _ in _marks(text, scale)]
    if len(levels) < 2:
        return not lists_levels(text, scale)
    return levels in (sorted(set(levels)), sorted(set(levels), reverse=True))


def in_order(text: str, scale: Scale, downwards: bool) -> str:
    """A text that cannot be reordered stays as it is, and so does one in that order already."""
    marks = _marks(text, scale)
    if len(marks) < 2 or not can_be_reordered(text, scale):
        return text
    if (marks[0][0] > marks[1][0]) == downwards:
        return text
    starts = [start for _, start in marks]
    entries = [text[start:end] for start, end in pairwise(starts)]
    # The last description ends with its line, unless the others run over several lines too.
    closing = "\n\n" if any("\n" in entry.strip() for entry in entries) else "\n"
    last, gap, rest = text[starts[-1] :].partition(closing)
    between = entries[0][len(entries[0].rstrip()) :]
    turned = between.join(entry.rstrip() for entry in reversed([*entries, last]))
    return text[: starts[0]] + turned + gap + rest
