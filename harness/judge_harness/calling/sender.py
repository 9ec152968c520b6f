"""Gets one reply from a provider, with retries and pacing, within the caps."""

import time
from dataclasses import replace

from judge_harness.calling import retries
from judge_harness.calling.call import Call, Outcome, RunningJudge
from judge_harness.calling.cost import Budget, CapReachedError
from judge_harness_providers.messages import CallError, Reply, TransientError

_ATTEMPTS_WHILE_AILING = 2  # While everything fails, long retries only put off the bad news.


class Sender:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.sent = 0
        self.in_flight = 0

    async def send(self, judge: RunningJudge, call: Call) -> Outcome | None:
        """None if the judge was stopped before the call had its outcome."""
        health, answers_before, tried = judge.health, judge.health.answers, False

        async def attempt() -> Reply | None:
            nonlocal tried
            if not health.stopped:
                await judge.pacer.wait()
            if health.stopped:
                return None
            worst = 0 if self.budget.max_usd is None else judge.tariff.worst_cost(call.body)
            held = await self.budget.reserve(worst)
            if not tried:
                self.sent, tried = self.sent + 1, True
            return await self._request(judge, call, held)

        def attempts() -> int:
            return _ATTEMPTS_WHILE_AILING if health.ailing else retries.ATTEMPTS

        try:
            return await retries.with_retries(attempt, judge.pacer.refused, attempts)
        except CapReachedError as cap:
            health.stop(str(cap))
            return None
        except CallError as error:
            health.failed(call.ask.item.item, error, answers_before)
            return error

    async def _request(self, judge: RunningJudge, call: Call, held: float) -> Reply:
        reply, maybe_billed = None, True
        self.in_flight += 1
        try:
            start = time.monotonic()
            reply = await judge.provider.send(call.request, call.body)
            if not judge.provider.simulated:
                reply = judge.provider.redactor.redact_reply(reply)
                reply = replace(reply, seconds=round(time.monotonic() - start, 4))
        except CallError as error:
            judge.provider.redactor.redact_call_error(error)
            reply = error.billed
            maybe_billed = isinstance(error, TransientError) and error.maybe_billed
            raise
        finally:
            self.in_flight -= 1
            self.budget.settle(held, reply, judge.tariff.price if reply else None, maybe_billed)
        judge.health.answered()
        return reply
