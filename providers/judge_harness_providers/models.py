"""What a model's name says about the requests that it accepts."""

import re

# These reason unless told not to, count that against the token limit, and refuse `max_tokens`.
_OPENAI_REASONER = re.compile(r"(?:openai/)?(?:gpt-[5-9]|o[1-9])\b")
_THINKING_CLAUDE = re.compile(r"claude-[a-z]+-[5-9]\b")
_HOSTED_ONLY = re.compile(r"(?:^|/)(?:(?:chat)?gpt-(?!oss)|o[1-9]\b|claude|gemini|grok)")
REASONER_TOP_LOGPROBS, REASONER_FEWEST_TOKENS = 5, 16


def is_openai_reasoner(model: str) -> bool:
    return bool(_OPENAI_REASONER.match(model))


def is_hosted_only(model: str) -> bool:
    return bool(_HOSTED_ONLY.search(model))


def anthropic_token_limit(model: str) -> int:
    """That API has no default of its own, and thinking counts against the limit."""
    return 16_000 if _THINKING_CLAUDE.match(model) else 4096


def longest_reply(service: str, model: str, context: int | None) -> int | None:
    if context and service in ("openai", "azure", "google"):
        return min(context, 272_000 if service != "google" and "-pro" in model else 128_000)
    return context
