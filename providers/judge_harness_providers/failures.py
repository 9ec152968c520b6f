"""Sorts an error response into transient, fatal, or one call's own."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from judge_harness_providers.messages import (
    CallError,
    FatalError,
    RejectedError,
    SuspectError,
    TransientError,
)

LONGEST_WAIT = 120.0
_SMALLEST_USUAL_CONTEXT = 2000

# Several servers give these no code, so their wording is all there is to go by.
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|available context|maximum (model length|number of tokens)"
    r"|(prompt|input|message|request)s?( \w+){0,2}[_ ]too[_ ](long|large)|too many (input )?tokens"
    r"|string_above_max_length",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content[_ ]filter|content_policy_violation|invalid_prompt|flagged_input|moderation",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit|billing_hard_limit|PerDay|budget_exceeded"
    r"|credit balance is too low|specified API usage limits"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key")
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d{1,9}(?:\.\d{1,9})?)s"')
# Local servers answer an overflow with 500. Any other status outranks the wording.
_ABOUT_THE_REQUEST = (400, 422, 500)
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_FIXES = {
    401: "the key was refused or is missing: name the variable that holds it with --api-key-env",
    402: "the account has no credit or quota left: top it up, then run the same command again",
    403: "this key may not use this model or endpoint: check its permissions",
    404: "check the model's name, and the base URL (it often ends in /v1)",
}


def classify(status: int, payload: Any, headers: Mapping[str, str]) -> CallError:
    """`payload` is the decoded JSON body, or its text. `status` may be 200 with an error body."""
    if isinstance(payload, list) and payload:  # Gemini wraps its error in an array.
        payload = payload[0]
    error = (payload.get("error") or payload) if isinstance(payload, dict) else payload
    details = error if isinstance(error, dict) else {"message": error}
    if status == 200:  # A gateway's upstream failed after the headers had gone out.
        code = details.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
    whole = json.dumps(details, default=str)
    metadata = details.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    said = f"{details.get('message') or whole} {upstream or ''}"
    message = f"HTTP {status}: {' '.join(said.split())[:300]}"

    overflows = _OVERFLOW.search(whole) and details.get("param") not in TOKEN_LIMITS
    if status == 413 or (overflows and status in _ABOUT_THE_REQUEST):
        return RejectedError(f"the prompt is too long for this model ({message})", "failed")
    if status in (400, 403) and _FILTERED.search(whole):
        return RejectedError(f"a content filter refused the prompt ({message})", "refused")
    if _NO_QUOTA.search(whole):
        return FatalError(f"{_FIXES[402]} ({message})")
    if status == 400 and _BAD_KEY.search(whole):
        return FatalError(f"{_FIXES[401]} ({message})")
    should_retry, delay = headers.get("x-should-retry"), _RETRY_DELAY.search(whole)
    wait = float(delay[1]) if delay else retry_after(headers)
    throttled = status == 429 or (status == 402 and wait is not None)
    if should_retry == "true" or throttled or status in (408, 409) or status >= 500:
        if wait is not None and wait > LONGEST_WAIT:
            return FatalError(
                f"the server asks for a wait of {wait:.0f} s: run again then ({message})"
            )
        if should_retry == "false":
            return RejectedError(message, "failed")
        return TransientError(message, "throttled" if throttled else "fault", wait)
    if 300 <= status < 400:
        return FatalError(f"the server redirects: give the final address as --base-url ({message})")
    setting = f"the setting {details['param']!r}" if details.get("param") else "the request"
    fix = _FIXES.get(status, f"the server refused {setting}: change or remove what it names")
    if details.get("param") == "max_tokens" and "max_completion_tokens" in whole:
        fix = "in place of --max-tokens, give max_completion_tokens in --extra-body"
    names_a_setting = details.get("param") and not str(details["param"]).startswith("messages")
    maybe_the_prompt = status in (400, 422) and not names_a_setting
    return (SuspectError if maybe_the_prompt else FatalError)(f"{fix} ({message})")


def timed_out(seconds: float) -> TransientError:
    message = f"no reply within {seconds:g} s: raise --timeout or lower --concurrency"
    return TransientError(message, "timeout")


def retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif (value := headers.get("retry-after", "").strip())[:1].isdigit():
            seconds = float(value)
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError, OverflowError:
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None


def prompt_was_cut(prompt: str, counted: int | None, fingerprint: str | None) -> bool:
    """Whether the server's token count shows that it silently dropped part of the prompt.

    A word takes at least one token. Some gateways under-report a little, so a mild shortfall
    counts only where it lands on a likely context size.
    """
    if counted is None or counted < 200:
        return False
    if fingerprint == "fp_ollama" and abs(counted - 2 ** round(math.log2(counted))) <= 2:
        # Ollama's compatible route fills the context exactly. So may a whole prompt, by chance.
        overlong = len(prompt.encode()) > 5.5 * counted or len(prompt.split()) > counted
        return overlong or counted >= _SMALLEST_USUAL_CONTEXT
    at_context_size = abs(counted - 256 * round(counted / 256)) <= 8
    most_words, size = counted * (1 if at_context_size else 2.5), len(prompt.encode())
    unspaced_words = (size - len(prompt)) / 6  # For scripts such as Chinese.
    return size > 2 * most_words and max(len(prompt.split()), unspaced_words) > most_words
