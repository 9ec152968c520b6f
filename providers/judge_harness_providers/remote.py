"""A judge behind an HTTP server, in any of the wire formats."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from judge_harness_providers import models
from judge_harness_providers.endpoint import Endpoint
from judge_harness_providers.failures import TOKEN_LIMITS, classify, prompt_was_cut
from judge_harness_providers.messages import (
    CallError,
    Json,
    RejectedError,
    Reply,
    Request,
    TransientError,
)
from judge_harness_providers.provider import Listing, Provider
from judge_harness_providers.redaction import Redactor
from judge_harness_providers.secrets import secrets_in
from judge_harness_providers.wires import WIRES, Sampling

if TYPE_CHECKING:
    from judge_harness_providers.connection import Connection

_MALFORMED = (
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    StopIteration,
    OverflowError,
    RecursionError,
)
_LISTING_SECONDS = 5.0


class RemoteProvider(Provider):
    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        timeout: float = 180.0,
    ) -> None:
        preset = endpoint.preset
        self.endpoint, self.model, self._timeout = endpoint, model, timeout
        self._wire = WIRES[preset.wire]
        self._sampling = _sampling(endpoint, model, temperature, max_tokens)
        self._extra = _merged(preset.body, extra_body or {})
        self.concurrency = preset.concurrency
        # A server on this machine is free, unless it can only be a gateway.
        hosted = preset.hosted and not (
            endpoint.loopback and not models.is_hosted_only(model) and preset.prices is None
        )
        self.listing = Listing(model, preset.prices, endpoint.public_url, hosted)

    @cached_property
    def identity(self) -> Mapping[str, Any]:
        return {
            "endpoint": self.endpoint.keyless_url,
            "route": self._wire.route,
            "headers": self.endpoint.keyless_headers,
        }

    @property
    def credentials(self) -> object:
        return self.endpoint.key_env, self.endpoint.extra_headers, self.endpoint.url

    @cached_property
    def token_limit(self) -> int | None:
        body = self.body(Request())
        limits = [body[name] for name in TOKEN_LIMITS if isinstance(body.get(name), int)]
        choices = body["n"] if isinstance(body.get("n"), int) else 1
        longest = max(limits, default=self._sampling.max_tokens)
        return longest and longest * choices

    @property
    def weights_name(self) -> str | None:
        if self.endpoint.official and self.endpoint.preset.hosted:
            return None
        return f"{self.endpoint.keyless_url} {self.model}"

    def describe(self) -> Json:
        return {
            "endpoint": self.endpoint.public_url,
            "model": self.model,
            "header_names": sorted(self.endpoint.extra_headers),
        }

    def could_answer_as(self, name: str) -> bool:
        """Servers add a date or drop a prefix. Azure's deployments have names of their own."""
        asked, given = (
            re.sub(r"[\W_]|latest$", "", n.lower().rpartition("/")[2]) for n in (self.model, name)
        )
        dated = asked in given and not given.partition(asked)[2][:1].isalpha() if asked else True
        return dated or given in ("", asked) or self.endpoint.preset.base_url is None

    def check_key(self) -> None:
        self.endpoint.headers()

    @cached_property
    def connection(self) -> Connection:
        from judge_harness_providers.connection import Connection

        return Connection(self.endpoint, self._timeout)

    def body(self, request: Request) -> Json:
        return _merged(self._wire.write(self.model, request, self._sampling), self._extra)

    async def send(self, request: Request, body: bytes) -> Reply:
        from judge_harness_providers.connection import payload

        response = await self.connection.exchange(self._wire.route, body)
        return self.read(response.status_code, payload(response), response.headers, request.text)

    def failure(self, status: int, body: Any, headers: Mapping[str, str]) -> CallError:
        """Redacts `body` first, because the message is truncated, and could end within a key."""
        return classify(status, self.redactor.redact_value(body), headers)

    def read(self, status: int, body: Any, headers: Mapping[str, str], prompt: str) -> Reply:
        """Turn a response, live or from a batch file, into a reply or a classified error."""
        if status != 200 or (isinstance(body, dict) and body.get("error")):
            failure = self.failure(status, body, headers)
            if status == 404:
                failure.args = (
                    f"{failure}, from {self._wire.route} at {self.endpoint.public_url}",
                )
            raise failure
        try:
            reply = self._wire.read(body)
        except _MALFORMED:
            start = " ".join(str(self.redactor.redact_value(body)).split())[:120]
            raise TransientError(f"the server's reply is not a whole completion: {start}") from None
        if prompt_was_cut(prompt, reply.input_tokens, reply.fingerprint):
            failure = RejectedError(
                "the server read only part of the prompt: give the model a larger context",
                "truncated",
            )
            failure.billed = reply
            raise failure
        return reply

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor([*self.endpoint.secrets, *secrets_in(self._extra)])

    async def weights(self) -> str | None:
        from judge_harness_providers.connection import payload

        response = await self.connection.exchange(self._wire.models_route, timeout=_LISTING_SECONDS)
        if response.status_code == 503:
            raise TransientError("the server is still loading its model", "fault")
        if response.status_code != 200:
            return "" if response.status_code in (404, 405, 501) else None
        try:
            return self._wire.weights(self.model, payload(response))
        except _MALFORMED:
            return None

    async def aclose(self) -> None:
        if "connection" in vars(self):
            await vars(self).pop("connection").aclose()


def _sampling(
    endpoint: Endpoint, model: str, temperature: float | None, max_tokens: int | None
) -> Sampling:
    preset = endpoint.preset
    if preset.token_limit_field != "max_tokens" and models.is_openai_reasoner(model):
        limit = max_tokens and max(max_tokens, models.REASONER_FEWEST_TOKENS)
        return Sampling(
            temperature, limit, preset.token_limit_field, models.REASONER_TOP_LOGPROBS, reasons=True
        )
    own = endpoint.official or (endpoint.url.hostname or "").endswith(".api.openai.com")
    field = preset.token_limit_field if own else "max_tokens"
    return Sampling(temperature, max_tokens, field, preset.top_logprobs)


def _merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
    merged = dict(base)
    for name, value in extra.items():
        inner = merged.get(name)
        both_tables = isinstance(value, dict) and isinstance(inner, dict)
        merged[name] = _merged(merged[name], value) if both_tables else value
    return merged
