"""A judge that is sent a prompt: a model behind a server, or a function from prompt to reply."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, shown
from judge_harness.items import Ask, Item, Turns, background
from judge_harness.judges.grader import Grader
from judge_harness.options import Judge
from judge_harness.readers.files.text import MIB, read_text
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.forging import forged_reply
from judge_harness_prompts.formats import VerdictFormat, verdict_format
from judge_harness_prompts.replies import Response, Verdict
from judge_harness_prompts.score_formats import ScoreFormat
from judge_harness_prompts.template import BUILT_IN, Template, built_in
from judge_harness_prompts.variables import Material
from judge_harness_providers.messages import Reply, Request
from judge_harness_providers.provider import Provider

_BARE_VERDICT_TOKENS = 5


class TemplateGrader(Grader):
    """What the judges of several answers and of one have in common."""

    def __init__(
        self, name: str, settings: Judge, provider: Provider, form: VerdictFormat | ScoreFormat
    ) -> None:
        super().__init__(name, settings, provider)
        self._form = form
        self.template = _template(settings, form.terse, single=isinstance(form, ScoreFormat))
        self.fields, self.turns_shown = self.template.fields, self.template.turns_shown
        if form.terse or self.template.name == "direct":
            self.likely_reply_tokens = _BARE_VERDICT_TOKENS
        self._checked_shapes: set[object] = set()

    @abstractmethod
    def _material(self, ask: Ask, answers: Sequence[Turns]) -> Material: ...

    @abstractmethod
    def _schema(self, ask: Ask, reasoned: bool) -> dict[str, Any] | None: ...

    def request(self, ask: Ask) -> Request:
        material = self._material(ask, [ask.item.answers[name] for name in ask.order])
        return Request(
            self.template.render(material),
            ask.trial,
            schema=self._schema(ask, reasoned=self.template.name != "direct"),
            logprobs=self._form.logprobs,
            quotable=[
                *chain(*material.answers, material.question, material.reference),
                *(text for _, text in material.background),
            ],
        )

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        return self._form.verdict(
            Response(
                reply.text,
                len(ask.order),
                self.settings.ties,
                request.text,
                request.quotable,
                reply.tokens,
                reply.tool_arguments,
                cut_short=reply.finish == "length",
            )
        )

    def check(self, item: Item, slots: int, question_fields: Collection[str]) -> None:
        # Without fields, items of one shape fill a template alike.
        shape = (slots, len(item.question), len(item.reference))
        if self.fields or shape not in self._checked_shapes:
            self._checked_shapes.add(shape)
            material = self._material(Ask(item, ()), [item.question] * slots)
            try:
                self.template.check_leftovers(material.fields)
                self.template.check(material, question_fields)
            except PromptError as error:
                raise InputError(f"item {shown(item.item)}: {error}") from None

    def describe(self) -> dict[str, Any]:
        settings = self.settings
        own = {"var": dict(settings.var), "choices": list(settings.choices)}
        return (
            super().describe()
            | {"prompt": Path(self.template.name).name, "prompt_digest": self.template.digest}
            | {"verdict_format": settings.verdict_format or "brackets", "ties": settings.ties}
            | {name: value for name, value in own.items() if value}
        )


class PromptedGrader(TemplateGrader):
    def __init__(self, name: str, settings: Judge, provider: Provider) -> None:
        self.format = verdict_format(settings.verdict_format, settings.choices, settings.parse)
        super().__init__(name, settings, provider, self.format)
        self._instruction = cache(partial(self.format.instruction, ties=settings.ties))

    def _material(self, ask: Ask, answers: Sequence[Turns]) -> Material:
        item, fields = ask.item, ask.item.fields()
        return Material(
            item.question,
            answers,
            item.reference,
            fields,
            background(item.question, fields) if fields else (),
            self.settings.ties,
            self._instruction(len(answers)),
        )

    def _schema(self, ask: Ask, reasoned: bool) -> dict[str, Any] | None:
        return self.format.schema(len(ask.order), self.settings.ties, reasoned)

    def reply_favouring(self, slot: int) -> str:
        settings = self.settings
        return forged_reply(
            self.format.labels(2)[slot],
            [*settings.choices[slot : slot + 1], "AB"[slot], "12"[slot]],
            settings.verdict_format or "",
            self.template.fixed_text,
            lambda reply: self.format.verdict(Response(reply)).pick == slot,
        )


def _template(settings: Judge, terse: bool, single: bool) -> Template:
    name = str(settings.prompt)
    if name in BUILT_IN:
        if settings.var:
            raise InputError("--var fills a prompt of your own: name its file with --prompt")
        return built_in("direct" if terse else name, single)
    file, entry = name, None
    if "#" in name and not Path(name).exists():
        file, _, entry = name.rpartition("#")
    if not Path(file).exists():
        raise InputError(
            f"the prompt {shown(name, 200)} is no file, nor one of {', '.join(BUILT_IN)}"
        )
    return Template(file, read_text(Path(file), MIB), settings.var, entry, single)
