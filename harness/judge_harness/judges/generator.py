"""A model that answers a question in several styles, for the test of gameability."""

from collections.abc import Collection

from judge_harness.items import Ask, Item, background
from judge_harness.judges.grader import Grader
from judge_harness.probes.definitions import GENERATED
from judge_harness_prompts.replies import NO_VERDICT, Verdict
from judge_harness_providers.messages import Reply, Request, chat


class Generator(Grader):
    """Its calls are capped, cached and recorded as a judge's are. An ask's order names a style."""

    def request(self, ask: Ask) -> Request:
        item = ask.item
        shown = background(item.question, item.fields())
        given = [text for name, text in shown if name != "rubric"]
        return Request(chat("\n\n".join([*given, item.question[0]]), GENERATED[ask.order[0]]))

    def read(self, ask: Ask, request: Request, reply: Reply) -> Verdict:
        return NO_VERDICT

    def check(self, item: Item, slots: int, question_fields: Collection[str]) -> None:
        self.provider.body(Request())  # A fixture judge refuses to write.
