"""The one step that removes keys from replies, errors and messages before they are output."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from judge_harness_providers.messages import CallError, Reply
from judge_harness_providers.secrets import HIDDEN, MIN_KEY_LENGTH, echoes, names_a_key

type NamedValue = tuple[str, str]  # A variable's name and its value.

_MAX_NESTING_DEPTH = 20
_MIN_UNNAMED_KEY_LENGTH = 12
_MIN_ALPHABETIC_KEY_LENGTH = 12  # Shorter values are placeholders, such as `postgres`.
_PUBLIC_NAME = re.compile(
    r"(?:^|_)(?:model|deployment|version|region|cache|public|sort|partition|id|path|dir|file)"
    r"(?:_name|_key)?$",
    re.IGNORECASE,
)
_CREDENTIAL_NAME = re.compile(
    r"api_?(?:key|token)|(?:access|auth)_?(?:key|token)|secret|passw|credential|authorization",
    re.IGNORECASE,
)
# Words and short numbers, as in `final_verdict`. Under a name such as VERDICT_KEY, that is no key.
_PHRASE_WORD = r"(?:[A-Za-z][a-z]{0,15}|[A-Z]{1,16}|\d{1,4})"
_PHRASE = re.compile(rf"(?!sk-){_PHRASE_WORD}(?:[ _.-]{_PHRASE_WORD}){{0,8}}")
# A field, host or model name, which an error must show to be of use.
_PUBLIC_VALUE = re.compile(
    r"(?!.*(?:key|secret|token|pass))"
    r"(?:[a-z]++(?:[_.][a-z]++)++|(?:\w+/)?(?i:claude|gpt|gemini|gemma|llama|qwen|mistral)[\w.-]*)"
)
_EMBEDDED_KEY = re.compile(
    r"^(?:Bearer|Basic) (?![A-Za-z][a-z]*$)(\S+)$|://[^\s/:@]*+:([^\s/@]++)@"
)
_TOKEN = re.compile(r"[\w./+=~-]+")
# A key in a URL's query. The length and the digit exclude examples such as `?key=value`.
_QUERY_KEY = re.compile(
    r"([?&][\w-]{0,20}(?:key|token|secret|sig|signature)=)(?=[a-z_-]*+\d)[\w%.~-]{16,}",
    re.IGNORECASE,
)
# In each of these patterns, group 1 is kept and the rest of the match is the secret.
_ERROR_PATTERNS = (
    re.compile(r"(://)[^\s/@]++(?=@)"),  # A URL's user and password.
    re.compile(r"((?<=\S)[?&](?!api[-_]version=)[\w.-]{1,40}=)[^\s&'\"<>)]+"),
    re.compile(r"(\b(?:Bearer|Basic) +)(?!auth[a-z]*\b|credentials\b)[\w.+/=~-]{8,}"),
    re.compile(
        r"((?:key|token|secret|password|authorization)(?: provided)?"
        r"['\"]?\s{0,3}[:=]\s{0,3}b?['\"]?)"
        r"(?=[a-z_]*+[\d-]|[a-z]{12})[\w.+/=~-]{8,}",
        re.IGNORECASE,
    ),
    re.compile(
        r"((?:api_?key|password|secret)['\"]?\s{0,3}[:=]\s{0,3}['\"]?)\w{8,}", re.IGNORECASE
    ),
    re.compile(r"()\b(?:sk-[\w-]{8,}|(?:AIza|eyJ|gsk_|xai-)[\w.-]{16,})"),  # Services' prefixes.
)
_WORD = re.compile(r"[\w-]{16,}", re.ASCII)
# No word or model name has 16 letters and digits in a row. The alternative is a UUID.
_RANDOM_PART = re.compile(
    r"(?<![^\W_])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{16}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}",
    re.IGNORECASE | re.ASCII,
)


class Redactor:
    """Replaces keys with `[key]`, and unpaired surrogates, which no file can hold, with `?`.

    Args:
        configured_secrets: Values in a judge's settings that are, or could be, keys.
        bound_values: The strings that a user's function can reach. Like the environment's, they
            are keys if their names say so.
    """

    def __init__(
        self, configured_secrets: Iterable[str] = (), bound_values: Iterable[NamedValue] = ()
    ) -> None:
        self._configured_pattern = echoes(list(configured_secrets))
        self._named_values = [*os.environ.items(), *bound_values]
        keys = {key for name, value in self._named_values for key in _find_keys(name, value)}
        spellings = keys | {quote(key, safe="", errors="replace") for key in keys}
        self._keys = sorted(spellings, key=len, reverse=True)

    def redact_text(self, text: str) -> str:
        """Remove the known keys from a reply, question or answer, and leave the rest intact."""
        for key in self._keys:
            text = text.replace(key, HIDDEN)
        if self._configured_pattern:
            text = self._configured_pattern.sub(HIDDEN, text)
        if "=" in text:
            text = _QUERY_KEY.sub(rf"\1{HIDDEN}", text)
        return text if text.isascii() else text.encode(errors="replace").decode()

    def redact_error_text(self, text: str) -> str:
        """Remove the known keys from an error's text, and everything else that could be a key.

        An error can hold a key of unknown origin, and no result depends on its exact wording.
        """
        text = self.redact_text(text)
        if self._possible_key_pattern:
            text = self._possible_key_pattern.sub(HIDDEN, text)
        for pattern in _ERROR_PATTERNS:
            text = pattern.sub(rf"\1{HIDDEN}", text)
        return _WORD.sub(lambda word: HIDDEN if _RANDOM_PART.search(word[0]) else word[0], text)

    @cached_property
    def _possible_key_pattern(self) -> re.Pattern[str] | None:
        possible_keys = {value for name, value in self._named_values if _could_be_key(name, value)}
        return echoes([*self._keys, *possible_keys])

    def redact_value(self, value: Any, max_depth: int = _MAX_NESTING_DEPTH) -> Any:
        """Apply `redact_text` to each string in a JSON value. Deeper levels become None."""
        if isinstance(value, str):
            return self.redact_text(value)
        if not isinstance(value, dict | list | tuple):
            return value
        if max_depth == 0:
            return None
        if isinstance(value, dict):
            return {
                self.redact_value(name): self.redact_value(item, max_depth - 1)
                for name, item in value.items()
            }
        return [self.redact_value(item, max_depth - 1) for item in value]

    def redact_reply(self, reply: Reply) -> Reply:
        changes = {}
        for name, value in vars(reply).items():
            if isinstance(value, str | list) and (redacted := self.redact_value(value)) != value:
                changes[name] = redacted
        return replace(reply, **changes) if changes else reply

    def redact_call_error(self, error: CallError) -> None:
        """Redact the message of `error` and any reply that was billed with it, in place."""
        error.args = (self.redact_error_text(str(error)),)
        if error.billed:
            error.billed = self.redact_reply(error.billed)


def _find_keys(name: str, value: str) -> Iterator[str]:
    """Yield what is certainly a key in a variable. A false match would corrupt a paid reply."""
    value = value.strip()
    if match := _EMBEDDED_KEY.search(value):
        name, value = "password", match[1] or match[2]
    if _is_named_key(name, value) and (
        _CREDENTIAL_NAME.search(name) or not _PHRASE.fullmatch(value)
    ):
        yield value


def _is_named_key(name: str, value: str) -> bool:
    """Return whether `name` denotes a key, and `value` is no number, path or placeholder."""
    if len(value) < MIN_KEY_LENGTH or not names_a_key(name) or _PUBLIC_NAME.search(name):
        return False
    if value.isdecimal() or (value.isalpha() and len(value) < _MIN_ALPHABETIC_KEY_LENGTH):
        return False
    return not os.path.exists(value)


def _could_be_key(name: str, value: str) -> bool:
    if _is_named_key(name, value):
        return True
    if len(value) < _MIN_UNNAMED_KEY_LENGTH or not _TOKEN.fullmatch(value):
        return False
    return not (
        _PUBLIC_NAME.search(name) or _PUBLIC_VALUE.fullmatch(value) or os.path.exists(value)
    )
