"""Prices, what a run has spent, and the hard caps on it."""

import asyncio
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from judge_harness.errors import InputError
from judge_harness.findings import Spend
from judge_harness.judges.grader import Grader
from judge_harness_providers.messages import TIERS, Reply
from judge_harness_providers.models import longest_reply

_MILLION = 1_000_000
_PRICE_STEPS = (32_000, 128_000, 200_000, 256_000, 272_000)  # Where models' rates rise, in tokens.


@dataclass(frozen=True)
class Price:
    """Dollars for a million input and output tokens."""

    usual: tuple[float, float]
    long_prompt: tuple[float, float]
    longest_reply: int | None = None
    long_from: int = 0
    # The service's own cache, as multiples of the input price.
    cache_read: float = 1.0
    cache_write: float = 1.25

    def of(self, input_tokens: int, output_tokens: int, read: int = 0, written: int = 0) -> float:
        per_input, per_output = self.long_prompt if input_tokens > self.long_from else self.usual
        billed = input_tokens + read * (self.cache_read - 1) + written * (self.cache_write - 1)
        return (max(billed, 0) * per_input + output_tokens * per_output) / _MILLION

    def of_reply(self, reply: Reply) -> float:
        counts = (
            reply.input_tokens,
            reply.output_tokens,
            reply.cache_read_tokens,
            reply.cache_write_tokens,
        )
        return self.of(*(count or 0 for count in counts)) * TIERS.get(reply.tier or "", 1)


FREE = Price((0, 0), (0, 0), 0)


@cache
def list_price(model: str, provider: str | None, url: str) -> Price | None:
    for host in [None] if provider else [url, None]:
        try:
            price = _looked_up(model, provider, host)
        except LookupError:
            continue
        # The table also lists models that it has no token prices for.
        return price if any(price.usual) or model.endswith(":free") else None
    return None


def _looked_up(model: str, provider: str | None, host: str | None) -> Price:
    from genai_prices import Usage, calc_price

    where: dict[str, Any] = {"provider_api_url": host} if host else {"provider_id": provider}

    def rates(tokens: int, **cached: int) -> tuple[float, float]:
        found = calc_price(Usage(input_tokens=tokens, output_tokens=1000, **cached), model, **where)
        return float(found.input_price / tokens * _MILLION), float(found.output_price * 1000)

    usual, entry = rates(1000), calc_price(Usage(input_tokens=1), model, **where)
    read, write = (
        rates(1000, **{f"cache_{use}_tokens": 1000})[0] / (usual[0] or 1)
        for use in ("read", "write")
    )
    return Price(
        usual,
        rates(_MILLION),
        longest_reply(entry.provider.id, model, entry.model.context_window),
        max((step for step in _PRICE_STEPS if rates(step - 1) == usual), default=0),
        read,
        write,
    )


class Tariff:
    """What one judge's calls cost. The price list is slow to load, so it waits until needed."""

    def __init__(self, grader: Grader) -> None:
        self._grader = grader

    @cached_property
    def price(self) -> Price | None:
        provider, own = self._grader.provider, self._grader.settings.price
        if provider.simulated:
            return FREE
        listing = provider.listing
        listed = list_price(listing.model, listing.service, listing.url) if listing else None
        if own:
            return replace(listed, usual=own, long_prompt=own) if listed else Price(own, own)
        return listed if listing and listing.hosted else None

    def worst_cost(self, body: bytes) -> float:
        """A token is at least a byte, and a reply with no limit could be the longest there is."""
        name = self._grader.name
        if self.price is None:
            raise InputError(f"--max-cost needs the price of {name}: give it with --price")
        longest = self._grader.provider.token_limit or self.price.longest_reply
        if longest is None:
            raise InputError(
                f"--max-cost needs --max-tokens, or one call to {name} has no upper price"
            )
        tier = TIERS.get(str(self._grader.settings.extra_body.get("service_tier")), 1)
        written = len(body) if self.price.cache_write > 1 else 0
        return self.price.of(len(body), longest, written=written) * max(tier, 1)


class CapReachedError(Exception):
    """Says which cap stands in a request's way."""


class Budget:
    """A request goes out only if the worst that it could cost still fits under the caps."""

    def __init__(self, max_requests: int | None, max_usd: float | None) -> None:
        self.max_requests, self.max_usd = max_requests, max_usd
        self.requests = self.input_tokens = self.output_tokens = 0
        self._usd, self._unpriced = 0.0, False
        self._committed = 0.0  # Also counts the worst case of any request whose bill is unknown.
        self._reserved, self._in_flight = 0.0, 0
        self._dearest, self._unbilled = 0.0, 0
        self._settled = asyncio.Event()

    async def reserve(self, worst: float) -> float:
        """The sum held back for one request."""
        while True:
            if self.max_requests is not None and self.requests >= self.max_requests:
                raise CapReachedError(
                    f"the cap of {self.max_requests:,} requests (--max-calls) was reached"
                )
            held = max(worst, self._dearest)
            if self.max_usd is None or self._committed + self._reserved + held <= self.max_usd:
                self.requests += 1
                self._in_flight += 1
                self._reserved += held
                return held
            if not self._in_flight:
                raise CapReachedError(
                    f"the next call could cost up to ${held:.4g}, which "
                    f"the cap of ${self.max_usd:g} "
                    "(--max-cost) has no room for; a lower --max-tokens lowers that bound"
                )
            self._settled.clear()
            await self._settled.wait()

    def settle(
        self, held: float, reply: Reply | None, price: Price | None, maybe_billed: bool
    ) -> None:
        self._in_flight -= 1
        self._reserved -= held
        usd = self.count(reply, price) if reply else None
        if usd is not None:
            self._committed += usd
        elif maybe_billed:
            self._committed += held
        if maybe_billed and reply is None:
            self._unbilled += 1
        self._dearest = max(self._dearest, usd or 0)
        self._settled.set()

    def count(self, reply: Reply, price: Price | None) -> float | None:
        self.input_tokens += reply.input_tokens or 0
        self.output_tokens += reply.output_tokens or 0
        usd = reply.usd
        # Some gateways report zeros in place of counts, which would let any bill through.
        counted = reply.input_tokens and (reply.output_tokens or not reply.text)
        if usd is None and price and (counted or price is FREE):
            usd = price.of_reply(reply)
        self._usd += usd or 0
        self._unpriced |= usd is None
        return usd

    def spend(self) -> Spend:
        usd = None if self._unpriced else round(self._usd, 10)
        return Spend(self.requests, self.input_tokens, self.output_tokens, usd, self._unbilled)
