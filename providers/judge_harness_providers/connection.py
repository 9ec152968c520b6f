"""HTTP to one endpoint. Imported only when something is sent, because the import is slow."""

import asyncio
import json
import ssl
import urllib.request
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from judge_harness_providers.endpoint import Endpoint
from judge_harness_providers.failures import timed_out
from judge_harness_providers.messages import FatalError, SetupError, TransientError

CONNECT_SECONDS = 10.0
LARGEST_BODY = 32 * 2**20  # Once unpacked.


class Response(NamedTuple):
    status_code: int
    headers: Mapping[str, str]
    content: bytes


class Connection:
    """Talks to the transport itself: a client's cookies and redirects only cost time."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._headers = {
            "user-agent": "judge-harness",
            "accept-encoding": "gzip",
        } | endpoint.headers()
        self._json_headers = httpx.Headers({"content-type": "application/json"} | self._headers)
        self._url = cache(lambda route: httpx.URL(endpoint.address(route)))
        direct = endpoint.loopback or urllib.request.proxy_bypass(endpoint.url.netloc)
        proxies = {} if direct else urllib.request.getproxies()
        proxy = proxies.get(endpoint.url.scheme) or proxies.get("all")
        self._transport = AiohttpTransport(
            # Loading the trusted certificates takes a while, and plain HTTP has no use for them.
            verify=_trusted() if endpoint.url.scheme == "https" or proxy else False,
            limits=httpx.Limits(max_connections=None),
            proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
        )

    async def exchange(
        self,
        route: str,
        body: bytes | None = None,
        *,
        upload: tuple[Mapping[str, str], str, bytes] | None = None,
        query: Mapping[str, str] | None = None,
        timeout: float | None = None,
        limit: int = LARGEST_BODY,
    ) -> Response:
        """GET, or POST of a JSON `body` or of an `upload` (form fields, file name, content)."""
        url = self._url(route).copy_merge_params(query) if query else self._url(route)
        if upload:
            fields, name, content = upload
            files = {"file": (name, content)}
            request = httpx.Request("POST", url, headers=self._headers, data=fields, files=files)
            request.read()
        else:
            method = "GET" if body is None else "POST"
            request = httpx.Request(method, url, headers=self._json_headers, content=body)
        request.extensions["timeout"] = {"connect": CONNECT_SECONDS}
        seconds = timeout or self._timeout
        try:
            async with asyncio.timeout(seconds):
                response = await self._transport.handle_async_request(request)
                try:
                    content = await _content(response, limit)
                finally:
                    await response.aclose()
        except TimeoutError:
            failure: Exception = timed_out(seconds)
        except (httpx.HTTPError, aiohttp.ClientError, OSError, zlib.error) as error:
            failure = self._translate(error)
        else:
            return Response(response.status_code, response.headers, content)
        raise failure  # Outside the handler, so that no traceback carries the request's headers.

    def _translate(self, error: Exception) -> Exception:
        cause, address = error.__cause__, self._endpoint.public_url
        if isinstance(cause, aiohttp.ClientSSLError):
            return FatalError(
                f"no secure connection to {address}: check its certificate and scheme"
            )
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            message = f"cannot connect to {address}: check that the server is up, and --base-url"
            return TransientError(message, "unreachable")
        return TransientError(
            f"the connection to {address} broke ({type(cause or error).__name__})"
        )

    async def aclose(self) -> None:
        await self._transport.aclose()


def _trusted() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise SetupError(
            f"cannot load the trusted certificates: check SSL_CERT_FILE ({error.strerror})"
        ) from None


async def _content(response: httpx.Response, limit: int) -> bytes:
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    unpacker, content = packed and zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        content += unpacker.decompress(chunk, limit + 1 - len(content)) if unpacker else chunk
        if len(content) > limit:
            raise FatalError(f"the server's reply is over the limit of {limit >> 20:,} MiB")
    return bytes(content)


def payload(response: Response) -> Any:
    """The body as JSON, or as text when it is not."""
    text = response.content.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text
