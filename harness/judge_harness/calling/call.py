"""A judge for the length of one run, and one call to it."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from judge_harness.calling.cache import utc_day
from judge_harness.calling.cost import Budget, Tariff
from judge_harness.calling.health import Health
from judge_harness.calling.keys import Keys, request_body
from judge_harness.calling.pacing import Pacer
from judge_harness.items import Ask
from judge_harness.judges.grader import Grader
from judge_harness_audits.choosing import latency
from judge_harness_providers.messages import CallError, Reply, Request

Outcome = Reply | CallError


@dataclass(frozen=True, slots=True)
class Call:
    ask: Ask
    request: Request
    body: bytes
    key: str


class RunningJudge:
    def __init__(self, grader: Grader, priced: bool = False) -> None:
        """The replies of one that is `priced` are priced even if they come from the cache."""
        self._priced, self._usage, self._seconds = priced, Budget(None, None), array("f")
        self.grader, self.name, self.provider = grader, grader.name, grader.provider
        self.health, self.pacer = Health(), Pacer(grader.settings.rate_limit)
        self.tariff, self.keys = Tariff(grader), Keys(grader)
        self.concurrency = grader.settings.concurrency or self.provider.concurrency
        self._answered_as: set[str] = set()
        self._fingerprints: set[str] = set()
        self._served_by: set[str] = set()
        self._reply_times: tuple[float, ...] = ()  # The earliest and the latest.

    def calls(self, asks: Iterable[Ask]) -> Iterator[Call]:
        """Orders of one pair or list that read the same are twins, and each is its own call."""
        for _, series in groupby(asks, lambda a: (a.item.item, a.trial, a.kind, set(a.order))):
            seen: Counter[bytes] = Counter()
            for ask in series:
                request = self.grader.request(ask)
                body = request_body(self.provider, request)
                if seen[body]:
                    request = replace(request, twin=seen[body])
                seen[body] += 1
                yield Call(ask, request, body, self.keys.cache(request, body))

    def note_reply(self, reply: Reply) -> None:
        self._usage.requests += 1
        self._usage.count(reply, self.tariff.price if self._priced else None)
        if reply.seconds is not None:
            self._seconds.append(reply.seconds)
        self._answered_as.add(reply.model or "")
        self._fingerprints.add(reply.fingerprint or "")
        self._served_by.add(reply.served_by or "")

    def note_time(self, moment: float) -> None:
        times = (*self._reply_times, moment)
        self._reply_times = min(times), max(times)

    def describe(self) -> dict[str, Any]:
        times = () if self.provider.simulated else self._reply_times
        usage, (median, p95) = self._usage.spend(), latency(self._seconds)
        used = {
            "replies": usage.requests,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "usd": usage.usd,
            "median_seconds": median,
            "p95_seconds": p95,
        }
        return self.grader.describe() | {
            "usage": used,
            "answered_as": sorted(self._answered_as - {""}),
            "fingerprints": sorted(self._fingerprints - {""}),
            "served_by": sorted(self._served_by - {""}),
            "replies_dated": sorted(set(map(utc_day, times))),
        }
