"""A judge that is the user's own function of a question and its answers."""

import json
import math
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from judge_harness.errors import InputError, shown
from judge_harness.items import Ask, Item
from judge_harness.judges.grader import Grader
from judge_harness.judges.scoring import own_rubric, why_not_reorderable
from judge_harness.options import Judge
from judge_harness_audits.table import Kind
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.reading import from_chance, from_word
from judge_harness_prompts.replies import NO_VERDICT, Verdict
from judge_harness_prompts.rubric import Rubric
from judge_harness_prompts.score_reading import from_returned
from judge_harness_prompts.variables import field_name, join_turns
from judge_harness_providers.function import CompareProvider, parameters
from judge_harness_providers.messages import Reply, Request


class CodeGrader(Grader):
    likely_reply_tokens = CompareProvider.LONGEST_VERDICT
    takes: tuple[str, ...]  # The function's first parameters.

    def __init__(self, name: str, settings: Judge, provider: CompareProvider) -> None:
        super().__init__(name, settings, provider)
        function = provider.code.function
        declared = parameters(function)
        positional = [p for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        open_ended = not declared or any(p.kind == p.VAR_POSITIONAL for p in declared)
        if len(positional) < len(self.takes) and not open_ended:
            raise InputError(f"the function of {name} must take ({', '.join(self.takes)})")
        bound = function.keywords if isinstance(function, partial) else {}
        extra = positional[len(self.takes) :] + [p for p in declared if p.kind == p.KEYWORD_ONLY]
        self._parameters = {field_name(p.name): p for p in extra if p.name not in bound}
        self.fields = self._parameters.keys()

    def _present(self, ask: Ask) -> dict[str, Any]:
        item = ask.item
        return item.fields() | ({"reference": join_turns(item.reference)} if item.reference else {})

    def _named_fields(self, ask: Ask) -> dict[str, Any]:
        present = self._present(ask)
        return {p.name: present[field] for field, p in self._parameters.items() if field in present}

    def request(self, ask: Ask) -> Request:
        item = ask.item
        arguments = {
            "question": join_turns(item.question),
            "answers": [join_turns(item.answers[name]) for name in ask.order],
            "fields": self._named_fields(ask),
        }
        return Request(trial=ask.trial, arguments=arguments)

    def check(self, item: Item, slots: int, question_fields: Collection[str]) -> None:
        present = self._named_fields(Ask(item, ()))
        for each in self._parameters.values():
            if each.default is each.empty and each.name not in present:
                raise InputError(
                    f"item {shown(item.item)} has no field {each.name!r}, which {self.name} "
                    "takes: add it, or give that parameter a default"
                )


def _returned(reply: Reply) -> Any:
    try:
        return json.loads(reply.text)
    except ValueError:
        return reply.text


class CompareGrader(CodeGrader):
    takes = ("question", "a", "b")

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        returned = _returned(reply)
        is_number = isinstance(returned, int | float)
        verdict = from_chance(returned) if is_number else from_word(returned, "compare")
        return NO_VERDICT if verdict.pick == TIE and not self.settings.ties else verdict

    def check(self, item: Item, slots: int, question_fields: Collection[str]) -> None:
        if slots != 2:
            raise InputError(f"{self.name} compares two answers, so it cannot judge a list")
        super().check(item, slots, question_fields)


class HigherScoreGrader(CodeGrader):
    """A score function where answers are compared. A dict of scores counts as its mean."""

    takes = ("question", "answer")

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        scores = []
        for returned in _returned(reply):
            parts = list(returned.values()) if isinstance(returned, dict) else [returned]
            if not (parts and all(isinstance(p, int | float) and math.isfinite(p) for p in parts)):
                return Verdict(error=f"the score function returned {returned!r:.60}, not a number")
            scores.append(sum(parts) / len(parts))
        if scores.count(max(scores)) == 1:
            return Verdict(scores.index(max(scores)))
        return Verdict(TIE) if self.settings.ties else NO_VERDICT


class ScoreGrader(CodeGrader):
    """A function that names `rubric` as a parameter gets it as text, in either order."""

    takes = ("question", "answer")
    rubric: Rubric

    def __init__(self, name: str, settings: Judge, provider: CompareProvider, rubric: Rubric):
        super().__init__(name, settings, provider)
        self.rubric = rubric

    def _present(self, ask: Ask) -> dict[str, Any]:
        present = super()._present(ask)
        if "rubric" not in self.fields or not (self.rubric.is_given or "rubric" in present):
            return present
        rubric = self.rubric.reordered() if ask.criteria_reversed else self.rubric
        if not rubric.is_given and not isinstance(present["rubric"], str):
            return present
        return present | {"rubric": rubric.text(ask.kind == Kind.DOWNWARDS, own_rubric(present))}

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        return from_returned(self.rubric, _returned(reply), "score")

    def why_not_reversible(self, items: Iterable[Item]) -> str | None:
        for item in items:
            up, down = (Ask(item, (), kind=kind) for kind in (Kind.UPWARDS, Kind.DOWNWARDS))
            if self._named_fields(up) == self._named_fields(down):
                return "it is code that is shown no rubric with levels"
            if why := why_not_reorderable(item, self.rubric):
                return why
        return None
