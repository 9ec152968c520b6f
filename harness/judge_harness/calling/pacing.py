"""Makes all of one judge's calls slow down together when its server pushes back."""

import asyncio
import math
import time

_PROBE_SECONDS = 5.0  # How soon the rate doubles again when no more refusals come.
_FEWEST_TO_MEASURE = 5


class Pacer:
    """After a refusal, calls wait as told, then go evenly at the rate that had been accepted.

    That rate grows slowly at first and then fast, so a real limit is met again with a single
    refusal, and a passing one is soon forgotten.
    """

    def __init__(self, limit: float | None) -> None:
        self._limit = limit or math.inf
        self._rate = math.inf
        self._resume_at = self._next_at = 0.0
        self._measured_from = time.monotonic()
        self._accepted = 0
        self._turns = asyncio.Lock()

    async def wait(self) -> None:
        """Returns when one more request may go."""
        if self._rate < math.inf or self._limit < math.inf or self._resume_at > time.monotonic():
            async with self._turns:
                await self._take_turn()
        self._accepted += 1  # Until it is refused. Its reply may be a long time coming.

    async def _take_turn(self) -> None:
        while (delay := max(self._resume_at, self._next_at) - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        now = time.monotonic()
        calm = (now - self._resume_at) / _PROBE_SECONDS
        gap = 1 / min(self._limit, self._rate * (1.05 + calm**3))
        # Counting from the planned time keeps a sleep's overshoot from adding up.
        self._next_at = (self._next_at if now - self._next_at < gap else now) + gap

    def refused(self, pause: float) -> None:
        now = time.monotonic()
        self._accepted = max(self._accepted - 1, 0)
        if now >= self._resume_at and self._accepted >= _FEWEST_TO_MEASURE:
            # The first stretch may be a burst on a saved-up allowance, which the pause pays back.
            first = self._rate == math.inf
            seconds = max(now - self._measured_from, pause if first else 0, 1e-3)
            self._rate = max(self._accepted / seconds, 0 if first else self._rate / 2)
            self._measured_from, self._accepted = now, 0
        self._resume_at = max(self._resume_at, now + pause)
