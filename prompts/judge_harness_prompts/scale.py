"""The scale that single answers are scored on."""

import re
from dataclasses import dataclass
from typing import Self

from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.labels import MARKUP

NUMBER = r"-?\d{1,9}(?:[.,]\d{1,20})?"
PASS_FAIL_WORDS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "correct"), 1.0),
    **dict.fromkeys(("fail", "failed", "false", "no", "incorrect"), 0.0),
}
_MOST_LISTED = 11
_RANGE = re.compile(rf"({NUMBER}) *(?:-|\u2013|to|\.\.|:) *({NUMBER})")
_SCORE = re.compile(rf"({NUMBER})(?: ?(?:/|out of) ?({NUMBER}))?")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    pass_fail: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        spelt = text.strip().lower()
        if re.fullmatch(r"pass[-_/ ]?fail", spelt):
            return cls(0.0, 1.0, pass_fail=True)
        found = _RANGE.fullmatch(spelt)
        if not found or _number(found[1]) >= _number(found[2]):
            raise PromptError(
                f"the scale {text[:40]!r} is neither LOW-HIGH, as in 1-5, nor pass-fail"
            )
        return cls(_number(found[1]), _number(found[2]))

    def __str__(self) -> str:
        return "pass-fail" if self.pass_fail else f"{self.low:g}-{self.high:g}"

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def is_discrete(self) -> bool:
        """Whether a prompt can list every level. From 0 to 1, a score is a fraction."""
        whole = self.low.is_integer() and self.high.is_integer()
        return self.pass_fail or (whole and 1 < self.high - self.low < _MOST_LISTED)

    @property
    def levels(self) -> list[float]:
        """Upwards. A scale that is not discrete has its two ends."""
        if not self.is_discrete:
            return [self.low, self.high]
        return [float(level) for level in range(int(self.low), int(self.high) + 1)]

    def label(self, level: float) -> str:
        return ("fail", "pass")[int(level)] if self.pass_fail else f"{level:g}"

    def holds(self, score: float) -> bool:
        return self.low <= score <= self.high

    def read(self, label: str) -> float | None:
        """The score that a bare label such as `4`, `4/5` or `PASS` gives, if it is on the scale."""
        label = label.lstrip(MARKUP.replace(".", "")).rstrip(MARKUP).lower().replace("\u2212", "-")
        if self.bounds == (0, 1) and label in PASS_FAIL_WORDS:
            return PASS_FAIL_WORDS[label]
        found = _SCORE.fullmatch(re.sub(r"^\.(?=\d)", "0.", label))
        if not found or (found[2] and _number(found[2]) != self.high):
            return None
        score = _number(found[1])
        return score if (score in self.levels if self.pass_fail else self.holds(score)) else None
