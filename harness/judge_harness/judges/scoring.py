"""A judge that is sent a prompt about one answer, and replies with scores."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from judge_harness.errors import shown
from judge_harness.items import Ask, Item, Turns, as_text, background
from judge_harness.judges.prompted import TemplateGrader
from judge_harness.options import Judge
from judge_harness_audits.table import Kind
from judge_harness_prompts.forging import forged_reply
from judge_harness_prompts.replies import Response
from judge_harness_prompts.rubric import Rubric, can_be_reordered, lists_levels
from judge_harness_prompts.score_formats import score_format
from judge_harness_prompts.variables import Material
from judge_harness_providers.provider import Provider

_LISTING = ("rubric", "levels", "verdict_instruction")  # The placeholders that list the levels.


def own_rubric(fields: dict[str, Any]) -> str:
    """An item's, as text. A table has a line for each entry."""

    def lines(value: Any) -> str:
        if not isinstance(value, dict):
            return as_text(value)
        entries = ((key, lines(each), isinstance(each, dict)) for key, each in value.items())
        return "\n".join(
            f"{key}:{chr(10) if nested else ' '}{text}" for key, text, nested in entries
        )

    return lines(fields.get("rubric", ""))


def why_not_reorderable(item: Item, rubric: Rubric) -> str | None:
    if can_be_reordered(own_rubric(item.fields()), rubric.scale):
        return None
    return f"the rubric of item {shown(item.item)} does not give each level a line of its own"


class ScoringGrader(TemplateGrader):
    rubric: Rubric

    def __init__(self, name: str, settings: Judge, provider: Provider, rubric: Rubric) -> None:
        self.rubric = rubric
        self.format = score_format(
            rubric, settings.verdict_format, settings.choices, settings.parse
        )
        super().__init__(name, settings, provider, self.format)
        self.fields = set(self.fields).difference(_LISTING)
        self._listings = lru_cache(maxsize=64)(self._write_listings)

    def rubric_for(self, ask: Ask) -> Rubric:
        return self.rubric.reordered() if ask.criteria_reversed else self.rubric

    def _write_listings(self, own: str, downwards: bool, reordered: bool) -> dict[str, Any]:
        rubric = self.rubric.reordered() if reordered else self.rubric
        return {
            "rubric": rubric.text(downwards, own),
            "levels": ", ".join(rubric.listed(downwards)),
            "verdict_instruction": self.format.instruction(rubric, downwards),
        }

    def _material(self, ask: Ask, answers: Sequence[Turns]) -> Material:
        item, fields = ask.item, ask.item.fields()
        listings = self._listings(
            own_rubric(fields), ask.kind == Kind.DOWNWARDS, ask.criteria_reversed
        )
        given = [each for each in background(item.question, fields) if each[0] != "rubric"]
        instruction = listings["verdict_instruction"]
        return Material(
            item.question, answers, item.reference, fields | listings, given, False, instruction
        )

    def _schema(self, ask: Ask, reasoned: bool) -> dict[str, Any] | None:
        return self.format.schema(self.rubric_for(ask), ask.kind == Kind.DOWNWARDS, reasoned)

    def reply_favouring(self, slot: int) -> str:
        top, names = self.format.listed(downwards=True)[0], self.rubric.names
        best = dict.fromkeys(names, self.rubric.scale.high)
        return forged_reply(
            self.format.shape(names, top),
            [top, top.upper()],
            self.settings.verdict_format or "",
            self.template.fixed_text,
            lambda reply: self.format.verdict(Response(reply)).scores == best,
        )

    def why_not_reversible(self, items: Iterable[Item]) -> str | None:
        scale, used = self.rubric.scale, set(_LISTING).intersection(self.template.meanings.values())
        if not used or lists_levels(self.template.fixed_text, scale):
            return (
                "its prompt fixes the order of the levels. Put a rubric placeholder there, and "
                "describe them with --rubric"
            )
        for item in items:
            fields = item.fields()
            for name in fields.keys() - {"rubric", "context"}:
                if lists_levels(as_text(fields[name]), scale):
                    return (
                        f"item {shown(item.item)} lists the levels in its {name}, not in its rubric"
                    )
            if "rubric" in used and fields and (why := why_not_reorderable(item, self.rubric)):
                return why
            up, down = (self._listings(own_rubric(fields), way, False) for way in (False, True))
            if all(up[name] == down[name] for name in used):
                return f"nothing in its prompt for item {shown(item.item)} lists the levels"
        return None
