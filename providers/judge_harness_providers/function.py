"""A user's Python function as a provider. It may be plain or async."""

import asyncio
import contextvars
import hashlib
import inspect
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from judge_harness_providers.bindings import Binding
from judge_harness_providers.failures import classify, timed_out
from judge_harness_providers.messages import (
    BYTES_A_TOKEN,
    CallError,
    FatalError,
    Json,
    Reply,
    Request,
    SuspectError,
    TransientError,
)
from judge_harness_providers.provider import Provider
from judge_harness_providers.redaction import Redactor
from judge_harness_providers.user_errors import describe_exception, find_bound_strings

# These come from the code itself, so asking again would only raise them again.
_BUGS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    NotImplementedError,
    TypeError,
)


@dataclass(frozen=True)
class Code:
    function: Callable[..., Any]
    name: str
    named: bool  # By the user, who thereby says which functions are the same.
    version: str | None
    timeout: float
    priced: bool  # Its tokens are estimated only where a price makes them matter.
    max_tokens: int | None
    concurrency: int | None


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions do not tell.
        return []


class FunctionProvider(Provider):
    """From a prompt to a reply. A function whose parameter is `messages` gets the roles too."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._binding = None if code.named else Binding(code.function)
        self._bound = self._binding.digest if self._binding else ""
        self._running = threading.Semaphore(code.concurrency or self.concurrency)
        self._takes_messages = [each.name for each in parameters(code.function)][:1] == ["messages"]

    @cached_property
    def identity(self) -> Mapping[str, Any] | None:
        # We cannot see a function change, so its replies are cached only under a stated version.
        if self.code.version is None:
            return None
        bound = {"bound": self._bound} if self._bound else {}
        return {"function": self.code.name, "version": self.code.version} | bound

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor((), find_bound_strings([("", self.code.function)]))

    @property
    def revision(self) -> str:
        return f" code {self.code.version or ''} {self._bound}"

    @property
    def token_limit(self) -> int | None:
        return self.code.max_tokens

    def describe(self) -> Json:
        return {"version": self.code.version, "bound_values": self._bound or None}

    async def aclose(self) -> None:
        if self._binding:
            self._binding.after_calls()

    def body(self, request: Request) -> Json:
        return {"messages": request.messages} if self._takes_messages else {"prompt": request.text}

    def call(self, request: Request) -> object:
        return self.code.function(list(request.messages) if self._takes_messages else request.text)

    def as_text(self, returned: object) -> str:
        if returned is None:  # As SDKs give for a reply with no content.
            return ""
        if not isinstance(returned, str):
            raise FatalError(f"the judge function must return text, not {type(returned).__name__}")
        return returned

    async def send(self, request: Request, body: bytes) -> Reply:
        try:
            async with asyncio.timeout(self.code.timeout) as deadline:
                returned = await _on_own_thread(lambda: self.call(request), self._running)
                if inspect.isawaitable(returned):
                    returned = await returned
        except Exception as error:
            if deadline.expired():
                raise timed_out(self.code.timeout) from None
            raise _classify_exception(error, self.code.function) from None
        reply = Reply(self.as_text(returned).encode(errors="replace").decode())
        if not self.code.priced:
            return reply
        return replace(
            reply,
            input_tokens=len(body) // BYTES_A_TOKEN,
            output_tokens=1 + len(reply.text.encode()) // BYTES_A_TOKEN,
        )


class CompareProvider(FunctionProvider):
    """From a question, its answers and any fields to a verdict or score, which is kept as JSON."""

    LONGEST_VERDICT = 8  # Tokens.

    @property
    def token_limit(self) -> int | None:
        return self.code.max_tokens or self.LONGEST_VERDICT

    def body(self, request: Request) -> Json:
        return request.arguments or {}

    def call(self, request: Request) -> object:
        given = self.body(request)
        return self.code.function(given["question"], *given["answers"], **given["fields"])

    def as_text(self, returned: Any) -> str:
        try:
            return json.dumps(returned, default=lambda scalar: scalar.item())  # numpy's or torch's.
        except AttributeError, TypeError, ValueError, RuntimeError:
            return json.dumps(repr(returned))


class EachScoredProvider(CompareProvider):
    """Scores each answer of a comparison, once in a run however many it stands in."""

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._scores: dict[bytes, str] = {}
        self._turns: defaultdict[bytes, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send(self, request: Request, body: bytes) -> Reply:
        given, texts, bought = self.body(request), [], []
        for answer in given["answers"]:
            single = replace(request, arguments=given | {"answers": [answer]})
            sent = json.dumps([request.trial, single.arguments]).encode()
            async with self._turns[key := hashlib.sha256(sent).digest()]:
                if key not in self._scores:
                    bought.append(await super().send(single, sent))
                    self._scores[key] = bought[-1].text
            texts.append(self._scores[key])
        reply = Reply(f"[{', '.join(texts)}]")
        if not self.code.priced:
            return reply
        return replace(
            reply,
            input_tokens=sum(each.input_tokens or 0 for each in bought),
            output_tokens=sum(each.output_tokens or 0 for each in bought),
            usd=None if bought else 0.0,
        )


def _classify_exception(error: Exception, function: Callable[..., Any]) -> CallError:
    # Redaction precedes truncation, which could otherwise leave the start of a key.
    message = f"the judge function raised {describe_exception(error, function)}"[:500]
    status = getattr(error, "status_code", None)  # Most SDKs' errors carry it.
    if isinstance(status, int) and status >= 400:
        return classify(status, message, getattr(getattr(error, "response", None), "headers", {}))
    return SuspectError(message) if isinstance(error, _BUGS) else TransientError(message)


def _on_own_thread(
    work: Callable[[], object], running: threading.Semaphore
) -> asyncio.Future[object]:
    """A pool would cap the concurrency, and a call that hangs would keep the process alive.

    A call that has timed out runs on, and so keeps its place among those `running`.
    """
    outcome: Future[object] = Future()

    def run() -> None:
        with running:
            if not outcome.set_running_or_notify_cancel():
                return
            try:
                outcome.set_result(work())
            except (StopIteration, SystemExit) as error:  # A future cannot pass these on.
                outcome.set_exception(LookupError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return asyncio.wrap_future(outcome)
