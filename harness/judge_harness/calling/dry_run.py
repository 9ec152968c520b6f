"""Takes the place of sending in a dry run: counts and prices the calls that would go out."""

from collections.abc import Callable
from typing import Any

import orjson

from judge_harness.calling.call import Call, RunningJudge
from judge_harness.calling.cost import Budget
from judge_harness.findings import Spend
from judge_harness_providers.messages import BYTES_A_TOKEN, Reply
from judge_harness_providers.secrets import masked_body


class DryRun:
    def __init__(self, max_calls: int | None) -> None:
        self.on_request: Callable[[RunningJudge, Call], None] | None = None
        self.first_requests: dict[str, dict[str, Any]] = {}
        self.duplicates = 0
        self._budget = Budget(max_calls, None)
        self._keys: set[str] = set()

    def show(self, judge: RunningJudge, call: Call) -> None:
        if judge.name not in self.first_requests:
            body = orjson.loads(call.body)
            shown = {"messages": body["messages"]} if judge.provider.simulated else body
            secrets = masked_body(judge.grader.settings.extra_body)
            self.first_requests[judge.name] = shown | {
                name: masked_body(shown[name]) if value != "[key]" else value
                for name, value in secrets.items()
                if name in shown
            }

    def add(self, judge: RunningJudge, call: Call) -> None:
        budget = self._budget
        if call.key in self._keys:
            self.duplicates += 1
        elif budget.requests == budget.max_requests:
            judge.health.skip("--max-calls leaves no room for more")
        else:
            self._keys.add(call.key)
            likely = judge.grader.likely_reply_tokens
            guess = Reply(
                "",
                input_tokens=len(call.request.text.encode() or call.body) // BYTES_A_TOKEN,
                output_tokens=min(likely, judge.provider.token_limit or likely),
            )
            budget.requests += 1
            budget.count(guess, judge.tariff.price)
            if self.on_request:
                self.on_request(judge, call)

    def spend(self) -> Spend:
        return self._budget.spend()
