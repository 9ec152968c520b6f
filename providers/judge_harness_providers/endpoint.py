"""Where a judge lives, and which key, if any, may go there."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from judge_harness_providers.messages import SetupError
from judge_harness_providers.presets import Preset
from judge_harness_providers.secrets import harmless_headers, masked_url, names_a_key
from judge_harness_providers.wires import WIRES

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]*")


@dataclass(frozen=True)
class Endpoint:
    preset: Preset
    url: SplitResult = field(repr=False)
    official: bool  # The provider's own address.
    key_env: str | None
    key_required: bool
    key_header: str
    extra_headers: Mapping[str, str] = field(repr=False)

    def address(self, route: str) -> str:
        return self.url._replace(path=self.url.path + route).geturl()

    @cached_property
    def public_url(self) -> str:
        """The base URL without anything secret, fit to print and store."""
        return masked_url(self.url)[0]

    @cached_property
    def keyless_url(self) -> str:
        """It tells servers apart, and may still hold a secret: store only its hash."""
        query = [pair for pair in parse_qsl(self.url.query) if not names_a_key(pair[0])]
        return self.url._replace(query=urlencode(query)).geturl()

    @property
    def keyless_headers(self) -> dict[str, str]:
        return {n: value for n, value in self.extra_headers.items() if not names_a_key(n)}

    @property
    def loopback(self) -> bool:
        host = self.url.hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost" or host.endswith(".localhost")
        return address.is_loopback or address.is_unspecified

    def _key(self) -> str:
        return os.environ.get(self.key_env, "").strip() if self.key_env else ""

    def headers(self) -> dict[str, str]:
        """Reads the key, so that a run which sends nothing needs none."""
        key = self._key()
        if not key and self.key_required:
            raise SetupError(
                f"set the environment variable {self.key_env} to the key for {self.public_url}"
            )
        if not _HEADER_VALUE.fullmatch(key):
            raise SetupError(
                f"the key in {self.key_env} holds a line break or a non-ASCII character"
            )
        headers = dict(self.preset.headers)
        if key:
            headers[self.key_header] = (
                f"Bearer {key}" if self.key_header == "authorization" else key
            )
        return headers | dict(self.extra_headers)

    @property
    def secrets(self) -> list[str]:
        harmless = harmless_headers(self.extra_headers)
        headers = [value for name, value in self.extra_headers.items() if name not in harmless]
        return [self._key(), *headers, *masked_url(self.url)[1]]


def resolve(
    preset: Preset,
    base_url: str | None,
    key_env: str | None,
    key_header: str | None,
    headers: Mapping[str, str],
) -> Endpoint:
    from_env = os.environ.get(preset.base_url_env or "", "").strip()
    if from_env and preset.wire == "ollama" and "://" not in from_env:
        from_env = re.sub("^:", "127.0.0.1:", from_env)
        from_env = f"http://{from_env}" + ("" if re.search(r":\d+", from_env) else ":11434")
    chosen = base_url or from_env or preset.base_url
    if not chosen:
        raise SetupError(f"give --base-url or set {preset.base_url_env}")
    if key_env and key_env not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_env):
        # It may be the key itself, pasted by mistake, so it is not repeated here.
        raise SetupError("--api-key-env takes the name of a variable that is set, such as MY_KEY")
    url = _parse(chosen, preset)
    official = preset.base_url is None or _origin(url) == _origin(urlsplit(preset.base_url))
    trusted = [known for known in (preset.base_url, from_env) if known]
    usual_key = preset.key_env if _origin(url) in [_origin(urlsplit(k)) for k in trusted] else None
    for name, value in {**headers, key_header or preset.key_header: ""}.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise SetupError("header names and values must be plain ASCII on one line")
    own_credentials = any(map(names_a_key, headers))
    return Endpoint(
        preset=preset,
        url=url,
        official=official,
        key_env=key_env or usual_key,
        key_required=bool(key_env or (usual_key and official and not own_credentials)),
        key_header=(key_header or preset.key_header).lower(),
        extra_headers={name.lower(): value for name, value in headers.items()},
    )


def _parse(text: str, preset: Preset) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\x00-\x20\x7f-\xa0]", text.strip()):
        raise SetupError("the base URL must look like http://HOST:PORT/v1 or https://HOST/v1")
    if url.username or url.password:
        raise SetupError(
            "the base URL holds a user name or password: use --api-key-env or --header"
        )
    path = re.sub(WIRES[preset.wire].route_suffix, "", url.path.rstrip("/"))
    return url._replace(path=path or preset.root_path, fragment="")


def _origin(url: SplitResult) -> tuple[str, str]:
    return url.scheme, url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
