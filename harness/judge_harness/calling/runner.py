"""The runner: answers calls from the cache or a recording, and sends the rest a few at a time."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Self

from judge_harness.calling.cache import Entry, ReplyCache, cache_folder
from judge_harness.calling.call import Call, Outcome, RunningJudge
from judge_harness.calling.claims import RequestClaims
from judge_harness.calling.cost import Budget
from judge_harness.calling.dry_run import DryRun
from judge_harness.calling.keys import Keys, is_apart, weights_namespace
from judge_harness.calling.ledger import Ledger
from judge_harness.calling.recording import Recording
from judge_harness.calling.sender import Sender
from judge_harness.errors import InputError, StorageError
from judge_harness.items import Ask
from judge_harness.judges.grader import Grader
from judge_harness.options import RunOptions
from judge_harness.plans.plan import Plan
from judge_harness.storage import check_writable
from judge_harness_audits.table import Status
from judge_harness_providers.messages import RejectedError, Reply

Deliver = Callable[[Call, Outcome], None]

_LOG = logging.getLogger("judge_harness")
GRACE_SECONDS = 30.0
_CLAIM_POLL_SECONDS = 0.05
_STAGGER = 0.001  # Between workers' starts, so that a refusal is heard before all have fired.
_CALLS_A_BREATH = 256  # Stored replies need no waiting, so other tasks get a turn this often.
# A judge that was stopped still takes what the cache has, until so many calls were not in it.
_MOST_SKIPPED = 20_000


class Runner:
    """One run's judges, stores and counters. Calls are made inside `async with`."""

    def __init__(self, options: RunOptions, graders: Sequence[Grader]) -> None:
        if options.record and options.replay:
            raise InputError("give --record or --replay, not both")
        self.options = options
        self.judges = {
            grader.name: RunningJudge(
                grader, priced=len(graders) > 1 or bool(grader.settings.price)
            )
            for grader in graders
        }
        self.sender = Sender(Budget(options.max_calls, options.max_cost))
        self.dry_run = DryRun(options.max_calls) if options.dry_run else None
        self.planned = self.done = self.cached = 0
        self.interrupted = False
        self.gaps = False  # Stored replies were used from beyond where a judge had to stop.
        self.notes: list[str] = []
        self.has_uncached_replies = False
        self._has_reported_waiting = False
        self._cache: ReplyCache | None = None
        self._claims = RequestClaims(cache_folder(options.cache))
        self._replay = Recording(Path(options.replay), must_exist=True) if options.replay else None
        self._record: Recording | None = None
        if options.record and not options.dry_run:
            check_writable(Path(options.record))
            self._record = Recording(Path(options.record), must_exist=False)
        self._on_their_way: dict[str, asyncio.Future[Outcome | None]] = {}
        self._closing = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._replay:
            return self
        async with AsyncExitStack() as closing:
            if any(judge.provider.identity for judge in self.judges.values()):
                folder, only_reads = (
                    cache_folder(self.options.cache),
                    self.options.offline or self.options.dry_run,
                )
                self._cache = closing.enter_context(ReplyCache(folder, only_reads=only_reads))
            for judge in self.judges.values():
                closing.push_async_callback(judge.provider.aclose)
                await self._prepare(judge)
            if self._record:
                closing.callback(self._save_recording)
            self._closing = closing.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    def _save_recording(self) -> None:
        recording, self._record = self._record, None
        if recording:
            recording.save()
        self._record = recording  # Not reached after a failure, so the result names no recording.

    async def _prepare(self, judge: RunningJudge) -> None:
        options = self.options
        if options.offline and not judge.provider.simulated:
            judge.health.stop("--offline allows no calls, and the cache lacks these")
        elif options.max_cost is not None:
            judge.tariff.worst_cost(b"")
        if not (self._cache and judge.provider.identity):
            self.notes.append(
                f"{judge.name} has no version, so its replies are not cached: each run calls it "
                'anew. Give it one, as in Judge(..., version="1").'
            )
            return
        online = not (options.offline or options.dry_run)
        weights, changed = await weights_namespace(judge.provider, self._cache, online)
        if changed:
            self.notes.append(
                f"Other weights now stand behind {judge.name}, so the old ones' replies were "
                "not reused."
            )
        everyone = [each.grader for each in self.judges.values()]
        apart = is_apart(judge.grader, everyone, self._cache)
        judge.keys = Keys(judge.grader, weights, options.fresh, apart)

    async def together(self, jobs: Iterable[Awaitable[None]]) -> None:
        """Run jobs that make calls. On cancellation, wait a while for replies already paid for."""
        tasks = [asyncio.ensure_future(job) for job in jobs]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        except asyncio.CancelledError:
            self.interrupted = True
            if task := asyncio.current_task():
                task.uncancel()
        try:
            if not all(task.done() for task in tasks):
                for judge in self.judges.values():  # Their other calls are cancelled, uncounted.
                    judge.health.skip("the run was interrupted")
                self._progress()
                deadline = time.monotonic() + GRACE_SECONDS
                while self.sender.in_flight and time.monotonic() < deadline:
                    await asyncio.sleep(0.02)
        finally:
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def follow(self, name: str, plan: Plan, ledger: Ledger) -> None:
        health = self.judges[name].health

        def enter(call: Call, outcome: Outcome) -> None:
            health.read(understood=ledger.add(call, outcome) == Status.OK)

        def select_pending(asks: Iterable[Ask]) -> Iterator[Ask]:
            for ask in asks:
                if ask in ledger:
                    continue
                if error := ask.item.get_error(ask.order):
                    ledger.add_failed_answer(ask, error)
                    self.done += 1
                else:
                    yield ask

        while asks := plan.next(ledger):
            await self.ask(name, select_pending(asks), enter)

    async def ask(self, name: str, asks: Iterable[Ask], deliver: Deliver) -> None:
        """Calls that get no outcome, because the judge was stopped, are not delivered."""
        self._progress()
        judge = self.judges[name]
        thorough = self.options.offline or self.options.max_calls == 0
        calls: Iterator[Call] = takewhile(
            lambda _: thorough or judge.health.skipped < _MOST_SKIPPED, judge.calls(asks)
        )
        if not judge.health.reachable:
            calls = chain(await self._first_calls(judge, calls, deliver), calls)

        async def work(delay: float) -> None:
            await asyncio.sleep(delay)
            for call in calls:
                if not await self._answer_unsent(judge, call, deliver):
                    await self._send(judge, call, deliver)

        workers = judge.concurrency if judge.health.reachable else 1
        failures = await asyncio.gather(
            *(work(index * _STAGGER) for index in range(workers)), return_exceptions=True
        )
        for failure in filter(None, failures):
            raise failure

    async def _first_calls(
        self, judge: RunningJudge, calls: Iterator[Call], deliver: Deliver
    ) -> list[Call]:
        """One at a time until a reply comes, so that a wrong model or key costs one request.

        An item that fails may be at fault itself, so its other calls are put off and returned.
        """
        put_off = []
        for call in calls:
            if judge.health.is_failing(call.ask.item.item):
                put_off.append(call)
            elif not await self._answer_unsent(judge, call, deliver):
                for each in self.judges.values():  # None is paid while another's key is missing.
                    each.provider.check_key()
                await self._send(judge, call, deliver)
                if judge.health.reachable:
                    break
        return put_off

    async def _answer_unsent(self, judge: RunningJudge, call: Call, deliver: Deliver) -> bool:
        """Whether the call is dealt with, and so need not be sent."""
        if self.dry_run:
            self.dry_run.show(judge, call)
        if stored := self._stored(judge, call):
            self.cached += 1
            judge.health.found_stored()
            self.gaps |= bool(judge.health.skipped)
            self._finish(judge, call, stored, deliver)
        elif self.dry_run:
            self.dry_run.add(judge, call)
        elif judge.health.stopped:
            judge.health.skip()
        else:
            return False
        if (self.done + judge.health.skipped) % _CALLS_A_BREATH == 0:
            await asyncio.sleep(0)
        return True

    def _stored(self, judge: RunningJudge, call: Call) -> Outcome | None:
        if self._replay:
            return self._replay.replay(judge, call)
        if not (self._cache and judge.provider.identity):
            return None
        entry = self._cache.get(call.key)
        if entry is None and judge.keys.apart:
            entry = self._cache.get(judge.keys.shared_cache(call.request, call.body))
            entry = entry if entry and entry.judge == judge.name else None
        return self._dated(judge, entry) if entry else None

    async def _send(self, judge: RunningJudge, call: Call, deliver: Deliver) -> None:
        if call.key in self._on_their_way and judge.provider.identity:
            outcome = await asyncio.shield(self._on_their_way[call.key])
            if isinstance(outcome, Reply):
                self.cached += 1
        else:
            outcome = await self._buy(judge, call)
        if outcome:
            self._finish(judge, call, outcome, deliver)
        else:
            judge.health.skip("a request that it shares with another judge was not made")

    async def _buy(self, judge: RunningJudge, call: Call) -> Outcome | None:
        shared = self._on_their_way[call.key] = asyncio.get_running_loop().create_future()
        cache = self._cache if judge.provider.identity else None
        outcome, is_claimed = None, False
        try:
            if cache and not judge.provider.simulated:
                is_claimed = await self._claim_request(judge, call)
                if outcome := self._stored(judge, call):  # Another run has paid for it meanwhile.
                    self.cached += 1
                    return outcome
            outcome = await self.sender.send(judge, call)
            if isinstance(outcome, Reply) and cache:
                outcome = self._dated(judge, cache.add(call.key, judge.name, outcome))
            elif isinstance(outcome, Reply):
                self.has_uncached_replies = True
        except StorageError as error:
            self.has_uncached_replies |= outcome is not None
            for each in self.judges.values():
                each.health.stop(f"{error}. Replies could not be stored, so no more were bought")
            self.notes.append(f"A reply could not be stored: {error}.")
        finally:
            if is_claimed:
                self._claims.release(call.key)
            self._on_their_way.pop(call.key, None)
            shared.set_result(outcome)
        return outcome

    async def _claim_request(self, judge: RunningJudge, call: Call) -> bool:
        """Wait until no other run is sending `call`. Return False if `judge` is stopped first."""
        while not self._claims.try_claim(call.key):
            if judge.health.stopped:
                return False
            if not self._has_reported_waiting:
                self._has_reported_waiting = True
                _LOG.warning(
                    "Another run on this cache is sending some of the same requests. This run "
                    "waits for those replies, so that each is paid for once."
                )
            await asyncio.sleep(_CLAIM_POLL_SECONDS)
        return True

    def _dated(self, judge: RunningJudge, entry: Entry) -> Reply:
        judge.note_time(entry.time)
        return entry.reply

    def _finish(self, judge: RunningJudge, call: Call, outcome: Outcome, deliver: Deliver) -> None:
        if isinstance(outcome, Reply):
            judge.note_reply(outcome)
        if self._record and isinstance(outcome, Reply | RejectedError):
            self._record.add(judge, call, outcome)
        deliver(call, outcome)
        self.done += 1
        self._progress()

    def _progress(self) -> None:
        if self.options.on_progress:
            self.options.on_progress(self.done, max(self.planned, self.done), self.interrupted)

    def describe(self) -> dict[str, Any]:
        """How the run was set up, for its result."""
        stores: dict[str, object] = {
            "cache": self._cache and self._cache.folder,
            "record": self._record and self._record.path,
            "replay": self.options.replay,
        }
        judges = {name: judge.describe() for name, judge in self.judges.items()}
        return {"judges": judges} | {name: str(path) for name, path in stores.items() if path}
