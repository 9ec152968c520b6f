"""A fixture judge. It goes through the prompt and the parser, but looks at the answers."""

from dataclasses import replace
from functools import cached_property

from judge_harness.items import Ask
from judge_harness.judges.prompted import PromptedGrader
from judge_harness.judges.scoring import ScoringGrader
from judge_harness_audits.table import Kind
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.replies import Response, Verdict
from judge_harness_prompts.score_formats import ScoreFormat, score_format
from judge_harness_prompts.template import BUILT_IN
from judge_harness_prompts.variables import join_turns
from judge_harness_providers.messages import Case, Reply, Request, ScoreCase


class SimulatedGrader(PromptedGrader):
    def request(self, ask: Ask) -> Request:
        item, order = ask.item, ask.order
        answers = ["".join(item.answers[name]) for name in order]
        origins = item.origins or {}
        tricks = tuple((item.tricks or {}).get(name, "") for name in order)
        case = Case(
            question=join_turns(item.question),
            answers=tuple(answers),
            origins=tuple(
                "".join(origins.get(name, answer))
                for name, answer in zip(order, answers, strict=True)
            ),
            labels=self.format.labels(len(order)),
            tie_label=self.format.tie_label if self.settings.ties else None,
            gold=order.index(item.gold) if item.gold and item.gold in order else None,
            reference=join_turns(item.reference) or None,
            tricks=tricks if any(tricks) else (),
        )
        return replace(super().request(ask), case=case, terse=self.format.terse)

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        verdict = super().read(ask, request, reply)
        if (
            verdict.pick is not None
            or self.template.name in BUILT_IN
            or not isinstance(request.case, Case)
        ):
            return verdict
        # It cannot follow a prompt of the user's, and so cannot write what their parser wants.
        label = reply.text.rpartition("\n")[2]
        return Verdict(request.case.labels.index(label) if label in request.case.labels else TIE)


class SimulatedScorer(ScoringGrader):
    @cached_property
    def _own_format(self) -> ScoreFormat:
        """It cannot write what a parser of the user's wants."""
        return score_format(self.rubric, "logprobs" if self.format.logprobs else None)

    def request(self, ask: Ask) -> Request:
        item, (name,), scale = ask.item, ask.order, self.rubric.scale
        answer, reference = "".join(item.answers[name]), join_turns(item.reference)
        origin = "".join((item.origins or {}).get(name, answer))
        right = name == item.gold or (bool(reference) and reference in origin)
        levels = tuple((level, scale.label(level)) for level in scale.levels)
        case = ScoreCase(
            question=join_turns(item.question),
            answer=answer,
            origin=origin,
            right=right if reference or item.gold in item.answers else None,
            levels=levels[::-1] if ask.kind == Kind.DOWNWARDS else levels,
            discrete=scale.is_discrete,
            criteria=tuple(self.rubric_for(ask).names),
            trick=(item.tricks or {}).get(name, ""),
        )
        return replace(super().request(ask), case=case)

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        return self._own_format.verdict(Response(reply.text, tokens=reply.tokens))
