"""What goes to a provider, what comes back, and the three ways in which a call can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Finish = Literal["stop", "length", "refusal", "cut"]  # Cut is for any other reason than length.
TIERS = {"priority": 2.0, "flex": 0.5}  # OpenAI's service tiers, by their price.
BYTES_A_TOKEN = 4  # About, in English. For estimates where no count is to be had.


@dataclass(frozen=True)
class Case:
    """What a simulated judge looks at in place of the prompt. Never sent to a server."""

    question: str
    answers: tuple[str, ...]
    origins: tuple[str, ...]  # Each answer before any probe altered it.
    labels: tuple[str, ...]  # How to name each slot as the winner.
    tie_label: str | None
    gold: int | None = None
    reference: str | None = None
    tricks: tuple[str, ...] = ()  # The probe that made each answer, if any did.


@dataclass(frozen=True)
class ScoreCase:
    """As `Case`, for one answer."""

    question: str
    answer: str
    origin: str
    right: bool | None  # Where the item says which answer is.
    levels: tuple[tuple[float, str], ...]  # Each with its label, as the prompt lists them.
    discrete: bool  # Otherwise those are the two ends.
    criteria: tuple[str, ...]
    trick: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Json] = ()
    trial: int = 0
    # Two orders of equal answers read the same, yet are two calls. The second is twin 1.
    twin: int = 0
    schema: Json | None = None
    logprobs: bool = False
    case: Case | ScoreCase | None = None
    terse: bool = False  # A simulated judge is to reply with its label alone.
    quotable: Sequence[str] = ()  # The item's texts, for whoever reads the reply.
    arguments: Json | None = None  # What a user's function is called with, in place of a prompt.

    @property
    def text(self) -> str:
        return "\n\n".join([message["content"] for message in self.messages])


def chat(user: str, system: str | None = None) -> list[Json]:
    opening = [{"role": "system", "content": system}] if system else []
    return [*opening, {"role": "user", "content": user}]


@dataclass(frozen=True)
class Reply:
    """A paid answer, whether or not it holds a verdict. This is what the cache stores."""

    text: str
    finish: Finish = "stop"
    reasoning: str | None = None
    tool_arguments: str | None = None
    # For each token: its text, and the log-probabilities of the likeliest alternatives.
    tokens: list[tuple[str, list[tuple[str, float]]]] | None = None
    model: str | None = None
    fingerprint: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    usd: float | None = None
    cache_read_tokens: int | None = None  # These two are part of `input_tokens`.
    cache_write_tokens: int | None = None
    tier: str | None = None
    served_by: str | None = None  # The host that a router chose.
    seconds: float | None = None  # From sending the request that got it.


class SetupError(ValueError):
    """The judge cannot be reached as it is described. Raised before any call."""


class CallError(Exception):
    """A call gave no answer. `billed` is any reply that was paid for all the same."""

    billed: Reply | None = None


class TransientError(CallError):
    """Asking again may work."""

    def __init__(
        self,
        message: str,
        cause: Literal["fault", "throttled", "unreachable", "timeout", "broken"] = "broken",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.cause, self.retry_after = cause, retry_after

    @property
    def maybe_billed(self) -> bool:
        """The model may have done the work, though the reply never arrived whole."""
        return self.cause in ("timeout", "broken")


class FatalError(CallError):
    """Every call would fail in the same way."""


class SuspectError(CallError):
    """Either this call is at fault, or all are. Only another item can tell."""


class RejectedError(CallError):
    """This call alone cannot be answered; others can."""

    def __init__(self, message: str, status: Literal["failed", "refused", "truncated"]) -> None:
        super().__init__(message)
        self.status = status
