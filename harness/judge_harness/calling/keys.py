"""The keys under which a judge's replies are cached and recorded. Stored data depends on them."""

import hashlib
from collections.abc import Sequence

import orjson

from judge_harness.calling.cache import ReplyCache
from judge_harness.calling.retries import with_retries
from judge_harness.judges.grader import Grader
from judge_harness_providers.messages import CallError, Request, TransientError
from judge_harness_providers.provider import Provider


def request_body(provider: Provider, request: Request) -> bytes:
    # Keys are sorted at the top only: inside a schema, their order changes the reply.
    return orjson.dumps(dict(sorted(provider.body(request).items())))


def _digest(start: bytes, request: Request, body: bytes, twin: int) -> str:
    number = b"%d.%d" % (request.trial, twin) if twin else b"%d" % request.trial
    return hashlib.sha256(b"%b %b %b" % (start, number, body)).hexdigest()


class Keys:
    """A judge that is set `apart` shares no reply with others that send the same request."""

    def __init__(self, grader: Grader, weights: str = "", fresh: str = "", apart: bool = False):
        self.apart, self._grader = apart, grader
        namespace = [grader.provider.identity, weights, fresh]
        self._shared = orjson.dumps(namespace, option=orjson.OPT_SORT_KEYS)
        private = apart or grader.provider.identity is None
        self._own = self._shared + grader.name.encode() if private else self._shared

    def cache(self, request: Request, body: bytes) -> str:
        return _digest(self._own, request, body, request.twin)

    def shared_cache(self, request: Request, body: bytes) -> str:
        """Where its replies went before it was set apart."""
        return _digest(self._shared, request, body, request.twin)

    def recording(self, request: Request, body: bytes) -> list[str]:
        """The key to write, and then any under which format 1 may hold the same call.

        The endpoint is left out, since the machine that replays need not know it.
        """
        body = body.replace(b'"max_completion_tokens":', b'"max_tokens":')  # Varies by endpoint.
        name, revision = self._grader.name.encode(), self._grader.provider.revision.encode()
        exact = _digest(name + revision, request, body, request.twin)[:20]
        return (
            [exact, _digest(name, request, body, 0)[:20]] if revision or request.twin else [exact]
        )


def _hashed(name: str) -> str:
    """A note's name may hold a secret part of an address."""
    return hashlib.sha256(name.encode()).hexdigest()


def is_apart(grader: Grader, everyone: Sequence[Grader], cache: ReplyCache) -> bool:
    """Whether it has ever run beside a judge that differs from it in nothing but its key.

    A gateway can route by key. A lone judge with a new key is taken to have rotated it.
    """
    own = grader.provider
    name = _hashed(f"apart:{grader.name} {orjson.dumps(own.identity).decode()}")
    if cache.note(name):
        return True
    look_alike = any(
        (other.provider.identity, other.provider.listing) == (own.identity, own.listing)
        and other.provider.credentials != own.credentials
        for other in everyone
    )
    if look_alike:
        cache.set_note(name, True)
    return look_alike


async def weights_namespace(provider: Provider, cache: ReplyCache, ask: bool) -> tuple[str, bool]:
    """The part of the cache key for the weights now served, and whether they just changed.

    The first weights seen take the plain key, and so share replies that came from a batch.
    """
    if provider.weights_name is None:
        return "", False
    plain = f"weights:{provider.weights_name}"  # Format 1 may hold the note under this name.
    name = _hashed(plain)
    known = cache.note(name) or cache.note(plain) or {}
    # A server that revealed nothing is not asked again, so a cached run opens no connection.
    now = await _served_weights(provider) if ask and known.get("last") != "" else None
    changed = bool(now and known and now != known["last"])
    if changed or (now is not None and not known):
        known = {"first": known.get("first", now), "last": now}
        cache.set_note(name, known)
    return ("" if known.get("first") == known.get("last") else known["last"]), changed


async def _served_weights(provider: Provider) -> str | None:
    async def attempt() -> str | None:
        try:
            return await provider.weights()
        except TransientError as error:
            if error.cause == "fault":  # It is loading, perhaps other weights.
                raise
            return None

    try:
        return await with_retries(attempt)
    except CallError:
        return None
