"""What the runner needs of anything that answers requests: a server, a function or a simulation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from judge_harness_providers.messages import Json, Reply, Request
from judge_harness_providers.redaction import Redactor


@dataclass(frozen=True)
class Listing:
    """What a price list knows a model by."""

    model: str
    service: str | None
    url: str
    hosted: bool


class Provider(ABC):
    """Only `identity`, `body` and `send` have no default."""

    concurrency = 1  # Calls at once, unless the user sets it.
    simulated = False  # It costs nothing and reaches nothing.
    listing: Listing | None = None

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, Any] | None:
        """Who answers, for the cache key. None if replies must not be cached."""

    @abstractmethod
    def body(self, request: Request) -> Json:
        """All else that decides the reply, apart from the trial and twin numbers."""

    @abstractmethod
    async def send(self, request: Request, body: bytes) -> Reply:
        """`body` is the JSON of `self.body(request)`. Raises a CallError."""

    @cached_property
    def redactor(self) -> Redactor:
        """Knows this provider's keys. Every reply and error passes through it before any output."""
        return Redactor()

    @property
    def revision(self) -> str:
        """What tells two of the same name apart in a recording, beyond their bodies."""
        return ""

    @property
    def credentials(self) -> object:
        """Equal for providers that use the same key. Never to be stored or shown."""
        return None

    @property
    def token_limit(self) -> int | None:
        """The most output tokens that one request can be billed for."""
        return None

    @property
    def weights_name(self) -> str | None:
        """A name under which other weights may come to be served, if there is one."""
        return None

    async def weights(self) -> str | None:
        """What the server reveals about the model: "" for nothing, None if it did not say."""
        return ""

    def describe(self) -> Json:
        return {}

    def check_key(self) -> None:  # noqa: B027
        """Raises SetupError if a request could not be sent for want of a key."""

    async def aclose(self) -> None:  # noqa: B027
        pass
