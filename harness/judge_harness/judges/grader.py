"""The one interface of every kind of judge."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any

from judge_harness.items import Ask, Item
from judge_harness.options import Judge
from judge_harness_prompts.formats import BRACKETS
from judge_harness_prompts.replies import Verdict
from judge_harness_prompts.rubric import Rubric
from judge_harness_providers.messages import Reply, Request
from judge_harness_providers.provider import Provider
from judge_harness_providers.secrets import masked_body


class Grader(ABC):
    """Makes a request, which its provider answers, and reads the reply.

    Reading stands apart from sending, so that a mended parser costs no new calls.
    """

    fields: Collection[str] = ()  # Of an item, that it needs beside the question and answers.
    turns_shown: tuple[int, ...] | None = None  # None for all.
    rubric: Rubric | None = None  # If it scores one answer at a time.
    likely_reply_tokens = 300  # For a dry run's guess.

    def __init__(self, name: str, settings: Judge, provider: Provider) -> None:
        self.name, self.settings, self.provider = name, settings, provider

    @abstractmethod
    def request(self, ask: Ask) -> Request:
        """What is sent, cached and recorded."""

    @abstractmethod
    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict: ...

    @abstractmethod
    def check(self, item: Item, slots: int, question_fields: Collection[str]) -> None:
        """Refuse, before any call, an item that could not be judged with so many answers."""

    def reply_favouring(self, slot: int) -> str:
        """What it would write for the answer in this slot to win, or to get the top score."""
        if self.rubric:
            return f"[[{self.rubric.scale.label(self.rubric.scale.high)}]]"
        return BRACKETS.labels(2)[slot]

    def why_not_reversible(self, items: Iterable[Item]) -> str | None:
        """What keeps the levels from being listed the other way round, if anything does."""
        return "it is shown no levels"

    def describe(self) -> dict[str, Any]:
        """Its settings, fit to store."""
        settings, rubric = self.settings, self.rubric
        return {
            "spec": settings.spec or "a Python function",
            **self.provider.describe(),
            "temperature": settings.temperature,
            "max_tokens": settings.max_tokens,
            "extra_body": masked_body(settings.extra_body),
        } | ({"scale": str(rubric.scale), "rubric": rubric.digest} if rubric else {})
