"""What may be shown of a judge's address and settings. The rest could be a key."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import SplitResult, quote, unquote_plus

HIDDEN = "[key]"
MIN_KEY_LENGTH = 8  # Shorter values are placeholders, and hiding them would mangle plain words.
_TELLING = 12  # So many characters of a key say which it is.
_NAMES_A_KEY = re.compile(
    r"(?:^|[-_])(?:\w*auth|authorization|(?:api|access|sub\w*)?key|\w*token|secret|cookie|passw\w*"
    r"|sig|signature|credentials?)(?:$|[-_])|^code$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"api[-_]version|accept|content-type|user-agent|http-referer|x-title|anthropic-(?:beta|version)"
    r"|openai-(?:beta|organization|project)",
    re.IGNORECASE,
)
_HARMLESS_FIELD = re.compile(
    r"models?|stop\w*|reasoning_\w+|think|verbosity|service_tier|tool_choice|route|transforms"
    r"|keep_alive|prompt_cache_retention|chat_template|type|id|name|effort|summary|order|only"
    r"|ignore|sort|quantizations|data_collection|category|threshold|thinking_level"
)
# All that these hold describes the shape of a reply.
_HARMLESS_SCHEMA = re.compile(
    r"response_format|format|output_config|function|input_schema|grammar|guided_\w+"
    r"|structured_outputs"
)
_HARMLESS_STEP = re.compile(
    r"deployments|inference|anthropic|completions|compatible-mode|serving-endpoints|compatibility"
    r"|projects|locations|endpoints|accounts|v\d+(?:alpha|beta)\d?"
)


def names_a_key(name: str) -> bool:
    """Such a value can be rotated, so it is no part of a cache key. Stored caches rely on this."""
    return bool(_NAMES_A_KEY.search(name))


def harmless_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _HARMLESS_NAME.fullmatch(name)}


def masked_url(url: SplitResult) -> tuple[str, list[str]]:
    """The address, fit to print and store, and what was taken out of it."""
    steps, pairs = url.path.split("/"), list(filter(None, url.query.split("&")))
    hidden_steps = [
        step
        for before, step in zip(["", *steps], steps, strict=False)
        if len(step) >= MIN_KEY_LENGTH
        and before != "deployments"
        and not _HARMLESS_STEP.fullmatch(step)
    ]
    shown = [pair for pair in pairs if _HARMLESS_NAME.fullmatch(pair.partition("=")[0])]
    path = "/".join(HIDDEN if step in hidden_steps else step for step in steps)
    hidden = hidden_steps + [pair.split("=", 1)[-1] for pair in pairs if pair not in shown]
    return url._replace(path=path, query="&".join(shown)).geturl(), hidden


def masked_body(value: Any, name: str = "") -> Any:
    if _HARMLESS_SCHEMA.fullmatch(name):
        return value
    if isinstance(value, Mapping):
        return {key: masked_body(inner, key) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [masked_body(each, name) for each in value]
    return HIDDEN if isinstance(value, str) and not _HARMLESS_FIELD.fullmatch(name) else value


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """The texts that `masked_body` hides, if they could be keys."""
    if isinstance(value, Mapping) and not _HARMLESS_SCHEMA.fullmatch(name):
        for key, inner in value.items():
            yield from secrets_in(inner, key)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each, name)
    elif (
        isinstance(value, str)
        and len(value) >= MIN_KEY_LENGTH
        and masked_body(value, name) != value
    ):
        yield value


def echoes(values: list[str]) -> re.Pattern[str] | None:
    """What a server may repeat of them: a part, another spelling, or only the beginning."""
    whole = {form for value in values for form in (value, unquote_plus(value), _basic(value))}
    # In a sentence, such as an instruction in the body, a plain word is no key.
    parts = {
        part
        for value in whole
        for part in re.split(r"[^\w./+~-]", value)
        if not part.isalpha() or "=" in value or value.count(" ") < 2
    }
    forms = {
        form for each in whole | parts for form in (each, quote(each, safe="", errors="replace"))
    }
    exact = sorted((each for each in forms if len(each) >= MIN_KEY_LENGTH), key=len, reverse=True)
    begun = [rf"{re.escape(each[:_TELLING])}[\w+%=-]*" for each in parts if len(each) > _TELLING]
    return re.compile("|".join([*map(re.escape, exact), *begun])) if exact else None


def _basic(value: str) -> str:
    """The user and password in `Basic ...`."""
    try:
        return base64.b64decode(value.removeprefix("Basic "), validate=True).decode()
    except ValueError:
        return value
