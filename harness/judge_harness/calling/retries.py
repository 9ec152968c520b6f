"""Tries a request again after a passing failure."""

import asyncio
import random
from collections.abc import Awaitable, Callable

import tenacity

from judge_harness_providers.messages import TransientError

ATTEMPTS = 8
BILLED_ATTEMPTS, TIMED_OUT_ATTEMPTS = 5, 2  # Fewer where the model may have done the work.
FIRST_WAIT, LONGEST_WAIT = 0.2, 4.0  # Seconds.
THROTTLED_WAIT = 4.0  # Times the usual wait: limits are often counted by the minute.


def _backoff(attempt: int, error: BaseException | None) -> float:
    factor = (
        THROTTLED_WAIT if isinstance(error, TransientError) and error.cause == "throttled" else 1
    )
    return factor * min(FIRST_WAIT * 2.0 ** (attempt - 1), LONGEST_WAIT) * random.uniform(0.5, 1)


async def with_retries[Value](
    attempt: Callable[[], Awaitable[Value]],
    pause_others: Callable[[float], None] = lambda seconds: None,
    attempts: Callable[[], int] = lambda: ATTEMPTS,
) -> Value:
    def failure(state: tenacity.RetryCallState) -> TransientError | None:
        error = state.outcome.exception() if state.outcome else None
        return error if isinstance(error, TransientError) else None

    def wait(state: tenacity.RetryCallState) -> float:
        error = failure(state)
        told = error.retry_after if error else None
        seconds = _backoff(state.attempt_number, error) if told is None else told
        if error and (error.cause == "throttled" or told is not None):
            pause_others(seconds)
        return seconds

    billed = 0

    def stop(state: tenacity.RetryCallState) -> bool:
        nonlocal billed
        error = failure(state)
        billed += bool(error and error.maybe_billed)
        most_billed = TIMED_OUT_ATTEMPTS if error and error.cause == "timeout" else BILLED_ATTEMPTS
        return state.attempt_number >= attempts() or billed >= most_billed

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        wait=wait,
        stop=stop,
        reraise=True,
        sleep=asyncio.sleep,
    )
    return await retrying(attempt)
